//! Changes the user's functions just enough to make their requests readable.
//!
//! Most requests are readable as they stand. For the others, this promotes stack slots and inlines
//! wrappers. It runs no pass that replaces `x` by `c` under `x == c`, which loses a derivative.

use super::ffi;
use super::site::Site;
use super::trace::calls_of;
use crate::llvm::raw::{Linkage, Mod, Slot, Val};

/// Gives the names of the wrappers that it inlined into their callers.
pub fn expose(module: Mod) -> Vec<String> {
    let mut wrappers: Vec<String> = Vec::new();
    while !unsettled(module).is_empty() {
        ffi::always_inline(module);
        wrappers.iter().filter_map(|name| module.function(name)).for_each(delete_if_dead);
        for site in unsettled(module) {
            without_attribute(&[site.function()], "optnone", || ffi::sroa(site.function()));
        }
        let before = wrappers.len();
        for wrapper in unsettled(module).into_iter().filter(|site| site.needs_callers()).map(Site::function) {
            let calls = calls_of(wrapper);
            if !calls.is_empty() && !wrappers.contains(&wrapper.name()) {
                calls.into_iter().for_each(mark_for_inlining);
                wrappers.push(wrapper.name());
            }
        }
        if wrappers.len() == before {
            break;
        }
    }
    wrappers
}

/// Inlines the calls so marked. The `kept` functions stay, even if nothing refers to them.
pub fn inline_marked(module: Mod, kept: &[Val]) {
    without_attribute(kept, "alwaysinline", || ffi::always_inline(module));
}

pub fn mark_for_inlining(call: Val) {
    call.remove_attribute(Slot::Function, "noinline");
    call.add_attribute(Slot::Function, "alwaysinline", 0);
}

pub fn delete_if_dead(function: Val) {
    use Linkage::*;
    let discardable = function.is_local()
        || matches!(
            function.linkage(),
            LLVMLinkOnceAnyLinkage | LLVMLinkOnceODRLinkage | LLVMAvailableExternallyLinkage
        );
    if discardable && function.users().next().is_none() {
        function.delete();
    }
}

fn unsettled(module: Mod) -> Vec<Site> {
    Site::all(module).into_iter().filter(|site| !site.is_settled()).collect()
}

fn without_attribute(functions: &[Val], name: &str, action: impl FnOnce()) {
    let marked: Vec<_> =
        functions.iter().filter(|function| function.has_attribute(Slot::Function, name)).collect();
    marked.iter().for_each(|function| function.remove_attribute(Slot::Function, name));
    action();
    marked.iter().for_each(|function| function.add_attribute(Slot::Function, name, 0));
}
