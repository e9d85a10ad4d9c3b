//! Differentiates each program under `tests/cases/`, and compares with `expected.tsv`.

mod common;

use std::process::ExitCode;

use common::{Source, assert_close, numbers, value_and_gradient};

const ARGUMENTS: &str = "input.bc f '[0.7, 1.3, -0.4, 2.1, 0.25, -1.6]' 6";
const EXPECTED: &str = include_str!("cases/expected.tsv");

/// The cases that llgrad cannot differentiate, and what it says about each.
const REFUSED: &[(&str, &str)] = &[
    ("hashmap_accumulate", "what the pointers of this function point to"),
    ("std_function_compose", "cannot tell which bytes"),
];

fn main() -> ExitCode {
    common::run_each(
        Source::all("tests/cases")
            .into_iter()
            .map(|source| (source.name().to_owned(), move || check(&source))),
    )
}

fn check(source: &Source) {
    let project = source.compile_for_llgrad();
    if let Some((_, message)) = REFUSED.iter().find(|(name, _)| *name == source.name()) {
        return project.fails(&format!("llgrad grad {ARGUMENTS}"), message);
    }
    let row = EXPECTED.lines().find_map(|row| row.strip_prefix(source.name())?.strip_prefix('\t'));
    let (got, want) = (value_and_gradient(&project, ARGUMENTS), numbers(row.expect("a row for each case")));
    assert_close(&got[..1], &want[..1], 1e-10);
    assert_close(&got[1..], &want[1..7], 1e-6);
    project.run(&format!("llgrad check {ARGUMENTS}"));
}
