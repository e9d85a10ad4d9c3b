//! `llgrad cc`, `llgrad c++` and `llgrad run` as stand-ins for clang.

use crate::common::Project;

const SQUARE: &str = r#"
    #include <stdio.h>
    #include <stdlib.h>
    double __enzyme_autodiff(void *, ...);
    static double square(double x) { return x * x; }
    int main(int argc, char **argv) {
      printf("%g", __enzyme_autodiff((void *)square, argc > 1 ? atof(argv[1]) : 3.0));
      return argc > 2 ? 7 : 0;
    }"#;

#[test]
fn a_unit_without_requests_gets_clangs_code() {
    let source = "
        #include <algorithm>
        #include <vector>
        double median(std::vector<double> v) { std::sort(v.begin(), v.end()); return v.at(v.size() / 2); }";
    let project = Project::new(&[("a.cpp", source)]);
    for flags in ["-O0", "-O3 -ffast-math -fPIC", "-O2 -g"] {
        let contents = |compiler| {
            project.run(&format!(
                "{compiler} {flags} -c a.cpp; llvm-objcopy-22 -R .llgrad a.o; llvm-objdump-22 -dr a.o"
            )) + &project.run("llvm-readelf-22 -S a.o | grep -o 'debug_[a-z]*' || true")
        };
        assert!(contents("llgrad c++") == contents("clang++-22"), "the code differs at {flags}");
    }
}

#[test]
fn takes_clangs_arguments() {
    let project = Project::new(&[("a.c", SQUARE), ("args", "-O1 @more\r\n-o 'two words'"), ("more", "a.c")]);
    for build in [
        "llgrad cc a.c -fllgrad-strict-fp -fllgrad-save-everything",
        "llgrad cc -x c - < a.c",
        "llgrad cc -S a.c; clang-22 a.s",
        "llgrad cc -S -emit-llvm a.c; clang-22 a.ll",
        "llgrad cc -E a.c > a.i; llgrad cc a.i",
        "llgrad cc -c -Werror -o /dev/null a.c; llgrad cc -c a.c; clang-22 a.o",
        "llgrad cc -O2 -flto=thin -c a.c; llgrad cc -flto=thin -fuse-ld=lld a.o",
        "llgrad cc -save-temps -g a.c",
        "llgrad cc @args; mv 'two words' a.out",
    ] {
        assert_eq!(project.run(&format!("{build}; ./a.out; rm a.out")), "6", "{build}");
    }
    assert_eq!(project.run("llgrad cc --version"), project.run("clang-22 --version"));
    assert_eq!(project.run("llgrad cc -MMD -c a.c -o b.o; cat b.d"), "b.o: a.c");
    assert_eq!(project.run("llgrad cc -MM a.c"), "a.o: a.c");
}

#[test]
fn the_executable_carries_nothing_extra() {
    let project = Project::new(&[("a.c", SQUARE)]);
    for linker in ["bfd", "lld"] {
        let sections = project.run(&format!("llgrad cc -O2 -fuse-ld={linker} a.c; llvm-readelf-22 -S a.out"));
        assert!(!sections.contains("llgrad") && !sections.contains("debug_line"), "{sections}");
    }
}

#[test]
fn run_passes_arguments_and_the_exit_code() {
    let project = Project::new(&[("a.c", SQUARE), ("crash.c", "int main(void) { __builtin_abort(); }")]);
    assert_eq!(project.run("llgrad run a.c -- -4"), "-8");
    assert_eq!(project.run("llgrad run a.c -O0 -- 1 2 || echo \" $?\""), "2 7");
    assert!(project.run("llgrad run crash.c 2>&1 || true").contains("SIGABRT"));
}

#[test]
fn the_example_fits_its_curve() {
    assert_eq!(Project::new(&[]).run("llgrad run \"$EXAMPLES/fit.cpp\""), "amplitude 2.5000, rate 0.8000");
}

/// At a rate of a quarter, the heat spreads as 200 tosses of a coin do.
#[test]
fn the_cuda_example_gives_a_binomial() {
    assert_eq!(
        Project::new(&[]).run("llgrad run --device cpu \"$EXAMPLES/heat.cu\" 2>/dev/null"),
        "temperature 0.056348\nd/d rate -0.113263\nd/d start[32] 0.056348"
    );
}

#[test]
fn bad_input_gets_one_message() {
    let project = Project::new(&[("a.c", SQUARE), ("bad.c", "int x = y;"), ("loop", "@loop")]);
    project.fails("LLGRAD_CLANG=clang-none llgrad cc a.c", "cannot find `clang-none`; install clang 22");
    project.fails("ours=$(command -v llgrad); PATH=/none \"$ours\" run a.c", "cannot find `clang-22`");
    project.fails("llgrad cc bad.c", "undeclared identifier 'y'");
    project.fails("llgrad cc a.c absent.c", "no such file or directory: 'absent.c'");
    project.fails("llgrad cc a.c -fllgrad-fast", "unknown argument in `-fllgrad-fast`");
    project.fails("llgrad cc @loop", "includes itself");
}
