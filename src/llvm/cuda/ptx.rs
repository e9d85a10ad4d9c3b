//! Turns a module of device code into PTX.

use inkwell::module::Module;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{FileType, TargetTriple};

use super::DEVICE;
use crate::llvm::file;
use crate::llvm::machine::machine_for;
use crate::llvm::raw::{Linkage, Mod};

/// The version of PTX, which CUDA 12.9 brought.
const FEATURES: &str = "+ptx88";

pub struct Target<'a> {
    /// Such as `sm_90`.
    pub architecture: &'a str,
    /// The bitcode of CUDA's maths library.
    pub libdevice: &'a [u8],
}

pub fn ptx(module: &Module, target: &Target) -> Result<String, String> {
    let raw = Mod::of(module);
    module.set_triple(&TargetTriple::create("nvptx64-nvidia-cuda"));
    let machine = machine_for(raw, target.architecture, FEATURES)?;
    let layout = machine.get_target_data().get_data_layout();
    module.set_data_layout(&layout);

    link_libdevice(module, target.libdevice)?;

    for function in raw.functions().filter(|function| !function.is_declaration()) {
        [DEVICE, "tune-cpu", "frame-pointer"]
            .into_iter()
            .for_each(|key| function.remove_string_attribute(key));
        function.add_string_attribute("target-cpu", target.architecture);
        function.add_string_attribute("target-features", FEATURES);
        function.allow_optimisation();
        if function.name().starts_with("__nv") {
            function.set_linkage(Linkage::LLVMInternalLinkage);
        }
    }
    let options = PassBuilderOptions::create();
    options.set_loop_slp_vectorization(false);
    module.run_passes("default<O3>", &machine, options).map_err(|error| error.to_string())?;
    let text =
        machine.write_to_memory_buffer(module, FileType::Assembly).map_err(|error| error.to_string())?;
    Ok(String::from_utf8_lossy(text.as_slice()).trim_end_matches('\0').to_owned())
}

pub(super) fn link_libdevice(module: &Module, bitcode: &[u8]) -> Result<(), String> {
    let library = file::parse_beside(module, bitcode, "libdevice").map_err(|error| error.to_string())?;
    library.set_triple(&module.get_triple());
    library.set_data_layout(&module.get_data_layout());
    // The linker then takes only what is called.
    let offered =
        Mod::of(&library).functions().filter(|function| !function.is_declaration() && !function.is_local());
    offered.for_each(|function| function.set_linkage(Linkage::LLVMLinkOnceODRLinkage));
    file::link(module, library).map_err(|error| error.to_string())
}
