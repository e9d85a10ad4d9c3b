//! Makes the device code of a unified module into host code, for the emulator in `runtime/emulator`.
//!
//! The device's half is taken out as it would be for a GPU, so that it shares nothing with the
//! host's. It comes back with each access checked, and with a table in place of a fat binary.

mod accesses;
mod builtins;
mod image;
mod sites;

use inkwell::module::Module;

use self::sites::Sites;
use super::split::{register, separate};
use super::{Target, assembly};
use crate::llvm::machine::run_passes;
use crate::llvm::raw::{Linkage, Mod, Slot, Val};
use crate::llvm::{file, place};

/// Puts locals in registers, and library code at the lines that call it. It moves no access.
const CLEAN: &str = "cgscc(inline,function(sroa,early-cse,instsimplify,\
    simplifycfg<no-speculate-blocks;no-simplify-cond-branch>)),globaldce";

/// What stops being true of a function once it calls the emulator.
const PROMISES: [&str; 6] = ["memory", "nosync", "nofree", "willreturn", "speculatable", "nocallback"];

pub fn emulate(module: &Module, target: &Target) -> Result<(), String> {
    let (device, entries) = separate(module)?;
    let raw = Mod::of(&device);
    builtins::add_maths(&device, target.libdevice)?;
    definitions(raw).for_each(prepare);
    place::name_scopes(raw);
    run_passes(&device, CLEAN)?;

    let functions: Vec<_> = definitions(raw).collect();
    image::add(raw, target.architecture);
    let mut sites = Sites::new(raw);
    functions.iter().for_each(|&function| accesses::check(function, &mut sites));
    builtins::lower(&device, &functions, &mut sites)?;
    device.strip_debug_info();
    run_passes(&device, "function(lower-atomic),globaldce")?;

    file::link(module, device).map_err(|error| error.to_string())?;
    let image = Mod::of(module).variable(image::NAME).expect("the image is linked");
    image.set_linkage(Linkage::LLVMInternalLinkage);
    register(module, &entries, image)
}

fn definitions(module: Mod) -> impl Iterator<Item = Val> {
    module.functions().filter(|function| !function.is_declaration())
}

fn prepare(function: Val) {
    function.allow_optimisation();
    assembly::expand_with(function, builtins::read_register);
    let calls = function.instructions().filter(|inst| inst.is_call());
    for holder in calls.chain([function]) {
        PROMISES.into_iter().for_each(|promise| holder.remove_attribute(Slot::Function, promise));
    }
}
