//! Gives each call its own copy of the callee, so that analyses keep the calls apart.
//!
//! Functions that call one another in a cycle are copied together. The root is never called.

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;

use crate::analysis::calls::Cycles;
use crate::ir::{FuncId, Op, Program};

/// How many instructions copying may add, beyond as many as there are. Past that, calls share the last copy.
const BUDGET: usize = 5_000;

pub fn separate(program: &mut Program) {
    let cycles = Cycles::new(program);
    let mut funcs = PrimaryMap::from_iter([program.funcs[Program::ROOT].clone()]);
    // For each new function: its original, and the copies of that one's cycle.
    let mut origins = vec![(Program::ROOT, FxHashMap::default())];
    let (mut latest, mut spent) = (FxHashMap::<FuncId, FuncId>::default(), 0);
    let (mut next, budget) = (0, BUDGET + program.insts().count());
    while let Some((original, cycle)) = origins.get(next).cloned() {
        let caller = FuncId::from_u32(next as u32);
        next += 1;
        for (inst, callee) in program.calls(original) {
            let copied = latest.contains_key(&callee);
            if !cycle.contains_key(&callee) && (!copied || spent < budget) {
                let group = &cycles.groups[cycles.group_of[callee]];
                let copies: FxHashMap<_, _> =
                    group.iter().map(|&id| (id, funcs.push(program.funcs[id].clone()))).collect();
                spent +=
                    group.iter().filter(|_| copied).map(|&id| program.funcs[id].insts.len()).sum::<usize>();
                origins.extend(group.iter().map(|&id| (id, copies.clone())));
                latest.extend(copies);
            }
            if let Op::Call { callee, .. } = &mut funcs[caller][inst].op {
                *callee = *cycle.get(callee).unwrap_or(&latest[callee]);
            }
        }
    }
    program.funcs = funcs;
}
