//! CUDA's maths library. Its bodies are tricks on bits, so they are linked after derivatives are made.

use inkwell::module::Module;
use rustc_hash::FxHashSet;

use crate::llvm::file;
use crate::llvm::raw::{Linkage, Mod, Val};

/// Leaves only the declarations of what clang has linked already.
pub fn unlink_libdevice(module: &Module) {
    for function in Mod::of(module).functions().filter(|function| function.name().starts_with("__nv_")) {
        function.clear_body();
        function.set_linkage(Linkage::LLVMExternalLinkage);
    }
}

pub fn link_libdevice(module: &Module, bitcode: &[u8]) -> Result<(), String> {
    let library = file::parse_beside(module, bitcode, "libdevice").map_err(|error| error.to_string())?;
    library.set_triple(&module.get_triple());
    library.set_data_layout(&module.get_data_layout());
    let is_offered = |function: &Val| !function.is_declaration() && !function.is_local();
    // The linker then takes only what is called, and the optimiser drops what it has inlined.
    let offered = Mod::of(&library).functions().filter(is_offered);
    offered.for_each(|function| function.set_linkage(Linkage::LLVMLinkOnceODRLinkage));
    let own = FxHashSet::from_iter(Mod::of(module).functions().filter(is_offered).map(Val::name));
    file::link(module, library).map_err(|error| error.to_string())?;
    let taken = Mod::of(module).functions().filter(|f| is_offered(f) && !own.contains(&f.name()));
    taken.for_each(|function| function.set_linkage(Linkage::LLVMInternalLinkage));
    Ok(())
}
