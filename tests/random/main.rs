//! Differentiates random C and Rust programs, and compares with the same source on dual numbers.
//!
//! | Variable | Effect |
//! |---|---|
//! | `LLGRAD_SEEDS=100..200` | Tries these seeds, or the one seed given, in place of the quick slice |
//! | `LLGRAD_SHRINK=1` | Drops what statements it can from each failing program |
//! | `LLGRAD=PATH` | Tests this program, such as a release build, in place of Cargo's |
//!
//! A seed always gets the same flags and modes, so several processes can share a range. Each failure
//! is printed when it is found, and leaves its source and a script under `target/tmp/random/`.
//!
//! The two tests are `c_programs` and `rust_programs`.
//!
//! ```sh
//! LLGRAD=target/release/llgrad LLGRAD_SEEDS=0..5000 cargo test --test random -- c_programs
//! ```

mod batch;
mod build;
mod check;
mod fault;
mod generate;
mod language;
mod report;
mod rows;
mod shrink;
mod text;

use std::ops::Range;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Failed, Trial};

use batch::Batch;
use generate::{Grammar, Program};
use language::{LANGUAGES, Language};
use report::Tally;

fn main() -> ExitCode {
    let trial = |&language: &&'static Language| {
        Trial::test(format!("{}_programs", language.name), move || match_dual_numbers(language))
    };
    libtest_mimic::run(&Arguments::from_args(), LANGUAGES.iter().map(trial).collect()).exit_code()
}

fn chosen_seeds() -> Option<Range<u64>> {
    let text = std::env::var("LLGRAD_SEEDS").ok()?;
    let number = |text: &str| text.parse::<u64>().expect("LLGRAD_SEEDS is SEED or FIRST..END");
    Some(match text.split_once("..") {
        Some((first, end)) => number(first)..number(end),
        None => number(&text)..number(&text) + 1,
    })
}

fn match_dual_numbers(language: &'static Language) -> Result<(), Failed> {
    let (grammar, mut tally) = (Grammar::parse(language.grammar), Tally::default());
    for (batch, seeds) in Batch::split(language, chosen_seeds().unwrap_or(0..language.quick)) {
        let programs: Vec<_> =
            seeds.iter().map(|&seed| Program::new(&grammar, seed, language.statements)).collect();
        let cases = check::cases(language, &programs)
            .map_err(|fault| format!("the oracle failed on seeds {seeds:?}: {fault}"))?;
        tally.count(programs.len(), &cases);
        check::check(batch, &programs, &cases, |failure| {
            let shrinks = std::env::var_os("LLGRAD_SHRINK").is_some();
            tally.report(&if shrinks { shrink::shrink(failure) } else { failure });
        })
        .map_err(|fault| format!("the front end failed on seeds {seeds:?}: {fault}"))?;
    }
    println!("{}: {tally}", language.name);
    Ok(tally.verdict()?)
}
