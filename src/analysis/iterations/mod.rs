//! Says how the iterations of a loop meet in memory. Needs a program as `Memory` analysed it.

mod blocks;
pub mod polynomial;
mod scratch;
mod trace;

use self::trace::Trace;
use super::effects::overwritten;
use super::places::Memory;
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
        let (mut written, mut scratch) = (Classes::default(), Classes::default());
        program
            .insts_under(id, inst)
            .filter_map(|site| overwritten(&program[site]))
            .for_each(|place| written.add(place));
        if let Some(trace) = written.iter().next().and_then(|_| Trace::new(program, id, inst, &written)) {
            let found: Place = written.iter().filter(|&class| scratch::is_scratch(&trace, class)).collect();
            scratch.add(&memory.with_shadows(&found));
        }
        let blocks =
            self.sort_blocks((id, inst), |class| written.contains(class) && !scratch.contains(class));
        Iterations { scratch, ..blocks }
    }
}
