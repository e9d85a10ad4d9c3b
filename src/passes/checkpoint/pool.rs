//! Takes the blocks that outlast an iteration from a pool, which gives a replay the same addresses.
//!
//! ```text
//! p = malloc(n); dp = tape(n); clear dp
//!   =>   p = reuse(n) or else malloc(n); dp = shadow(n); its reverse clears dp
//! ```

use crate::ir::*;
use crate::tbr::cleared_shadow;

/// `sites` counts the allocations that use the pool.
pub fn insert(func: &mut Func, is_pooled: impl Fn(&InstData, Inst) -> bool, sites: &mut u64) {
    Builder::new(func).rewrite(Func::BODY, &mut |b, inst| {
        match b[inst].op {
            _ if !is_pooled(&b[inst], inst) => {}
            Op::Alloc(Storage::Heap { allocator, .. }) => {
                *sites += 1;
                return reuse_or_allocate(b, inst, allocator, *sites);
            }
            Op::Free(Release::Now(symbol) | Release::Deferred(symbol)) => {
                b[inst].op = Op::Free(Release::Pooled(symbol))
            }
            _ if let Some(shadow) = cleared_shadow(b, inst) => {
                b[shadow].op = Op::Tape(Service::Shadow);
                (b[inst].args[1], b[inst].linear) = (b.zero_as(Type::BYTE, Role::Linear(None)), true);
            }
            _ => {}
        }
        b.keep(inst);
    });
}

fn reuse_or_allocate(b: &mut Builder, inst: Inst, allocator: Allocator, site: u64) {
    let (data, one, site, null) = (b[inst].clone(), b.index(1), b.index(site), b.zero(Type::PTR));
    let bytes = allocator.size.iter().fold(one, |product, &k| b.wrapping(IntOp::Mul, product, data.args[k]));
    let reused = b.value(Op::Tape(Service::Reuse), &[site, bytes], Type::PTR);
    let is_reused = b.compare(Predicate::NE, reused, null);
    b.unless(inst, is_reused, |b, _| {
        if allocator.zeroed {
            b.clear(reused, bytes, Role::Primal, Access::aligned(1), &data.writes);
        }
        vec![reused]
    });
    b.within(b[inst].parent, |b| b.inst(Op::Tape(Service::Adopt), &[b[inst].results[0], site, bytes], &[]));
}
