//! What users are told of the tape: by `--explain`, and when it cannot be allocated.

use crate::common::Project;

const LOOPS: &str = "#include <llgrad.h>
#include <math.h>
double sum(const double *x, long n) {
  double total = 0;
  for (long i = 0; i < n; i++) total += exp(x[i]);
  return total;
}
double logarithm(const double *x, long n) {
  double total = 0;
  for (long i = 0; i < n; i++) total += exp(x[i]);
  return log(total);
}
double recurrence(double y, long n) {
  for (long i = 0; i < n; i++) y = tanh(y) + 0.1;
  return y;
}
int main(int count, char **words) {
  double x[1] = {1}, dx[1] = {0}, dy;
  llgrad_reverse(sum, LLGRAD_DUP(x, dx), LLGRAD_CONST((long)count));
  llgrad_reverse(logarithm, LLGRAD_DUP(x, dx), LLGRAD_CONST((long)count));
  llgrad_reverse(recurrence, LLGRAD_ACTIVE(2.0, &dy), LLGRAD_CONST(6000000L * count));
  return !(dy < 1);
}";

/// Room for the program and its libraries, but not for a tape of 48 MB.
const LIMITED: &str = "ulimit -c 0; ulimit -v 40000; ./a.out";

#[test]
fn explains_each_loop_at_its_line() {
    let (output, said) = Project::new(&[("a.c", LOOPS)]).shell("llgrad cc -O2 -fllgrad-explain a.c -lm");
    assert!(output.status.success(), "{said}");
    for (place, text) in [
        ("remark:", "the gradient of `sum` saves nothing"),
        ("a.c:5:3:", "fused, so the tape holds one iteration"),
        ("a.c:10:3:", "not fused, because the adjoint of its sum is not known until after it"),
        ("a.c:14:3:", "saves 8 bytes per iteration"),
        ("a.c:14:3:", "checkpointed once the tape passes its budget"),
        ("a.c:14:36:", "saves a float (8 bytes)"),
    ] {
        let says_so = |line: &str| line.trim_start().starts_with(place) && line.contains(text);
        assert!(said.lines().any(says_so), "no `{text}` at `{place}` in\n{said}");
    }
}

#[test]
fn names_the_loop_whose_tape_cannot_be_allocated() {
    let project = Project::new(&[("a.c", LOOPS)]);
    project.run("llgrad cc -O2 -fllgrad-tape-budget=8GiB a.c -lm");
    let (output, said) = project.shell(LIMITED);
    assert!(!output.status.success() && said.contains("a.c:14:3: out of memory for the tape"), "{said}");
    assert!(said.contains("llgrad_tape_budget"), "{said}");
}

#[test]
fn a_budget_keeps_the_same_loop_within_the_limit() {
    let project = Project::new(&[("a.c", LOOPS)]);
    project.run("llgrad cc -O2 -fllgrad-tape-budget=4MiB a.c -lm");
    project.run(LIMITED);
}

#[test]
fn an_exception_from_unknown_code_leaves_no_part_of_the_gradient() {
    let program = "#include <llgrad.h>
        void poll(int);
        double f(const double *x, int n) {
          double sum = 0;
          for (int i = 0; i < n; i++) sum += x[i] * x[i];
          poll(n);
          return sum;
        }
        int main() {
          double x[2] = {1, 2}, dx[2] = {};
          try { llgrad_reverse(f, LLGRAD_DUP(x, dx), LLGRAD_CONST(2)); } catch (int) { return dx[0] != 0; }
          return 1;
        }";
    let project = Project::new(&[("a.cpp", program), ("poll.cpp", "void poll(int n) { throw n; }")]);
    project.run("clang++-22 -c poll.cpp && llgrad c++ -O2 a.cpp poll.o && ./a.out");
}

#[test]
fn a_budget_that_is_no_size_is_named() {
    let (output, said) = Project::new(&[("a.c", LOOPS)]).shell("llgrad cc -fllgrad-tape-budget=lots a.c");
    assert!(!output.status.success() && said.contains("invalid value 'lots'"), "{said}");
}
