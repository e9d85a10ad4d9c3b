//! Finds the floats that the C ABI hides in integer parameters: `struct { float; int; }` is an `i64`.

use super::describe::describe;
use super::ffi;
use crate::llvm::raw::{Mod, Opcode, Val};
use crate::request::types::Contents;

/// Whether a function's body shows that this parameter is an integer with a float in it.
pub fn holds_float(module: Mod, param: Val) -> bool {
    if !param.ty().is_int() {
        return false;
    }
    let bytes = module.size_of(param.ty());
    let stores = param.users().filter(|user| user.opcode() == Some(Opcode::LLVMStore));
    let mut places = stores.filter_map(|store| place(module, store.operand(1)));
    places.any(|(slot, offset)| fills_float(module, slot, offset, bytes))
        || becomes_float(module, param, bytes)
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
        .filter(|slot| slot.opcode() == Some(Opcode::LLVMAlloca))
        .flat_map(|slot| describe(module, ffi::allocated_type(slot)).scalars)
        .filter(|scalar| scalar.kind == Contents::Floats && scalar.bytes < bytes)
        .any(|scalar| scalar.offset.checked_sub(offset).is_some_and(|within| within < bytes))
}

/// Optimised IR: whether a part of an integer of this size is read as a float.
fn becomes_float(module: Mod, value: Val, bytes: u64) -> bool {
    use Opcode::*;
    value.users().any(|user| match user.opcode() {
        Some(LLVMBitCast) if user.ty().scalar().is_float() => module.size_of(user.ty().scalar()) < bytes,
        Some(LLVMTrunc | LLVMLShr | LLVMFreeze) => {
            user.operand(0) == value && becomes_float(module, user, bytes)
        }
        _ => false,
    })
}
