//! Joins what clang's front end makes of a CUDA file for the host and for the device.

use inkwell::module::Module;
use llvm_sys::comdat::*;
use llvm_sys::core::LLVMAddAlias2;

use super::{DEVICE, SUFFIX, TWINS, Twins, fill_tables, is_built_in, twins};
use crate::llvm::emit::Emitter;
use crate::llvm::file;
use crate::llvm::raw::{Linkage, Mod, Val, c_string};

/// What clang's constructor leaves unused, each before what it uses.
const REGISTRATION: [&str; 4] =
    ["__cuda_register_globals", "__cuda_module_dtor", "__cuda_fatbin_wrapper", "__cuda_gpubin_handle"];

/// Whether this is the host's half of a CUDA file, as clang leaves it.
pub fn has_fat_binary(module: &Module) -> bool {
    Mod::of(module).variable(REGISTRATION[2]).is_some()
}

/// `host` must have been compiled with a file in place of its fat binary, so that it registers its twins.
pub fn unify<'c>(host: &Module<'c>, device: Module<'c>) -> Result<(), file::Error> {
    let raw = Mod::of(host);
    fill_tables(Mod::of(&device));
    join(host, device, &registered(raw))?;
    twins(raw).into_iter().for_each(export);
    remove_registration(raw);
    Ok(())
}

/// Makes a unified module, in which some symbols of the host's stand for the device's of these names.
pub fn join<'c>(host: &Module<'c>, device: Module<'c>, pairs: &[(Val, String)]) -> Result<(), file::Error> {
    let raw = Mod::of(host);
    adopt(&device, host);
    // The linker would drop a template's kernel that nothing uses yet.
    let (theirs, null) = (Mod::of(&device), raw.ptr().zero());
    let entry = |name: &str| {
        let name = format!("{name}{SUFFIX}");
        theirs
            .function(&name)
            .or(theirs.variable(&name))
            .map(|global| theirs.record(&[null, global.as_generic()]))
    };
    let (hosts, entries): (Vec<_>, Vec<_>) =
        pairs.iter().filter_map(|(host, name)| Some((*host, entry(name)?))).unzip();
    set_twins(theirs, &entries);
    file::link(host, device)?;

    let entries = raw.variable(TWINS).and_then(Val::initializer).into_iter().flat_map(Val::operands);
    let entries: Vec<_> =
        entries.zip(hosts).map(|(entry, host)| raw.record(&[host, entry.operand(1)])).collect();
    set_twins(raw, &entries);
    Ok(())
}

/// clang makes the host's twin of a variable local. It stays so, since several files may each have a
/// variable of one name, and gets a weak alias for files that declare it `extern`.
fn export(Twins { host, device }: Twins) {
    if host.is_variable() && host.is_local() && !device.is_local() {
        let (module, name) = (host.module(), host.name());
        host.set_name(&format!("{name}.twin"));
        let alias =
            unsafe { LLVMAddAlias2(module.0, host.value_type().0, 0, host.0, c_string(&name).as_ptr()) };
        Val(alias).set_linkage(Linkage::LLVMWeakAnyLinkage);
    }
}

/// Has the code of linked modules name each other's twins directly, and not by their aliases.
pub fn bind_twins(module: &Module) {
    let raw = Mod::of(module);
    let hosts: Vec<_> = twins(raw).iter().map(|pair| pair.host).collect();
    let aliases = raw.aliases().filter(|alias| hosts.contains(&alias.operand(0)));
    aliases.for_each(|alias| alias.replace_uses(alias.operand(0)));
}

/// `embed` registers the twins again, with those that derivatives add.
fn remove_registration(module: Mod) {
    let Some(constructor) = module.function("__cuda_module_ctor") else { return };
    constructor.clear_body();
    let emit = Emitter::new(module);
    emit.at_end(constructor.append_block());
    emit.ret(&[]);
    let binary =
        module.variable(REGISTRATION[2]).and_then(Val::initializer).map(|wrapper| wrapper.operand(2));
    let unused = REGISTRATION.iter().filter_map(|name| module.function(name).or(module.variable(name)));
    unused.chain(binary).for_each(Val::delete);
}

fn set_twins(module: Mod, entries: &[Val]) {
    module.variable(TWINS).into_iter().for_each(Val::delete);
    let list = module.tuple(&[module.ptr(); 2]).array_of(entries);
    module.add_variable(TWINS, list).set_linkage(Linkage::LLVMAppendingLinkage);
}

/// Each symbol of the host's that stands for one of the device's, with the name of that.
fn registered(module: Mod) -> Vec<(Val, String)> {
    let calls = module.function("__cuda_register_globals").into_iter().flat_map(Val::instructions);
    calls
        .filter(|inst| inst.is_call())
        .filter_map(|call| Some((call.operand(1), call.operand(2).as_text()?)))
        .collect()
}

/// Makes device code fit to be linked into the host's module.
pub fn adopt(device: &Module, host: &Module) {
    let raw = Mod::of(device);
    device.set_triple(&host.get_triple());
    device.set_data_layout(&host.get_data_layout());
    raw.variables()
        .filter(|variable| variable.linkage() == Linkage::LLVMAppendingLinkage)
        .for_each(Val::delete);
    for global in raw.functions().chain(raw.variables()) {
        let name = global.name();
        if !(global.is_declaration() && is_built_in(&name)) {
            global.set_name(&format!("{name}{SUFFIX}"));
        }
        if !unsafe { LLVMGetComdat(global.0) }.is_null() {
            unsafe {
                LLVMSetComdat(global.0, LLVMGetOrInsertComdat(raw.0, c_string(&global.name()).as_ptr()))
            };
        }
        if global.is_function() && !name.starts_with("llvm.") {
            ["target-cpu", "target-features"].into_iter().for_each(|key| global.remove_string_attribute(key));
            global.add_string_attribute(DEVICE, "");
        }
    }
}
