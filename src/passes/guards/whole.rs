//! Takes the guards out of a whole forward derivative that changes nothing, by a test of its result:
//!
//! ```text
//! f(x)   =>   y = unguarded f(x); if y has no NaN { y } else { f(x) }
//! ```

use rustc_hash::FxHashMap;

use super::{PRODUCT, are_all_numbers, is_guarded, keeps_nan};
use crate::ir::*;

/// The number of instructions beyond which a second copy takes too long to compile.
const MOST: usize = 6_000;

/// Whether a program has guards in a loop that writes, leaves no trace, and would show in its results any
/// NaN that they prevent.
pub fn can_run_twice(program: &Program) -> bool {
    let is_harmless = |(_, func, inst): (FuncId, &Func, Inst)| {
        let data = &func[inst];
        let is_private = !program.visible.touches(&data.writes);
        match data.op {
            _ if func.runs != Runs::Host => false,
            Op::Cast(Cast::Bits) | Op::Freeze | Op::Call { .. } | Op::Stop(_) => true,
            ref op if data.linear && op.is_pure() => keeps_nan(op),
            Op::Store(access) | Op::Copy { access, .. } | Op::Fill(access) => {
                is_private && !access.is_pinned()
            }
            Op::Alloc(_) | Op::Free(_) | Op::Opaque { effect: Effect::Confined, .. } => is_private,
            // A product of an inner derivative's may choose a branch.
            ref op => op.only_reads() && !is_guarded(func, inst),
        }
    };
    let is_costly = |(id, func, inst): (FuncId, &Func, Inst)| {
        let outermost = func.loops_around(func[inst].parent).last().and_then(|body| func[body].owner);
        is_guarded(func, inst)
            && outermost.map_or(id != Program::ROOT, |outer| !super::loops::can_run_twice(func, outer))
    };
    let root = &program.funcs[Program::ROOT];
    let tangents = || root.returns().iter().filter(|&&result| root.is_linear(result));
    tangents().next().is_some()
        && tangents().all(|&result| root.ty(result).is_float())
        && program.insts().count() <= MOST
        && program.insts().all(is_harmless)
        && program.insts().any(is_costly)
}

pub fn test_after(program: &mut Program) {
    let originals = program.reached();
    let copy = |&id: &FuncId| (id, program.funcs.push(program.funcs[id].clone()));
    let guarded: FxHashMap<_, _> = originals.iter().map(copy).collect();
    for id in originals {
        for data in program.funcs[guarded[&id]].insts.values_mut() {
            if let Op::Call { callee, .. } = &mut data.op {
                *callee = *guarded.get(callee).unwrap_or(callee);
            }
        }
        let scales = program.funcs[id].insts.values_mut().filter(|data| data.op == Op::Scale);
        scales.for_each(|data| data.op = PRODUCT);
    }

    let b = &mut Builder::new(&mut program.funcs[Program::ROOT]);
    let (params, results) = (b.params().to_vec(), b.returns().to_vec());
    let tangents = Vec::from_iter(results.iter().copied().filter(|&result| b.is_linear(result)));
    let again = |b: &mut Builder| {
        let call = b.inst(Op::Call { callee: guarded[&Program::ROOT], site: None }, &params, &[]);
        results.iter().map(|&like| b.result_like(call, like)).collect()
    };
    let sound = are_all_numbers(b, &tangents);
    b[Func::BODY].yields = b.if_else(sound, |_| results.clone(), again).to_vec();
}
