//! Infers what a pointer parameter points to from the loads and stores that go through it.

use rustc_hash::FxHashSet;

use super::{Passing, Scalar, Type};
use crate::llvm::raw::{Opcode, Ty, Val};

/// `None` where the accesses disagree. Memory that is only copied, or never touched, counts as doubles.
pub fn pointee(pointer: Val) -> Option<Type> {
    let accesses = accesses(vec![pointer]);
    let is_link = |access: &(Val, Ty)| access.1.is_pointer();
    if !accesses.iter().any(is_link) {
        return Some(Type::new(element(&accesses)?, Passing::Pointer));
    }
    // A table of rows is indexed. A struct of pointers, such as a container, is not.
    let is_indexed = |(inst, _): &(Val, Ty)| {
        let address = inst.operand(0);
        address.is(Opcode::LLVMGetElementPtr) && !address.operands().skip(1).all(Val::is_constant)
    };
    let is_table = accesses.iter().all(is_link) && accesses.iter().any(is_indexed);
    let rows = is_table.then(|| accesses.iter().map(|&(inst, _)| inst).collect())?;
    Some(Type::new(element(&self::accesses(rows))?, Passing::Rows))
}

fn element(accesses: &[(Val, Ty)]) -> Option<Scalar> {
    let mut scalars = accesses.iter().map(|(_, ty)| Scalar::of(ty.scalar())).collect::<Option<Vec<_>>>()?;
    // Optimised code copies floats as integers of their width, or pairs of them as one.
    if scalars.iter().any(|scalar| scalar.is_float()) {
        let narrowest = if scalars.contains(&Scalar::F32) { 4 } else { 8 };
        scalars.retain(|scalar| !matches!(*scalar, Scalar::Int { bytes, .. } if bytes >= narrowest));
    }
    scalars.dedup();
    match scalars[..] {
        [] => Some(Scalar::F64),
        [scalar] => Some(scalar),
        _ => None,
    }
}

/// The loads and stores through some pointers and all that derive from them, with the types that they move.
fn accesses(mut work: Vec<Val>) -> Vec<(Val, Ty)> {
    let (mut seen, mut found) = (FxHashSet::default(), Vec::new());
    while let Some(pointer) = work.pop() {
        if !seen.insert(pointer) {
            continue;
        }
        for user in pointer.users() {
            match user.opcode() {
                Some(Opcode::LLVMLoad) => found.push((user, user.ty())),
                Some(Opcode::LLVMStore) if user.operand(1) == pointer => {
                    found.push((user, user.operand(0).ty()))
                }
                // Unoptimised code keeps each variable in a stack slot.
                Some(Opcode::LLVMStore) if user.operand(1).is(Opcode::LLVMAlloca) => {
                    let reads = user.operand(1).users().filter(|read| read.is(Opcode::LLVMLoad));
                    work.extend(reads.filter(|read| read.ty().is_pointer()));
                }
                Some(
                    Opcode::LLVMGetElementPtr
                    | Opcode::LLVMPHI
                    | Opcode::LLVMSelect
                    | Opcode::LLVMAddrSpaceCast,
                ) => work.push(user),
                _ if user.is_call() && user.callee().is_function() => {
                    let pairs = user.arguments().zip(user.callee().params());
                    work.extend(pairs.filter(|&(argument, _)| argument == pointer).map(|(_, param)| param));
                }
                _ => {}
            }
        }
    }
    found
}
