//! Makes a choice among references into a choice among values, as after `std::clamp` or `std::max`.
//!
//! ```text
//! load (c ? p : q)   =>   c ? load p : load q
//! ```
//!
//! LLVM does this only for one level, and so leaves a local variable in memory under two.

use rustc_hash::FxHashSet;

use super::emit::Emitter;
use super::raw::{Mod, Opcode, Val};

/// How deep choices, and the conditions that load, are followed.
const DEPTH: u32 = 4;

/// Needs a cleaned function, and says whether to clean it again.
pub fn load_both(module: Mod, function: Val) -> bool {
    let (emit, mut changed) = (Emitter::new(module), false);
    for block in function.blocks() {
        // A call may free what was not chosen.
        let mut since_call = FxHashSet::default();
        for inst in block.instructions().collect::<Vec<_>>() {
            match inst.opcode() {
                Some(Opcode::LLVMSelect) => _ = since_call.insert(inst),
                Some(Opcode::LLVMLoad) if since_call.contains(&inst.operand(0)) && can_split(inst) => {
                    emit.before(inst);
                    inst.replace_uses(split(&emit, inst, inst.operand(0)));
                    changed = true;
                }
                _ if inst.is_call() && !inst.callee().name().starts_with("llvm.") => since_call.clear(),
                _ => {}
            }
        }
    }
    changed
}

/// Whether each address that a float may be loaded from is a variable, or was read to make the choice.
fn can_split(load: Val) -> bool {
    fn collect(value: Val, depth: u32, follows: &impl Fn(Val) -> bool, found: &mut Vec<Val>) {
        found.push(value);
        if depth > 0 && follows(value) {
            value.operands().for_each(|operand| collect(operand, depth - 1, follows, found));
        }
    }
    let (mut tree, chooses) =
        (Vec::new(), |value: Val| value.is(Opcode::LLVMSelect) || value.is(Opcode::LLVMFCmp));
    collect(load.operand(0), 2 * DEPTH, &chooses, &mut tree);
    let was_read = |address: Val| {
        tree.iter()
            .any(|&read| read.is(Opcode::LLVMLoad) && read.ty() == load.ty() && read.operand(0) == address)
    };
    let is_variable = |address: Val| {
        address.is(Opcode::LLVMAlloca)
            && address.users().any(|user| user.is(Opcode::LLVMStore) && user.operand(0).ty() == load.ty())
    };
    fn all_addresses(address: Val, depth: u32, accepts: &impl Fn(Val) -> bool) -> bool {
        match address.is(Opcode::LLVMSelect) {
            true => depth > 0 && (1..3).all(|side| all_addresses(address.operand(side), depth - 1, accepts)),
            false => accepts(address),
        }
    }
    load.is_plain_access()
        && load.ty().is_float()
        && all_addresses(load.operand(0), DEPTH, &|address| is_variable(address) || was_read(address))
}

fn split(emit: &Emitter, load: Val, address: Val) -> Val {
    if address.is(Opcode::LLVMSelect) {
        let [a, b] = [1, 2].map(|side| split(emit, load, address.operand(side)));
        return emit.select(address.operand(0), a, b);
    }
    let copy = emit.load(load.ty(), address);
    copy.set_alignment(load.alignment());
    copy.set_metadata("tbaa", load.metadata("tbaa"));
    copy
}
