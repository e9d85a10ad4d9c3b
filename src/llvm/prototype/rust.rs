//! Matches the parameters of a Rust function to LLVM's, of which a slice takes two.

use super::debug::Subprogram;
use super::{Parameter, Passing, Scalar, Type, Unsupported};
use crate::llvm::raw::{Slot, Val};

const LENGTH: Scalar = Scalar::Int { bytes: size_of::<usize>(), signed: Some(false) };

pub fn parameters(function: Val, source: &Subprogram) -> Vec<Result<Parameter, Unsupported>> {
    if function.has_attribute(Slot::Param(0), "sret") {
        return vec![Err(Unsupported::Result)];
    }
    let (mut params, mut found) = (function.params(), Vec::new());
    for index in 0..source.count() {
        let name = source.name(index).unwrap_or_else(|| index.to_string());
        let (declared, is_pointer) =
            (source.param(index), params.next().is_some_and(|param| param.ty().is_pointer()));
        if let Some((ty, item)) = declared.and_then(|declared| declared.describe_slice()) {
            params.next();
            let length =
                Parameter { name: name.clone(), ty: Type::new(LENGTH, Passing::Value), counts: Some(item) };
            found.extend([Parameter { name, ty, counts: None }, length].map(Ok));
            continue;
        }
        let ty = declared.and_then(|declared| declared.describe().or_else(|| declared.describe_in_memory()));
        found.push(match ty.filter(|ty| (ty.passing != Passing::Value) == is_pointer) {
            Some(ty) => Ok(Parameter { name, ty, counts: None }),
            None => Err(Unsupported::Parameter(name)),
        });
    }
    found
}
