//! The ways in which Cargo and rustc call llgrad: `cargo llgrad`, a wrapper, rustdoc and a linker.

use std::path::Path;

use anyhow::Result;
use clap::{Parser, Subcommand};
use llgrad::options::Options;

use super::{Settings, init, report};
use crate::driver::execute;
use crate::driver::rust::{self, Arguments, Link, Wrapper};

/// Holds the user's own wrapper, such as sccache, while ours has its place.
const INNER_WRAPPER: &str = "LLGRAD_RUSTC_WRAPPER";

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
        [cargo, rest @ ..] if cargo == "cargo" => match rest {
            [name, ..] if name == "llgrad" => subcommand(Cargo::parse_from(rest).command),
            [program, ..] if is_compiler(program) => wrap(rest, true),
            _ => rustdoc(rest),
        },
        [program, ..] if is_compiler(program) => wrap(args, false),
        _ => Link::among(args)?.run(args, report::describe),
    })
}

fn is_compiler(program: &str) -> bool {
    let name = Path::new(program).file_name().unwrap_or_default().to_string_lossy();
    name.starts_with("rustc") || name == "clippy-driver"
}

fn subcommand(command: Command) -> Result<()> {
    let args = match command {
        Command::Init(args) => return init::run(&args),
        Command::Other(args) => args,
    };
    let (mut cargo, ours) = (rust::tool("cargo")?, init::cargo_llgrad()?);
    let theirs =
        std::env::var("RUSTC_WRAPPER").ok().filter(|name| !name.is_empty() && !name.ends_with("llgrad"));
    cargo.envs(theirs.map(|wrapper| (INNER_WRAPPER, wrapper)));
    execute(cargo.args(args).env("RUSTC_WRAPPER", &ours).env("RUSTDOC", &ours))
}

/// Unless `is_on`, it takes `-C llvm-args=-llgrad` to differentiate.
fn wrap(line: &[String], is_on: bool) -> Result<()> {
    let (programs, args) = line.split_at(
        1 + usize::from(line.get(1).is_some_and(|next| is_compiler(next) && !next.ends_with(".rs"))),
    );
    let command = Vec::from_iter(std::env::var(INNER_WRAPPER).into_iter().chain(programs.iter().cloned()));
    let mut args = Arguments::new(args)?;
    let (options, is_forced) = take_options(&mut args)?;
    let wrapper = Wrapper { command: &command, options: &options, is_forced };
    if is_on || is_forced { wrapper.run(&args) } else { wrapper.pass_on(&args) }
}

fn rustdoc(args: &[String]) -> Result<()> {
    let mut args = Arguments::new(args)?;
    let (options, _) = take_options(&mut args)?;
    rust::rustdoc(&args, &options)
}

/// Also gives whether `-llgrad` itself is among them.
fn take_options(args: &mut Arguments) -> Result<(Options, bool)> {
    let (switches, settings): (Vec<_>, Vec<_>) = args.take_settings().into_iter().partition(String::is_empty);
    let flags = Vec::from_iter(settings.iter().map(|setting| format!("-llgrad{setting}")));
    Ok((super::parse_with_prefix::<Settings>("-llgrad-", &flags)?.options(), !switches.is_empty()))
}
