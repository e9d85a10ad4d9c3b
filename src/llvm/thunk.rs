//! Makes a function of any signature callable from C, as `void thunk(void **slots)`.
//!
//! There is one slot for each parameter, and then one for each scalar of the result. A pointer
//! parameter is its slot; any other slot points to its value.

use llvm_sys::core::{LLVMGetFunctionCallConv, LLVMSetInstructionCallConv};

use super::emit::Emitter;
use super::raw::{Mod, Slot, Ty, Val};

pub fn add(module: Mod, name: &str, function: Val) {
    let thunk = module.add_function(name, Ty::function(module.void(), &[module.ptr()]));
    let emit = Emitter::new(module);
    emit.at_end(thunk.append_block());
    let (table, stride) =
        (thunk.params().next().expect("one parameter"), module.size_of(module.ptr()) as i64);
    let mut slots = (0..)
        .map(|index| emit.load(module.ptr(), emit.offset(table, module.int(64).const_int(index * stride))));

    let argument =
        |(param, slot): (Val, Val)| if param.ty().is_pointer() { slot } else { emit.load(param.ty(), slot) };
    let arguments: Vec<_> = function.params().zip(&mut slots).map(argument).collect();
    let call = emit.call(function, &arguments);
    unsafe { LLVMSetInstructionCallConv(call.0, LLVMGetFunctionCallConv(function.0)) };
    (0..arguments.len()).for_each(|index| call.copy_attributes(function, Slot::Param(index)));

    for (leaf, slot) in emit.unpack(call).into_iter().zip(slots) {
        emit.store(leaf, slot);
    }
    emit.ret(&[]);
}
