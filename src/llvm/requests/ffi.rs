//! The calls of LLVM's C API that only requests need.

use std::ffi::CStr;
use std::ptr::null_mut;

use llvm_sys::LLVMIntPredicate;
use llvm_sys::core::*;
use llvm_sys::transforms::pass_builder::*;

use crate::llvm::emit::Emitter;
use crate::llvm::raw::{Linkage, Mod, NO_NAME, Opcode, Ty, TypeKind, Val, c_string};

pub fn is_sized(ty: Ty) -> bool {
    unsafe { LLVMTypeIsSized(ty.0) != 0 }
}

/// The length of a vector, and 1 for any other type.
pub fn lanes(ty: Ty) -> u32 {
    if ty.is_vector() { unsafe { LLVMGetVectorSize(ty.0) } } else { 1 }
}

pub fn is_struct(ty: Ty) -> bool {
    ty.kind() == TypeKind::LLVMStructTypeKind
}

pub fn is_unnamed_struct(ty: Ty) -> bool {
    is_struct(ty) && unsafe { LLVMIsLiteralStruct(ty.0) != 0 }
}

/// A type as LLVM prints it, but a named struct by its name alone.
pub fn short_name(ty: Ty) -> String {
    let text = ty.to_string();
    text.split_once(" = type ").map_or(text.as_str(), |(name, _)| name).to_owned()
}

/// The type that a `getelementptr` indexes.
pub fn indexed_type(address: Val) -> Ty {
    Ty(unsafe { LLVMGetGEPSourceElementType(address.0) })
}

/// The type of what an `alloca` makes room for.
pub fn allocated_type(slot: Val) -> Ty {
    Ty(unsafe { LLVMGetAllocatedType(slot.0) })
}

/// The index of an `extractvalue` or an `insertvalue` that has only one.
pub fn member_index(inst: Val) -> Option<u32> {
    unsafe { (LLVMGetNumIndices(inst.0) == 1).then(|| *LLVMGetIndices(inst.0)) }
}

pub fn constant_member(aggregate: Val, index: u32) -> Option<Val> {
    Val::some(unsafe { LLVMGetAggregateElement(aggregate.0, index) })
}

pub fn is_null_or_undefined(constant: Val) -> bool {
    unsafe { LLVMIsNull(constant.0) != 0 || LLVMIsUndef(constant.0) != 0 }
}

pub fn metadata_string(value: Val) -> Option<String> {
    let mut length = 0;
    let start = unsafe { LLVMGetMDString(value.0, &mut length) };
    let bytes =
        (!start.is_null()).then(|| unsafe { std::slice::from_raw_parts(start.cast(), length as usize) });
    bytes.map(|bytes| String::from_utf8_lossy(bytes).into_owned())
}

/// The function that has this parameter.
pub fn owner(param: Val) -> Val {
    Val(unsafe { LLVMGetParamParent(param.0) })
}

pub fn copy_calling_convention(call: Val, function: Val) {
    unsafe { LLVMSetInstructionCallConv(call.0, LLVMGetFunctionCallConv(function.0)) }
}

/// Makes a declared variable a zeroed one that is local to its module.
pub fn define_as_zero(variable: Val) {
    unsafe { LLVMSetInitializer(variable.0, variable.value_type().zero().0) };
    variable.set_linkage(Linkage::LLVMInternalLinkage);
}

/// Inlines the calls that are marked `alwaysinline`, and deletes the functions so marked that are
/// left unused.
pub fn always_inline(module: Mod) {
    run(c"always-inline", |passes, options| unsafe { LLVMRunPasses(module.0, passes, null_mut(), options) });
}

/// Promotes a function's stack slots to values, unless it is `optnone`.
pub fn sroa(function: Val) {
    run(c"sroa<preserve-cfg>", |passes, options| unsafe {
        LLVMRunPassesOnFunction(function.0, passes, null_mut(), options)
    });
}

fn run<E>(passes: &CStr, runner: impl FnOnce(*const std::ffi::c_char, LLVMPassBuilderOptionsRef) -> *mut E) {
    let options = unsafe { LLVMCreatePassBuilderOptions() };
    assert!(runner(passes.as_ptr(), options).is_null(), "LLVM knows {passes:?}");
    unsafe { LLVMDisposePassBuilderOptions(options) };
}

/// Converts between integers (as unsigned), floats and pointers.
pub fn convert_scalar(emit: &Emitter, value: Val, to: Ty) -> Val {
    let opcode: Opcode = unsafe { LLVMGetCastOpcode(value.0, 0, to.0, 0) };
    emit.cast(opcode, value, to)
}

pub fn extract_lane(emit: &Emitter, vector: Val, lane: u32) -> Val {
    let lane = emit.module.int(32).const_int(lane.into());
    Val(unsafe { LLVMBuildExtractElement(emit.raw, vector.0, lane.0, NO_NAME) })
}

pub fn insert_lane(emit: &Emitter, vector: Val, value: Val, lane: u32) -> Val {
    let lane = emit.module.int(32).const_int(lane.into());
    Val(unsafe { LLVMBuildInsertElement(emit.raw, vector.0, value.0, lane.0, NO_NAME) })
}

pub fn equal(emit: &Emitter, a: Val, b: Val) -> Val {
    Val(unsafe { LLVMBuildICmp(emit.raw, LLVMIntPredicate::LLVMIntEQ, a.0, b.0, NO_NAME) })
}

fn size(emit: &Emitter, ty: Ty) -> Val {
    emit.module.int(64).const_int(emit.module.size_of(ty) as i64)
}

pub fn copy_memory(emit: &Emitter, ty: Ty, from: Val, to: Val) {
    unsafe { LLVMBuildMemCpy(emit.raw, to.0, 1, from.0, 1, size(emit, ty).0) };
}

pub fn zero_memory(emit: &Emitter, ty: Ty, at: Val) {
    unsafe { LLVMBuildMemSet(emit.raw, at.0, emit.module.int(8).zero().0, size(emit, ty).0, 1) };
}

pub fn string(emit: &Emitter, text: &str) -> Val {
    Val(unsafe { LLVMBuildGlobalString(emit.raw, c_string(text).as_ptr(), NO_NAME) })
}

pub fn return_value(emit: &Emitter, value: Val) {
    unsafe {
        if value.ty().is_void() { LLVMBuildRetVoid(emit.raw) } else { LLVMBuildRet(emit.raw, value.0) }
    };
}
