//! Functions that lean on the runtimes of Rust and of Fortran.

mod common;

use common::{Project, Source, repository};

/// Resolves the requests of `main.c` about the `f` in `input.bc`, and runs the program. That
/// function prints `called` once per call.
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
fn a_panic_passes_through_a_request() {
    let project = Source::new("tests/runtimes/panic.rs").compile("-O");
    project.write("main.c", "void f(void);\nint main(void) { f(); }\n");
    let printed =
        project.run("llgrad opt input.bc -o resolved.bc\nclang-22 -w main.c resolved.bc -lm\n./a.out");
    assert_eq!(printed.trim(), "80 drops, 0 bytes more");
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
