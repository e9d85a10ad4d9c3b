//! Derivatives of the functions of shared libraries, built by hand with `-fllgrad-export`.

use crate::common::Project;

/// `outer` calls `inner`, which has state: a weight that the program sets, and a count of calls.
const SOURCES: &[(&str, &str)] = &[
    (
        "main.c",
        r#"#include <stdio.h>
        double __enzyme_autodiff(void *, ...), outer(double);
        void set_weight(double);
        int calls(void), starts(void), depth = 100;
        int main(void) {
          set_weight(5);
          double slope = __enzyme_autodiff((void *)outer, 2.0);
          printf("%g %d %d %d", slope, calls(), starts(), depth);
        }"#,
    ),
    (
        "outer.c",
        r#"double inner(double);
        static int count;
        __attribute__((constructor)) static void start(void) { count++; }
        #pragma GCC visibility push(default)
        int starts(void) { return count; }
        double outer(double x) { return inner(x) + x; }"#,
    ),
    (
        "inner.c",
        r#"static _Thread_local int count;
        static double weight;
        __attribute__((visibility("hidden"))) int depth = 1;
        static double square(double x) { return x * x; }
        double (*volatile step)(double) = square;
        double inner(double x) { count += depth++; return weight * x * step(x); }
        #pragma GCC visibility push(default)
        int calls(void) { return count + 10 * depth; }
        void set_weight(double w) { weight = w; }"#,
    ),
];

/// The slope of `5 x³ + x` at 2. There was one call and one start, and each `depth` is its owner's.
const EXPECTED: &str = "61 21 1 100";

const SHARED: &str = "llgrad cc -shared -fPIC -fllgrad-export";
const LINK: &str = "llgrad cc main.c -L. -lmodel -Wl,-rpath,'$ORIGIN'";

#[test]
fn each_variable_has_one_copy() {
    let project = Project::new(SOURCES);
    for (library, program) in [
        ("-O0", "-O0"),
        ("-O2 -g -fvisibility=hidden -Wl,--gc-sections", "-O2 -g -fno-pie -no-pie"),
        ("-O2 -fvisibility=hidden -flto -fuse-ld=lld", "-O2 -fuse-ld=lld"),
    ] {
        let script = format!("{SHARED} {library} outer.c inner.c -o libmodel.so; {LINK} {program}; ./a.out");
        assert_eq!(project.run(&script), EXPECTED, "{library}");
    }
}

#[test]
fn without_the_flag_a_library_has_no_bodies() {
    let project = Project::new(SOURCES);
    project.run("llgrad cc -c -fPIC -fllgrad-export outer.c inner.c; llgrad cc -shared outer.o inner.o -o libmodel.so");
    assert!(!project.run("readelf -SW libmodel.so").contains(".llgrad"));
    project.fails(LINK, "`outer` is in `./libmodel.so`; a shared library of C or C++ keeps its bodies if");
}

#[test]
fn a_program_does_not_start_with_another_build_of_the_library() {
    let project = Project::new(SOURCES);
    let library = format!("{SHARED} outer.c inner.c -o libmodel.so");
    assert_eq!(
        project.run(&format!("{library}; {LINK} -O2 -Wl,--gc-sections; {library}; ./a.out")),
        EXPECTED
    );
    let (output, errors) = project.shell(&format!("sed -i 's/x \\* x/x + x/' inner.c; {library}; ./a.out"));
    assert!(!output.status.success() && errors.contains("relink_if_undefined"), "{errors}");
}

#[test]
fn state_that_cannot_be_shared_is_refused() {
    let project = Project::new(SOURCES);
    let library = format!("{SHARED} outer.c inner.c -o libmodel.so -Wl,--version-script=exports");
    project.write("exports", "{ global: outer; starts; calls; set_weight; local: *; };");
    project.fails(&format!("{library}; {LINK}"), "add `*.llgrad.*;` to the global ones");
    project.write("exports", "{ global: outer; starts; calls; set_weight; *.llgrad.*; local: *; };");
    assert_eq!(project.run(&format!("{library}; {LINK}; ./a.out")), EXPECTED);

    project.run(&format!(
        "{SHARED} -fvisibility=hidden inner.c -o libfirst.so; {SHARED} -fvisibility=hidden outer.c inner.c -o libmodel.so"
    ));
    project.fails("llgrad cc main.c -L. -lfirst -lmodel", "several copies of its variable");

    let (_, warning) = project.shell(&format!("{SHARED} outer.c inner.c -o libmodel.so -Wl,-Bsymbolic"));
    assert!(warning.contains("use `-Bsymbolic-functions`"), "{warning}");
    project.fails(LINK, "has no body here");
}

#[test]
fn the_definition_that_the_loader_takes_counts() {
    let project = Project::new(&[
        (
            "main.c",
            r#"#include <stdio.h>
            double __enzyme_autodiff(void *, ...), outer(double);
            int main(void) { printf("%g", __enzyme_autodiff((void *)outer, 2.0)); }"#,
        ),
        (
            "model.c",
            "__attribute__((weak)) double hook(double x) { return x; }
            double outer(double x) { return 3 * hook(x); }",
        ),
        ("hook.c", "double hook(double x) { return x * x; }"),
    ]);
    project.run(&format!("{SHARED} model.c -o libmodel.so; clang-22 -shared hook.c -o libhook.so"));
    assert_eq!(project.run(&format!("{LINK}; ./a.out; {LINK} hook.c; echo; ./a.out")), "3\n12");
    project.fails("llgrad cc main.c -L. -lhook -lmodel", "cannot differentiate `hook`");
}

#[test]
fn virtual_methods_of_objects_that_a_library_builds() {
    let project = Project::new(&[
        (
            "shape.h",
            r#"#pragma GCC visibility push(default)
            struct Shape { virtual double area(double size) const = 0; virtual ~Shape() {} };
            struct Ring : Shape { Ring(); ~Ring(); double area(double size) const override; double hole; };
            Shape *make_square();
            int squares_measured();
            double own_slope(double size);
            #pragma GCC visibility pop"#,
        ),
        (
            "shape.cpp",
            r#"#include "shape.h"
            double __enzyme_autodiff(void *, ...), twice(double);
            inline int &measured() { static int count; return count; }
            namespace {
            struct Square : Shape { double area(double size) const override { measured()++; return size * size; } };
            }
            Shape *make_square() { return new Square; }
            int squares_measured() { return measured(); }
            double own_slope(double size) { return __enzyme_autodiff((void *)twice, size); }"#,
        ),
        (
            "ring.cpp",
            r#"#include "shape.h"
            double twice(double x) { return 2 * x; }
            Ring::Ring() : hole(0.25) {}
            Ring::~Ring() {}
            double Ring::area(double size) const { return twice(size * size) * (1 - hole); }"#,
        ),
        (
            "main.cpp",
            r#"#include <stdio.h>
            #include "shape.h"
            double __enzyme_autodiff(void *, ...);
            extern int enzyme_const;
            double area(const Shape *shape, double size) { return shape->area(size); }
            double ring(double size) { Ring ring; return area(&ring, size); }
            int main() {
              for (Shape *shape : (Shape *[]){make_square(), new Ring})
                printf("%g ", __enzyme_autodiff((void *)area, enzyme_const, shape, 3.0));
              printf("%g %g %d", __enzyme_autodiff((void *)ring, 4.0), own_slope(1), squares_measured());
            }"#,
        ),
    ]);
    for flags in ["-O0", "-O2 -fvisibility=hidden -fvisibility-inlines-hidden"] {
        let script = format!(
            "llgrad c++ {flags} -shared -fPIC -fllgrad-export shape.cpp ring.cpp -o libshape.so
             llgrad c++ {flags} main.cpp ./libshape.so; ./a.out"
        );
        assert_eq!(project.run(&script), "6 9 12 2 1", "{flags}");
    }
}

/// A program and a library share the variable of an inline function, unless either hides it.
#[test]
fn a_function_reads_the_copy_that_its_library_does() {
    let project = Project::new(&[
        ("gain.h", "inline double &gain() { static double value = 1; return value; }"),
        (
            "model.cpp",
            r#"#include "gain.h"
            __attribute__((visibility("default"))) double model(double x) { return gain() * x; }"#,
        ),
        (
            "main.cpp",
            r#"#include <stdio.h>
            #include "gain.h"
            double __enzyme_autodiff(void *, ...), model(double);
            int main() { gain() = 7; printf("%g %g", model(1), __enzyme_autodiff((void *)model, 1.0)); }"#,
        ),
    ]);
    for (library, program, expected) in
        [("default", "default", "7 7"), ("hidden", "default", "1 1"), ("default", "hidden", "1 1")]
    {
        let script = format!(
            "llgrad c++ -fvisibility={library} -shared -fPIC -fllgrad-export model.cpp -o libmodel.so
             llgrad c++ -O2 -fvisibility={program} main.cpp ./libmodel.so; ./a.out"
        );
        assert_eq!(project.run(&script), expected, "{library} {program}");
    }
}
