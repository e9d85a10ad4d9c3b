//! Takes the device code out of a unified module, and puts it back as a fat binary.

use indexmap::IndexSet;
use inkwell::module::Module;
use llvm_sys::comdat::LLVMSetComdat;
use llvm_sys::core::*;

use super::{SUFFIX, TWINS, Twins, copy_of, twins, unresolved};
use crate::llvm::emit::Emitter;
use crate::llvm::library::add_registration;
use crate::llvm::machine::run_passes;
use crate::llvm::raw::{Linkage, Mod, Ty, Val};
use crate::refusal::demangle;

/// What the host must tell CUDA's runtime of one symbol.
pub struct Entry {
    host: Val,
    name: String,
    /// Absent for a kernel.
    variable: Option<(u64, bool)>,
}

/// The kernels and variables that the host can name: the user's, and those of derivatives, which get
/// their twins here. Afterwards no host code names a device symbol.
pub fn exposed(module: Mod) -> Vec<Twins> {
    let mut all = twins(module);
    let is_device_variable = |variable: &Val| variable.ty().address_space() != 0;
    let globals = module.functions().filter(|function| function.is_kernel());
    for device in globals.chain(module.variables().filter(is_device_variable)) {
        let users = host_users(device);
        if users.is_empty() {
            continue;
        }
        let known = all.iter().find(|pair| pair.device == device).map(|pair| pair.host);
        let host = known.unwrap_or_else(|| module.add_variable("llgrad.twin", module.int(8).zero()));
        all.extend(known.is_none().then_some(Twins { host, device }));
        for user in users {
            let uses = user.operands().enumerate().filter(|(_, operand)| operand.without_casts() == device);
            uses.for_each(|(index, _)| user.set_operand(index, host));
        }
    }
    all
}

/// The instructions of the host that have a global, or a cast of it, as an operand.
fn host_users(global: Val) -> IndexSet<Val> {
    let users = global
        .users()
        .flat_map(|user| if user.is_instruction() { vec![user] } else { user.users().collect() });
    users.filter(|user| user.is_instruction() && !user.block().function().is_on_device()).collect()
}

/// Gives the device's module, and what [`embed`] needs. The host's keeps no device code.
pub fn split<'c>(module: &Module<'c>) -> Result<(Module<'c>, Vec<Entry>), String> {
    let (device, mut entries) = separate(module)?;
    let names =
        rename_for_ptx(Mod::of(&device), &Vec::from_iter(entries.iter().map(|entry| entry.name.clone())));
    entries.iter_mut().zip(names).for_each(|(entry, name)| entry.name = name);
    Ok((device, entries))
}

/// As [`split`], but the device's module keeps its names.
pub(super) fn separate<'c>(module: &Module<'c>) -> Result<(Module<'c>, Vec<Entry>), String> {
    let raw = Mod::of(module);
    let pairs = exposed(raw);
    raw.variable(TWINS).into_iter().for_each(Val::delete);
    let device = copy_of(module);
    keep_device_code(&device, &Vec::from_iter(pairs.iter().map(|pair| pair.device.name())))?;
    let entry = |Twins { host, device }| {
        let variable = || (raw.size_of(device.value_type()), device.ty().address_space() == 4);
        Entry { host, name: device.name(), variable: device.is_variable().then(variable) }
    };
    let entries = pairs.into_iter().map(entry).collect();
    drop_device_code(raw);
    Ok((device, entries))
}

/// Leaves what some symbols need in a module for a GPU, under names that PTX allows. Gives theirs.
pub fn keep(module: &Module, roots: &[String]) -> Result<Vec<String>, String> {
    keep_device_code(module, roots)?;
    Ok(rename_for_ptx(Mod::of(module), roots))
}

/// Drops the device code of a unified module that waits for a link. Any other linker than llgrad's
/// would make a program without it, and so is given a symbol to miss.
pub fn postpone(module: &Module) {
    let raw = Mod::of(module);
    raw.variable(TWINS).into_iter().for_each(Val::delete);
    drop_device_code(raw);
    let absent = raw.declare("device_code_must_be_linked_by_llgrad", Ty::function(raw.void(), &[]));
    raw.add_variable("llgrad.postponed", absent).set_linkage(Linkage::LLVMWeakAnyLinkage);
}

fn symbol(module: Mod, name: &str) -> Option<Val> {
    module.function(name).or(module.variable(name))
}

fn is_device_symbol(global: Val) -> bool {
    if global.is_function() { global.is_on_device() } else { global.ty().address_space() != 0 }
}

/// Leaves what some symbols need.
fn keep_device_code(module: &Module, roots: &[String]) -> Result<(), String> {
    let raw = Mod::of(module);
    let roots: Vec<_> = roots.iter().filter_map(|name| symbol(raw, name)).collect();
    module.set_inline_assembly("");
    for global in raw.globals().filter(|global| !global.is_declaration()) {
        if global.linkage() == Linkage::LLVMAppendingLinkage {
            global.delete();
            continue;
        }
        if global.is_function() || global.is_variable() {
            unsafe { LLVMSetComdat(global.0, std::ptr::null_mut()) };
        }
        let is_root = roots.contains(&global);
        global.set_linkage(if is_root { Linkage::LLVMExternalLinkage } else { Linkage::LLVMInternalLinkage });
        unsafe { LLVMSetVisibility(global.0, llvm_sys::LLVMVisibility::LLVMDefaultVisibility) };
    }
    run_passes(module, "globaldce")?;
    let Some((symbol, user)) = unresolved(module) else { return Ok(()) };
    Err(format!("`{}` uses `{}`, which no device code defines", demangle(&user), demangle(&symbol)))
}

/// Gives the new names of some symbols.
fn rename_for_ptx(module: Mod, roots: &[String]) -> Vec<String> {
    let roots: Vec<_> = roots.iter().map(|name| symbol(module, name).expect("roots are kept")).collect();
    for global in module.globals().filter(|global| !global.name().starts_with("llvm.")) {
        let name = global.name().replace(SUFFIX, "").replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        // LLVM would tell two names apart with a dot.
        let is_free = |name: &String| symbol(module, name).is_none_or(|own| own == global);
        let name = std::iter::successors(Some(name), |name| Some(format!("{name}_"))).find(is_free);
        global.set_name(&name.expect("there are fewer symbols than lengths"));
    }
    roots.into_iter().map(Val::name).collect()
}

/// Each symbol that other files may use leaves its name behind, by which a link finds this file.
fn drop_device_code(module: Mod) {
    let is_dropped = |global: &Val| {
        // The host may have its own use for `vprintf`.
        let is_own = global.name().contains(SUFFIX) || is_device_symbol(*global);
        is_own && global.name() != "vprintf"
    };
    for global in module.functions().chain(module.variables()).filter(is_dropped) {
        let name = global.name();
        let is_offered = !global.is_declaration() && !global.is_local() && name.ends_with(SUFFIX);
        global.replace_uses(global.ty().poison());
        global.delete();
        if is_offered {
            module.add_variable(&name, module.int(8).zero()).set_linkage(Linkage::LLVMWeakAnyLinkage);
        }
    }
}

/// Has a module that was split register its fat binary when the program starts.
pub fn embed(module: &Module, entries: &[Entry], binary: &[u8]) -> Result<(), String> {
    let image = Mod::of(module).add_table("llgrad.fatbin", binary);
    image.set_section(".nv_fatbin");
    // Tools expect the section's binaries to follow each other without padding.
    image.set_alignment(8);
    register(module, entries, image)
}

pub(super) fn register(module: &Module, entries: &[Entry], image: Val) -> Result<(), String> {
    let raw = Mod::of(module);
    let word = raw.int(64);
    let row = |entry: &Entry| {
        let name = raw.add_table("llgrad.name", format!("{}\0", entry.name).as_bytes());
        let (size, is_constant) =
            entry.variable.map_or((-1, 0), |(size, constant)| (size as i64, constant.into()));
        raw.record(&[entry.host, name, word.const_int(size), word.const_int(is_constant)])
    };
    let rows: Vec<_> = entries.iter().map(row).collect();
    let table =
        raw.add_variable("llgrad.symbols", raw.tuple(&[raw.ptr(), raw.ptr(), word, word]).array_of(&rows));
    let (start, emit) =
        (raw.add_function("llgrad_describe", Ty::function(raw.void(), &[])), Emitter::new(raw));
    emit.at_end(start.append_block());
    emit.call_named("llgrad_register", raw.void(), &[image, table, word.const_int(rows.len() as i64)]);
    emit.ret(&[]);
    add_registration(module)?;
    start.set_linkage(Linkage::LLVMInternalLinkage);
    Ok(())
}
