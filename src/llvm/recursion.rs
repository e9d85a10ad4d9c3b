//! Keeps LLVM from passing by value what a recursive function reads through a pointer.
//!
//! LLVM 22's argument promotion hands the value on to the recursive call, even if the memory has
//! changed since. A reverse half does just that: it reads an adjoint, adds to it, and calls itself.

use indexmap::IndexSet;
use llvm_sys::core::LLVMFunctionType;
use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;

use super::emit::Emitter;
use super::raw::{Mod, Ty, Val};

/// Gives each pointer parameter of a recursive function a use that cannot be promoted, and that
/// leaves no code.
pub fn pin_pointers(module: Mod) {
    let functions: IndexSet<Val> = module.functions().collect();
    let mut calls = DiGraphMap::<usize, ()>::new();
    for (caller, function) in functions.iter().enumerate() {
        for call in function.instructions().filter(|inst| inst.is_call()) {
            calls.extend(functions.get_index_of(&call.callee()).map(|callee| (caller, callee)));
        }
    }
    let is_cycle = |group: &Vec<usize>| group.len() > 1 || calls.contains_edge(group[0], group[0]);
    let any_arguments = Ty(unsafe { LLVMFunctionType(module.void().0, std::ptr::null_mut(), 0, 1) });
    let emit = Emitter::new(module);
    for function in kosaraju_scc(&calls).into_iter().filter(is_cycle).flatten().map(|k| functions[k]) {
        emit.before(function.instructions().next().expect("it makes a call"));
        for param in function.params().filter(|param| param.ty().is_pointer()) {
            emit.call(module.declare("llvm.fake.use", any_arguments), &[param]);
        }
    }
}
