//! Copyable handles on LLVM's values, types and blocks, which read any IR that LLVM accepts.
//!
//! inkwell's enums panic on labels, metadata and tokens, so this goes to the C API. A handle is
//! valid while its module lives, and a method suits the kind of value that its name says.

mod attributes;
mod code;
mod globals;
mod module;
mod types;
mod values;

use std::ffi::{CStr, CString, c_char};
use std::iter::successors;

use inkwell::module::Module;
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::target::*;
pub use llvm_sys::{
    LLVMLinkage as Linkage, LLVMOpcode as Opcode, LLVMTypeKind as TypeKind, LLVMValueKind as ValueKind,
};

/// The name of an unnamed value.
pub const NO_NAME: *const c_char = c"".as_ptr();

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Val(pub LLVMValueRef);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ty(pub LLVMTypeRef);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block(pub LLVMBasicBlockRef);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Mod(pub LLVMModuleRef);

/// Which attributes of a function or a call.
#[derive(Clone, Copy)]
pub enum Slot {
    Function,
    Return,
    Param(usize),
}

impl Slot {
    pub fn index(self) -> u32 {
        match self {
            Self::Function => u32::MAX,
            Self::Return => 0,
            Self::Param(index) => index as u32 + 1,
        }
    }
}

pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "")).expect("no NUL is left")
}

pub(super) unsafe fn text(start: *const c_char, length: usize) -> String {
    if length == 0 {
        return String::new();
    }
    String::from_utf8_lossy(unsafe { std::slice::from_raw_parts(start.cast(), length) }).into_owned()
}

pub(super) unsafe fn message(owned: *mut c_char) -> String {
    unsafe {
        let text = CStr::from_ptr(owned).to_string_lossy().into_owned();
        LLVMDisposeMessage(owned);
        text
    }
}

fn attribute_kind(name: &str) -> u32 {
    unsafe { LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()) }
}

/// Walks one of LLVM's intrusive lists. It is read whole, so the caller may delete its members.
fn list<T>(first: *mut T, next: unsafe extern "C" fn(*mut T) -> *mut T) -> impl Iterator<Item = *mut T> {
    let present = |item: *mut T| (!item.is_null()).then_some(item);
    successors(present(first), |&item| present(unsafe { next(item) })).collect::<Vec<_>>().into_iter()
}
