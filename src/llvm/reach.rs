//! Finds what the code of a target can reach.

use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use super::bridge::is_assembly;
use super::raw::{Mod, Opcode, Val};

/// Whether a global's address goes anywhere but straight into calls of it, and loads and stores.
pub fn is_address_taken(global: Val) -> bool {
    global.users().any(|user| match user.opcode() {
        Some(Opcode::LLVMLoad | Opcode::LLVMICmp) => false,
        Some(Opcode::LLVMStore) => user.operand(0) == global,
        Some(Opcode::LLVMGetElementPtr) => is_address_taken(user),
        Some(Opcode::LLVMCall | Opcode::LLVMInvoke) => match user.callee().name() {
            name if name.starts_with("llvm.threadlocal") => is_address_taken(user),
            name => !name.starts_with("llvm.mem") && user.arguments().any(|arg| arg == global),
        },
        // A list such as `llvm.used` is no use.
        _ => {
            !user.users().all(|list| list.name().starts_with("llvm."))
                || user.is_instruction()
                || user.is_variable()
        }
    })
}

/// The functions and variables that some globals refer to, directly or not, themselves included,
/// and the functions whose address is taken and that an indirect call among those could be.
pub fn reachable(module: Mod, roots: impl IntoIterator<Item = Val>) -> Vec<Val> {
    let (mut found, mut done) = (IndexSet::<Val>::from_iter(roots), 0);
    let mut called_types = FxHashSet::default();
    while let Some(&constant) = found.get_index(done) {
        done += 1;
        if !constant.is_function() {
            found.extend(constant.operands().filter(|operand| operand.is_constant()));
            continue;
        }
        for inst in constant.instructions() {
            found.extend(inst.operands().filter(|operand| operand.is_constant()));
            let indirect = inst.is_call() && !inst.callee().is_constant() && !is_assembly(inst.callee());
            if indirect && called_types.insert(inst.called_type()) {
                found.extend(module.functions().filter(|&function| {
                    function.value_type() == inst.called_type() && is_address_taken(function)
                }));
            }
        }
    }
    found.into_iter().filter(|global| global.is_function() || global.is_variable()).collect()
}
