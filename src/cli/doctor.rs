//! `llgrad doctor`: says which tools are at hand, and how to get the others.

use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use llgrad_launcher::Gpu;

use crate::driver::{Clang, Failed, Language, carried, cuda, output, rust};

/// A tool, whether llgrad needs it for all its work or else what for, and how to find it.
type Check = (&'static str, Option<&'static str>, fn() -> Result<String>);

const CHECKS: &[Check] = &[
    ("clang", None, clang),
    ("llvm-objcopy", None, || llvm_tool("llvm-objcopy", "llvm-22")),
    ("cache", None, || Ok(carried::headers()?.display().to_string())),
    ("lld", Some("the plugin across files"), || llvm_tool("ld.lld", "lld-22")),
    ("rustc", Some("Rust"), rustc),
    ("cargo-llgrad", Some("Cargo"), || on_path("cargo-llgrad", "add llgrad's folder to the PATH")),
    ("cmake", Some("the CMake package"), || on_path("cmake", "run `apt install cmake`")),
    ("CUDA", Some("CUDA"), || Ok(cuda::Settings::default().toolkit()?.root.display().to_string())),
    ("GPU", Some("running CUDA outside the emulator"), || Ok(Gpu::open()?.name)),
];

pub fn run() -> Result<()> {
    let mut is_usable = true;
    for (name, purpose, find) in CHECKS {
        let (state, text) = match (find(), purpose) {
            (Ok(found), _) => ("ok", found),
            (Err(error), Some(purpose)) => ("missing", format!("needed only for {purpose}: {error:#}")),
            (Err(error), None) => {
                is_usable = false;
                ("MISSING", format!("{error:#}"))
            }
        };
        super::print(format!("{state:8}{name:14}{}\n", text.replace('\n', &format!("\n{:20}", ""))))?;
    }
    if !is_usable {
        bail!(Failed { code: 1 });
    }
    Ok(())
}

fn first_line(text: &str) -> String {
    text.lines().next().unwrap_or_default().into()
}

fn clang() -> Result<String> {
    let version = first_line(&output(&mut Clang::find(Language::C)?.command(&["--version".into()]))?);
    ensure!(version.contains("version 22."), "it is {version}; set LLGRAD_CLANG to clang 22");
    Ok(version)
}

fn llvm_tool(name: &str, package: &str) -> Result<String> {
    let tool = Clang::find(Language::C).and_then(|clang| clang.sibling(name)).unwrap_or(Command::new(name));
    on_path(&tool.get_program().to_string_lossy(), &format!("run `apt install {package}`"))
}

fn rustc() -> Result<String> {
    Ok(first_line(&rust::version(&mut rust::tool("rustc")?)?))
}

fn on_path(program: &str, remedy: &str) -> Result<String> {
    Ok(which::which(program).ok().context(remedy.to_owned())?.display().to_string())
}
