//! Compiles one file of Rust, outside any Cargo project. It may use `llgrad_api`.

use std::path::Path;

use anyhow::Result;
use llgrad::options::Options;

use super::wrapper::UNOPTIMISED;
use super::{API, Arguments, Wrapper, tool, version};
use crate::driver::{Scratch, carried, execute};

pub fn build_program(file: &Path, flags: &[String], program: &str, options: &Options) -> Result<()> {
    let mut args = arguments(file, flags)?;
    args.0.extend(["-o", program].map(String::from));
    let command = [tool("rustc")?.get_program().to_string_lossy().into_owned()];
    Wrapper { command: &command, options, is_forced: true }.run(&args)
}

/// Gives the path of unoptimised bitcode with all of the file's functions, and the standard library.
pub fn whole_ir(file: &Path, flags: &[String], scratch: &Scratch) -> Result<String> {
    let bitcode = scratch.path("whole.bc");
    let mut rustc = tool("rustc")?;
    rustc.args(arguments(file, flags)?.0).args(UNOPTIMISED);
    rustc.args(["--crate-type=cdylib", "-Clto=fat", "-Ccodegen-units=1", "-Clink-dead-code", "-Adead-code"]);
    // rustc merges modules only when it links, so it gets a linker that does nothing.
    rustc.args(["-g", "-Clinker=true", &format!("--emit=link,llvm-bc={bitcode}"), "--out-dir"]);
    execute(rustc.arg(scratch.directory())).map(|()| bitcode)
}

fn arguments(file: &Path, flags: &[String]) -> Result<Arguments> {
    let (mut args, rustc) = (Arguments::new(flags)?, version(&mut tool("rustc")?)?);
    for (option, default) in [("--edition", "2024"), ("--crate-name", "main")] {
        if args.values(option).is_empty() {
            args.0.push(format!("{option}={default}"));
        }
    }
    if args.codegen("opt-level").is_empty() && !args.has("-O") {
        args.0.push("-O".into());
    }
    args.0.push(file.display().to_string());
    if std::fs::read(file).is_ok_and(|text| memchr::memmem::find(&text, b"llgrad_api").is_some()) {
        let built = carried::cached("rust", &API, rustc, build_api)?.join("target/release");
        args.0.push(format!("--extern=llgrad_api={}", built.join("libllgrad_api.rlib").display()));
        args.0.push(format!("-Ldependency={}", built.join("deps").display()));
    }
    Ok(args)
}

fn build_api(folder: &Path) -> Result<()> {
    let mut cargo = tool("cargo")?;
    cargo.args(["rustc", "--quiet", "--release", "--manifest-path"]).arg(folder.join("Cargo.toml"));
    cargo.arg("--target-dir").arg(folder.join("target"));
    execute(cargo.args(["--", "--cfg=llgrad", "-Cembed-bitcode=yes"]).args(UNOPTIMISED))
}
