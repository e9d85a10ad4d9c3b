//! Which classes of memory functions touch, and which may be touched after each instruction.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use crate::ir::*;

/// Says which place of an instruction counts, if any.
pub trait Pick<'p>: Fn(FuncId, Inst) -> Option<&'p Place> {}
impl<'p, F: Fn(FuncId, Inst) -> Option<&'p Place>> Pick<'p> for F {}

/// What an instruction overwrites. An allocation or a free changes no byte.
pub fn overwritten(data: &InstData) -> Option<&Place> {
    (!matches!(data.op, Op::Alloc(_) | Op::Free(_))).then_some(&data.writes)
}

/// The picked places of each function, with those of all that it calls.
pub struct Summaries<'p, P> {
    program: &'p Program,
    pick: P,
    funcs: SecondaryMap<FuncId, Classes>,
    /// The root's loops within which only the rest of an iteration counts as later.
    closed: FxHashSet<Inst>,
}

impl<'p, P: Pick<'p>> Summaries<'p, P> {
    pub fn new(program: &'p Program, pick: P) -> Self {
        let (mut this, callees_first) = (
            Self { program, pick, funcs: SecondaryMap::new(), closed: FxHashSet::default() },
            program.reached().into_iter().rev(),
        );
        let mut update = |id: FuncId| {
            let mut all = Classes::default();
            program.funcs[id][Func::BODY].insts.iter().for_each(|&inst| this.add(id, inst, &mut all));
            this.funcs[id].absorb(&all)
        };
        while callees_first.clone().fold(false, |changed, id| update(id) | changed) {}
        this
    }

    pub fn closing(self, loops: impl IntoIterator<Item = Inst>) -> Self {
        Self { closed: loops.into_iter().collect(), ..self }
    }

    pub fn of(&self, id: FuncId) -> &Classes {
        &self.funcs[id]
    }

    /// Adds the places of an instruction, its regions and its callee.
    pub fn add(&self, id: FuncId, inst: Inst, all: &mut Classes) {
        let func = &self.program.funcs[id];
        (self.pick)(id, inst).into_iter().for_each(|place| all.add(place));
        if let Op::Call { callee, .. } = func[inst].op {
            all.absorb(&self.funcs[callee]);
        }
        for &region in &func[inst].regions {
            func[region].insts.iter().for_each(|&inner| self.add(id, inner, all));
        }
    }

    /// Shows `visit` each instruction with the places of all that may run after it.
    pub fn for_each_with_later(&self, mut visit: impl FnMut(FuncId, Inst, &Classes)) {
        let (mut after_return, callers_first) =
            (SecondaryMap::<FuncId, Classes>::new(), self.program.reached());
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &id in &callers_first {
                self.walk_back(id, Func::BODY, &mut after_return[id].clone(), &mut |inst, later| {
                    if let Op::Call { callee, .. } = self.program.funcs[id][inst].op {
                        changed |= after_return[callee].absorb(later);
                    }
                });
            }
        }
        for id in callers_first {
            self.walk_back(id, Func::BODY, &mut after_return[id], &mut |inst, later| visit(id, inst, later));
        }
    }

    fn walk_back(
        &self,
        id: FuncId,
        region: Region,
        later: &mut Classes,
        visit: &mut dyn FnMut(Inst, &Classes),
    ) {
        let func = &self.program.funcs[id];
        for &inst in func[region].insts.iter().rev() {
            visit(inst, later);
            if func[inst].op.is_loop() {
                self.add(id, inst, later);
            }
            let is_closed = id == Program::ROOT && self.closed.contains(&inst);
            for &inner in &func[inst].regions {
                self.walk_back(
                    id,
                    inner,
                    &mut if is_closed { Classes::default() } else { later.clone() },
                    visit,
                );
            }
            self.add(id, inst, later);
        }
    }
}
