//! Keeps what the chosen writes overwrite, so that the reverse sweep can put it back.

use crate::ir::*;
use crate::tbr::Sites;

pub fn insert(program: &mut Program, undone: &Sites) {
    for id in program.reached() {
        let mut func = program.funcs[id].clone();
        Builder::new(&mut func).rewrite(Func::BODY, &mut |b, inst| {
            if !undone.contains(&(id, inst)) {
                return b.keep(inst);
            }
            let (to, place) = (b[inst].args[0], b[inst].writes.clone());
            let (access, kept, copy) = match b[inst].op {
                Op::Store(access) => (
                    access,
                    vec![to, b.load(to, b.ty(b[inst].args[1]), Role::Primal, access, &place)],
                    Place::default(),
                ),
                Op::Copy { access, .. } | Op::Fill(access) => {
                    let (bytes, own) = (b[inst].args[2], Place::from_iter([program.new_class()]));
                    let (copy, access) = (
                        b.alloc(Storage::Tape { align: 8 }, bytes),
                        Access::aligned(access.align.min(8).into()),
                    );
                    b.copy(Op::Copy { access, may_overlap: false }, (copy, &own), (to, &place), bytes);
                    (access, vec![to, copy, bytes], own)
                }
                ref op => unreachable!("{op:?} cannot be undone"),
            };
            b.keep(inst);
            let undo = b.write(Op::Undo(access), &kept, &place);
            (b[undo].reads, b[undo].linear) = (copy, true);
        });
        program.funcs[id] = func;
    }
}
