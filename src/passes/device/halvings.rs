//! Writes a counter that halves or doubles in terms of its loop's index, so that a reduction has no state.
//!
//! ```text
//! while (i, h = start) { ..h..; yield .., h >> 1 }   =>   while (i, h = start) { ..start >> i..; yield .., h >> 1 }
//! ```

use rustc_hash::FxHashMap;

use crate::ir::*;

pub fn count(func: &mut Func) {
    Builder::new(func).rewrite(Func::BODY, &mut |b, inst| {
        for one in b[inst].op.is_loop().then(|| b.carried(inst)).into_iter().flatten() {
            if let Some((&Op::Int(shift @ (IntOp::Shl | IntOp::LShr | IntOp::AShr), _), &[from, by])) =
                b.made_by(one.next)
                && from == one.param
                && b.ty(by).lanes.is_none()
                && let Some(by @ 1..8) = b.as_int(by)
            {
                let (outer, body) = (b.region, b[inst].regions[0]);
                let insts = b.reopen(body);
                let bits = b.times(b[body].params[0], by as u64);
                let current = shifted(b, shift, one.initial, bits);
                b.keep_all(insts);
                b.substitute(body, &FxHashMap::from_iter([(one.param, current)]));
                b.region = outer;
            }
        }
        b.keep(inst);
    });
}

/// In two steps, since no one shift may move all the bits out.
fn shifted(b: &mut Builder, shift: IntOp, value: Value, bits: Value) -> Value {
    let (ty, one) = (b.ty(value), b.index(1));
    let most = b.index(u64::from(ty.bits()) - 1);
    let first = b.least(bits, most);
    let rest = b.wrapping(IntOp::Sub, bits, first);
    [first, b.least(rest, one)].into_iter().fold(value, |value, bits| {
        let bits = b.resize(bits, ty, Cast::ZExt);
        b.wrapping(shift, value, bits)
    })
}
