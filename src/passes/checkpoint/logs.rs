//! Keeps a replay from repeating a side effect, such as printing or drawing a random number.
//!
//! ```text
//! r = rand()   =>   r = if replaying { load from the log } else { rand(), stored in the log }
//! ```

use crate::ir::*;
use crate::tbr::is_logged;

pub fn insert(func: &mut Func, is_replayed: impl Fn(Inst) -> bool) {
    let (uses, access, nowhere) = (func.use_counts(Func::BODY), Access::aligned(1), Place::default());
    Builder::new(func).rewrite(Func::BODY, &mut |b, inst| {
        if !(is_replayed(inst) && is_logged(&b[inst].op)) {
            return b.keep(inst);
        }
        let slot = |b: &mut Builder, result: Value| {
            let size = b.index(b.ty(result).size());
            uses.contains_key(&result).then(|| b.value(Op::Tape(Service::Log), &[size], Type::PTR))
        };
        let slots: Vec<_> = b[inst].results.clone().into_iter().map(|result| slot(b, result)).collect();
        let is_replaying = b.value(Op::Tape(Service::Replaying), &[], Type::BOOL);
        let pinned = Access { volatile: true, ..access };
        b.unless(inst, is_replaying, |b, types| {
            let logged = |(&slot, ty): (&Option<Value>, Type)| match slot {
                Some(slot) => b.load(slot, ty, Role::Primal, pinned, &nowhere),
                None => b.zero(ty),
            };
            slots.iter().zip(types).map(logged).collect()
        });
        b.within(b[inst].parent, |b| {
            for (&slot, result) in slots.iter().zip(b[inst].results.clone()) {
                slot.into_iter().for_each(|slot| b.store(slot, result, pinned, &nowhere));
            }
        });
    });
}
