//! Builds CUDA files. clang compiles each half, and llgrad makes the fat binary from both.

pub(super) mod emulator;
mod toolkit;

use anyhow::{Result, anyhow};
use inkwell::module::Module;
use llgrad::llvm::cuda;
use llgrad::options::Options;

use super::job::Job;
use super::{Build, execute};
pub use toolkit::Toolkit;

/// Flags of `clang -cc1`.
pub(super) const IS_DEVICE: &str = "-fcuda-is-device";
pub(super) const BINARY: &str = "-fcuda-include-gpubinary";

/// Adds what clang needs to compile the CUDA files among some arguments, if there are any.
pub(super) fn with_toolkit(args: &[String]) -> Result<Vec<String>> {
    if !args.iter().any(|arg| arg.ends_with(".cu") || arg == "cuda" || arg == "-xcuda") {
        return Ok(args.to_vec());
    }
    let mut added = vec![format!("--cuda-path={}", Toolkit::find()?.root.display())];
    added.extend(["--no-offload-new-driver", "-Wno-unknown-cuda-version"].map(String::from));
    if !args.iter().any(|arg| arg.starts_with("--offload-arch") || arg.starts_with("--cuda-gpu-arch")) {
        added.push("--offload-arch=sm_75".into());
    }
    Ok([&added, args].concat())
}

pub(super) fn is_for_device(job: &Job) -> bool {
    job.has(IS_DEVICE) || job.program.ends_with("ptxas") || job.program.ends_with("fatbinary")
}

pub(super) fn takes_device_code(job: &Job) -> bool {
    job.has(BINARY)
}

/// What a program with device code is linked with.
pub(super) fn libraries() -> Result<Vec<String>> {
    let folder = format!("-L{}", Toolkit::find()?.root.join("lib").display());
    Ok([&folder, "-lcudart_static", "-ldl", "-lrt", "-lpthread", "-lc"].map(String::from).into())
}

/// Makes a unified module into one for the host alone. With no `gpus`, its device code is dropped.
pub(super) fn finish(module: &Module, gpus: &[String], options: &Options, build: &Build) -> Result<()> {
    if let Some(oldest) = gpus.first().filter(|_| options.emulate) {
        return emulator::finish(module, oldest);
    }
    let (device, entries) = cuda::split(module).map_err(|error| anyhow!(error))?;
    let Some(oldest) = gpus.first() else { return Ok(()) };
    let toolkit = Toolkit::find()?;
    let target = cuda::Target { architecture: oldest, libdevice: &toolkit.libdevice()? };
    let ptx = cuda::ptx(&device, &target).map_err(|error| anyhow!(error))?;
    let (ptx, binary) =
        (build.scratch.write("device.ptx", ptx.as_bytes())?, build.scratch.path("device.fatbin"));
    let image = |kind, gpu: &str, file: &str| format!("--image3=kind={kind},sm={},file={file}", &gpu[3..]);
    let mut images = vec![image("ptx", oldest, &ptx)];
    for gpu in gpus {
        let cubin = build.scratch.path("device.cubin");
        execute(toolkit.command("ptxas").args(["-m64", "--gpu-name", gpu, "-o", &cubin, &ptx]))?;
        images.push(image("elf", gpu, &cubin));
    }
    execute(toolkit.command("fatbinary").args(["-64", "--create", &binary]).args(images))?;
    cuda::embed(module, &entries, &std::fs::read(binary)?).map_err(|error| anyhow!(error))
}
