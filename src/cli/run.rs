//! `llgrad run`: builds a program in a temporary directory, runs it, and exits as it did.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::Settings;
use super::device::{self, Device};
use crate::driver::{self, Language, Scratch, rust};

#[derive(clap::Args)]
#[command(
    override_usage = "llgrad run [OPTIONS] <FILE> [COMPILER_ARGS]... [-- PROGRAM_ARGS...]",
    after_help = "Example:\n  llgrad run fit.cpp model.cpp -march=native -- data.csv"
)]
pub struct Args {
    /// C, C++, CUDA, Rust or IR. More sources may follow, and flags for clang or rustc, which override -O2
    #[arg(value_name = "FILE", required = true, trailing_var_arg = true)]
    words: Vec<String>,
    /// Where CUDA code runs [default: a GPU if there is one]
    #[arg(long, conflicts_with = "emulate")]
    device: Option<Device>,
    #[command(flatten)]
    settings: Settings,
}

pub fn run(Args { words, device, settings }: &Args) -> Result<()> {
    let mut parts = words.splitn(2, |word| word == "--");
    let (inputs, program_args) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    let mut options = settings.options();
    if !options.emulate && (device.is_some() || inputs.iter().any(|word| word.ends_with(".cu"))) {
        options.emulate = device::choose(*device)?.is_none();
    }
    let scratch = Scratch::new()?;
    let program = scratch.path("program");
    match inputs {
        [file, flags @ ..] if file.ends_with(".rs") => {
            rust::build_program(Path::new(file), flags, &program, &options)?
        }
        _ => {
            let args = [&["-O2".into()], inputs, &["-lm".into(), "-o".into(), program.clone()]].concat();
            driver::build(Language::of(Path::new(&words[0])), &args, &options)?
        }
    }
    driver::execute(Command::new(program).args(program_args))
}
