//! Runs LLVM's own passes, with the cost model of the module's target.

use inkwell::OptimizationLevel;
use inkwell::module::Module;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{CodeModel, InitializationConfig, RelocMode, Target, TargetMachine};

/// The machine for a module's triple, or for the host if it has none. Functions name their own CPU.
fn machine(module: &Module) -> Result<TargetMachine, String> {
    Target::initialize_all(&InitializationConfig::default());
    let mut triple = module.get_triple();
    if triple.as_str().is_empty() {
        triple = TargetMachine::get_default_triple();
    }
    Target::from_triple(&triple)
        .map_err(|error| error.to_string())?
        .create_target_machine(
            &triple,
            "",
            "",
            OptimizationLevel::Aggressive,
            RelocMode::PIC,
            CodeModel::Default,
        )
        .ok_or_else(|| format!("LLVM has no machine for {triple}"))
}

/// Runs a pipeline, written as for `opt -passes=`. Fails where LLVM does not know the target.
pub fn run_passes(module: &Module, pipeline: &str) -> Result<(), String> {
    let options = PassBuilderOptions::create();
    options.set_loop_vectorization(true);
    options.set_loop_slp_vectorization(true);
    options.set_loop_interleaving(true);
    module.run_passes(pipeline, &machine(module)?, options).map_err(|error| error.to_string())
}
