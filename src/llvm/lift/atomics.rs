//! Lifts atomic updates. The instruction stays as it is, and a plain load and store beside it carry
//! the derivatives and the addresses:
//!
//! ```text
//! old = xchg p, v   =>   seen = load p;  got = xchg p, v;  old = got == seen ? seen : got;  store.done p, v
//! ```
//!
//! What another thread writes between the load and the update is thus constant.

use llvm_sys::LLVMAtomicOrdering::LLVMAtomicOrderingMonotonic;
use llvm_sys::LLVMAtomicRMWBinOp::{self, *};
use llvm_sys::core::LLVMGetAtomicRMWBinOp;

use super::{Lifted, Lifter};
use crate::ir::*;
use crate::llvm::raw::{Opcode, Val};
use crate::refusal::Reason;

impl Lifter<'_, '_, '_> {
    /// Lifts an `atomicrmw` or a `cmpxchg`.
    pub(super) fn atomic(&mut self, inst: Val) -> Lifted<Values> {
        let is_update = inst.is(Opcode::LLVMAtomicRMW);
        let update = is_update.then(|| unsafe { LLVMGetAtomicRMWBinOp(inst.0) });
        if matches!(
            update,
            Some(
                LLVMAtomicRMWBinOpAdd
                    | LLVMAtomicRMWBinOpSub
                    | LLVMAtomicRMWBinOpUIncWrap
                    | LLVMAtomicRMWBinOpUDecWrap
            )
        ) {
            // A counter.
            return self.opaque(inst, Effect::Write(1), None);
        }
        if self.b.runs != Runs::Host {
            return self.atomic_on_device(inst);
        }
        let (args, combine) = (self.all_leaves(inst.operands())?, update.map(combination));
        let (address, operand) = (args[0], args[args.len() - 1]);
        if matches!(combine, Some(None)) {
            return self.opaque(
                inst,
                Effect::Unknown,
                Some(Reason::Unsupported("this atomic update".into())),
            );
        }
        let (ty, plain) = (self.b.ty(operand), Access::aligned(inst.alignment().into()));
        let relaxed = Access { ordering: LLVMAtomicOrderingMonotonic as u8, ..plain };
        let seen = self.b.value(Op::Load(relaxed), &[address], ty);
        let mut results = self.opaque(inst, Effect::Fence, None)?;
        let b = &mut self.b;
        let bits = [results[0], seen].map(|value| match ty.is_float() {
            true => b.cast(Cast::Bits, value, ty.as_ints()),
            false => value,
        });
        let undisturbed = b.compare(Predicate::EQ, bits[0], bits[1]);
        results[0] = b.select(undisturbed, seen, results[0]);
        let store = |b: &mut Builder, new| {
            _ = b.inst(Op::Store(Access { done: true, ..plain }), &[address, new], &[])
        };
        match combine.flatten() {
            Some(combination) => {
                let new = combination.apply(b, results[0], operand);
                store(b, new)
            }
            None => b.when(results[1], |b| store(b, operand)),
        }
        Ok(results)
    }
}

/// How an update makes the new value from the old one and its operand.
#[derive(Clone, Copy)]
enum Combination {
    Replace,
    Bits(IntOp),
    Float(Math),
    /// Keeps the old value if it compares so with the operand.
    Keep(Predicate),
}

fn combination(update: LLVMAtomicRMWBinOp) -> Option<Combination> {
    Some(match update {
        LLVMAtomicRMWBinOpXchg => Combination::Replace,
        LLVMAtomicRMWBinOpAnd => Combination::Bits(IntOp::And),
        LLVMAtomicRMWBinOpOr => Combination::Bits(IntOp::Or),
        LLVMAtomicRMWBinOpXor => Combination::Bits(IntOp::Xor),
        LLVMAtomicRMWBinOpFAdd => Combination::Float(Math::Add),
        LLVMAtomicRMWBinOpFSub => Combination::Float(Math::Sub),
        LLVMAtomicRMWBinOpFMin => Combination::Float(Math::Min),
        LLVMAtomicRMWBinOpFMax => Combination::Float(Math::Max),
        LLVMAtomicRMWBinOpMin => Combination::Keep(Predicate::LT.signed()),
        LLVMAtomicRMWBinOpMax => Combination::Keep(Predicate::GT.signed()),
        LLVMAtomicRMWBinOpUMin => Combination::Keep(Predicate::LT),
        LLVMAtomicRMWBinOpUMax => Combination::Keep(Predicate::GT),
        _ => return None,
    })
}

impl Combination {
    fn apply(self, b: &mut Builder, old: Value, operand: Value) -> Value {
        match self {
            Self::Replace => operand,
            Self::Bits(op) => b.wrapping(op, old, operand),
            Self::Float(math) => b.value(Op::Math(math, FastMath::empty()), &[old, operand], b.ty(old)),
            Self::Keep(predicate) => {
                let keeps = b.compare(predicate, old, operand);
                b.select(keeps, old, operand)
            }
        }
    }
}
