//! `llgrad cc` and `llgrad c++`: take llgrad's and Enzyme's flags out, and leave the rest to the driver.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use llgrad::options::Options;

use super::Settings;
use crate::driver::{self, Clang, Language};

const PREFIX: &str = "-fllgrad-";

/// Response files that nest deeper than this must include themselves.
const MAX_NESTING: usize = 32;

#[derive(clap::Args)]
#[command(
    disable_help_flag = true,
    after_help = "Examples:
  llgrad cc -O2 main.c model.c -lm
  make CC='llgrad cc' CXX='llgrad c++'"
)]
pub struct Args {
    /// clang's arguments, and any of -fllgrad-strict-fp, -fllgrad-tape-budget=SIZE, -fllgrad-explain,
    /// -fllgrad-emulate, -fllgrad-export, -fllgrad-save-everything and -fllgrad-print-after-all
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    args: Vec<String>,
}

/// The flags that start with [`PREFIX`].
#[derive(Parser)]
#[command(args_override_self = true)]
struct Flags {
    #[command(flatten)]
    settings: Settings,
    #[arg(long)]
    export: bool,
}

pub fn run(language: Language, Args { args }: &Args) -> Result<()> {
    build(Clang::find(language)?, args)
}

pub fn build(clang: Clang, args: &[String]) -> Result<()> {
    let (ours, clangs): (Vec<_>, Vec<_>) =
        expand(args, 0)?.into_iter().partition(|arg| arg.starts_with(PREFIX));
    let Flags { settings, export } = super::parse_with_prefix(PREFIX, &ours)?;
    driver::build_with(clang, &without_enzyme(&clangs), &Options { export, ..settings.options() })
}

/// Replaces each `@file`, and nvcc's `--options-file`, by the arguments in it.
fn expand(args: &[String], depth: usize) -> Result<Vec<String>> {
    let mut expanded = Vec::new();
    let mut args = args.iter();
    while let Some(arg) = args.next() {
        if ["--options-file", "-optf"].contains(&arg.as_str()) {
            let files = args.next().with_context(|| format!("`{arg}` needs a value"))?.split(',');
            expanded.extend(expand(&Vec::from_iter(files.map(|file| format!("@{file}"))), depth)?);
            continue;
        }
        match arg.strip_prefix('@').map(Path::new).filter(|path| path.is_file()) {
            Some(path) => {
                ensure!(depth < MAX_NESTING, "the response file `{}` includes itself", path.display());
                let words = shlex::split(&super::text(&super::read(path)?).replace("\r\n", "\n"));
                let words = words.with_context(|| format!("`{}` has an unclosed quote", path.display()))?;
                expanded.extend(expand(&words, depth + 1)?);
            }
            None => expanded.push(arg.clone()),
        }
    }
    Ok(expanded)
}

/// Drops the flags that load or tune Enzyme, so that its users' build files work unchanged.
fn without_enzyme(mut args: &[String]) -> Vec<String> {
    let mut kept = Vec::new();
    while let Some(arg) = args.first() {
        let dropped = enzyme_flag(args);
        match arg.strip_prefix("-Wl,") {
            Some(list) if dropped == 0 => {
                let rest = without_enzyme(&list.split(',').map(String::from).collect::<Vec<_>>());
                kept.extend((!rest.is_empty()).then(|| format!("-Wl,{}", rest.join(","))));
            }
            None if dropped == 0 => kept.push(arg.clone()),
            _ => {}
        }
        args = &args[dropped.max(1)..];
    }
    kept
}

/// How many of the first arguments form one of Enzyme's flags.
fn enzyme_flag(args: &[String]) -> usize {
    let is_plugin = |path: &str| path.rsplit('/').next().is_some_and(|name| name.contains("Enzyme"));
    let is_option = |option: &str| option.trim_start_matches('-').starts_with("enzyme-");
    let words: Vec<_> = args.iter().take(4).map(String::as_str).collect();
    match words[..] {
        ["-Xclang", "-load", "-Xclang", path] if is_plugin(path) => 4,
        ["-Wl,-mllvm", value, ..] if value.strip_prefix("-Wl,").is_some_and(is_option) => 2,
        ["-mllvm", option, ..] if is_option(option) => 2,
        ["-Xlinker" | "-Xclang", _, ..] if enzyme_flag(&args[1..2]) == 1 => 2,
        [flag, ..] => usize::from(match flag.split_once('=') {
            Some(("-fplugin" | "-fpass-plugin" | "--load-pass-plugin" | "-load", path)) => is_plugin(path),
            Some(("-mllvm" | "--mllvm" | "-plugin-opt", option)) => is_option(option),
            _ => false,
        }),
        [] => 0,
    }
}
