//! Makes a unit of a shared library fit to be merged into a program's module.
//!
//! Its functions and constants become `available_externally`, its variables become declarations, and
//! its constructors are dropped. Only what has no identity, such as a static helper, stays as a copy.

use inkwell::module::Module;
use llvm_sys::comdat::LLVMSetComdat;
use llvm_sys::core::*;
use rustc_hash::FxHashSet;

use super::{copy_locality, defined, is_annotation, seal, second_name};
use crate::llvm::machine::run_passes;
use crate::llvm::raw::{Linkage, Mod, Slot, Ty, TypeKind, Val, c_string};
use crate::llvm::reach::may_be_stored;
use crate::refusal::demangle;
use crate::request::names::is_special;
use crate::rules::library;

/// Marks a function whose body is a library's.
const BORROWED: &str = "llgrad.borrowed";
/// Pairs each name with its contents, which LLVM's linker would drop while nothing uses them.
const CONTENTS: &str = "llgrad.contents";
/// The functions whose addresses a library takes, perhaps in variables that are only declared here.
const STORED: &str = "llgrad.stored";

/// A shared library, as one link sees it.
pub trait Lender {
    /// The name under which the library exports a symbol, if it does.
    fn exported(&self, name: &str) -> Option<&str>;
    /// Whether the definition that counts for an exported name is another file's.
    fn is_overridden(&self, exported: &str) -> bool;
}

/// Fails with a reason, and a remedy, where the program cannot share the unit's state.
pub fn borrow(module: &Module, stamp: &str, lender: &impl Lender) -> Result<(), String> {
    let (raw, seal) = (Mod::of(module), seal(stamp));
    if lender.exported(&seal).is_none() {
        return Err(
            "it hides llgrad's symbols; add `*.llgrad.*;` to the global ones of its version script, \
                    and do not use `--exclude-libs`"
                .into(),
        );
    }
    let own = FxHashSet::from_iter(defined(raw));
    module.set_inline_assembly("");
    raw.variables().filter(|list| list.linkage() == Linkage::LLVMAppendingLinkage).for_each(Val::delete);
    let stored: Vec<_> = raw.functions().filter(|&function| may_be_stored(function)).collect();
    add_list(raw, STORED, &stored);

    let exported = |global: Val| {
        let name = if global.is_local() { second_name(global, stamp) } else { global.name() };
        lender.exported(&name).filter(|_| !is_special(&name))
    };
    let is_valid = |global: Val, name: &str| is_unique(global) || !lender.is_overridden(name);
    let mut aliased = Vec::new();
    for alias in raw.aliases() {
        let target = alias.operand(0);
        match exported(alias).map(|name| (is_valid(alias, name), declare(alias, name))) {
            Some((false, declaration)) => alias.replace_uses(declaration),
            Some((true, declaration)) => aliased.push(raw.record(&[declaration, target])),
            None => {}
        }
        alias.replace_uses(target);
        discard(raw, alias);
    }
    // The list follows what replaces its entries.
    add_list(raw, CONTENTS, &aliased);

    let mut kept = Vec::new();
    for global in raw.functions().chain(raw.variables()) {
        unsafe { LLVMSetComdat(global.0, std::ptr::null_mut()) };
        let is_own = own.contains(&global);
        let is_state = is_own && global.is_variable() && !global.is_read_only() && !is_annotation(global);
        match exported(global) {
            Some(name) if is_state && name != global.name() && lender.is_overridden(name) => {
                let variable = demangle(&global.name());
                return Err(format!(
                    "the program has several copies of its variable `{variable}`; link the file that defines \
                     that into one library only"
                ));
            }
            Some(name) => {
                kept.extend(refer(global, name, is_valid(global, name) && !global.is_declaration()))
            }
            None if !is_own => {}
            None if is_known(&global.name()) => global.set_linkage(Linkage::LLVMLinkOnceODRLinkage),
            None if is_state => {
                let variable = demangle(&global.name());
                return Err(format!(
                    "it hides its variable `{variable}`; compile all its files with -fllgrad-export"
                ));
            }
            None => global.set_linkage(Linkage::LLVMInternalLinkage),
        }
    }
    let aliased = take_list(raw, CONTENTS).into_iter();
    let kept = kept.into_iter().map(|global| raw.record(&[global, global]));
    add_list(raw, CONTENTS, &Vec::from_iter(aliased.chain(kept)));

    let witness = raw.add_variable("llgrad.seal", external(raw, &seal, raw.int(8)));
    add_list(raw, "llvm.used", &[witness]).into_iter().for_each(|list| list.set_section("llvm.metadata"));
    Ok(())
}

/// Has a merged module name what each borrowed alias stands for.
pub fn settle(module: &Module) {
    let pairs = take_list(Mod::of(module), CONTENTS).into_iter();
    for [name, contents] in pairs.map(|pair| [0, 1].map(|at| pair.operand(at))).collect::<Vec<_>>() {
        if name != contents && name.is_declaration() {
            name.replace_uses(contents);
        }
    }
}

/// Drops the borrowed bodies, once the derivatives are made. The program calls the library as before.
pub fn give_back(module: &Module) -> Result<(), String> {
    let raw = Mod::of(module);
    take_list(raw, STORED);
    // A derivative inherits the attributes of its primal.
    let copies =
        raw.functions().filter(|function| function.linkage() == Linkage::LLVMAvailableExternallyLinkage);
    for function in copies.filter(|function| function.string_attribute(BORROWED).is_some()) {
        refer(function, &function.name(), false);
    }
    run_passes(module, "globaldce")
}

/// Turns a function or a variable into a reference to the library's. Gives it, if it `keeps` contents.
fn refer(global: Val, name: &str, keeps: bool) -> Option<Val> {
    if keeps && global.is_function() {
        global.set_name(name);
        global.set_linkage(Linkage::LLVMAvailableExternallyLinkage);
        global.add_string_attribute(BORROWED, "");
        return Some(global);
    }
    let declaration = declare(global, name);
    let is_constant = global.is_variable() && global.is_read_only();
    let contents =
        global.is_variable().then(|| global.initializer()).flatten().filter(|_| keeps && is_constant);
    if is_constant {
        unsafe { LLVMSetGlobalConstant(declaration.0, 1) };
    }
    if let Some(contents) = contents {
        unsafe { LLVMSetInitializer(declaration.0, contents.0) };
        declaration.set_linkage(Linkage::LLVMAvailableExternallyLinkage);
    }
    global.replace_uses(declaration);
    global.delete();
    contents.map(|_| declaration)
}

/// Declares a symbol like one that gives up its name. It must be new: LLVM's C API cannot take back
/// the promise that a symbol is in the same binary.
fn declare(like: Val, name: &str) -> Val {
    let (module, ty) = (like.module(), like.value_type());
    like.set_name("");
    let is_code = ty.kind() == TypeKind::LLVMFunctionTypeKind;
    let new = if is_code { module.add_function(name, ty) } else { external(module, name, ty) };
    if like.is_function() {
        let slots = [Slot::Function, Slot::Return].into_iter().chain((0..ty.params().len()).map(Slot::Param));
        slots.for_each(|slot| new.copy_attributes(like, slot));
        new.remove_string_attribute(BORROWED);
        unsafe { LLVMSetFunctionCallConv(new.0, LLVMGetFunctionCallConv(like.0)) };
    } else if like.is_variable() {
        new.set_alignment(like.alignment());
        copy_locality(like, new);
    }
    if like.linkage() == Linkage::LLVMExternalWeakLinkage {
        new.set_linkage(Linkage::LLVMExternalWeakLinkage);
    }
    new
}

fn external(module: Mod, name: &str, ty: Ty) -> Val {
    Val(unsafe { LLVMAddGlobal(module.0, ty.0, c_string(name).as_ptr()) })
}

/// LLVM's C API cannot delete an alias, so that is left for a pass.
fn discard(module: Mod, alias: Val) {
    alias.set_name("");
    alias.set_linkage(Linkage::LLVMInternalLinkage);
    alias.set_operand(0, module.add_table("llgrad.unused", &[]));
}

/// Whether all definitions of a symbol are alike.
fn is_unique(global: Val) -> bool {
    use Linkage::*;
    global.is_local()
        || matches!(
            global.linkage(),
            LLVMLinkOnceODRLinkage | LLVMWeakODRLinkage | LLVMAvailableExternallyLinkage
        )
}

/// Whether llgrad tells by its name what a symbol means.
fn is_known(name: &str) -> bool {
    is_special(name) || library::lookup(name).is_some() || library::is_closed_by_model(name)
}

/// Adds a list that linking joins with those of the same name.
fn add_list(module: Mod, name: &str, entries: &[Val]) -> Option<Val> {
    let list = module.add_variable(name, entries.first()?.ty().array_of(entries));
    list.set_linkage(Linkage::LLVMAppendingLinkage);
    Some(list)
}

fn take_list(module: Mod, name: &str) -> Vec<Val> {
    let Some(list) = module.variable(name) else { return Vec::new() };
    let entries = list.initializer().into_iter().flat_map(Val::operands).collect();
    list.delete();
    entries
}
