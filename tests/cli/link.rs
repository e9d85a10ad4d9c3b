//! Requests whose functions are in other source files and in static libraries.

use crate::common::Project;

/// `outer` calls `inner`, which counts its calls in a static variable. Each file has its own `scale`.
const SOURCES: &[(&str, &str)] = &[
    (
        "main.c",
        r#"#include <stdio.h>
        double __enzyme_autodiff(void *, ...), outer(double);
        int calls(void), bystander(void);
        int main(void) {
          double slope = __enzyme_autodiff((void *)outer, 2.0);
          printf("%g %d %d", slope, calls(), bystander());
        }"#,
    ),
    (
        "outer.c",
        "double inner(double);
        static double scale(double x) { return 5 * x; }
        double outer(double x) { return scale(inner(x)); }",
    ),
    (
        "inner.c",
        "static int count;
        static double scale(double x) { return x * x; }
        int calls(void) { return count; }
        double inner(double x) { count++; return x * scale(x); }",
    ),
    ("bystander.c", "int bystander(void) { return 9; }"),
    (
        "unused.c",
        "double __enzyme_autodiff(void *, ...), nowhere(double);
        double unused(double x) { return __enzyme_autodiff((void *)nowhere, x); }",
    ),
];

const EXPECTED: &str = "60 1 9";

fn compiled() -> Project {
    let project = Project::new(SOURCES);
    project.run("llgrad cc -c -fPIC main.c unused.c; llgrad cc -c -fPIC -O2 -g outer.c inner.c; clang-22 -c bystander.c");
    project
}

#[test]
fn several_sources() {
    let project = Project::new(SOURCES);
    for flags in ["-O0", "-O2 -flto -fuse-ld=lld"] {
        let script = format!("llgrad cc {flags} main.c outer.c inner.c bystander.c; ./a.out");
        assert_eq!(project.run(&script), EXPECTED, "{flags}");
    }
}

#[test]
fn objects_and_static_libraries() {
    let project = compiled();
    project.run(
        "mkdir lib; ar rcs lib/libmodel.a unused.o inner.o bystander.o outer.o; ar rcs libmain.a main.o
         ar rcs libwhole.a inner.o bystander.o outer.o; ar rcsT libthin.a inner.o bystander.o outer.o",
    );
    for inputs in [
        "inner.o main.o bystander.o outer.o",
        "main.o lib/libmodel.a",
        "main.o -Llib -lmodel -fuse-ld=lld",
        "-L. -lmain -L lib -l:libmodel.a",
        "main.o -Wl,--whole-archive libwhole.a -Wl,--no-whole-archive",
        "main.o libthin.a",
        "-static main.o -Llib -lmodel",
    ] {
        assert_eq!(project.run(&format!("llgrad cc {inputs}; ./a.out; rm a.out")), EXPECTED, "{inputs}");
    }
}

#[test]
fn shared_libraries_and_partial_links() {
    let project = compiled();
    project.run("llgrad cc -shared main.o outer.o inner.o bystander.o -o libapp.so");
    assert_eq!(project.run("clang-22 ./libapp.so; ./a.out"), EXPECTED);
    project.run("llgrad cc -r main.o outer.o inner.o -o part.o");
    assert_eq!(project.run("llgrad cc part.o bystander.o; ./a.out"), EXPECTED);
}

#[test]
fn a_body_that_llgrad_did_not_compile_is_refused() {
    let project = compiled();
    project.run("clang-22 -c inner.c");
    project.fails("llgrad cc main.o outer.o inner.o bystander.o", "return scale(inner(x));");
}

#[test]
fn serves_as_the_compiler_of_make() {
    let project = Project::new(SOURCES);
    project.write("Makefile", "main: main.o outer.o inner.o bystander.o\n");
    assert_eq!(project.run("make -s -j4 CC='llgrad cc' CFLAGS=-O2; ./main"), EXPECTED);
}

#[test]
fn cold_code_and_the_standard_library_do_not_wait_for_the_link() {
    let main = r#"#include <iostream>
        #include <stdexcept>
        #include <vector>
        double __enzyme_autodiff(void *, ...);
        const char *describe(double);
        struct Negative : std::domain_error { using domain_error::domain_error; };
        double f(double x) {
          if (x < 0) throw Negative(describe(x));
          std::vector<double> v(3, x);
          std::cout.flush();
          return v.at(1) * v.at(2);
        }
        int main() { std::cout << __enzyme_autodiff((void *)f, 3.0); }"#;
    let project = Project::new(&[("main.cpp", main), ("text.cpp", "auto describe(double) { return \"\"; }")]);
    for level in ["-O0", "-O2"] {
        let script = format!("llgrad c++ {level} -c main.cpp; clang++-22 main.o text.cpp; ./a.out");
        assert_eq!(project.run(&script), "6", "{level}");
    }
}

#[test]
fn a_standard_template_may_be_instantiated_in_another_file() {
    let main = r#"#include <cstdio>
        #include <functional>
        extern template struct std::multiplies<double>;
        double __enzyme_autodiff(void *, ...);
        double f(double x) { return std::multiplies<double>()(x, x); }
        int main() { std::printf("%g", __enzyme_autodiff((void *)f, 3.0)); }"#;
    let instance = "#include <functional>\ntemplate struct std::multiplies<double>;";
    let project = Project::new(&[("main.cpp", main), ("instance.cpp", instance)]);
    assert_eq!(project.run("llgrad c++ main.cpp instance.cpp; ./a.out"), "6");
}
