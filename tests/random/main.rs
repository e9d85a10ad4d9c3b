//! Differentiates random C programs, and compares with the same source on dual numbers.
//!
//! | Variable | Effect |
//! |---|---|
//! | `LLGRAD_SEEDS=100..200` | Tries these seeds, or the one seed given, in place of the quick slice |
//! | `LLGRAD_SHRINK=1` | Drops what statements it can from each failing program |
//!
//! A failing program is kept under `target/tmp/random/`. Pass `--nocapture` to see failures as they come.

mod check;
mod compile;
mod generate;
mod rows;
mod text;

use std::ops::Range;
use std::path::Path;

use check::Failure;
use compile::BATCH;
use generate::Program;

/// One batch for each set of compiler flags.
const QUICK: Range<u64> = 0..7 * BATCH;

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("LLGRAD_SEEDS") else { return QUICK };
    let number = |text: &str| text.parse::<u64>().expect("LLGRAD_SEEDS is SEED or FIRST..END");
    match text.split_once("..") {
        Some((first, end)) => number(first)..number(end),
        None => number(&text)..number(&text) + 1,
    }
}

/// Writes a failing program to a file of its own, and says how to build and run it.
fn report(failure: &Failure) {
    let (seed, directory) = (failure.program.seed, Path::new(env!("CARGO_TARGET_TMPDIR")).join("random"));
    let path = directory.join(format!("seed_{seed}.c"));
    std::fs::create_dir_all(directory).expect("the target directory is writable");
    std::fs::write(&path, compile::source(&[&failure.program])).expect("the target directory is writable");
    let commands = failure.compiler().commands(&path.to_string_lossy());
    println!("seed {seed}, {}: {}", failure.mode.name, failure.problem.trim_end());
    commands.iter().for_each(|words| println!("    {}", words.join(" ")));
    println!("    ./a.out {seed}\n");
}

#[test]
fn derivatives_match_dual_numbers() {
    let seeds = Vec::from_iter(seeds());
    let (mut compared, mut sloped, mut failed) = (0, 0, Vec::new());
    for batch in seeds.chunk_by(|a, b| a / BATCH == b / BATCH) {
        let programs: Vec<_> = batch.iter().map(|&seed| Program::new(seed)).collect();
        let cases =
            check::cases(&programs).unwrap_or_else(|problem| panic!("oracle, seeds {batch:?}: {problem}"));
        compared += cases.len();
        sloped += cases.iter().filter(|case| case.expected.has_slope()).count();
        for mut failure in check::failures(&cases) {
            if std::env::var_os("LLGRAD_SHRINK").is_some() {
                failure.shrink();
            }
            report(&failure);
            failed.push(failure.program.seed);
        }
    }
    println!("{} programs: {compared} compared, {sloped} with a non-zero gradient", seeds.len());
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
    assert!(seeds.len() < QUICK.count() || 4 * sloped >= 3 * seeds.len(), "too few programs test anything");
}
