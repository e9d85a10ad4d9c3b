//! Writes each address that steps with a loop as `start + index * step`.
//!
//! Reversing a loop, and counting it, leave indices such as `n - (m - 1 - i) - 1`. LLVM turns those
//! into bit operations that its vectorisers misread.

use rustc_hash::FxHashMap;

use crate::analysis::affine::Affine;
use crate::ir::*;

pub fn straighten(func: &mut Func) {
    Builder::new(func).rewrite(Func::BODY, &mut |b, inst| {
        if b[inst].op.is_loop() {
            in_loop(b, b[inst].regions[0]);
        }
        b.keep(inst);
    });
}

fn in_loop(b: &mut Builder, body: Region) {
    let (outer, index, first) = (b.region, b[body].params[0], b.index(0));
    let mut at_start = Copier(FxHashMap::from_iter([(index, first)]));
    // Addresses that differ by a constant keep a common start, so that LLVM still sees that.
    let mut starts = Vec::<(Affine, Value)>::new();
    for inst in b.reopen(body) {
        if matches!(b[inst].op, Op::Load(_) | Op::Store(_) | Op::Accumulate(..)) {
            let (address, form) = (b[inst].args[0], Affine::of(b, b[inst].args[0]));
            let movable = |&term: &Value| {
                term == index
                    || !b.is_inside(term, body)
                    || b.made_by(term).is_some_and(|made| made.0.is_speculable())
            };
            if let Some(step) = form.step(b, body).filter(|&step| step != 0 && form.terms.keys().all(movable))
            {
                let known = starts
                    .iter()
                    .rev()
                    .take(64)
                    .find_map(|(other, start)| Some((*start, form.beyond(other)?)));
                let (start, beyond) = known.unwrap_or_else(|| {
                    let start = b.within(outer, |b| at_start.outside(b, address, body));
                    starts.push((form, start));
                    (start, 0)
                });
                let (travelled, beyond) = (b.times(index, step as u64), b.index(beyond as u64));
                let current = b.offset(start, travelled, true);
                b[inst].args[0] = b.offset(current, beyond, true);
            }
        }
        b.keep(inst);
    }
    b.region = outer;
}
