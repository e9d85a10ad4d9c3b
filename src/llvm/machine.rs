//! Runs LLVM's own passes, with the cost model of the module's target.

use inkwell::OptimizationLevel;
use inkwell::module::Module;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{CodeModel, InitializationConfig, RelocMode, Target, TargetMachine, TargetTriple};
use llvm_sys::transforms::pass_builder::LLVMRunPassesOnFunction;

use super::raw::{Mod, Val, c_string};

/// The machine for a module's triple, or for the host if it has none. Functions may name their own CPU.
pub fn machine_for(module: Mod, cpu: &str, features: &str) -> Result<TargetMachine, String> {
    Target::initialize_all(&InitializationConfig::default());
    let mut triple = TargetTriple::create(&module.triple());
    if triple.as_str().is_empty() {
        triple = TargetMachine::get_default_triple();
    }
    Target::from_triple(&triple)
        .map_err(|error| error.to_string())?
        .create_target_machine(
            &triple,
            cpu,
            features,
            OptimizationLevel::Aggressive,
            RelocMode::PIC,
            CodeModel::Default,
        )
        .ok_or_else(|| format!("LLVM has no machine for {triple}"))
}

fn machine(module: Mod) -> Result<TargetMachine, String> {
    machine_for(module, "", "")
}

/// Runs a pipeline, written as for `opt -passes=`. Fails where LLVM does not know the target.
pub fn run_passes(module: &Module, pipeline: &str) -> Result<(), String> {
    let options = PassBuilderOptions::create();
    options.set_loop_vectorization(true);
    options.set_loop_slp_vectorization(true);
    options.set_loop_interleaving(true);
    module.run_passes(pipeline, &machine(Mod::of(module))?, options).map_err(|error| error.to_string())
}

/// Runs a pipeline of function passes on one function that has a body.
pub fn run_passes_on(module: Mod, function: Val, pipeline: &str) -> Result<(), String> {
    let (pipeline, machine, options) = (c_string(pipeline), machine(module)?, PassBuilderOptions::create());
    let error = unsafe {
        LLVMRunPassesOnFunction(function.0, pipeline.as_ptr(), machine.as_mut_ptr(), options.as_mut_ptr())
    };
    assert!(error.is_null(), "LLVM knows the passes");
    Ok(())
}

/// The widths of vector that a function may use, in bits and ascending, each with its letter in the
/// names of x86's vector functions.
pub fn vector_widths(function: Val) -> Vec<(char, u32)> {
    let features = function.string_attribute("target-features").unwrap_or_default();
    let wider = [("+avx2", ('d', 256)), ("+avx512f", ('e', 512))];
    let wider =
        wider.into_iter().filter(|(feature, _)| features.split(',').any(|present| present == *feature));
    [('b', 128)]
        .into_iter()
        .chain(wider.map(|(_, width)| width))
        .filter(|_| !function.is_on_device())
        .collect()
}
