//! Compiles a file of CUDA or of Rust to the IR of its kernels alone, with the names and the types
//! of their parameters.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use super::{Arguments, front_end};
use crate::driver::{Clang, Language, Scratch, execute, rust};

const GPU_CRATE: &str = include_str!("../../../api/gpu.rs");

/// Gives the path of the bitcode.
pub fn compile_cuda(file: &Path, flags: Arguments, scratch: &Scratch) -> Result<String> {
    let source = ["-fno-discard-value-names", "-x", "cuda", &file.to_string_lossy()];
    let arguments = Arguments { rest: [flags.rest, source.map(String::from).into()].concat(), ..flags };
    let (clang, output) = (Clang::find(Language::Cxx)?, scratch.path("kernels.bc"));
    let job = arguments.device_jobs(&clang, scratch)?.pop();
    let job = job.context("clang compiles no device code under these flags")?;
    let described = ["-emit-llvm-bc", "-disable-llvm-passes", "-debug-info-kind=standalone", "-o", &output];
    front_end::emit(&job, &described, false).map(|()| output)
}

/// Gives the path of the bitcode, which is for the host: stable Rust has no `core` for a GPU.
pub fn compile_rust(file: &Path, flags: &[String], scratch: &Scratch) -> Result<String> {
    let program = rust::tool("rustc")?.get_program().to_owned();
    let rustc = |name: &str| {
        let mut command = Command::new(&program);
        command.args([
            "--crate-type=rlib",
            "--crate-name",
            name,
            "-Copt-level=3",
            "-Cpanic=abort",
            "-Cdebuginfo=2",
        ]);
        command
    };
    let (library, output) = (scratch.directory().join("libllgrad_gpu.rlib"), scratch.path("kernels.bc"));
    let source = scratch.write("gpu.rs", GPU_CRATE.as_bytes())?;
    execute(rustc("llgrad_gpu").args(["--edition=2024", &source, "-o"]).arg(&library))?;

    let mut kernels = rustc("kernels");
    kernels.args((!flags.iter().any(|flag| flag.starts_with("--edition"))).then_some("--edition=2024"));
    kernels.args(["-Cno-prepopulate-passes", "-Cpasses=name-anon-globals", "-Ccodegen-units=1"]);
    kernels.args(["--emit=llvm-bc", "-o", &output, &format!("--extern=llgrad_gpu={}", library.display())]);
    execute(kernels.args(flags).arg(file)).map(|()| output)
}
