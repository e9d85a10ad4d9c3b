//! Finds all the values and instructions that some others depend on, through calls and memory.

use cranelift_entity::{EntitySet, SecondaryMap};

use super::effects::overwritten;
use super::flow::{Var, Vars};
use crate::ir::*;

#[derive(Clone, Copy)]
enum Wanted {
    Value(Var),
    Inst(FuncId, Inst),
}

pub struct Demand<'p> {
    program: &'p Program,
    vars: Vars,
    /// For each value: the values that are passed to it, and the instruction that gives it.
    sources: Vec<Vec<Wanted>>,
    /// For each class that nothing wanted reads yet, the instructions that write it.
    writers: Vec<Vec<(FuncId, Inst)>>,
    /// For each function that nothing is wanted of yet, its calls.
    callers: SecondaryMap<FuncId, Vec<(FuncId, Inst)>>,
    values: Vec<bool>,
    insts: SecondaryMap<FuncId, EntitySet<Inst>>,
}

/// Whether an instruction does something that its results and the program's private memory do not show.
pub fn acts(program: &Program, data: &InstData) -> bool {
    match data.op {
        Op::Load(access) => access.is_pinned(),
        Op::Store(access) if access.is_pinned() => true,
        Op::Opaque { effect, .. }
            if !matches!(effect, Effect::Pure | Effect::Step | Effect::Vote | Effect::Confined) =>
        {
            true
        }
        Op::Gpu(operation) if operation.acts() => true,
        Op::Call { callee, .. } => program.funcs[callee].is_step,
        Op::Tape(Service::Noting | Service::Replaying | Service::Pace) => false,
        Op::Prefetch | Op::Free(_) | Op::Stop(_) | Op::Exit { .. } | Op::Tape(_) => true,
        _ => overwritten(data).is_some_and(|place| program.visible.touches(place)),
    }
}

impl<'p> Demand<'p> {
    /// Starts with nothing wanted.
    pub fn new(program: &'p Program) -> Self {
        let vars = Vars::new(program);
        let (mut sources, mut writers) = (vec![Vec::new(); vars.count], vec![Vec::new(); program.classes]);
        let mut callers = SecondaryMap::<FuncId, Vec<_>>::new();
        for (id, func, inst) in program.insts() {
            let data = &func[inst];
            vars.passed(program, id, inst)
                .into_iter()
                .for_each(|(from, to)| sources[to].push(Wanted::Value(from)));
            let params = data.regions.iter().flat_map(|&region| &func[region].params);
            data.results
                .iter()
                .chain(params)
                .for_each(|&value| sources[vars.of(id, value)].push(Wanted::Inst(id, inst)));
            overwritten(data)
                .into_iter()
                .flat_map(Place::classes)
                .for_each(|class| writers[class].push((id, inst)));
            if let Op::Call { callee, .. } = data.op {
                callers[callee].push((id, inst));
            }
        }
        Self {
            program,
            values: vec![false; vars.count],
            vars,
            sources,
            writers,
            callers,
            insts: SecondaryMap::new(),
        }
    }

    /// Wants what the caller can observe: the root's results, and all that acts.
    pub fn observable(program: &'p Program) -> Self {
        let mut this = Self::new(program);
        program.funcs[Program::ROOT].returns().iter().for_each(|&value| this.want(Program::ROOT, value));
        for (id, func, inst) in program.insts() {
            // What a call does on unwinding is wanted with the call.
            let unwinding = func[func[inst].parent]
                .owner
                .is_some_and(|owner| !matches!(func[owner].op, Op::If | Op::For | Op::While));
            if acts(program, &func[inst]) && !unwinding {
                this.close(Wanted::Inst(id, inst));
            }
        }
        this
    }

    pub fn want(&mut self, id: FuncId, value: Value) {
        self.close(Wanted::Value(self.vars.of(id, value)));
    }

    pub fn has(&self, id: FuncId, value: Value) -> bool {
        self.values[self.vars.of(id, value)]
    }

    pub fn has_inst(&self, id: FuncId, inst: Inst) -> bool {
        self.insts[id].contains(inst)
    }

    fn close(&mut self, first: Wanted) {
        let mut pending = vec![first];
        let as_inst = |(id, inst)| Wanted::Inst(id, inst);
        while let Some(wanted) = pending.pop() {
            match wanted {
                Wanted::Value(var) if !std::mem::replace(&mut self.values[var], true) => {
                    pending.extend(&self.sources[var]);
                }
                Wanted::Inst(id, inst) if self.insts[id].insert(inst) => {
                    let (func, data) = (&self.program.funcs[id], &self.program.funcs[id][inst]);
                    let needs = match data.op {
                        Op::If | Op::For => &data.args[..1],
                        Op::While => &func[data.regions[0]].yields[..1],
                        Op::Call { .. } => &[],
                        _ => &data.args[..],
                    };
                    pending.extend(needs.iter().map(|&value| Wanted::Value(self.vars.of(id, value))));
                    if !matches!(data.op, Op::If | Op::For | Op::While) {
                        pending.extend(
                            data.regions
                                .iter()
                                .flat_map(|&region| &func[region].insts)
                                .map(|&exit| Wanted::Inst(id, exit)),
                        );
                    }
                    pending.extend(func[data.parent].owner.map(|owner| Wanted::Inst(id, owner)));
                    pending.extend(self.callers[id].drain(..).map(as_inst));
                    // The reverse of a write of tangents reads them, wherever it may land.
                    let reread = overwritten(data).filter(|_| data.linear);
                    for class in [&data.reads].into_iter().chain(reread).flat_map(Place::classes) {
                        pending.extend(self.writers[class].drain(..).map(as_inst));
                    }
                }
                Wanted::Value(_) | Wanted::Inst(..) => {}
            }
        }
    }
}
