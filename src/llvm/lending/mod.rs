//! Lets the derivatives of a program use the bodies of a shared library, and share its state.
//!
//! A unit of the library [`offer`]s each thing whose address matters and that the library may keep to
//! itself, under a second name. Nothing in the library uses those names, so it binds as it did before.
//! A program [`borrow`]s the unit: it reads the bodies, and refers to the originals.

mod borrow;

use inkwell::module::Module;
use llvm_sys::core::*;
use llvm_sys::{LLVMThreadLocalMode, LLVMVisibility};

pub use self::borrow::{Lender, borrow, give_back, settle};
use super::cuda;
use super::raw::{Linkage, Mod, Opcode, Val, c_string};
use super::reach::may_be_stored;

/// Comes between a symbol's name and the stamp of its unit. The loader's complaint then gives the remedy.
const INFIX: &str = ".llgrad.relink_if_undefined.";

/// Whether a program could borrow a unit. A copy of a function would have other labels, only the loader
/// knows which version of a function it chose, and a derivative cannot launch a library's kernels.
pub fn is_lendable(module: &Module) -> bool {
    let mut instructions = Mod::of(module).functions().flat_map(Val::instructions);
    let has_versions = !unsafe { LLVMGetFirstGlobalIFunc(module.as_mut_ptr()) }.is_null();
    !cuda::is_unified(module) && !has_versions && !instructions.any(|inst| inst.is(Opcode::LLVMIndirectBr))
}

/// The symbols that a unit defines for others.
pub fn definitions(module: &Module) -> Vec<String> {
    defined(Mod::of(module)).filter(|global| !global.is_local()).map(Val::name).collect()
}

/// Those of them that shared libraries cannot see.
pub fn hidden(module: &Module) -> impl Iterator<Item = String> {
    let is_hidden =
        |global: &Val| unsafe { LLVMGetVisibility(global.0) } == LLVMVisibility::LLVMHiddenVisibility;
    defined(Mod::of(module)).filter(is_hidden).map(Val::name)
}

/// A symbol that a unit defines and its borrowers need, so that none starts with another build of it.
fn seal(stamp: &str) -> String {
    format!("unit{INFIX}{stamp}")
}

/// The symbol that a second name stands for, if that is known beyond its own unit.
pub fn first_name(second: &str) -> Option<&str> {
    let (name, stamp) = second.rsplit_once(INFIX)?;
    (!stamp.ends_with(".local")).then_some(name)
}

fn second_name(global: Val, stamp: &str) -> String {
    format!("{}{INFIX}{stamp}{}", global.name(), if global.is_local() { ".local" } else { "" })
}

/// Adds the second names. `stamp` tells the unit from all others.
pub fn offer(module: &Module, stamp: &str) {
    let module = Mod::of(module);
    for global in defined(module).filter(|&global| has_identity(global)).collect::<Vec<_>>() {
        if global.linkage() == Linkage::LLVMCommonLinkage {
            global.set_linkage(Linkage::LLVMWeakAnyLinkage);
        }
        let target = if global.is_function() || global.is_variable() { global } else { global.operand(0) };
        let (name, space) = (c_string(&second_name(global, stamp)), global.ty().address_space());
        let alias = unsafe { LLVMAddAlias2(module.0, global.value_type().0, space, target.0, name.as_ptr()) };
        copy_locality(target, Val(alias));
        publish(Val(alias));
    }
    publish(module.add_variable(&seal(stamp), module.int(8).zero()));
}

/// A weak symbol may vanish with its comdat. A protected one cannot be copied into a program.
fn publish(global: Val) {
    global.set_linkage(Linkage::LLVMWeakAnyLinkage);
    unsafe { LLVMSetVisibility(global.0, LLVMVisibility::LLVMProtectedVisibility) }
}

fn copy_locality(from: Val, to: Val) {
    if from.is_variable() && unsafe { LLVMIsThreadLocal(from.0) } != 0 {
        unsafe { LLVMSetThreadLocalMode(to.0, LLVMThreadLocalMode::LLVMGeneralDynamicTLSModel) }
    }
}

/// The symbols that a unit's object may hold. Each gets a name, the same whenever the unit is read.
fn defined(module: Mod) -> impl Iterator<Item = Val> {
    let is_emitted = |global: &Val| {
        use Linkage::*;
        !global.is_declaration()
            && !matches!(global.linkage(), LLVMAvailableExternallyLinkage | LLVMAppendingLinkage)
    };
    module.globals().filter(is_emitted).inspect(|global| {
        if global.name().is_empty() {
            global.set_name("unnamed");
        }
    })
}

/// Whether a copy would not do for a symbol, or other units may need the original.
fn has_identity(global: Val) -> bool {
    if global.is_function() {
        let is_inline = global.linkage() == Linkage::LLVMLinkOnceODRLinkage;
        return !(global.is_local() || is_inline) || may_be_stored(global);
    }
    let is_literal = global.is_variable()
        && global.linkage() == Linkage::LLVMPrivateLinkage
        && global.is_read_only()
        && global
            .initializer()
            .is_some_and(|contents| contents.operands().all(|part| part.as_int().is_some()));
    !is_literal && !is_annotation(global)
}

/// Whether a variable is for LLVM alone, and is never emitted.
fn is_annotation(global: Val) -> bool {
    let section = unsafe { LLVMGetSection(global.0) };
    !section.is_null() && unsafe { std::ffi::CStr::from_ptr(section) } == c"llvm.metadata"
}
