//! Spells each launch as a plain call of its kernel, so that cleaning and lifting can follow it.
//!
//! ```text
//! cudaLaunchKernel(stub, blocks, threads, arguments, shared, stream)   =>   kernel(blocks.., threads.., shared, leaves..)
//! ```
//!
//! The stream is dropped. A derivative does all its work in the order issued, which every program allows.

use indexmap::IndexSet;
use llvm_sys::LLVMIntPredicate::LLVMIntEQ;

use super::{DEVICE, Twins};
use crate::llvm::emit::Emitter;
use crate::llvm::raw::{Linkage, Mod, Opcode, Slot, Ty, Val};
use crate::refusal::LAUNCH_SUFFIX;

/// The attribute of a function whose calls are launches.
pub const LAUNCHED: &str = "llgrad.launched";

const LAUNCH: &str = "cudaLaunchKernel";
const CHOICE: &str = "llgrad.choose_kernel";

/// The functions that pass on a kernel that they are given, or that they compute. They must be inlined.
pub fn launchers(module: Mod) -> IndexSet<Val> {
    let (mut found, mut done) = (IndexSet::from_iter(module.function(CHOICE)), 0);
    while let Some(&callee) = found.get_index(done) {
        let names_kernel = |call: Val| call.arguments().any(Val::is_function);
        let calls = callee.users().filter(|&user| user.is_call() && !names_kernel(user));
        found.extend(calls.map(|call| call.block().function()));
        done += 1;
    }
    found
}

/// Also makes host code name the device's variables themselves. The constant that a launch names
/// its kernel by settles the choice among them, once it has been inlined.
pub fn spell_out(module: Mod, twins: &[Twins]) {
    let (variables, kernels): (Vec<_>, Vec<_>) = twins.iter().partition(|pair| pair.device.is_variable());
    variables.into_iter().for_each(|pair: Twins| pair.host.replace_uses(pair.device.as_generic()));
    let Some(real) = module.function(LAUNCH).filter(|real| real.params().count() == 8) else { return };
    let (choice, emit) = (module.add_function(CHOICE, real.value_type()), Emitter::new(module));
    choice.set_linkage(Linkage::LLVMInternalLinkage);
    real.replace_uses(choice);
    let params: Vec<_> = choice.params().collect();
    emit.at_end(choice.append_block());
    for Twins { host, device } in kernels {
        let [chosen, other] = [(); 2].map(|()| emit.new_block());
        emit.branch(emit.compare(LLVMIntEQ, params[0], host), chosen, other);
        emit.at_end(chosen);
        emit.call(with_leaves(module, device), &arguments(&emit, device, &params));
        emit.ret(&[module.int(32).zero()]);
        emit.at_end(other);
    }
    emit.ret(&[emit.call(real, &params)]);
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
pub fn with_leaves(module: Mod, kernel: Val) -> Val {
    let configuration = [[module.int(32); 6].as_slice(), &[module.int(64)]].concat();
    let leaves = contents(kernel).flat_map(|ty| module.leaves(ty)).map(|leaf| leaf.1);
    let types: Vec<_> = configuration.iter().copied().chain(leaves).collect();
    let launched = module
        .add_function(&format!("{}{LAUNCH_SUFFIX}", kernel.name()), Ty::function(module.void(), &types));
    launched.copy_attributes(kernel, Slot::Function);
    [DEVICE, LAUNCHED].into_iter().for_each(|key| launched.add_string_attribute(key, ""));
    launched.set_linkage(Linkage::LLVMAvailableExternallyLinkage);
    ["optnone", "alwaysinline"].into_iter().for_each(|mark| launched.remove_attribute(Slot::Function, mark));
    launched.add_attribute(Slot::Function, "noinline", 0);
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

/// Takes those of [`LAUNCH`], and gives those of [`with_leaves`].
fn arguments(emit: &Emitter, kernel: Val, given: &[Val]) -> Vec<Val> {
    let (module, int) = (emit.module, emit.module.int(32));
    // C passes a `dim3` as its first two members in one word, and then the third.
    let dimensions = |first: usize| {
        let high = emit.binary(Opcode::LLVMLShr, given[first], given[first].ty().const_int(32));
        [
            emit.cast(Opcode::LLVMTrunc, given[first], int),
            emit.cast(Opcode::LLVMTrunc, high, int),
            given[first + 1],
        ]
    };
    let mut args = [&dimensions(1)[..], &dimensions(3), &[given[6]]].concat();
    for (index, ty) in (0..).zip(contents(kernel)) {
        let argument = emit.load(module.ptr(), at(emit, given[5], 8 * index));
        args.extend(
            module.leaves(ty).into_iter().map(|(offset, leaf)| emit.load(leaf, at(emit, argument, offset))),
        );
    }
    args
}
