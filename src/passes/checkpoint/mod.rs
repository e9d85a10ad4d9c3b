//! Prepares the chosen loops of a linearised program for checkpointing.
//!
//! The support code decides, as the program runs, how long each step is and which are replayed.

mod logs;
mod notes;
mod pool;
mod shed;
mod steps;

use rustc_hash::{FxHashMap, FxHashSet};

pub use self::shed::shed_tape;
use super::originals::Originals;
use crate::ir::*;
use crate::tbr::{Stepping, is_logged};

/// A budget of zero is the support code's default. Gives the steps that may shed their tape.
pub fn prepare(
    program: &mut Program,
    stepping: &Stepping,
    originals: &Originals,
    budget: u64,
) -> Vec<FuncId> {
    if stepping.loops.is_empty() {
        ignore_budgets(program);
        return Vec::new();
    }
    // The user's own functions will not do where they write the state, or act within a step.
    let open = originals.opened(program);
    let stepped: FxHashSet<_> =
        stepping.loops.keys().flat_map(|&(id, inst)| open.insts_under(id, inst)).collect();
    originals.open_where(program, &open, |(id, inst)| {
        let data = &open.funcs[id][inst];
        let is_freed = matches!(data.op, Op::Free(_)) && stepping.state.touches(&data.writes);
        (stepping.later.contains(&(id, inst)) && (is_freed || stepping.noted.touches(&data.writes)))
            || (stepped.contains(&(id, inst))
                && (is_logged(&data.op) || stepping.pooled.touches(&data.writes)))
            || data.op == Op::Tape(Service::Budget)
    });

    // For the code of each step: the memory that the step notes whole.
    let (mut replayed, mut later) = (FxHashMap::default(), stepping.later.clone());
    let (mut shedding, mut sites) = (Vec::new(), 0);
    for (&(id, inst), stepped) in &stepping.loops {
        let (step, head) = steps::split(program, id, inst, stepped);
        shedding.extend(stepped.sheds.then_some(step));
        let inside = program.insts_from(step, &program.funcs[step][Func::BODY].insts, |_| true);
        replayed.extend(inside.into_iter().map(|site| (site, &stepped.whole)));
        later.extend(head.into_iter().flat_map(|head| program.insts_under(id, head)));
    }
    for id in program.reached() {
        let (func, is_replayed) = (&mut program.funcs[id], |inst| replayed.contains_key(&(id, inst)));
        let is_step = func.is_step;
        pool::insert(
            func,
            |data, inst| is_replayed(inst) && stepping.pooled.touches(&data.writes),
            &mut sites,
        );
        logs::insert(func, is_replayed);
        notes::insert(func, |data, inst| {
            let whole = replayed.get(&(id, inst)).filter(|_| is_step);
            let is_noted =
                |class| stepping.noted.contains(class) && !whole.is_some_and(|whole| whole.contains(class));
            (is_replayed(inst) || later.contains(&(id, inst))) && data.writes.classes().any(is_noted)
        });
    }
    let mut b = Builder::new(&mut program.funcs[Program::ROOT]);
    let (insts, budget) = (b.reopen(Func::BODY), b.index(budget));
    b.inst(Op::Tape(Service::Open), &[budget], &[]);
    b.keep_all(insts);
    for &inst in &stepping.within_fused {
        let insts = b.reopen(b[inst].regions[0]);
        b.inst(Op::Tape(Service::Reopen), &[], &[]);
        b.keep_all(insts);
    }
    shedding
}

/// Drops the calls that name a budget, for a derivative without checkpoints.
pub fn ignore_budgets(program: &mut Program) {
    program.remove(|_, data| data.op == Op::Tape(Service::Budget));
}
