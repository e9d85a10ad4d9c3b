//! The ways in which Cargo and rustc call llgrad: `cargo llgrad`, a wrapper, rustdoc and a linker.

use std::path::Path;

use anyhow::Result;
use clap::{Parser, Subcommand};
use llgrad::options::Options;

use super::{Settings, init, report};
use crate::driver::execute;
use crate::driver::rust::{self, Arguments, Link, Wrapper};

/// Run Cargo so that it builds derivatives.
#[derive(Parser)]
#[command(bin_name = "cargo llgrad", version, after_help = EXAMPLES)]
#[command(override_usage = "cargo llgrad <init | build | run | test | bench | ...> [ARGS]...")]
struct Cargo {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Add llgrad-api to this package, and configure it so that plain `cargo` builds derivatives
    Init(init::Args),
    #[command(external_subcommand)]
    Other(Vec<String>),
}

const EXAMPLES: &str = "Any other command is Cargo's, with Cargo's arguments.

Examples:
  cargo llgrad init
  cargo llgrad run --release
  RUSTFLAGS=-Cllvm-args=-llgrad-explain cargo llgrad build";

/// Gives nothing if these arguments, which follow the program's name, are a user's.
pub fn run(args: &[String]) -> Option<Result<()>> {
    Some(match args {
        [cargo, rest @ ..] if cargo == "cargo" => match compiler(rest) {
            _ if rest.first().is_some_and(|name| name == "llgrad") => {
                subcommand(Cargo::parse_from(rest).command)
            }
            Some((programs, args)) => wrap(programs, args, true),
            None => rustdoc(rest),
        },
        _ if let Some((programs, args)) = compiler(args) => wrap(programs, args, false),
        _ => Link::among(args)?.run(args, report::describe),
    })
}

/// Splits a command line after rustc, which may follow a workspace's wrapper such as clippy.
fn compiler(line: &[String]) -> Option<(&[String], &[String])> {
    let name = |at: usize| line.get(at).and_then(|program| Path::new(program).file_name()?.to_str());
    let count = if name(1) == Some("rustc") { 2 } else { 1 };
    name(count - 1)?.starts_with("rustc").then(|| line.split_at(count))
}

/// The program that a variable names, unless that is ours.
fn theirs(variable: &str) -> Option<String> {
    std::env::var(variable).ok().filter(|name| !name.is_empty() && !name.ends_with("llgrad"))
}

fn subcommand(command: Command) -> Result<()> {
    let args = match command {
        Command::Init(args) => return init::run(&args),
        Command::Other(args) => args,
    };
    let (mut cargo, ours) = (rust::tool("cargo")?, init::cargo_llgrad()?);
    for variable in ["RUSTC_WRAPPER", "RUSTDOC"] {
        cargo
            .envs(theirs(variable).map(|program| (format!("LLGRAD_{variable}"), program)))
            .env(variable, &ours);
    }
    execute(cargo.args(args))
}

/// Unless `is_on`, it takes `-C llvm-args=-llgrad` to differentiate.
fn wrap(programs: &[String], args: &[String], is_on: bool) -> Result<()> {
    let command = Vec::from_iter(theirs("LLGRAD_RUSTC_WRAPPER").into_iter().chain(programs.iter().cloned()));
    let mut args = Arguments::new(args)?;
    let (options, is_forced) = take_options(&mut args)?;
    let wrapper = Wrapper { command: &command, options: &options, is_forced };
    if is_on || is_forced { wrapper.run(&args) } else { wrapper.pass_on(&args) }
}

fn rustdoc(args: &[String]) -> Result<()> {
    let mut args = Arguments::new(args)?;
    let (options, _) = take_options(&mut args)?;
    rust::rustdoc(theirs("LLGRAD_RUSTDOC").as_deref().unwrap_or("rustdoc"), &args, &options)
}

/// Also gives whether `-llgrad` itself is among them.
fn take_options(args: &mut Arguments) -> Result<(Options, bool)> {
    let (switches, settings): (Vec<_>, Vec<_>) = args.take_settings().into_iter().partition(String::is_empty);
    let flags = Vec::from_iter(settings.iter().map(|setting| format!("-llgrad{setting}")));
    Ok((super::parse_with_prefix::<Settings>("-llgrad-", &flags)?.options(), !switches.is_empty()))
}
