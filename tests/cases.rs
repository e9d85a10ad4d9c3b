//! Differentiates each program under `tests/cases/`, and compares with `expected.tsv`.

mod common;

use std::process::ExitCode;

use common::{Source, assert_close, numbers, value_and_gradient};

const ARGUMENTS: &str = "input.bc f '[0.7, 1.3, -0.4, 2.1, 0.25, -1.6]' 6";
const EXPECTED: &str = include_str!("cases/expected.tsv");

/// The cases that llgrad cannot differentiate, and what it says about each.
const REFUSED: &[(&str, &str)] = &[
    ("eigen_fixed_inverse", "inline assembly"),
    ("goto_irreducible", "a computed goto"),
    ("hashmap_accumulate", "`syscall`, which has no body"),
    ("newton_array_by_value", "cannot differentiate"),
    ("qsort_callback", "`qsort`, which has no body"),
    ("simd_intrinsics", "`llvm.x86.sse2.max.pd`"),
    ("std_function_compose", "a call through a function pointer"),
    ("strings_on_the_side", "_M_create"),
    ("union_bit_tricks", "integer arithmetic on the bits"),
    ("unordered_map_string", "_Prime_rehash_policy"),
    ("variant_visit", "_M_create"),
    ("virtual_dispatch", "a call through a function pointer"),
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
