//! `llgrad wrap COMPILER ARGS...`: `llgrad cc` or `llgrad c++`, in place of a command that a build
//! system has put together for another compiler.

use std::path::Path;

use anyhow::{Result, bail};

use super::cc;
use crate::driver::{Clang, Language};

/// These may stand before the compiler. They would cache or send away only clang's part of the work.
const CACHES: [&str; 5] = ["ccache", "sccache", "buildcache", "distcc", "icecc"];

#[derive(clap::Args)]
pub struct Args {
    /// The clang to run where the compiler is nvcc
    #[arg(long)]
    clang: Option<String>,
    /// One more argument for the compiler
    #[arg(long, allow_hyphen_values = true)]
    flag: Vec<String>,
    /// The compiler, and its arguments
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    command: Vec<String>,
}

pub fn run(Args { clang, flag, command }: &Args) -> Result<()> {
    let name = |program: &str| Path::new(program).file_name().unwrap_or_default().display().to_string();
    let caches = command.iter().take_while(|program| CACHES.contains(&name(program).as_str())).count();
    let [compiler, args @ ..] = &command[caches..] else {
        bail!("`{}` names no compiler", command.join(" "))
    };
    let (clang, args) = match (name(compiler).as_str(), args) {
        ("llgrad", [subcommand, args @ ..]) if subcommand == "cc" => (Clang::find(Language::C)?, args),
        ("llgrad", [subcommand, args @ ..]) if subcommand == "c++" => (Clang::find(Language::Cxx)?, args),
        ("nvcc", _) => match clang {
            Some(clang) => (Clang::named(clang, Language::Cxx)?, args),
            None => (Clang::find(Language::Cxx)?, args),
        },
        // clang takes its language from its own name.
        _ => (Clang::named(compiler, Language::C)?, args),
    };
    cc::build(clang, &[flag, args].concat())
}
