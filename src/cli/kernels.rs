//! Reads the kernels of a file of CUDA, Rust or IR, as a module for a GPU.

use std::path::Path;

use anyhow::{Context as _, Error, Result, ensure};
use inkwell::context::Context;
use inkwell::module::Module;
use llgrad::llvm::cuda::{fill_tables, retarget};
use llgrad::llvm::raw::{Mod, Val};
use llgrad::refusal::demangle;

use crate::driver::{Scratch, cuda};

/// `flags` are for the file's compiler, but for those of nvcc's that make the settings.
pub fn load<'c>(
    context: &'c Context,
    file: &Path,
    flags: &[String],
    architecture: Option<&str>,
) -> Result<(Module<'c>, cuda::Settings)> {
    ensure!(file == "-" || file.exists(), "there is no file `{}`", file.display());
    let (mut flags, scratch) = (cuda::Arguments::parse(flags)?, Scratch::new()?);
    architecture.map_or(Ok(()), |name| flags.settings.add_targets(name))?;
    let settings = flags.settings.clone();
    let bitcode = match file.extension().and_then(|extension| extension.to_str()) {
        Some("cu" | "cuh") => cuda::compile_cuda(file, flags, &scratch)?.into(),
        Some("rs") => cuda::compile_rust(file, &flags.rest, &scratch)?.into(),
        _ => file.to_owned(),
    };
    let module = super::read_module(context, &bitcode)?;
    if !Mod::of(&module).is_gpu() {
        retarget(&module).map_err(Error::msg).with_context(|| file.display().to_string())?;
    }
    fill_tables(Mod::of(&module));
    Ok((module, settings))
}

pub fn all(module: &Module) -> impl Iterator<Item = Val> {
    Mod::of(module).functions().filter(|function| function.is_kernel() && !function.is_declaration())
}

pub fn require(function: Val) -> Result<()> {
    let name = demangle(&function.name());
    ensure!(function.is_kernel(), "`{name}` is not a kernel; call it from one, and name that");
    Ok(())
}
