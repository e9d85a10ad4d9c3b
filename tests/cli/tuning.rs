//! What LLVM makes of a derivative: the shapes of code on which its speed depends.

use crate::common::Project;

/// The assembly for a processor with fused products.
fn assembly(source: &str) -> String {
    let declaration = "extern int enzyme_const; double __enzyme_fwddiff(void *, ...);";
    let project = Project::new(&[("a.c", &format!("{declaration} {source}"))]);
    project.run("llgrad cc -O3 -march=x86-64-v3 -fno-math-errno -S a.c");
    String::from_utf8(project.read("a.s")).unwrap()
}

#[test]
fn a_tested_product_fuses_with_its_sum() {
    let code = assembly(
        "static double f(double k, double x, double y) { return k * x + y; }
        double slope(double k, double dx, double dy) {
          return __enzyme_fwddiff(f, enzyme_const, k, 1.0, dx, 1.0, dy);
        }",
    );
    assert!(code.contains("vfmadd") && !code.contains("vmul"), "{code}");
}

#[test]
fn a_loop_that_tests_its_products_is_not_unrolled() {
    let code = assembly(
        "static void f(const double *k, double *x, long n, long stride) {
          for (long i = 0; i < n; i++) x[i * stride] *= k[i];
        }
        void slopes(const double *k, double *x, double *dx, long n, long stride) {
          __enzyme_fwddiff(f, enzyme_const, k, x, dx, n, stride);
        }",
    );
    assert_eq!(code.matches("vucomisd").count(), 1, "{code}");
}

#[test]
fn a_short_derivative_is_inlined_at_two_calls() {
    let code = assembly(
        "static double f(const double *charges, int n, double x, double y) {
          double sum = 0;
          for (int i = 0; i < n; i++) {
            double u = charges[2 * i] - x, v = charges[2 * i + 1] - y;
            sum += 1 / __builtin_sqrt(u * u + v * v);
          }
          return sum;
        }
        double divergence(const double *charges, int n, double x, double y) {
          return __enzyme_fwddiff(f, enzyme_const, charges, n, x, 1.0, y, 0.0) +
                 __enzyme_fwddiff(f, enzyme_const, charges, n, x, 0.0, y, 1.0);
        }",
    );
    assert!(!code.contains("call"), "{code}");
}
