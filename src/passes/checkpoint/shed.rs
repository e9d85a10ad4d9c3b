//! Gives the steps of a loop a second loop without the tape, for when that would be dropped.
//!
//! The two loops must reach the same state, so only code without fast-math flags gets one.

use crate::ir::*;

/// `tape` is the first class of memory that transposing added.
pub fn shed_tape(program: &mut Program, steps: &[FuncId], tape: Class) {
    let saves = |data: &InstData| {
        matches!(data.op, Op::Store(_) | Op::Copy { .. }) && data.writes.classes().any(|class| class >= tape)
    };
    for &id in steps {
        let mut b = Builder::new(&mut program.funcs[id]);
        let Some(&inst) = b[Func::BODY].insts.iter().find(|&&inst| b[inst].op.is_loop()) else { continue };
        let rest = b.split_at(inst).split_off(1);
        let is_shed = b.value(Op::Tape(Service::Shedding), &[], Type::BOOL);
        b.unless(inst, is_shed, |b, _| {
            let copy = Copier::default().inst(b, inst);
            b.rewrite(b[copy].regions[0], &mut |b, inner| {
                if !saves(&b[inner]) {
                    b.keep(inner);
                }
            });
            b[copy].results.to_vec()
        });
        b.keep_all(rest);
    }
}
