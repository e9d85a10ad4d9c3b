//! Says how the iterations of a loop meet in memory. Needs a program as `Memory` analysed it.

mod polynomial;
mod scratch;
mod trace;

use rustc_hash::FxHashSet;

use self::trace::Trace;
use super::places::Memory;
use super::points_to::{Object, Origin};
use crate::ir::*;

/// Each set holds classes with their shadows.
#[derive(Clone, Default)]
pub struct Iterations {
    /// What the loop writes, and never reads as an earlier iteration left it.
    pub scratch: Classes,
    /// The blocks that an iteration allocates, and that nothing uses after it.
    pub local: Classes,
    /// The other blocks that it allocates or frees.
    pub lasting: Classes,
}

/// Answers questions on the loops of a program. Linearising keeps their ids.
pub struct Loops<'a> {
    pub program: &'a Program,
    pub memory: &'a Memory,
}

impl Loops<'_> {
    /// Whether an instruction of the root may reach a `throw`, or unknown code that could hold one.
    pub fn may_throw(&self, inst: Inst) -> bool {
        let throws = |site: Site| match self.program[site].op {
            Op::Exit { throws, .. } => throws,
            Op::Opaque { handle, .. } => self.program.throwing.contains(&handle),
            _ => false,
        };
        self.program.funcs[Program::ROOT].insts.is_valid(inst)
            && self.program.insts_under(Program::ROOT, inst).any(throws)
    }

    /// Whether code of a derivative may set up planar shadows or side shadows, which go with the tape.
    /// A derivative within this one does that by calls that fetch addresses.
    pub fn needs_spaces(&self, derivative: &Program, id: FuncId, inst: Inst) -> bool {
        let is_nested = || {
            self.program
                .insts()
                .any(|(_, func, inst)| matches!(func[inst].op, Op::Opaque { effect: Effect::TapeScope, .. }))
        };
        derivative.insts_under(id, inst).any(|(id, inst)| match derivative.funcs[id][inst].op {
            Op::Side | Op::Alloc(Storage::Planar) => true,
            Op::Opaque { effect: Effect::Fetch { .. }, .. } => is_nested(),
            _ => false,
        })
    }

    pub fn iterations(&self, id: FuncId, inst: Inst) -> Iterations {
        let Self { program, memory } = *self;
        // The loops that came later allocate nothing, and have no scratch.
        if !program.funcs[id].insts.is_valid(inst) {
            return Iterations::default();
        }
        let at = |(id, inst): (FuncId, Inst)| &program.funcs[id][inst];
        let (mut written, mut this, mut blocks) = (Classes::default(), Iterations::default(), Vec::new());
        for site in program.insts_under(id, inst) {
            match at(site).op {
                Op::Alloc(_) => blocks.extend(memory.objects_of(site.0, at(site).results[0])),
                Op::Free(_) => blocks.extend(memory.objects_of(site.0, at(site).args[0])),
                _ => written.add(&at(site).writes),
            }
        }
        if let Some(trace) = written.iter().next().and_then(|_| Trace::new(program, id, inst, &written)) {
            let found: Place = written.iter().filter(|&class| scratch::is_scratch(&trace, class)).collect();
            this.scratch.add(&memory.with_shadows(&found));
        }
        // A variable that is declared in the loop is allocated before it, but starts anew each time.
        let func = &program.funcs[id];
        let is_inside = |region: &Region| func.ancestors(*region).any(|outer| outer == func[inst].regions[0]);
        let declared = func.lifetimes.iter().filter(|(_, regions)| regions.iter().all(is_inside));
        let declared: FxHashSet<_> = declared.filter_map(|(&block, _)| func.producer(block)).collect();
        blocks.extend(declared.iter().flat_map(|&block| memory.objects_of(id, func[block].results[0])));
        if blocks.is_empty() {
            return this;
        }

        let mut outside = program.visible.clone();
        let others =
            program.insts_from(Program::ROOT, &program.funcs[Program::ROOT][Func::BODY].insts, |site| {
                site != (id, inst) && !(site.0 == id && declared.contains(&site.1))
            });
        for data in others.into_iter().map(at).filter(|data| !matches!(data.op, Op::Exit { .. })) {
            [&data.reads, &data.writes].into_iter().for_each(|place| outside.add(place));
        }
        let whole = |object: Object| memory.whole([object]);
        let is_own =
            |object: Object| memory.points_to.is_allocated(object) && !outside.touches(&whole(object));
        let keeps = |&object: &Object| {
            !is_own(object)
                && whole(object)
                    .classes()
                    .any(|class| written.contains(class) && !this.scratch.contains(class))
        };
        let uses = func.use_counts(func[inst].regions[0]);
        let carried = func.carried(inst).into_iter().filter(|one| uses.contains_key(&one.param));
        let carried = carried.flat_map(|one| memory.objects_of(id, one.next));
        let holders = memory.points_to.objects.keys().filter(keeps);
        let kept: FxHashSet<_> = memory.points_to.reachable(carried.chain(holders)).into_iter().collect();
        let is_declared = |object: Object| matches!(memory.points_to.objects[object].origin, Origin::Allocated(owner, block) if owner == id && declared.contains(&block));
        for object in blocks {
            let set = match is_own(object) && !kept.contains(&object) {
                true => &mut this.local,
                false if is_declared(object) => continue,
                false => &mut this.lasting,
            };
            set.add(&memory.with_shadows(&whole(object)));
        }
        this
    }
}
