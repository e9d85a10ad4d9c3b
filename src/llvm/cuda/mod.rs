//! The two halves of a CUDA file as one module, so that a derivative can follow a launch.
//!
//! In a *unified* module a device function has the attribute [`DEVICE`], a device symbol ends in
//! [`SUFFIX`], and [`twins`] pairs each kernel and each variable with what the host calls it.
//! Such a module links like any other. It must be [`split`], or go through [`emulate`], before its
//! code is generated.

mod emulate;
mod ptx;
mod split;
mod unify;

use inkwell::module::Module;
use llvm_sys::LLVMCallConv::LLVMPTXKernelCallConv;
use llvm_sys::core::*;

pub use self::emulate::emulate;
pub use self::ptx::{Target, ptx};
pub use self::split::{embed, exposed, split};
pub use self::unify::unify;
use super::raw::{Mod, Val};
use crate::refusal::DEVICE_SUFFIX as SUFFIX;

pub const DEVICE: &str = "llgrad.device";
const TWINS: &str = "llgrad.twins";

pub const SHARED: u32 = 3;

/// A kernel or a device variable, and the stub or the variable that stands for it on the host.
#[derive(Clone, Copy)]
pub struct Twins {
    pub host: Val,
    pub device: Val,
}

pub fn twins(module: Mod) -> Vec<Twins> {
    let pair = |pair: Val| Twins { host: pair.operand(0), device: pair.operand(1).without_casts() };
    module.variable(TWINS).and_then(Val::initializer).into_iter().flat_map(Val::operands).map(pair).collect()
}

pub fn is_unified(module: &Module) -> bool {
    Mod::of(module).variable(TWINS).is_some()
}

/// The device symbols that a unified module uses, and another must define.
pub fn undefined(module: &Module) -> Vec<String> {
    let module = Mod::of(module);
    let is_builtin = |global: Val| global.linkage() == super::raw::Linkage::LLVMExternalWeakLinkage;
    let is_missing = |global: &Val| {
        global.is_declaration()
            && global.users().next().is_some()
            && !is_builtin(*global)
            && global.ty().address_space() != SHARED
    };
    let names = module.functions().chain(module.variables()).filter(is_missing).map(Val::name);
    names.filter(|name| name.ends_with(SUFFIX) && !crate::request::names::is_special(name)).collect()
}

impl Val {
    /// Whether a function runs on a GPU.
    pub fn is_on_device(self) -> bool {
        self.string_attribute(DEVICE).is_some() || self.module().is_gpu()
    }

    pub fn is_kernel(self) -> bool {
        self.is_function() && unsafe { LLVMGetFunctionCallConv(self.0) } == LLVMPTXKernelCallConv as u32
    }

    pub fn set_kernel(self, is_kernel: bool) {
        unsafe { LLVMSetFunctionCallConv(self.0, if is_kernel { LLVMPTXKernelCallConv as u32 } else { 0 }) }
    }
}
