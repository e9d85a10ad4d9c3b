//! Has a device function tell the emulator of each access to memory, before it makes it.

use std::iter::successors;

use llvm_sys::LLVMAtomicOrdering::*;
use llvm_sys::core::*;

use super::sites::{Kind, Sites};
use crate::llvm::cuda::SHARED;
use crate::llvm::emit::Emitter;
use crate::llvm::raw::{Opcode, Slot, Ty, Val};

struct Access {
    address: Val,
    size: Val,
    kind: Kind,
    alignment: u32,
    /// What a plain write writes.
    value: Option<Written>,
}

enum Written {
    Value(Val),
    CopyOf(Val),
}

pub fn check(function: Val, sites: &mut Sites) {
    let emit = Emitter::new(function.module());
    for inst in function.instructions().collect::<Vec<_>>() {
        emit.before(inst);
        if releases(inst) {
            emit.call_named("llgrad_fence", emit.module.void(), &[]);
        }
        if inst.is(Opcode::LLVMIntToPtr) && inst.ty().is_pointer() && inst.ty().address_space() == SHARED {
            inst.set_operand(0, whole_address(&emit, inst.operand(0)));
        }
        // Such a load could move ahead of its check.
        inst.set_metadata("invariant.load", None);
        accesses(&emit, inst).into_iter().for_each(|access| announce(&emit, inst, access, sites));
    }
}

fn accesses(emit: &Emitter, inst: Val) -> Vec<Access> {
    let word = emit.module.int(64);
    let size = |ty: Ty| word.const_int(emit.module.size_of(ty) as i64);
    let of_type = |address, ty, kind, value| {
        // A GPU needs no more than this, whatever the instruction claims.
        let alignment = inst.alignment().min(emit.module.size_of(ty).next_power_of_two() as u32);
        vec![Access { address, size: size(ty), kind, alignment, value }]
    };
    let of_bytes = |address, size, kind, value| Access { address, size, kind, alignment: 1, value };
    let polls = if inst.users().next().is_some() { Kind::POLLS } else { Kind::empty() };
    let strong = || if unsafe { LLVMGetVolatile(inst.0) } != 0 { Kind::VOLATILE } else { Kind::empty() };
    let operand = |index| inst.operand(index);
    match inst.opcode() {
        Some(Opcode::LLVMLoad) if inst.is_plain_access() => {
            // A loop around a compare-and-swap starts from a plain read, which may well be stale.
            let swaps = |user: Val| user.is(Opcode::LLVMAtomicCmpXchg) && user.operand(0) == operand(0);
            let is_guess = operand(0).users().any(swaps);
            of_type(operand(0), inst.ty(), if is_guess { Kind::ATOMIC } else { Kind::empty() }, None)
        }
        Some(Opcode::LLVMLoad) => of_type(operand(0), inst.ty(), Kind::ATOMIC | polls | strong(), None),
        Some(Opcode::LLVMStore) if inst.is_plain_access() => {
            of_type(operand(1), operand(0).ty(), Kind::WRITES, Some(Written::Value(operand(0))))
        }
        Some(Opcode::LLVMStore) => {
            of_type(operand(1), operand(0).ty(), Kind::WRITES | Kind::ATOMIC | strong(), None)
        }
        Some(Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg) => {
            of_type(operand(0), operand(1).ty(), Kind::WRITES | Kind::ATOMIC | Kind::UPDATES | polls, None)
        }
        Some(Opcode::LLVMCall) => match inst.callee().name().split('.').collect::<Vec<_>>()[..] {
            ["llvm", "memcpy" | "memmove", ..] => vec![
                of_bytes(operand(1), operand(2), Kind::empty(), None),
                of_bytes(operand(0), operand(2), Kind::WRITES, Some(Written::CopyOf(operand(1)))),
            ],
            ["llvm", "memset", ..] => {
                let byte = Some(Written::Value(operand(1)));
                vec![of_bytes(operand(0), operand(2), Kind::WRITES | Kind::FILLS, byte)]
            }
            _ => {
                let copied = inst.arguments().enumerate().filter_map(|(index, argument)| {
                    let ty = inst.type_attribute(Slot::Param(index), "byval")?;
                    Some(of_bytes(argument, size(ty), Kind::empty(), None))
                });
                copied.collect()
            }
        },
        _ => Vec::new(),
    }
}

fn announce(emit: &Emitter, inst: Val, access: Access, sites: &mut Sites) {
    let (module, word) = (emit.module, emit.module.int(64));
    let is_step =
        |pointer: &Val| pointer.is(Opcode::LLVMGetElementPtr) || pointer.is(Opcode::LLVMAddrSpaceCast);
    let path = successors(Some(access.address), |pointer| is_step(pointer).then(|| pointer.operand(0)));
    let local = path.last().and_then(|base| {
        let count = base.is(Opcode::LLVMAlloca).then(|| base.operand(0).as_int())??;
        Some((base, count * module.size_of(Ty(unsafe { LLVMGetAllocatedType(base.0) })) as i64))
    });
    if local.is_some_and(|(variable, _)| variable == access.address) && access.size.is_constant() {
        return;
    }
    let site = sites.of_access(inst, access.kind, access.alignment);
    let (address, size) = (emit.convert(access.address, module.ptr()), emit.convert(access.size, word));
    if let Some((variable, extent)) = local {
        let args = [site, address, size, emit.convert(variable, module.ptr()), word.const_int(extent)];
        emit.call_named("llgrad_access_local", module.void(), &args);
        return;
    }
    let value = match access.value {
        Some(Written::Value(value)) => {
            let slot = emit.slot(value.ty());
            emit.store(value, slot);
            slot
        }
        Some(Written::CopyOf(source)) => emit.convert(source, module.ptr()),
        None => module.ptr().zero(),
    };
    emit.call_named("llgrad_access", module.void(), &[site, address, size, value]);
}

/// clang makes `atomicAdd` and its kin sequentially consistent, but in CUDA they order nothing.
fn releases(inst: Val) -> bool {
    let ordering = match inst.opcode() {
        Some(Opcode::LLVMFence) => return true,
        Some(Opcode::LLVMStore | Opcode::LLVMAtomicRMW) => unsafe { LLVMGetOrdering(inst.0) },
        Some(Opcode::LLVMAtomicCmpXchg) => unsafe { LLVMGetCmpXchgSuccessOrdering(inst.0) },
        _ => return false,
    };
    matches!(ordering, LLVMAtomicOrderingRelease | LLVMAtomicOrderingAcquireRelease)
        || (ordering == LLVMAtomicOrderingSequentiallyConsistent && inst.is(Opcode::LLVMStore))
}

/// Programs keep only 32 bits of a shared address. The rest are those that put it near other shared memory.
fn whole_address(emit: &Emitter, address: Val) -> Val {
    let (half, word) = (emit.module.int(32), emit.module.int(64));
    let near = emit.cast(Opcode::LLVMPtrToInt, super::image::dynamic_shared(emit.module), word);
    let distance = emit.binary(Opcode::LLVMSub, emit.convert(address, half), emit.convert(near, half));
    emit.binary(Opcode::LLVMAdd, near, emit.cast(Opcode::LLVMSExt, distance, word))
}
