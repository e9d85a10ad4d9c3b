//! Parses the command line and hands it to a subcommand. Errors end here, as one message and an exit code.

mod cc;
mod chain;
mod check;
mod config;
mod describe;
mod device;
mod doctor;
mod function;
mod grad;
mod init;
mod kernels;
mod launch;
mod matrix;
mod opt;
mod plugin;
mod point;
mod ptx;
mod report;
mod run;
mod rust;
mod wanted;
mod wrap;

use std::fs::Permissions;
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context as _, Result, anyhow};
use clap::error::ErrorKind;
use clap::{CommandFactory, Parser};
use inkwell::context::Context;
use inkwell::module::Module;
use llgrad::llvm::file;
use llgrad::options::Options;

use crate::driver::Language;
pub use report::report;

const EXAMPLES: &str = "Examples:
  llgrad grad loss.c loss '[1, 2]' 2     the value and the gradient at a point
  llgrad c++ -O2 fit.cpp -o fit          in place of clang++
  cargo llgrad init                      in a Cargo project; then use plain cargo
  llgrad doctor                          what is installed, and what is missing";

/// Automatic differentiation of C, C++, CUDA, Rust and LLVM IR.
#[derive(Parser)]
#[command(version, after_help = EXAMPLES)]
enum Command {
    /// Resolve the requests in LLVM IR, or add a derivative to it
    Opt(opt::Args),
    /// Compile GPU kernels and their derivatives to PTX
    Ptx(ptx::Args),
    /// Compile and link C, with clang's arguments
    Cc(cc::Args),
    /// Compile and link C++ and CUDA, with the arguments of clang++ or nvcc
    #[command(name = "c++")]
    Cxx(cc::Args),
    /// Stand in front of a compiler, as CMake's launcher
    #[command(hide = true)]
    Wrap(wrap::Args),
    /// Build a program and run it
    Run(run::Args),
    /// Print the value and the gradient of a function at a point
    #[command(after_help = grad::EXAMPLES)]
    Grad(point::Args),
    /// Compare reverse mode, forward mode and finite differences at a point
    #[command(after_help = check::EXAMPLES)]
    Check(point::Args),
    /// Print the Jacobian of a function at a point
    #[command(after_help = matrix::JACOBIAN_EXAMPLE)]
    Jacobian(point::Args),
    /// Print the Hessian of a function at a point
    #[command(after_help = matrix::HESSIAN_EXAMPLE)]
    Hessian(point::Args),
    /// Print what a build needs: the plugin, clang's flags or the CMake package
    Config(config::Args),
    /// Report the tools that were found, and how to get the missing ones
    Doctor,
    /// Print the script that completes llgrad's arguments in a shell
    #[command(
        after_help = "Example:\n  llgrad completions bash > ~/.local/share/bash-completion/completions/llgrad"
    )]
    Completions { shell: clap_complete::Shell },
    #[command(hide = true)]
    Plugin(plugin::Args),
}

/// The settings that all subcommands share. `cc` and `c++` spell `--NAME` as `-fllgrad-NAME`.
#[derive(Parser)]
#[command(about = None, long_about = None, args_override_self = true, next_help_heading = "Differentiation")]
struct Settings {
    /// Compute primal values exactly as the source says: no vector math, no reordered sums
    #[arg(long)]
    strict_fp: bool,
    /// Save every value that the reverse sweep needs, and fuse, checkpoint and widen no loop
    #[arg(long)]
    save_everything: bool,
    /// Checkpoint long loops to keep each request within so many bytes [default: 256MiB]
    #[arg(long, value_name = "SIZE", value_parser = |text: &str| parse_size::parse_size(text))]
    tape_budget: Option<u64>,
    /// Say by source line what each gradient saves on its tape, and why
    #[arg(long)]
    explain: bool,
    /// Print the program to standard error after each pass
    #[arg(long)]
    print_after_all: bool,
    /// Build CUDA code for the CPU emulator
    #[arg(long)]
    emulate: bool,
}

impl Settings {
    fn options(&self) -> Options {
        let Self { strict_fp, save_everything, tape_budget, explain, print_after_all, emulate } = *self;
        let tape_budget = tape_budget.map(|bytes| bytes.max(1));
        Options {
            strict_fp,
            save_everything,
            tape_budget,
            explain,
            print_after_all,
            emulate,
            ..Options::default()
        }
    }
}

/// Reads flags that have `prefix` in place of `--`.
fn parse_with_prefix<P: Parser>(prefix: &str, flags: &[String]) -> Result<P> {
    let long = flags.iter().map(|flag| flag.replacen(prefix, "--", 1));
    P::try_parse_from(std::iter::once("llgrad".into()).chain(long)).map_err(|error| {
        let text = error.to_string().replace("'--", &format!("'{prefix}"));
        match (error.kind(), text.lines().next()) {
            (ErrorKind::ValueValidation, Some(line)) => anyhow!("{}", line.trim_start_matches("error: ")),
            _ => {
                anyhow!("unknown argument in `{}`; `llgrad help cc` lists llgrad's own", flags.join(" "))
            }
        }
    })
}

pub fn main() -> ExitCode {
    let words = Vec::from_iter(std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()));
    rust::run(&words)
        .unwrap_or_else(run_subcommand)
        .map_or_else(|error| report(&error), |()| ExitCode::SUCCESS)
}

fn run_subcommand() -> Result<()> {
    let mut args: Vec<_> = std::env::args_os().collect();
    if args.get(1).is_some_and(|name| {
        ["grad", "check", "jacobian", "hessian"].iter().any(|takes_point| name == takes_point)
    }) {
        args = args.into_iter().map(point::shield_number).collect();
    }
    match Command::parse_from(args) {
        Command::Opt(args) => opt::run(&args),
        Command::Ptx(args) => ptx::run(&args),
        Command::Cc(args) => cc::run(Language::C, &args),
        Command::Cxx(args) => cc::run(Language::Cxx, &args),
        Command::Wrap(args) => wrap::run(&args),
        Command::Run(args) => run::run(&args),
        Command::Grad(args) => grad::run(&args),
        Command::Check(args) => check::run(&args),
        Command::Jacobian(args) => matrix::jacobian(&args),
        Command::Hessian(args) => matrix::hessian(&args),
        Command::Config(args) => config::run(&args),
        Command::Doctor => doctor::run(),
        Command::Completions { shell } => completions(shell),
        Command::Plugin(args) => plugin::run(&args),
    }
}

fn completions(shell: clap_complete::Shell) -> Result<()> {
    let mut script = Vec::new();
    let all = Command::command();
    let shown = all.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let mut command = clap::Command::new("llgrad").version(env!("CARGO_PKG_VERSION")).subcommands(shown);
    clap_complete::generate(shell, &mut command, "llgrad", &mut script);
    print(script)
}

/// Writes to standard output, which may have been closed.
fn print(output: impl AsRef<[u8]>) -> Result<()> {
    let mut stdout = std::io::stdout();
    stdout.write_all(output.as_ref()).and_then(|()| stdout.flush()).context("cannot write to standard output")
}

/// Writes a file, or standard output for `-`.
fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    if path == "-" {
        return print(bytes);
    }
    replace(path, bytes).with_context(|| format!("cannot write `{}`", path.display()))
}

/// Replaces a file in one step, so that a failure leaves it as it was. Devices and pipes are just written.
fn replace(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    let existing = path.metadata().ok();
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        return std::fs::write(path, bytes);
    }
    let path = if existing.is_some() { path.canonicalize()? } else { std::path::absolute(path)? };
    let permissions = existing.map_or(Permissions::from_mode(0o666), |metadata| metadata.permissions());
    let mut file =
        tempfile::Builder::new().permissions(permissions).tempfile_in(path.parent().unwrap_or(&path))?;
    file.write_all(bytes)?;
    file.persist(&path)?;
    Ok(())
}

/// The contents of a file, or of standard input for `-`.
fn read(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if path == "-" {
        std::io::stdin().read_to_end(&mut bytes).context("cannot read standard input")?;
        return Ok(bytes);
    }
    std::fs::read(path).with_context(|| format!("cannot read `{}`", path.display()))
}

/// Reads and verifies IR that the user supplied.
fn read_module<'c>(context: &'c Context, path: &Path) -> Result<Module<'c>> {
    let name = if path == "-" { "<stdin>".into() } else { path.to_string_lossy() };
    file::read(context, &read(path)?, &name).with_context(|| name.to_string())
}

/// The words of `--cflags`.
fn split_flags(flags: Option<&str>) -> Result<Vec<String>> {
    shlex::split(flags.unwrap_or_default()).context("--cflags has an unclosed quote")
}

/// The text of a file, without its byte order mark.
fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').to_owned()
}
