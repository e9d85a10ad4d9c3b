//! Makes one function again of the copies of a callee that came out alike.
//!
//! The one that stays touches the memory of them all, which may make the plan save more. So only
//! a program that would be slow to optimise is shrunk.

use std::hash::Hash;

use cranelift_entity::SecondaryMap;
use indexmap::IndexSet;

use crate::ir::*;

/// The number of instructions up to which a program keeps its copies.
const SMALL: usize = 4_000;

pub fn alike_copies(program: &mut Program) {
    if program.insts().count() <= SMALL {
        return;
    }
    let reached = program.reached();
    let mut leaders = first_with_same(&reached, |id| (id == Program::ROOT, shape(&program.funcs[id])));
    loop {
        let with_callees =
            |id| (leaders[id], Vec::from_iter(program.calls(id).map(|(_, callee)| leaders[callee])));
        let finer = first_with_same(&reached, with_callees);
        if std::mem::replace(&mut leaders, finer) == leaders {
            break;
        }
    }
    for id in reached {
        let leader = leaders[id].expect("it was reached");
        for inst in program.funcs[id].walk() {
            let InstData { reads, writes, .. } = program.funcs[id][inst].clone();
            let kept = &mut program.funcs[leader][inst];
            for (place, more) in [(&mut kept.reads, reads), (&mut kept.writes, writes)] {
                *place = place.classes().chain(more.classes()).collect();
            }
            if let Op::Call { callee, .. } = &mut kept.op {
                *callee = leaders[*callee].expect("it was reached");
            }
        }
    }
}

/// Maps each function to the first that has the same key.
fn first_with_same<K: Hash + Eq>(
    all: &[FuncId],
    key: impl Fn(FuncId) -> K,
) -> SecondaryMap<FuncId, Option<FuncId>> {
    let (mut keys, mut firsts, mut leaders) = (IndexSet::new(), Vec::new(), SecondaryMap::new());
    for &id in all {
        let (position, is_new) = keys.insert_full(key(id));
        firsts.extend(is_new.then_some(id));
        leaders[id] = Some(firsts[position]);
    }
    leaders
}

/// All of a function but its callees and its places.
fn shape(func: &Func) -> impl Hash + Eq + '_ {
    let values = move |values: &[Value]| {
        Vec::from_iter(
            values.iter().map(|&value| (value, func.ty(value), func[value].role, func.as_const(value))),
        )
    };
    let region = move |region: Region| {
        (&func[region].insts, values(&func[region].params), values(&func[region].yields))
    };
    let inst = move |inst: Inst| {
        let data = &func[inst];
        let op = Some(&data.op).filter(|op| !matches!(op, Op::Call { .. }));
        (
            op,
            values(&data.args),
            values(&data.results),
            Vec::from_iter(data.regions.iter().copied().map(region)),
        )
    };
    (
        func.origin,
        func.is_step,
        func.runs,
        region(Func::BODY),
        Vec::from_iter(func.walk().into_iter().map(inst)),
    )
}
