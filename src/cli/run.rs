//! `llgrad run`: builds a program in a temporary directory, runs it, and exits as it did.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::Settings;
use crate::driver::{self, Language, Scratch};

#[derive(clap::Args)]
#[command(
    override_usage = "llgrad run [OPTIONS] <FILE> [CLANG_ARGS]... [-- PROGRAM_ARGS...]",
    after_help = "Example:\n  llgrad run fit.cpp model.cpp -march=native -- data.csv"
)]
pub struct Args {
    /// C, C++ or IR. More sources may follow, and flags for clang, which override -O2
    #[arg(value_name = "FILE", required = true, trailing_var_arg = true)]
    words: Vec<String>,
    #[command(flatten)]
    settings: Settings,
}

pub fn run(Args { words, settings }: &Args) -> Result<()> {
    let mut parts = words.splitn(2, |word| word == "--");
    let (inputs, program_args) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    let scratch = Scratch::new()?;
    let program = scratch.path("program");
    let args = [&["-O2".into()], inputs, &["-lm".into(), "-o".into(), program.clone()]].concat();
    driver::build(Language::of(Path::new(&words[0])), &args, &settings.options())?;
    driver::execute(Command::new(program).args(program_args))
}
