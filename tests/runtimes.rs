//! Functions that lean on the runtimes of Rust and of Fortran. Each prints `called` once per call.

mod common;

use common::{Project, Source, repository};

/// Resolves the requests of `main.c` about the `f` in `input.bc`, and runs the program.
fn check(project: &Project, linker: &str) {
    let printed = project.run(&format!(
        "clang-22 -c -emit-llvm '{}' -o main.bc
        llvm-link-22 input.bc main.bc | opt-22 --strip-debug -o linked.bc
        llgrad opt linked.bc -o resolved.bc
        {linker} resolved.bc -o program -lm
        ./program",
        repository("tests/runtimes/main.c").display(),
    ));
    assert_eq!(printed.matches("called").count(), 19, "{printed}");
}

#[test]
fn rust_standard_library() {
    check(&Source::new("tests/runtimes/std.rs").compile("-O"), "clang-22 -w");
}

#[test]
fn flang_runtime() {
    for level in ["-O0", "-O2"] {
        let project = Project::new(&[]);
        let file = Source::new("tests/runtimes/flang.f90").copy_to(&project);
        project.run(&format!("flang-22 {level} -c -emit-llvm {file} -o input.bc"));
        check(&project, "flang-22");
    }
}
