//! Says which loads would give the same value in the reverse sweep.

use super::{Fusion, Sites};
use crate::analysis::effects::{Summaries, overwritten};
use crate::ir::*;

pub struct Reloads {
    /// The loads whose memory changes for good.
    overwritten: Sites,
    /// For each load of memory that changes and is restored: the first later instruction of its
    /// region that changes it.
    changed_at: rustc_hash::FxHashMap<(FuncId, Inst), Inst>,
}

impl Reloads {
    pub fn new(program: &Program, fusion: &Fusion, undone: &Sites) -> Self {
        let primal_writes = |id: FuncId, inst: Inst| {
            overwritten(&program.funcs[id][inst]).filter(|_| !program.funcs[id][inst].linear)
        };
        // The reverse sweep writes wherever tangents are read or written.
        let mut adjoints = Classes::default();
        for (_, func, inst) in program
            .insts()
            .filter(|&(_, func, inst)| func[inst].linear && !matches!(func[inst].op, Op::Undo(_)))
        {
            [&func[inst].reads, &func[inst].writes].into_iter().for_each(|place| adjoints.add(place));
        }
        let mut this = Self { overwritten: Sites::default(), changed_at: Default::default() };
        let lasting = Summaries::new(program, |id, inst| {
            primal_writes(id, inst).filter(|_| !undone.contains(&(id, inst)))
        });
        lasting.closing(fusion.loops.keys().copied()).for_each_with_later(|id, inst, written_later| {
            let data = &program.funcs[id][inst];
            if matches!(data.op, Op::Load(access) if access.is_pinned() || written_later.touches(&data.reads) || adjoints.touches(&data.reads)) {
                this.overwritten.insert((id, inst));
            }
        });

        let restored = Summaries::new(program, |id, inst| {
            primal_writes(id, inst).filter(|_| undone.contains(&(id, inst)))
        });
        for id in program.reached().into_iter().filter(|_| !undone.is_empty()) {
            let func = &program.funcs[id];
            for region in func.regions.values() {
                let mut next_write = rustc_hash::FxHashMap::<Class, (usize, Inst)>::default();
                for (position, &inst) in region.insts.iter().enumerate().rev() {
                    let first = func[inst].reads.classes().filter_map(|class| next_write.get(&class)).min();
                    this.changed_at.extend(first.map(|&(_, write)| ((id, inst), write)));
                    let mut written = Classes::default();
                    restored.add(id, inst, &mut written);
                    next_write.extend(written.iter().map(|class| (class, (position, inst))));
                }
            }
        }
        this
    }

    /// Whether a load can be repeated. `is_used_from` says whether the reverse of the given
    /// instruction of its region, or of a later one, needs it.
    pub fn allows(&self, id: FuncId, load: Inst, is_used_from: impl Fn(Inst) -> bool) -> bool {
        !self.overwritten.contains(&(id, load))
            && !self.changed_at.get(&(id, load)).is_some_and(|&write| is_used_from(write))
    }
}
