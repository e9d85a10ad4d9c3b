//! The two halves of a CUDA file as one module, so that a derivative can follow a launch.
//!
//! In a *unified* module a device function has the attribute [`DEVICE`], a device symbol ends in
//! [`SUFFIX`], and [`twins`] pairs each kernel and each variable with what the host calls it.
//! Such a module links like any other. It must be [`split`], or go through [`emulate`], before its
//! code is generated.

pub mod assembly;
mod emulate;
mod halves;
mod launches;
mod libdevice;
mod ptx;
mod retarget;
mod split;
mod tables;
mod unify;

use indexmap::IndexSet;
use inkwell::module::Module;
use llvm_sys::LLVMCallConv::LLVMPTXKernelCallConv;
use llvm_sys::core::*;

pub use self::emulate::emulate;
pub use self::halves::{WIDE, join as join_halves};
pub use self::launches::{launchers, spell_out, with_leaves};
pub use self::libdevice::{link_libdevice, unlink_libdevice};
pub use self::ptx::{Arithmetic, Target, ptx};
pub use self::retarget::retarget;
pub use self::split::{embed, exposed, keep, postpone, split};
pub use self::tables::fill_tables;
pub use self::unify::{adopt, bind_twins, has_fat_binary, join, unify};
use super::raw::{Linkage, Mod, Slot, Val};
use crate::ir::{Home, Runs};
use crate::refusal::DEVICE_SUFFIX as SUFFIX;

pub const DEVICE: &str = "llgrad.device";
const TWINS: &str = "llgrad.twins";

pub const SHARED: u32 = 3;

/// A kernel or a device variable, and the stub or the variable that stands for it on the host.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Twins {
    pub host: Val,
    pub device: Val,
}

pub fn twins(module: Mod) -> Vec<Twins> {
    let pair = |pair: Val| Twins { host: pair.operand(0), device: pair.operand(1).without_casts() };
    let pairs = module.variable(TWINS).and_then(Val::initializer).into_iter().flat_map(Val::operands);
    // Each file that uses a template's kernel lists it.
    IndexSet::<Twins>::from_iter(pairs.map(pair)).into_iter().collect()
}

pub fn is_unified(module: &Module) -> bool {
    Mod::of(module).variable(TWINS).is_some()
}

/// The device symbols that a unified module uses, and another must define.
pub fn undefined(module: &Module) -> Vec<String> {
    missing(module).map(Val::name).filter(|name| name.ends_with(SUFFIX)).collect()
}

/// A symbol that a module of device code uses and lacks, with the name of what uses it.
fn unresolved(module: &Module) -> Option<(String, String)> {
    fn owner(value: Val) -> Option<Val> {
        let user = value.users().next()?;
        match user.is_instruction() {
            true => Some(user.block().function()),
            false => Some(user).filter(|user| user.is_variable()).or_else(|| owner(user)),
        }
    }
    missing(module).find_map(|symbol| Some((symbol.name(), owner(symbol)?.name())))
}

fn missing(module: &Module) -> impl Iterator<Item = Val> {
    let module = Mod::of(module);
    let is_provided = |name: &str| {
        is_built_in(name) || ["malloc", "free"].contains(&name) || crate::request::names::is_special(name)
    };
    module.functions().chain(module.variables()).filter(move |global| {
        global.is_declaration()
            && global.users().next().is_some()
            && global.linkage() != Linkage::LLVMExternalWeakLinkage
            && global.ty().address_space() != SHARED
            && !is_provided(global.name().trim_end_matches(SUFFIX))
    })
}

/// Whether the back end, libdevice or the driver provides a function. These have no suffix.
fn is_built_in(name: &str) -> bool {
    name.starts_with("llvm.") || name.starts_with("__nv") || ["vprintf", "__assertfail"].contains(&name)
}

/// inkwell's own copy verifies the module first, and panics.
fn copy_of<'c>(module: &Module<'c>) -> Module<'c> {
    unsafe { Module::new(LLVMCloneModule(module.as_mut_ptr())) }
}

/// Readies a function for cleaning. The analyses of threads see one function at a time, so all that
/// runs on a GPU is inlined.
pub fn prepare(function: Val, is_launcher: bool) {
    if function.is_on_device() {
        assembly::expand(function);
    }
    let is_part = function.is_on_device() || function.name().contains("__nv_");
    if (is_part || is_launcher) && !function.has_attribute(Slot::Function, "noinline") {
        function.add_attribute(Slot::Function, "alwaysinline", 0);
    }
}

impl Val {
    /// Whether a function runs on a GPU.
    pub fn is_on_device(self) -> bool {
        self.string_attribute(DEVICE).is_some() || self.module().is_gpu()
    }

    pub fn runs(self) -> Runs {
        match () {
            _ if self.is_kernel() || self.string_attribute(launches::LAUNCHED).is_some() => Runs::Kernel,
            _ if self.is_on_device() => Runs::Device,
            _ => Runs::Host,
        }
    }

    /// Where a variable lives.
    pub fn home(self) -> Home {
        match self.ty().address_space() {
            0 => Home::Host,
            SHARED => Home::Shared,
            _ => Home::Device,
        }
    }

    /// All the arrays of shared memory that get their size from the launch are one. This gives the first.
    pub fn canonical(self) -> Val {
        let is_unsized = |variable: &Val| {
            variable.home() == Home::Shared && variable.module().size_of(variable.value_type()) == 0
        };
        if is_unsized(&self) { self.module().variables().find(is_unsized).unwrap_or(self) } else { self }
    }

    /// Whether a function's arguments can lead to a global. The host has no address on the device unless it asks.
    pub fn may_be_given(self, global: Val) -> bool {
        match global.home() {
            _ if self.runs() == Runs::Device => true,
            Home::Host => true,
            Home::Device => self.module().function("cudaGetSymbolAddress").is_some(),
            Home::Shared => false,
        }
    }

    pub fn is_kernel(self) -> bool {
        self.is_function() && unsafe { LLVMGetFunctionCallConv(self.0) } == LLVMPTXKernelCallConv as u32
    }

    /// Whether a kernel keeps a shadow in the second half of its dynamic shared memory.
    pub fn has_shared_shadow(self) -> bool {
        self.string_attribute("llgrad.shared-shadow").is_some()
    }

    pub fn set_kernel(self, is_kernel: bool) {
        unsafe { LLVMSetFunctionCallConv(self.0, if is_kernel { LLVMPTXKernelCallConv as u32 } else { 0 }) }
    }
}
