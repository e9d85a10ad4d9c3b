//! Marks the derivatives, and the parts of them, that LLVM must inline.

use rustc_hash::FxHashMap;

use super::raw::{Mod, Slot, Val};

/// The number of instructions up to which LLVM inlines the only call of a function.
const MOST: usize = 3_000;

/// A function with fewer instructions than this does little of its own.
const WRAPPER: usize = 200;

/// The most instructions that further copies of a derivative may add.
const COPIED: usize = 1_000;

/// Has a short derivative inlined at each of a few calls in the user's module, where its seeds and sizes may
/// be constants. Its loops are vectorised by now, so LLVM would find it too long.
pub fn mark_few_calls(derivative: Val) {
    let calls: Vec<_> = derivative.users().collect();
    let is_fit = |call: &Val| call.is_call() && may_inline(derivative, call.block().function());
    if calls.len() > 1
        && !derivative.is_on_device()
        && calls.iter().all(is_fit)
        && derivative.instructions().count() * (calls.len() - 1) <= COPIED
    {
        derivative.add_attribute(Slot::Function, "alwaysinline", 0);
    }
}

/// Marks the call for which a target is only a wrapper, as that of a lambda or a closure is, and says whether
/// there is one. Only the loops of the target itself can be fused.
pub fn mark_wrapped_call(target: Val) -> bool {
    let is_wrapped = |call: &Val| {
        let callee = call.callee();
        callee.is_function()
            && callee.users().count() == 1
            && (WRAPPER..=MOST).contains(&callee.instructions().count())
            && !callee.is_on_device()
            && !["noinline", "alwaysinline"].iter().any(|mark| callee.has_attribute(Slot::Function, mark))
            && callee.string_attribute("target-features") == target.string_attribute("target-features")
    };
    let is_thin = target.instructions().count() < WRAPPER;
    let wrapped = target.instructions().filter(|inst| is_thin && inst.is_call()).find(is_wrapped);
    wrapped.inspect(|call| call.callee().add_attribute(Slot::Function, "alwaysinline", 0)).is_some()
}

/// Has LLVM inline at once what it would inline in the end: the parts of a derivative that one call uses.
/// Left to itself it optimises each such part, and then again within each caller up the chain.
pub fn mark_single_calls(module: Mod) {
    let mut sizes = FxHashMap::default();
    module.functions().for_each(|function| _ = size(function, &mut sizes));
}

/// Marks the callees of a function, and counts its instructions with theirs. A cycle has no size.
fn size(function: Val, sizes: &mut FxHashMap<Val, Option<usize>>) -> Option<usize> {
    if let Some(&known) = sizes.get(&function) {
        return known;
    }
    sizes.insert(function, None);
    let mut total = 0;
    for inst in function.instructions() {
        let callee = inst.is_call().then(|| inst.callee()).filter(|&callee| is_single(callee, function));
        let inlined =
            callee.and_then(|callee| Some((callee, size(callee, sizes).filter(|&size| size <= MOST)?)));
        inlined.inspect(|(callee, _)| callee.add_attribute(Slot::Function, "alwaysinline", 0));
        total += inlined.map_or(1, |(_, size)| size);
    }
    sizes.insert(function, Some(total));
    Some(total)
}

/// Whether a call is the only use of a function that may be inlined there.
fn is_single(callee: Val, caller: Val) -> bool {
    callee.is_function() && callee.users().count() == 1 && may_inline(callee, caller)
}

fn may_inline(callee: Val, caller: Val) -> bool {
    let features = |function: Val| function.string_attribute("target-features");
    callee.is_local()
        && (features(callee).is_none() || features(callee) == features(caller))
        && !["noinline", "cold"].iter().any(|mark| callee.has_attribute(Slot::Function, mark))
}
