//! Finds what the code of a target can reach.

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::bridge::is_assembly;
use super::cuda;
use super::lift::Cfg;
use super::raw::{Block, Mod, Opcode, Slot, Val};
use crate::rules::library;

/// Marks a function that no pointer from outside a request is taken to lead to.
const RULED_OUT: &str = "llgrad.ruled-out";

/// Whether a global's address goes anywhere but straight into calls of it, and loads and stores.
pub fn is_address_taken(global: Val) -> bool {
    global.users().any(|user| match user.opcode() {
        Some(Opcode::LLVMLoad | Opcode::LLVMICmp) => false,
        Some(Opcode::LLVMStore) => user.operand(0) == global,
        Some(Opcode::LLVMGetElementPtr | Opcode::LLVMAddrSpaceCast) => is_address_taken(user),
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

/// Whether the user's data may hold a function's address. It holds none that only Rust's own
/// libraries take, of which a program has hundreds.
pub fn may_be_stored(function: Val) -> bool {
    if function.string_attribute(RULED_OUT).is_some() {
        return false;
    }
    let (mut holders, mut done) = (IndexSet::from([function]), 0);
    while let Some(&holder) = holders.get_index(done).filter(|_| done > 0 || is_address_taken(function)) {
        done += 1;
        let is_users = |user: Val| match user.is_instruction() {
            true => !library::is_rusts_own(&user.block().function().name()),
            false => user.is_variable() && (!user.is_read_only() || user.users().next().is_none()),
        };
        if holder.users().any(is_users) {
            return true;
        }
        holders.extend(holder.users().filter(|user| !user.is_instruction() && !user.is_function()));
    }
    false
}

/// Has [`may_be_stored`] deny each function that refers to one of these, directly or not.
pub fn rule_out_users(globals: impl IntoIterator<Item = Val>) {
    let (mut found, mut done) = (IndexSet::<Val>::from_iter(globals), 0);
    while let Some(&holder) = found.get_index(done) {
        done += 1;
        found.extend(
            holder.users().map(|user| if user.is_instruction() { user.block().function() } else { user }),
        );
        if holder.is_function() && !holder.is_declaration() {
            holder.add_string_attribute(RULED_OUT, "");
        }
    }
}

/// Whether a call through a pointer has the signature of a function.
pub fn fits(call: Val, function: Val) -> bool {
    let has_hidden_result = |owner: Val| owner.has_attribute(Slot::Param(0), "sret");
    function.is_function()
        && function.value_type() == call.called_type()
        && has_hidden_result(function) == has_hidden_result(call)
}

/// Which functions a call through a pointer is taken to reach.
#[derive(Clone, Copy, PartialEq)]
pub enum Pointers {
    /// Those that the code in hand names.
    Named,
    /// Also each function of the right type whose address may be stored.
    Any,
}

/// The functions and variables that some globals refer to, directly or not, themselves included.
/// The body of a function that never returns is of no concern to a derivative.
pub fn reachable(module: Mod, roots: impl IntoIterator<Item = Val>, pointers: Pointers) -> Vec<Val> {
    search(module, roots, pointers, |function| function.blocks().collect(), |_| true)
}

/// The functions that the warm code of some functions may call, directly or not, themselves included.
/// An entry of a table, such as a virtual method, counts only if there is a call of its type.
pub fn callable(module: Mod, roots: impl IntoIterator<Item = Val>) -> Vec<Val> {
    search(module, roots, Pointers::Any, |function| Cfg::new(function).blocks, |named| !named.is_variable())
}

/// Reads these `blocks` of each function, and goes on to the constants that it is to `follow`.
fn search(
    module: Mod,
    roots: impl IntoIterator<Item = Val>,
    pointers: Pointers,
    blocks: fn(Val) -> Vec<Block>,
    follow: fn(Val) -> bool,
) -> Vec<Val> {
    let named = |user: Val| user.operands().filter(move |&operand| operand.is_constant() && follow(operand));
    let (mut found, mut done) = (IndexSet::<Val>::from_iter(roots), 0);
    let mut signatures = FxHashSet::default();
    let twins = FxHashMap::from_iter(cuda::twins(module).into_iter().map(|pair| (pair.host, pair.device)));
    while let Some(&constant) = found.get_index(done) {
        done += 1;
        found.extend(twins.get(&constant));
        if !constant.is_function() {
            found.extend(named(constant));
            continue;
        }
        if constant.is_declaration() || constant.has_attribute(Slot::Function, "noreturn") {
            continue;
        }
        for inst in blocks(constant).into_iter().flat_map(Block::instructions) {
            found.extend(named(inst));
            let indirect = inst.is_call() && !inst.callee().is_constant() && !is_assembly(inst.callee());
            let signature = || (inst.called_type(), inst.has_attribute(Slot::Param(0), "sret"));
            if indirect && pointers == Pointers::Any && signatures.insert(signature()) {
                found.extend(
                    module.functions().filter(|&function| fits(inst, function) && may_be_stored(function)),
                );
            }
        }
    }
    found.into_iter().filter(|global| global.is_function() || global.is_variable()).collect()
}

/// The variables that are used by functions, other than those `reached`, whose address is stored.
pub fn behind_callbacks(module: Mod, reached: &[Val]) -> Vec<Val> {
    let is_local_state =
        |global: &Val| global.is_variable() && !global.is_declaration() && !global.is_read_only();
    if !reached.iter().any(is_local_state) {
        return Vec::new();
    }
    let reached = FxHashSet::from_iter(reached);
    let callbacks =
        module.functions().filter(|function| !reached.contains(function) && may_be_stored(*function));
    reachable(module, callbacks, Pointers::Named).into_iter().filter(is_local_state).collect()
}
