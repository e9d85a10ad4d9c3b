//! Finds the floats that the C ABI hides in integer parameters: `struct { float; int; }` is an `i64`.
//!
//! This reads declared types, and sees what goes to unknown code. Activity analysis finds the rest.

use indexmap::IndexSet;

use super::describe::describe;
use super::ffi;
use crate::llvm::raw::{Mod, Opcode, Slot, Val};
use crate::request::names::requested_mode;
use crate::request::types::Contents;

/// Whether an integer that a function or a call passes may be a piece of a struct, with room for a
/// float. Front ends mark scalars `noundef`, but not such pieces.
pub fn is_piece(owner: Val, index: usize) -> bool {
    let value = if owner.is_function() { owner.params().nth(index) } else { owner.arguments().nth(index) };
    value.is_some_and(|value| value.ty().is_int() && value.ty().int_bits() >= 16)
        && !owner.has_attribute(Slot::Param(index), "noundef")
}

/// Whether this parameter is an integer that is declared to have a float in it, or of which only a
/// function with no body could tell.
pub fn holds_float(module: Mod, param: Val) -> bool {
    if !param.ty().is_int() {
        return false;
    }
    let bytes = module.size_of(param.ty());
    let stores = param.users().filter(|user| user.is(Opcode::LLVMStore));
    let mut places = stores.filter_map(|store| place(module, store.operand(1)));
    places.any(|(slot, offset)| fills_float(module, slot, offset, bytes))
        || (marks_scalars(module) && reaches_unknown_code(param))
}

/// The stack slot and the offset in it, for the addresses that clang stores a struct's pieces to.
fn place(module: Mod, address: Val) -> Option<(Val, u64)> {
    match address.opcode()? {
        Opcode::LLVMAlloca => Some((address, 0)),
        Opcode::LLVMGetElementPtr => {
            let (slot, start) = place(module, address.operand(0))?;
            let indices: Vec<_> = address.operands().skip(1).map(Val::as_int).collect::<Option<_>>()?;
            let ty = ffi::indexed_type(address);
            let offset = match indices[..] {
                [0, field] if ffi::is_struct(ty) => module.field(ty, field.try_into().ok()?).0,
                [index] => module.size_of(ty).checked_mul(index.try_into().ok()?)?,
                _ => return None,
            };
            Some((slot, start.checked_add(offset)?))
        }
        _ => None,
    }
}

/// Unoptimised IR: whether these bytes of a slot are declared to hold a narrower float. Pieces that
/// are larger than their struct reach it through a slot of an unnamed type.
fn fills_float(module: Mod, slot: Val, offset: u64, bytes: u64) -> bool {
    let is_temporary = ffi::is_unnamed_struct(ffi::allocated_type(slot));
    let copies =
        slot.users().filter(|user| user.is_call() && user.callee().name().starts_with("llvm.memcpy."));
    let copied_to = copies.filter(|_| is_temporary).map(|copy| copy.operand(0));
    (copied_to.chain([slot]))
        .filter(|slot| slot.is(Opcode::LLVMAlloca))
        .flat_map(|slot| describe(module, ffi::allocated_type(slot)).scalars)
        .filter(|scalar| scalar.kind == Contents::Floats && scalar.bytes < bytes)
        .any(|scalar| scalar.offset.checked_sub(offset).is_some_and(|within| within < bytes))
}

fn marks_scalars(module: Mod) -> bool {
    module.functions().any(|function| function.has_attribute(Slot::Param(0), "noundef"))
}

/// Optimised IR: whether a piece is passed on, as a piece, to a function with no body.
fn reaches_unknown_code(param: Val) -> bool {
    let (mut values, mut done) = (IndexSet::from([param]), 0);
    while let Some(&value) = values.get_index(done) {
        done += 1;
        for user in value.users() {
            if matches!(user.opcode(), Some(Opcode::LLVMPHI | Opcode::LLVMSelect | Opcode::LLVMFreeze)) {
                values.insert(user);
            } else if user.is_call() && !user.callee().name().starts_with("llvm.") {
                let places =
                    user.arguments().enumerate().filter(|&(at, given)| given == value && is_piece(user, at));
                for (index, _) in places.filter(|_| user.callee().is_function()) {
                    if user.callee().is_declaration() {
                        return requested_mode(&user.callee().name()).is_none();
                    }
                    values.extend(user.callee().params().nth(index));
                }
            }
        }
    }
    false
}
