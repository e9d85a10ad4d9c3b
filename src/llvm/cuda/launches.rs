//! Spells each launch as a plain call of its kernel, so that cleaning and lifting can follow it.
//!
//! ```text
//! cudaLaunchKernel(stub, blocks, threads, arguments, shared, stream)   =>   kernel(blocks.., threads.., shared, leaves..)
//! ```
//!
//! The stream is dropped. A derivative does all its work in the order issued, which every program allows.

use super::{DEVICE, Twins, twins};
use crate::llvm::emit::Emitter;
use crate::llvm::raw::{Mod, Opcode, Slot, Ty, Val};

/// The attribute of a function whose calls are launches.
pub const LAUNCHED: &str = "llgrad.launched";

/// Also makes host code name the device's variables themselves. Gives the functions that it adds.
pub fn spell_out(module: Mod, is_reached: impl Fn(Val) -> bool) -> Vec<Val> {
    let mut added = Vec::new();
    for Twins { host, device } in twins(module).into_iter().filter(|pair| is_reached(pair.host)) {
        if device.is_variable() {
            host.replace_uses(device.as_generic());
            continue;
        }
        let is_launch = |call: &Val| {
            call.is_call()
                && call.callee().name().starts_with("cudaLaunchKernel")
                && call.arguments().count() == 8
        };
        let launches: Vec<_> = host.users().filter(is_launch).collect();
        let launched = with_leaves(module, device);
        launches.into_iter().for_each(|launch| replace(module, launch, device, launched));
        added.push(launched);
    }
    added
}

/// What a kernel's parameter holds, be it passed in registers or behind a pointer.
fn contents(kernel: Val) -> impl Iterator<Item = Ty> {
    kernel
        .params()
        .enumerate()
        .map(move |(index, param)| kernel.type_attribute(Slot::Param(index), "byval").unwrap_or(param.ty()))
}

fn at(emit: &Emitter, base: Val, offset: u64) -> Val {
    emit.offset(base, emit.module.int(64).const_int(offset as i64))
}

/// A kernel that takes its configuration, and each member of a struct by itself.
fn with_leaves(module: Mod, kernel: Val) -> Val {
    let configuration = [[module.int(32); 6].as_slice(), &[module.int(64)]].concat();
    let leaves = contents(kernel).flat_map(|ty| module.leaves(ty)).map(|leaf| leaf.1);
    let types: Vec<_> = configuration.iter().copied().chain(leaves).collect();
    let launched =
        module.add_function(&format!("{}.launch", kernel.name()), Ty::function(module.void(), &types));
    launched.copy_attributes(kernel, Slot::Function);
    [DEVICE, LAUNCHED].into_iter().for_each(|key| launched.add_string_attribute(key, ""));
    kernel.set_kernel(false);

    let (emit, mut params) = (Emitter::new(module), launched.params());
    emit.at_end(launched.append_block());
    emit.call_named(
        "llgrad_cuda_configure",
        module.void(),
        &Vec::from_iter(params.by_ref().take(configuration.len())),
    );
    let argument = |(param, ty): (Val, Ty)| {
        let value = emit.pack(ty, &mut params);
        if param.ty() == ty {
            return value;
        }
        let slot = emit.slot(ty);
        emit.store(value, slot);
        slot
    };
    emit.call(kernel, &Vec::from_iter(kernel.params().zip(contents(kernel)).map(argument)));
    emit.ret(&[]);
    launched
}

fn replace(module: Mod, launch: Val, kernel: Val, launched: Val) {
    let (emit, int) = (Emitter::new(module), module.int(32));
    emit.before(launch);
    // C passes a `dim3` as its first two members in one word, and then the third.
    let dimensions = |first: usize| {
        let both = launch.operand(first);
        let high = emit.binary(Opcode::LLVMLShr, both, both.ty().const_int(32));
        [
            emit.cast(Opcode::LLVMTrunc, both, int),
            emit.cast(Opcode::LLVMTrunc, high, int),
            launch.operand(first + 1),
        ]
    };
    let mut args = [&dimensions(1)[..], &dimensions(3), &[launch.operand(6)]].concat();
    for (index, ty) in (0..).zip(contents(kernel)) {
        let argument = emit.load(module.ptr(), at(&emit, launch.operand(5), 8 * index));
        args.extend(
            module.leaves(ty).into_iter().map(|(offset, leaf)| emit.load(leaf, at(&emit, argument, offset))),
        );
    }
    emit.call(launched, &args);
    if launch.is(Opcode::LLVMInvoke) {
        // Its edges stay, on a call that cannot throw.
        let (edges, ty): (Vec<_>, _) = (launch.successors().collect(), Ty::function(module.void(), &[]));
        emit.invoke(ty, module.declare("llvm.donothing", ty), &[], edges[0], edges[1]);
    }
    launch.replace_uses(launch.ty().zero());
    launch.erase();
}
