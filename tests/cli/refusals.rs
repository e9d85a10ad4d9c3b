//! The whole text of refusals. `UPDATE_EXPECT=1` rewrites it.

use expect_test::expect;

use crate::common::Project;

const MAIN: &str = "#include <llgrad.h>
double loss(double x, double c);
int main(void) {
  double dx;
  llgrad_reverse(loss, LLGRAD_ACTIVE(2.0, &dx), LLGRAD_CONST(3.0));
}
";

/// Only the second call of `inner` is given an active value.
const LOSS: &str = "__attribute__((const)) double mystery(double);
static double inner(double x) { return 2 * mystery(x); }
static double outer(double x, double c) {
  double scale = inner(c);
  return scale * inner(x);
}
double loss(double x, double c) { return outer(x, c) + x; }
";

const MODEL: &str = "#include <llgrad.hpp>
#include <numeric>
#include <vector>
namespace physics {
double mystery(double);
struct Model {
  static double add(double sum, double x) { return sum + mystery(x); }
  double energy(const std::vector<double> &x) const {
    return std::accumulate(x.begin(), x.end(), 0.0, add);
  }
};
}
int main() {
  physics::Model model;
  std::vector<double> x = {1, 2}, g;
  llgrad::gradient([&](const auto &p) { return model.energy(p); }, x, g);
}
";

const RUST: &str = r#"mod terms {
    unsafe extern "C" { safe fn mystery(x: f64) -> f64; }
    pub fn term(x: f64) -> f64 { 2.0 * mystery(x) }
}
#[unsafe(no_mangle)]
pub fn f(x: &[f64; 40]) -> f64 { x.iter().map(|&x| terms::term(x)).sum() }
"#;

fn c_project() -> Project {
    Project::new(&[
        ("main.c", MAIN),
        ("loss.c", LOSS),
        ("both.c", "#include \"main.c\"\n#include \"loss.c\""),
    ])
}

#[test]
fn every_build_of_c_gets_the_same_lines() {
    let project = c_project();
    let expected = expect![[r#"
        error: cannot differentiate `mystery`, which has no body here
         --> loss.c:2:44
          |
        2 | static double inner(double x) { return 2 * mystery(x); }
          |                                            ^^^^^^^
          |
          = note: in `inner`
          = note: called from `outer` at loss.c:5:18
          = note: called from `loss` at loss.c:7:42
          = note: requested in `main` at main.c:5:3
          = help: build the file that defines it with `llgrad cc` or `llgrad c++`, or pass it only constant data
    "#]];
    expected.assert_eq(&project.error("llgrad cc main.c loss.c"));
    for build in [
        "llgrad cc -O2 -g main.c loss.c",
        "llgrad cc -O2 -c main.c loss.c; ar rc libloss.a loss.o; llgrad cc main.o -L. -lloss",
        "llgrad cc -S both.c",
        "llgrad cc -O2 -S -emit-llvm both.c",
        "llgrad run main.c loss.c",
    ] {
        expected.assert_eq(&project.error(build).replace("./", ""));
    }
}

#[test]
fn a_request_on_the_command_line_ends_the_chain_at_its_function() {
    let project = c_project();
    let expected = expect![[r#"
        error: cannot differentiate `mystery`, which has no body here
         --> loss.c:2:44
          |
        2 | static double inner(double x) { return 2 * mystery(x); }
          |                                            ^^^^^^^
          |
          = note: in `inner`
          = note: called from `outer` at loss.c:5:18
          = note: called from `loss` at loss.c:7:42
          = help: build the file that defines it with `llgrad cc` or `llgrad c++`, or pass it only constant data
    "#]];
    expected.assert_eq(&project.error("llgrad grad loss.c loss 2 3 --wrt x"));
    expected.assert_eq(&project.error("llgrad check loss.c loss 2 3 --wrt x"));
}

#[test]
fn without_debug_information_the_chain_has_names() {
    let project = c_project();
    project.run("llgrad cc -E both.c | clang-22 -x c - -c -emit-llvm -o both.bc");
    expect![[r#"
        error: cannot differentiate `mystery`, which has no body here
         |
         = note: in `inner`
         = note: called from `outer`
         = note: called from `loss`
         = note: requested in `main`
         = help: build the file that defines it with `llgrad cc` or `llgrad c++`, or pass it only constant data
    "#]].assert_eq(&project.error("llgrad opt both.bc"));
}

#[test]
fn without_the_source_the_lines_remain() {
    let project = c_project();
    expect![[r#"
        error: cannot differentiate `mystery`, which has no body here
        --> loss.c:2:44
         = note: in `inner`
         = note: called from `outer` at loss.c:5:18
         = note: called from `loss` at loss.c:7:42
         = note: requested in `main` at main.c:5:3
         = help: build the file that defines it with `llgrad cc` or `llgrad c++`, or pass it only constant data
    "#]].assert_eq(&project.error("llgrad cc -c main.c loss.c; rm *.c; llgrad cc main.o loss.o"));
}

#[test]
fn the_chain_passes_through_recursion() {
    let source = r#"static double twiddle(double x) {
  __asm__("addsd %0, %0; nop" : "+x"(x));
  return x;
}
static double tree(double x, int n) { return n ? tree(x, n - 1) * tree(x + 1, n - 1) : twiddle(x); }
double f(double x, int n) { return tree(x, n); }"#;
    expect![[r#"
        error: cannot differentiate inline assembly
         --> a.c:2:3
          |
        2 |   __asm__("addsd %0, %0; nop" : "+x"(x));
          |   ^^^^^^^
          |
          = note: in `twiddle`
          = note: called from `tree` at a.c:5:88
          = note: called from `f` at a.c:6:36
          = help: keep active values away from it, or write it in plain code
    "#]]
    .assert_eq(&Project::new(&[("a.c", source)]).error("llgrad grad a.c f 1 2"));
}

#[test]
fn a_long_chain_loses_its_middle() {
    let link = |n| format!("double f{n}(double x) {{ return f{}(x) + 1; }}\n", n - 1);
    let source = format!("double f0(double);\n{}", (1..=100).map(link).collect::<String>());
    let said = Project::new(&[("a.c", &source)]).error("llgrad grad a.c f100 1");
    assert!(
        ["in `f1`", "(84 more calls)", "`f100` at a.c:101"].iter().all(|part| said.contains(part)),
        "{said}"
    );
}

#[test]
fn cpp_is_demangled_and_its_library_collapsed() {
    let project = Project::new(&[("a.cpp", MODEL)]);
    expect![[r#"
        error: cannot differentiate `physics::mystery(double)`, which has no body here
         --> a.cpp:7:58
          |
        7 |   static double add(double sum, double x) { return sum + mystery(x); }
          |                                                          ^^^^^^^
          |
          = note: in `physics::Model::add`
          = note: called from `std::accumulate`
          = note: called from `physics::Model::energy` at a.cpp:9:12
          = note: called from `main::$_0::operator() const` at a.cpp:16:54
          = note: requested in `main` at a.cpp:16:3
          = help: build the file that defines it with `llgrad cc` or `llgrad c++`, or pass it only constant data
    "#]].assert_eq(&project.error("llgrad c++ a.cpp"));
    project.run("llgrad c++ -E a.cpp | clang-22 -x c++ - -c -emit-llvm -o a.bc");
    expect![[r#"
        error: cannot differentiate `physics::mystery(double)`, which has no body here
         |
         = note: in `physics::Model::add(double, double)`
         = note: called from `std::accumulate`
         = note: called from `physics::Model::energy(std::vector<double, std::allocator<double> > const&) const`
         = note: called from `auto main::$_0::operator()<std::vector<double, std::allocator<double> > >(std::vector<double, std::allocator<double> > const&) const`
         = note: requested in `main`
         = help: build the file that defines it with `llgrad cc` or `llgrad c++`, or pass it only constant data
    "#]].assert_eq(&project.error("llgrad opt a.bc"));
}

#[test]
fn rust_is_demangled_and_its_library_collapsed() {
    let project = Project::new(&[("a.rs", RUST)]);
    let refusal = |flags| {
        project.run(&format!("rustc --edition=2024 --crate-type=lib --emit=llvm-bc {flags} a.rs"));
        // The depth of the standard library's calls changes with its version.
        let said = project.error("llgrad opt a.bc --reverse f");
        said.lines()
            .map(|line| line.split(", through ").next().unwrap().to_owned() + "\n")
            .collect::<String>()
    };
    expect![[r#"
        error: cannot differentiate `mystery`, which has no body here
         --> a.rs:3:40
          |
        3 |     pub fn term(x: f64) -> f64 { 2.0 * mystery(x) }
          |                                        ^^^^^^^
          |
          = note: in `a::terms::term`
          = note: called from `a::f::{{closure}}` at a.rs:6:52
          = note: called from `core::iter::traits::iterator::Iterator::sum`
          = note: called from `f` at a.rs:6:68
          = help: build the file that defines it with `llgrad cc` or `llgrad c++`, or pass it only constant data
    "#]].assert_eq(&refusal("-O -g"));
    expect![[r#"
        error: cannot differentiate `mystery`, which has no body here
         |
         = note: in `a::terms::term`
         = note: called from `a::f::{{closure}}`
         = note: called from `core::iter::traits::iterator::Iterator::sum`
         = note: called from `f`
         = help: build the file that defines it with `llgrad cc` or `llgrad c++`, or pass it only constant data
    "#]].assert_eq(&refusal("-Cdebug-assertions=off"));
}
