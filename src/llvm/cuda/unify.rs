//! Joins what clang's front end makes of a CUDA file for the host and for the device.

use inkwell::module::Module;
use llvm_sys::comdat::*;

use super::{DEVICE, SUFFIX, TWINS};
use crate::llvm::emit::Emitter;
use crate::llvm::file;
use crate::llvm::raw::{Linkage, Mod, Val, c_string};

/// The functions that the back end or the driver provides.
const BUILT_IN: [&str; 4] = ["llvm.", "__nv", "vprintf", "__assertfail"];

/// `host` must have been compiled with a file in place of its fat binary, so that it registers its twins.
pub fn unify<'c>(host: &Module<'c>, device: Module<'c>) -> Result<(), file::Error> {
    let (raw, pairs) = (Mod::of(host), registered(Mod::of(host)));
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
    // `embed` registers them again, with those that derivatives add.
    if let Some(constructor) = raw.function("__cuda_module_ctor") {
        constructor.clear_body();
        let emit = Emitter::new(raw);
        emit.at_end(constructor.append_block());
        emit.ret(&[]);
    }
    Ok(())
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
        if !(global.is_declaration() && BUILT_IN.iter().any(|start| name.starts_with(start))) {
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
