//! Builds CUDA files. clang's front end reads each half, and llgrad makes the fat binary.

mod architecture;
mod back_end;
pub(super) mod emulator;
pub(super) mod front_end;
mod libraries;
mod nvcc;
mod source;
mod toolkit;

use anyhow::{Result, anyhow};
use inkwell::module::Module;
use llgrad::llvm::cuda;
use llgrad::options::Options;

use super::Build;
use architecture::Architecture;
pub use nvcc::{Arguments, Settings};
pub use source::{compile_cuda, compile_rust};
use toolkit::Toolkit;

/// Makes a unified module into one for the host alone, which carries its device code.
pub(super) fn finish(module: &Module, settings: &Settings, options: &Options, build: &Build) -> Result<()> {
    if options.emulate {
        return settings.with_target(|target| cuda::emulate(module, target));
    }
    let (device, entries) = cuda::split(module).map_err(|error| anyhow!(error))?;
    if entries.is_empty() {
        return Ok(());
    }
    let binary = settings.fat_binary(&settings.ptx(&device)?, &build.scratch)?;
    cuda::embed(module, &entries, &binary).map_err(|error| anyhow!(error))
}

/// Adds CUDA's libraries to a linker's arguments. `device` is that of an input that has device code.
pub(super) fn add_libraries(
    args: &mut Vec<String>,
    device: Option<&Settings>,
    calls_runtime: bool,
    emulates: bool,
    build: &Build,
) -> Result<()> {
    let settings = device.filter(|settings| settings.names_toolkit()).unwrap_or(&build.cuda.settings);
    let toolkit = match settings.toolkit() {
        Ok(toolkit) if emulates => return emulator::link_with(args, &toolkit, build),
        Err(_) if device.is_none() && !emulates => return Ok(()),
        found => found?,
    };
    if device.is_some() || calls_runtime {
        args.extend(build.cuda.runtime.libraries(args));
    }
    libraries::locate(args, &toolkit);
    Ok(())
}

/// Does the work of `-dlink`. Device code is linked with the program, so the object is empty.
pub(super) fn link_device(build: &Build) -> Result<()> {
    let output = super::search::values(&build.cuda.rest, "-o").last().unwrap_or("a_dlink.o");
    super::execute(build.clang.command(&[]).args(["-c", "-x", "c", "/dev/null", "-o", output]))
}
