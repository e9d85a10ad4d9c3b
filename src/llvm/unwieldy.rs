//! Refuses the values that cannot be taken apart into scalars: scalable vectors, and vast aggregates.
//!
//! This comes before all else, as asking LLVM for the size of the former is a fatal error.

use llvm_sys::core::*;

use super::raw::{Opcode, Ty, TypeKind, Val};
use crate::refusal::{Location, Reason, Refusal};

/// In one value. Memory can hold any number.
const MOST_SCALARS: u64 = 1 << 16;

const SCALABLE: u64 = u64::MAX;

/// How many scalars a type has. The count saturates, and is greatest for a scalable type.
pub fn scalars_in(ty: Ty) -> u64 {
    let fixed = |count: u64| count.min(SCALABLE - 1);
    match ty.kind() {
        TypeKind::LLVMScalableVectorTypeKind => SCALABLE,
        TypeKind::LLVMVectorTypeKind => unsafe { LLVMGetVectorSize(ty.0) }.into(),
        TypeKind::LLVMArrayTypeKind => match scalars_in(ty.element()) {
            SCALABLE => SCALABLE,
            each => fixed(each.max(1).saturating_mul(unsafe { LLVMGetArrayLength2(ty.0) })),
        },
        TypeKind::LLVMStructTypeKind => (0..unsafe { LLVMCountStructElementTypes(ty.0) })
            .map(|index| scalars_in(Ty(unsafe { LLVMStructGetTypeAtIndex(ty.0, index) })))
            .fold(
                0,
                |sum, more| {
                    if sum.max(more) == SCALABLE { SCALABLE } else { fixed(sum.saturating_add(more)) }
                },
            ),
        _ => 1,
    }
}

/// Checks the functions among some globals.
pub fn refuse(globals: &[Val]) -> Result<(), Refusal> {
    for &function in globals.iter().filter(|global| global.is_function() && !global.is_declaration()) {
        function.instructions().try_for_each(refuse_in)?;
        let mut types = function.params().map(Val::ty).chain([function.value_type().result()]);
        if let Some(ty) = types.find(|&ty| scalars_in(ty) > MOST_SCALARS) {
            return Err(refusal(ty, Location::of(function.name())));
        }
    }
    Ok(())
}

/// Checks one instruction.
pub fn refuse_in(inst: Val) -> Result<(), Refusal> {
    let in_memory = match inst.opcode() {
        Some(Opcode::LLVMAlloca) => Some(Ty(unsafe { LLVMGetAllocatedType(inst.0) })),
        Some(Opcode::LLVMGetElementPtr) => Some(Ty(unsafe { LLVMGetGEPSourceElementType(inst.0) })),
        _ => None,
    };
    let value = inst.operands().chain([inst]).map(Val::ty).find(|&ty| scalars_in(ty) > MOST_SCALARS);
    let unwieldy = value.or(in_memory.filter(|&ty| scalars_in(ty) == SCALABLE));
    unwieldy.map_or(Ok(()), |ty| Err(refusal(ty, inst.location())))
}

fn refusal(ty: Ty, at: Location) -> Refusal {
    Refusal::new(Reason::Unsupported(format!("code that uses the type `{ty}`")), at)
}
