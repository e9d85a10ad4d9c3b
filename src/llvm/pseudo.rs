//! Operations that must cross LLVM's passes unchanged, spelt as calls that LLVM cannot see into.

use llvm_sys::LLVMIntPredicate::LLVMIntEQ;
use llvm_sys::LLVMRealPredicate::{self, *};
use llvm_sys::core::*;

use super::emit::{Emitter, with_flags};
use super::raw::{Mod, NO_NAME, Opcode, Slot, Ty, Val};
use crate::ir::FastMath;

pub const SCALE: &str = "llgrad.scale.";
pub const MERGE: &str = "llgrad.merge.";
const EQUALITY: &str = "llgrad.fcmp.";
/// With the tests of which LLVM makes an equality when it finds two together.
const EQUALITIES: [(LLVMRealPredicate, &str); 8] = [
    (LLVMRealOEQ, "oeq"),
    (LLVMRealUEQ, "ueq"),
    (LLVMRealONE, "one"),
    (LLVMRealUNE, "une"),
    (LLVMRealOLE, "ole"),
    (LLVMRealOGE, "oge"),
    (LLVMRealULT, "ult"),
    (LLVMRealUGT, "ugt"),
];

/// Calls a function that LLVM may move or drop, and of which it knows nothing else.
pub fn call_pure(emit: &Emitter, prefix: &str, result: Ty, args: &[Val]) -> Val {
    let call = emit.call_named(&format!("{prefix}{}", args[0].ty()), result, args);
    for name in ["memory", "nounwind", "willreturn", "speculatable", "nosync", "nofree"] {
        call.callee().add_attribute(Slot::Function, name, 0);
    }
    call
}

/// Hides tests of floats for equality. Under `x == 1.0` LLVM would replace `x`, and its derivative.
pub fn hide_equalities(module: Mod, function: Val) {
    let emit = Emitter::new(module);
    for test in function.instructions().filter(|inst| inst.is(Opcode::LLVMFCmp)) {
        let predicate = unsafe { LLVMGetFCmpPredicate(test.0) };
        if let Some((_, name)) = EQUALITIES.iter().find(|equality| equality.0 == predicate) {
            emit.before(test);
            let operands = [test.operand(0), test.operand(1)];
            test.replace_uses(call_pure(&emit, &format!("{EQUALITY}{name}."), test.ty(), &operands));
            test.erase();
        }
    }
}

/// The test that a function stands for, if it is a hidden one.
pub fn hidden_equality(name: &str) -> Option<LLVMRealPredicate> {
    let name = name.strip_prefix(EQUALITY)?;
    EQUALITIES.iter().find(|equality| name.starts_with(equality.1)).map(|equality| equality.0)
}

pub fn reveal_equalities(module: Mod) {
    let emit = Emitter::new(module);
    for function in module.functions() {
        let Some(predicate) = hidden_equality(&function.name()) else { continue };
        for call in function.users() {
            emit.before(call);
            let (a, b) = (call.operand(0).0, call.operand(1).0);
            call.replace_uses(Val(unsafe { LLVMBuildFCmp(emit.raw, predicate, a, b, NO_NAME) }));
            call.erase();
        }
    }
}

/// Puts a `freeze` between a float and an address made of its bits. At `-O0`, LLVM 22's code
/// generator otherwise takes the float's register for the address.
pub fn shield_address(module: Mod, inst: Val) {
    if inst.is(Opcode::LLVMIntToPtr) && inst.operand(0).is(Opcode::LLVMBitCast) {
        let emit = Emitter::new(module);
        emit.before(inst);
        inst.set_operand(0, Val(unsafe { LLVMBuildFreeze(emit.raw, inst.operand(0).0, NO_NAME) }));
    }
}

/// Spells out the products and sums that are left in parts of an inner derivative which the outer
/// one only calls.
pub fn reveal_arithmetic(module: Mod) {
    let emit = Emitter::new(module);
    for function in module.functions() {
        let is_product = function.name().starts_with(SCALE);
        if !is_product && !function.name().starts_with(MERGE) {
            continue;
        }
        for call in function.users().collect::<Vec<_>>() {
            emit.before(call);
            let [a, b] = [0, 1].map(|k| call.operand(k));
            call.replace_uses(match is_product {
                true => unless_zero(&emit, [a, b], emit.binary(Opcode::LLVMFMul, a, b)),
                false => add_to_bits(&emit, a, b),
            });
            call.erase();
        }
    }
}

/// Adds floats to bits. Those may be an address or a tag, which a zero of either sign leaves alone.
pub fn add_to_bits(emit: &Emitter, old: Val, addend: Val) -> Val {
    let (floats, bits) =
        (emit.cast(Opcode::LLVMBitCast, old, addend.ty()), emit.cast(Opcode::LLVMBitCast, addend, old.ty()));
    let mut sum = with_flags(emit.binary(Opcode::LLVMFAdd, floats, addend), FastMath::DERIVATIVE);
    for (bits, other) in [(old, addend), (emit.binary(Opcode::LLVMAdd, bits, bits), floats)] {
        sum = emit.select(emit.compare(LLVMIntEQ, bits, bits.ty().zero()), other, sum);
    }
    emit.cast(Opcode::LLVMBitCast, sum, old.ty())
}

/// A product, or zero where one of its factors is.
pub fn unless_zero(emit: &Emitter, factors: [Val; 2], product: Val) -> Val {
    let zero = product.ty().zero();
    let [a, b] =
        factors.map(|factor| Val(unsafe { LLVMBuildFCmp(emit.raw, LLVMRealUNE, factor.0, zero.0, NO_NAME) }));
    emit.select(emit.binary(Opcode::LLVMAnd, a, b), product, zero)
}
