//! Builds Rust on the stable toolchain, which loads no plugin.
//!
//! [`wrapper`] has rustc keep each crate's IR unoptimised and merge that of a whole program, and names
//! llgrad as the linker. [`link`] then differentiates, optimises, and runs the real linker.

mod arguments;
mod link;
mod package;
mod source;
mod wrapper;

use std::process::Command;

use anyhow::{Context, Result, ensure};

pub use arguments::Arguments;
pub use link::Link;
use package::API;
pub use package::extract_api;
pub use source::{build_program, whole_ir};
pub use wrapper::{Wrapper, rustdoc};

/// The newest LLVM whose bitcode ours can read.
const LLVM: u32 = 22;

/// A call of `rustc` or `cargo`, or of the program that the variable of that name gives.
pub fn tool(name: &str) -> Result<Command> {
    let variable = name.to_uppercase();
    let name = std::env::var(&variable).unwrap_or_else(|_| name.into());
    let program = which::which(&name).ok();
    program
        .map(Command::new)
        .with_context(|| format!("cannot find `{name}`; install Rust, or set {variable} to it"))
}

/// What a compiler says of itself, if llgrad can read its IR.
pub fn version(rustc: &mut Command) -> Result<String> {
    let text = super::output(rustc.arg("-vV"))?;
    let llvm =
        text.lines().find_map(|line| line.strip_prefix("LLVM version: ")?.split('.').next()?.parse().ok());
    ensure!(
        llvm.is_some_and(|llvm: u32| llvm <= LLVM),
        "llgrad reads the IR of LLVM {LLVM} or earlier, which {} does not write; choose Rust 1.95, as with \
         `rustup override set 1.95`",
        text.lines().next().unwrap_or("this rustc")
    );
    Ok(text)
}
