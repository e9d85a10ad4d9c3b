//! Lifts what the threads of a GPU do together.

use llvm_sys::LLVMAtomicRMWBinOp::*;
use llvm_sys::core::LLVMGetAtomicRMWBinOp;
use smallvec::smallvec;

use super::{Lifted, Lifter};
use crate::ir::*;
use crate::llvm::raw::{Opcode, Val};
use crate::refusal::{GpuLimit, Reason};

impl Lifter<'_, '_, '_> {
    pub(super) fn gpu(&mut self, call: Val, operation: Gpu, args: &[Value]) -> Lifted<Values> {
        let results = self.types(call.ty())?;
        if operation == Gpu::Wait(Wait::Block) {
            if !self.b.is_zero(args[0]) {
                return Err(Reason::OnGpu(GpuLimit::Ordering("named barriers".into())));
            }
            // A barrier that also counts is a vote, and then a plain barrier.
            let votes =
                if results.is_empty() { Values::new() } else { self.opaque(call, Effect::Vote, None)? };
            self.b.inst(Op::Gpu(operation), &[], &[]);
            return Ok(votes);
        }
        let inst = self.b.inst(Op::Gpu(operation), args, &[]);
        Ok(results.into_iter().map(|ty| self.b.add_result(inst, ty, Role::Primal)).collect())
    }

    pub(super) fn atomic_on_device(&mut self, inst: Val) -> Lifted<Values> {
        match inst.is(Opcode::LLVMAtomicRMW).then(|| unsafe { LLVMGetAtomicRMWBinOp(inst.0) }) {
            Some(LLVMAtomicRMWBinOpFAdd) => self.add_on_device(inst, false),
            Some(LLVMAtomicRMWBinOpFSub) => self.add_on_device(inst, true),
            _ => self.opaque(inst, Effect::Unknown, Some(Reason::OnGpu(GpuLimit::OtherAtomic))),
        }
    }

    /// Additions commute, so they have a derivative. What one of them found there has none.
    pub(super) fn add_on_device(&mut self, inst: Val, subtracts: bool) -> Lifted<Values> {
        if inst.users().next().is_some() {
            return self.opaque(inst, Effect::Unknown, Some(Reason::OnGpu(GpuLimit::UsedAtomic)));
        }
        let (to, mut addend) = (self.one(inst.operand(0))?, self.one(inst.operand(1))?);
        let ty = self.b.ty(addend);
        if subtracts {
            addend = self.b.value(Op::Math(Math::Neg, FastMath::empty()), &[addend], ty);
        }
        let access = Access { rivals: Rivals::Any, ..Access::aligned(ty.size()) };
        self.b.inst(Op::Accumulate(access, ty.as_float()), &[to, addend], &[]);
        Ok(smallvec![addend])
    }
}
