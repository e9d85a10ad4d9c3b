//! Takes the lanes that have gone another way out of the masks of warp operations.
//!
//! A mask may name threads that have returned. In a derivative those are still there, for the reverse sweep.

use super::ballots;
use crate::analysis::threads::{Threads, Varies, has_mask};
use crate::ir::*;

pub fn leave_out(program: &mut Program, kernel: FuncId) {
    let func = &program.funcs[kernel];
    if !func.walk().into_iter().any(|inst| has_mask(func, &func[inst])) {
        return;
    }
    let alone = program.rooted_at(func.clone());
    region(&mut Builder::new(&mut program.funcs[kernel]), &Threads::new(&alone), Func::BODY, None, true);
}

/// The lanes in `present` are all there are. With `are_together`, each of them runs the region.
fn region(b: &mut Builder, threads: &Threads, body: Region, present: Option<Value>, are_together: bool) {
    let (outer, source) = (b.region, threads.func);
    for inst in b.reopen(body) {
        b.loc = b[inst].loc;
        if let Some(present) = present.filter(|_| has_mask(source, &source[inst])) {
            b[inst].args[0] = b.wrapping(IntOp::And, b[inst].args[0], present);
        }
        let holds_mask = |&side: &Region| {
            source.walk_region(side).into_iter().any(|inner| has_mask(source, &source[inner]))
        };
        let sides = Vec::from_iter(source[inst].regions.iter().copied().filter(holds_mask));
        let parts = !sides.is_empty() && threads.control(inst).intersects(Varies::THREADS);
        match sides[..] {
            [side] if parts && are_together && b[inst].op == Op::If => {
                let all = b.int(Type::I32, -1);
                let entering = ballots::inside(b, side, present.unwrap_or(all));
                region(b, threads, side, Some(entering), true);
            }
            _ => sides.iter().for_each(|&side| region(b, threads, side, present, are_together && !parts)),
        }
        b.keep(inst);
    }
    b.region = outer;
}
