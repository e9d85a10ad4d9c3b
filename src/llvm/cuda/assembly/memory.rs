//! Loads, stores, atomics and fences. Hints about caches are dropped.

use llvm_sys::LLVMAtomicOrdering::LLVMAtomicOrderingMonotonic as RELAXED;
use llvm_sys::LLVMAtomicRMWBinOp::*;
use llvm_sys::core::*;

use super::Code;
use super::syntax::{Instruction, Type, members, number};
use crate::llvm::cuda::SHARED;
use crate::llvm::raw::{Ty, Val};

pub fn knows(name: &str) -> bool {
    ["ld", "ldu", "st", "atom", "red", "prefetch", "membar", "fence"].contains(&name)
}

const HINTS: &str = "ca cg cs lu nc wb wt weak noftz L1 L2 L1::no_allocate L1::evict_first L1::evict_last \
    L1::evict_normal L2::64B L2::128B L2::256B";

impl Code<'_> {
    /// PTX defines a volatile access as a relaxed one, and the stronger orders as that beside a fence.
    pub(super) fn access(&mut self, it: &mut Instruction) -> Option<()> {
        while it.take(HINTS).is_some() {}
        let (space, order) = (self.take_space(it), it.take("volatile cv relaxed acquire release acq_rel sc"));
        let scope = it.choose([("cta", "cta"), ("sys", "sys"), ("gl gpu cluster", "gl")]).unwrap_or("gl");
        let emit = self.emit;
        let fence = || emit.nvvm(&format!("membar.{scope}"), &[]).map(drop);
        match it.name {
            "prefetch" => return Some(()),
            "membar" | "fence" => return fence(),
            _ => {}
        }
        let ty = self.take_type(it)?;
        let address = self.address(it.operand(usize::from(!matches!(it.name, "st" | "red")))?, space)?;
        if matches!(order, Some("release" | "acq_rel")) {
            fence()?;
        }
        if matches!(it.name, "atom" | "red") {
            self.update(it, ty, address)?;
        } else {
            let access = self.transfer(it, ty, address)?;
            unsafe { LLVMSetVolatile(access.0, order.is_some().into()) };
        }
        if matches!(order, Some("acquire" | "acq_rel")) {
            fence()?;
        }
        Some(())
    }

    /// The type of an instruction's pointers. A global address is also a generic one.
    pub(super) fn take_space(&self, it: &mut Instruction) -> Ty {
        let space = it.choose([("global", 0), ("shared shared::cta", SHARED), ("const", 4)]);
        Ty(unsafe { LLVMPointerTypeInContext(self.emit.module.context(), space.unwrap_or(0)) })
    }

    /// `[base]` or `[base + offset]`.
    fn address(&self, operand: &str, space: Ty) -> Option<Val> {
        let inner = operand.strip_prefix('[')?.strip_suffix(']')?;
        let Some((base, offset)) = inner.split_once('+') else {
            return self.registers.read(inner.trim(), space);
        };
        let offset = number(offset.trim()).or_else(|| self.registers.held(offset.trim())?.as_int())?;
        Some(self.emit.offset(self.registers.read(base.trim(), space)?, self.int(64).const_int(offset)))
    }

    /// Gives the load or the store.
    fn transfer(&mut self, it: &mut Instruction, ty: Type, address: Val) -> Option<Val> {
        let (emit, is_store) = (self.emit, it.name == "st");
        let (names, is_vector) = (members(it.operand(usize::from(is_store))?), it.take("v2 v4").is_some());
        // Floats are often moved as `.b32` or `.u64`.
        let element = self.unchanged(names.first()?, ty.ty).map_or(ty.ty, Val::ty);
        (if is_vector { !element.is_vector() } else { names.len() == 1 }).then_some(())?;
        let whole = if is_vector { element.vector(names.len() as u32) } else { element };
        let mut lanes =
            names.into_iter().zip(0..).map(|(name, index)| (name, emit.module.int(32).const_int(index)));
        if is_store {
            let value = lanes.try_fold(whole.poison(), |vector, (name, index)| {
                let lane = self.registers.read(name, element)?;
                Some(if is_vector { emit.with_lane(vector, lane, index) } else { lane })
            });
            return Some(emit.store(value?, address));
        }
        let load = emit.load(whole, address);
        for (name, index) in lanes {
            self.registers.write_signed(
                name,
                if is_vector { emit.lane(load, index) } else { load },
                ty.is_signed,
            )?;
        }
        Some(load)
    }

    fn update(&mut self, it: &mut Instruction, ty: Type, address: Val) -> Option<()> {
        let (emit, has_result) = (self.emit, it.name == "atom");
        let value = self.input(it, 1 + usize::from(has_result), ty.ty)?;
        let old = if it.take("cas").is_some() {
            let new = self.input(it, 3, ty.ty).filter(|_| ty.ty.is_int())?;
            emit.extract(
                Val(unsafe {
                    LLVMBuildAtomicCmpXchg(emit.raw, address.0, value.0, new.0, RELAXED, RELAXED, 0)
                }),
                0,
            )
        } else {
            let of_integers = [
                ("add", LLVMAtomicRMWBinOpAdd),
                ("and", LLVMAtomicRMWBinOpAnd),
                ("or", LLVMAtomicRMWBinOpOr),
                ("xor", LLVMAtomicRMWBinOpXor),
                ("exch", LLVMAtomicRMWBinOpXchg),
                ("inc", LLVMAtomicRMWBinOpUIncWrap),
                ("dec", LLVMAtomicRMWBinOpUDecWrap),
                ("min", ty.pick(LLVMAtomicRMWBinOpMin, LLVMAtomicRMWBinOpUMin)),
                ("max", ty.pick(LLVMAtomicRMWBinOpMax, LLVMAtomicRMWBinOpUMax)),
            ];
            let operation = if ty.ty.is_float() {
                it.choose([("add", LLVMAtomicRMWBinOpFAdd)])
            } else {
                it.choose(of_integers)
            };
            Val(unsafe { LLVMBuildAtomicRMW(emit.raw, operation?, address.0, value.0, RELAXED, 0) })
        };
        self.registers.write(if has_result { it.operand(0)? } else { "_" }, old)
    }
}
