//! Finds the tangents that are added to in place. The reverse of that only reads.
//!
//! ```text
//! d0 = load p; d2 = fadd d0, d1; store p, d2   =>   accumulate p, d1
//! ```

use rustc_hash::FxHashMap;

use crate::ir::*;

pub fn recognise(func: &mut Func) {
    let (uses, all) = (func.use_counts(Func::BODY), func.walk());
    let regions = all.iter().flat_map(|&inst| func[inst].regions.iter().copied()).chain([Func::BODY]);
    let positions: FxHashMap<_, _> =
        regions.flat_map(|region| func[region].insts.iter().copied().zip(0..)).collect();
    for inst in all {
        let Op::Store(access) = func[inst].op else { continue };
        let (to, sum) = (func[inst].args[0], func[inst].args[1]);
        let Some((Op::Math(Math::Add, _), &[a, b])) =
            func.made_by(sum).filter(|_| func[inst].linear && uses[&sum] == 1)
        else {
            continue;
        };
        let is_old = |value: Value| {
            func.producer(value).is_some_and(|load| still_holds(func, load, inst, positions[&inst]))
        };
        if let Some((_, addend)) = [(a, b), (b, a)].into_iter().find(|&(old, _)| is_old(old)) {
            func[inst].op = Op::Accumulate(access, func[sum].role.lanes());
            func[inst].args = [to, addend][..].into();
        }
    }
}

/// Whether a load gave what a store is about to overwrite.
fn still_holds(func: &Func, load: Inst, store: Inst, position: usize) -> bool {
    /// Looking further would take time that grows with the square of a block's length.
    const WINDOW: usize = 200;
    let same_address = matches!(func[load].op, Op::Load(_)) && func[load].args[0] == func[store].args[0];
    let insts = &func[func[store].parent].insts;
    if !same_address || func[load].parent != func[store].parent {
        return false;
    }
    let harmless = |&&inst: &&Inst| {
        func[inst].regions.is_empty()
            && !matches!(func[inst].op, Op::Call { .. } | Op::Gpu(Gpu::Wait(_)))
            && !func[inst].writes.overlaps(&func[store].writes)
    };
    insts[..position].iter().rev().take(WINDOW).take_while(harmless).any(|&inst| inst == load)
}
