//! Describes LLVM's types and functions in the terms of [`crate::request`].

use super::ffi;
use super::packed::{holds_float, is_piece};
use crate::llvm::raw::{Mod, Slot, Ty, Val};
use crate::llvm::unwieldy::scalars_in;
use crate::refusal::demangle;
use crate::request::Malformed;
use crate::request::signature::Signature;
use crate::request::types::{Contents, Passed, Scalar, Type};

/// A struct in memory can be far larger than a value, but one beyond this fits no stack.
const MOST_DESCRIBED: u64 = 1 << 24;

pub fn signature(module: Mod, target: Val) -> Result<Signature, Malformed> {
    if target.value_type().is_variadic() {
        return Err(Malformed::new(
            format!("`{}` takes a variable number of arguments", demangle(&target.name())),
            "differentiate a function with a fixed prototype that calls it",
        ));
    }
    let params = target.params().enumerate();
    Ok(Signature {
        params: params.map(|(index, param)| passed(module, target, index, param)).collect(),
        result: describe(module, target.value_type().result()),
        hidden_result: hidden_result(target).map(|record| describe(module, record)),
        pieces: (0..target.params().count()).filter(|&index| is_piece(target, index)).collect(),
        packed_floats: (target.params().enumerate())
            .filter_map(|(index, param)| holds_float(module, param).then_some(index))
            .collect(),
    })
}

/// The struct that a function or a call returns through its first parameter.
pub fn hidden_result(owner: Val) -> Option<Ty> {
    owner.type_attribute(Slot::Param(0), "sret")
}

/// How a function or a call passes `value`, its parameter `index`.
pub fn passed(module: Mod, owner: Val, index: usize, value: Val) -> Passed {
    match owner.type_attribute(Slot::Param(index), "byval") {
        Some(record) => Passed::InMemory(describe(module, record)),
        None => Passed::Direct(describe(module, value.ty())),
    }
}

pub fn describe(module: Mod, ty: Ty) -> Type {
    let name = ffi::short_name(ty);
    if !ffi::is_sized(ty) || scalars_in(ty) > MOST_DESCRIBED {
        return Type { name, bytes: 0, scalars: Vec::new() };
    }
    let mut scalars = Vec::new();
    for (start, leaf) in module.leaves(ty) {
        let kind = match leaf.scalar() {
            scalar if scalar.is_pointer() => Contents::Pointers,
            scalar if scalar.is_float() => Contents::Floats,
            _ => Contents::Integers,
        };
        let bytes = module.size_of(leaf.scalar());
        let lanes = 0..u64::from(ffi::lanes(leaf));
        scalars.extend(lanes.map(|lane| Scalar { kind, offset: start + lane * bytes, bytes }));
    }
    Type { name, bytes: module.size_of(ty), scalars }
}
