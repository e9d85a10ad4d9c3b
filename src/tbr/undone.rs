//! Chooses the writes that the reverse sweep undoes, so that it can reload what they overwrote.
//!
//! That pays where memory is read more often than it is written: a matrix product reads each
//! element of its operands many times.

use indexmap::IndexMap;

use super::{Fusion, Plan, Sites, Weights, cost_of_saving};
use crate::analysis::calls::Cycles;
use crate::analysis::effects::{Summaries, overwritten};
use crate::ir::*;

/// Each trial plans the whole program again.
const TRIALS: usize = 12;
/// How many instructions all trials together may plan. Two trials are always made.
const WORK: usize = 60_000;

pub fn choose_undone(program: &Program, fusion: &Fusion) -> Sites {
    let weights = Weights::new(program, &Cycles::new(program));
    let weight = |id: FuncId, inst: Inst| weights.of(id, &program.funcs[id], program.funcs[id][inst].parent);
    let cost_of_undoing = |&(id, inst): &(FuncId, Inst)| {
        let (func, data) = (&program.funcs[id], &program.funcs[id][inst]);
        match data.op {
            Op::Store(_) => (cost_of_saving(func.ty(data.args[1])) + 6) * weight(id, inst),
            // As a loop of stores, but faster.
            _ => 8 * cost_of_saving(Type::BYTE) * weight(id, inst),
        }
    };

    let plan = Plan::new(program, fusion, &Sites::default(), false);
    let mut reading = IndexMap::<&Place, u64>::new();
    for id in program.reached() {
        for &load in &plan.funcs[id].overwritten {
            let func = &program.funcs[id];
            *reading.entry(&func[load].reads).or_default() +=
                cost_of_saving(func.ty(func[load].results[0])) * weight(id, load);
        }
    }
    reading.sort_by(|_, a, _, b| b.cmp(a));
    let last = last_visible_stores(program);
    let candidates = reading.iter().filter_map(|(&place, &saving)| {
        let writes = if program.visible.touches(place) {
            last.clone()
        } else {
            private_writes(program, fusion, place)?
        };
        (!writes.is_empty() && writes.iter().map(cost_of_undoing).sum::<u64>() < saving).then_some(writes)
    });

    let (mut undone, mut best) = (Sites::default(), plan.cost());
    for writes in candidates.take((WORK / program.insts().count().max(1)).clamp(2, TRIALS)) {
        let trial: Sites = undone.union(&writes).copied().collect();
        if trial.len() > undone.len() {
            let cost = Plan::new(program, fusion, &trial, false).cost()
                + trial.iter().map(cost_of_undoing).sum::<u64>();
            if cost < best {
                (undone, best) = (trial, cost);
            }
        }
    }
    undone
}

/// All writes of a place that the caller cannot see, if all can be undone.
fn private_writes(program: &Program, fusion: &Fusion, place: &Place) -> Option<Sites> {
    let writes = program
        .insts()
        .filter(|&(_, func, inst)| overwritten(&func[inst]).is_some_and(|written| written.overlaps(place)));
    let undoable = |data: &InstData| {
        let plain = matches!(data.op, Op::Store(access) | Op::Copy { access, .. } | Op::Fill(access) if !access.is_pinned());
        plain && !data.linear && !program.visible.touches(&data.writes) && !fusion.state.touches(&data.writes)
    };
    writes.map(|(id, func, inst)| undoable(&func[inst]).then_some((id, inst))).collect()
}

/// The stores with which the root ends its writing of the caller's memory. Being outside all
/// regions, they can be done once more after the reverse sweep.
fn last_visible_stores(program: &Program) -> Sites {
    let root = &program.funcs[Program::ROOT];
    let writes = Summaries::new(program, |id, inst| {
        overwritten(&program.funcs[id][inst]).filter(|_| !program.funcs[id][inst].linear)
    });
    let mut stores = Sites::default();
    for &inst in root[Func::BODY].insts.iter().rev() {
        let mut written = Classes::default();
        writes.add(Program::ROOT, inst, &mut written);
        match root[inst].op {
            _ if !written.iter().any(|class| program.visible.contains(class)) => {}
            Op::Store(access) if !access.is_pinned() => _ = stores.insert((Program::ROOT, inst)),
            _ => break,
        }
    }
    stores
}
