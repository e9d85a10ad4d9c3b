//! Requests that call, through pointers, functions of other object files.

use crate::common::Project;

/// An abstract model, with its subclasses, their factory and the request in separate files.
const MODELS: &[(&str, &str)] = &[
    (
        "model.h",
        "#include <memory>
        struct Model { virtual ~Model() = default; virtual double at(double) const = 0; };
        struct Square : Model { double at(double) const override; };
        std::unique_ptr<Model> make(int), make_cube();",
    ),
    (
        "square.cpp",
        r#"#include "model.h"
        double Square::at(double x) const { return x * x; }"#,
    ),
    (
        "cube.cpp",
        r#"#include "model.h"
        namespace {
        struct Cube : Model {
          std::unique_ptr<Model> square = make(2);
          double at(double x) const override { return x * square->at(x); }
        };
        }
        std::unique_ptr<Model> make_cube() { return std::make_unique<Cube>(); }"#,
    ),
    (
        "factory.cpp",
        r#"#include "model.h"
        std::unique_ptr<Model> make(int power) { return power == 2 ? std::make_unique<Square>() : make_cube(); }"#,
    ),
    (
        "main.cpp",
        r#"#include <cstdio>
        #include <llgrad.hpp>
        #include "model.h"
        int main() {
          for (int power : {2, 3}) {
            auto model = make(power);
            double x[] = {5}, g[1];
            llgrad::value_and_gradient([&](auto p) { return model->at(p[0]); }, x, g);
            std::printf("%g;", g[0]);
          }
        }"#,
    ),
    (
        "unused.cpp",
        r#"#include "model.h"
        double nowhere(double);
        struct Unused : Model { double at(double) const override; };
        double Unused::at(double x) const { return nowhere(x); }"#,
    ),
];

#[test]
fn virtual_methods_in_objects_and_archives() {
    let project = Project::new(MODELS);
    for (request, models) in [("-O0", "-O2"), ("-O2", "-O0"), ("-O2", "-O2")] {
        project.run(&format!(
            "llgrad c++ {request} -c main.cpp factory.cpp; llgrad c++ {models} -c square.cpp cube.cpp unused.cpp
             ar rcs libmodels.a unused.o square.o cube.o factory.o"
        ));
        for inputs in ["square.o main.o cube.o factory.o", "main.o -L. -lmodels"] {
            let printed = project.run(&format!("llgrad c++ {inputs}; ./a.out"));
            assert_eq!(printed, "10;75;", "{request} with {models}: {inputs}");
        }
    }
}

#[test]
fn an_object_built_inside_with_its_virtual_table_elsewhere() {
    let project = Project::new(MODELS);
    project.write(
        "main.cpp",
        r#"#include <cstdio>
        #include "model.h"
        double __enzyme_autodiff(void *, ...);
        double at(const Model &model, double x) { return model.at(x); }
        double f(double x) { return at(Square(), x); }
        int main() { std::printf("%g", __enzyme_autodiff((void *)f, 5.0)); }"#,
    );
    for level in ["-O0", "-O2"] {
        assert_eq!(project.run(&format!("llgrad c++ {level} main.cpp square.cpp; ./a.out")), "10", "{level}");
    }
}

#[test]
fn a_std_function_from_another_file() {
    let main = r#"#include <cstdio>
        #include <functional>
        using Curve = std::function<double(double)>;
        Curve parabola(double);
        double __enzyme_autodiff(void *, ...);
        extern int enzyme_const;
        double f(const Curve *curve, double x) { return (*curve)(x); }
        int main() {
          Curve curve = parabola(3);
          std::printf("%g", __enzyme_autodiff((void *)f, enzyme_const, &curve, 5.0));
        }"#;
    let curves = "#include <functional>
        std::function<double(double)> parabola(double k) { return [k](double x) { return k * x * x; }; }";
    let project = Project::new(&[("main.cpp", main), ("curves.cpp", curves)]);
    for level in ["-O0", "-O2"] {
        assert_eq!(project.run(&format!("llgrad c++ {level} main.cpp curves.cpp; ./a.out")), "30", "{level}");
    }
}

/// `f` calls its own file's `square`, or with an argument the other file's choice.
const HOOKS: &[(&str, &str)] = &[
    (
        "main.c",
        r#"#include <stdio.h>
        double __enzyme_autodiff(void *, ...);
        extern double (*other)(double);
        static double square(double x) { return x * x; }
        double (*hook)(double) = square;
        double f(double x) { return hook(x); }
        int main(int argc, char **argv) {
          if (argc > 1) hook = other;
          printf("%g;", __enzyme_autodiff((void *)f, 5.0));
        }"#,
    ),
    ("other.c", "double cube(double); double (*other)(double) = cube;"),
    ("cube.c", "double cube(double x) { return x * x * x; }"),
];

const STOPS: &str = "./a.out other 2>&1 | grep -c 'a pointer led to a function'";

#[test]
fn the_link_improves_on_an_object_that_works_without_it() {
    let project = Project::new(HOOKS);
    project.run("llgrad cc -O2 -c main.c other.c cube.c");
    assert_eq!(project.run(&format!("clang-22 main.o other.o cube.o; ./a.out; {STOPS}")), "10;1");
    assert_eq!(project.run("llgrad cc main.o other.o cube.o; ./a.out; ./a.out other"), "10;75;");
}

#[test]
fn a_callee_may_call_through_a_pointer_of_another_type() {
    let project = Project::new(HOOKS);
    project.write(
        "cube.c",
        "extern double (*const product)(double, double);
        double cube(double x) { return product(x, x * x); }",
    );
    project.write(
        "product.c",
        "static double times(double x, double y) { return x * y; }
        double (*const product)(double, double) = times;",
    );
    assert_eq!(project.run("llgrad cc -O2 main.c other.c cube.c product.c; ./a.out other"), "75;");
}

#[test]
fn a_candidate_that_is_refused_leaves_a_working_program_alone() {
    let project = Project::new(HOOKS);
    project
        .write("other.c", "double cube(double);\ndouble g(double x) { return cube(x); }\nvoid *other = g;");
    let warning = project.run("clang-22 -c cube.c; llgrad cc main.c other.c cube.o 2>&1");
    assert!(warning.starts_with("warning: other.c:2:29: cannot differentiate `cube`"), "{warning}");
    assert_eq!(project.run(&format!("./a.out; {STOPS}")), "10;1");
}

#[test]
fn refusals_have_their_lines() {
    let project = Project::new(MODELS);
    project.run("llgrad c++ -c main.cpp unused.cpp; clang++-22 -c square.cpp cube.cpp factory.cpp");
    project.fails("llgrad c++ main.o square.o cube.o factory.o", "return model->at(p[0]);");
    project.fails("llgrad c++ main.o square.o cube.o factory.o unused.o", "return nowhere(x);");
}

#[test]
fn units_that_no_call_can_reach_are_not_merged() {
    let project = Project::new(HOOKS);
    project.write("bystander.c", "static int next(int n) { return n + 1; } int (*step)(int) = next;");
    project.run("llgrad cc -c main.c other.c cube.c bystander.c");
    let linked = project.run("llgrad cc main.o other.o cube.o bystander.o -Wl,--trace");
    assert!(linked.contains("bystander.o") && !linked.contains("other.o"), "{linked}");
}

#[test]
fn a_call_that_carries_no_derivative_may_lead_anywhere() {
    let project = Project::new(HOOKS);
    project.write("log.c", "static void ignore(int level) {} void (*logger)(int) = ignore;");
    project.write(
        "cube.c",
        "extern void (*logger)(int);
        static void quit(int signal) {}
        void (*handler)(int) = quit;
        double cube(double x) { logger(1); return x * x * x; }",
    );
    assert_eq!(project.run("clang-22 -c log.c; llgrad cc main.c other.c cube.c log.o; ./a.out other"), "75;");
}

#[test]
fn derivatives_pass_between_methods_through_a_constant_object() {
    let header = "struct Cell { virtual void set(double) = 0; virtual const double *get() = 0; };
        Cell *make();";
    let cell = "struct Impl : Cell {
          double value;
          void set(double x) override { value = x * x; }
          const double *get() override { return &value; }
        };
        Cell *make() { return new Impl; }";
    let main = r#"#include <cstdio>
        double __enzyme_autodiff(void *, ...);
        extern int enzyme_const;
        double f(Cell *cell, double x) { cell->set(x); return x * *cell->get(); }
        int main() { std::printf("%g", __enzyme_autodiff((void *)f, enzyme_const, make(), 5.0)); }"#;
    let project = Project::new(&[("cell.h", header), ("cell.cpp", cell), ("main.cpp", main)]);
    assert_eq!(project.run("llgrad c++ -O2 -include cell.h main.cpp cell.cpp; ./a.out"), "75");
}
