//! Differentiates each program under `tests/libraries/` in both modes, and compares with central
//! differences. A program that computes in `float` opens with `// precision: single`.

mod common;

use std::process::ExitCode;

use common::{Answer, Source, Subject, directives};

/// rustc has optimised the function, and llgrad its derivatives.
const GENERATE_CODE: &str = "clang-22 -O2 -Xclang -disable-llvm-passes";

/// The flags that docs/cli.md gives for flang.
const FORTRAN_FLAGS: &str = "-O2 -fno-vectorize -fno-slp-vectorize -fno-unroll-loops";

fn main() -> ExitCode {
    let sources = Source::all("tests/libraries").into_iter();
    common::run_each(sources.map(|source| (source.name().to_owned(), move || check(&source))))
}

fn check(source: &Source) {
    let subject = match source.extension() {
        "rs" => Subject::from_bitcode(source.compile_with_cargo(), GENERATE_CODE),
        "f90" => Subject::from_bitcode(source.compile(FORTRAN_FLAGS), "flang-22 -O2"),
        _ => Subject::from_source(source, "-O2"),
    };
    let single = directives(&source.text(), "precision:") == ["single"];
    let (step, value_tolerance, gradient_tolerance) =
        if single { (1e-2, 1e-5, 1e-3) } else { (1e-3, 1e-11, 1e-7) };
    let row = subject.rows("", &format!("differences {step}")).remove(0);
    assert!(!row.contains(&0.0), "the program should depend on every input: {row:?}");
    subject.check_both_modes(&Answer { row, value_tolerance, gradient_tolerance });
}
