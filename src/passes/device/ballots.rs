//! Finds at run time which lanes of a warp go into a branch, or stay in a loop.

use crate::ir::*;

fn ballot(b: &mut Builder, mask: Value, test: Value) -> Value {
    b.value(Op::Gpu(Gpu::Ballot), &[mask, test], Type::I32)
}

/// Comes before an `If` or a loop that the lanes of `mask` all reach. Gives, for use in one of its regions,
/// those of them that are there.
pub fn inside(b: &mut Builder, region: Region, mask: Value) -> Value {
    let inst = b[region].owner.expect("it is a branch or a loop");
    if b[inst].op.is_loop() {
        return carry_mask(b, inst, mask);
    }
    let test = b[inst].args[0];
    let test = if region == b[inst].regions[0] { test } else { b.not(test) };
    ballot(b, mask, test)
}

/// Has a loop carry the lanes that are still in it.
fn carry_mask(b: &mut Builder, inst: Inst, mask: Value) -> Value {
    let (body, is_counted) = (b[inst].regions[0], b[inst].op == Op::For);
    let runs = |b: &mut Builder, index: Value| b.compare(Predicate::LT, index, b.trips(inst));
    let (zero, one) = (b.index(0), b.index(1));
    let enters = is_counted.then(|| runs(b, zero));
    let first = enters.map_or(mask, |enters| ballot(b, mask, enters));
    let (mask, _) = b.carry(inst, first);
    let next = b.within(body, |b| {
        let index = b.wrapping(IntOp::Add, b[body].params[0], one);
        let goes_on = if is_counted { runs(b, index) } else { b[body].yields[0] };
        ballot(b, mask, goes_on)
    });
    b[body].yields.push(next);
    mask
}
