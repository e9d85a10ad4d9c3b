//! Very long functions reach LLVM's optimiser in short parts, and give the same numbers.

use std::fmt::Write;

use crate::common::{Project, assert_close, numbers};

/// Prints the bits of the value, then one slope by each mode and by differences.
const MAIN: &str = r#"
    void __enzyme_autodiff(void *, ...);
    double __enzyme_fwddiff(void *, ...);
    int main() {
      double p[40], g[40] = {}, v[40], ends[2], slope = 0;
      for (int i = 0; i < 40; i++) p[i] = 1 + 0.3 * sin(i), v[i] = cos(i);
      printf("%a\n", f(p, 3));
    #ifdef DERIVATIVES
      __enzyme_autodiff((void *)f, p, g, 3);
      for (int i = 0; i < 40; i++) slope += g[i] * v[i];
      printf("%.17g %.17g ", slope, __enzyme_fwddiff((void *)f, p, v, 3));
      for (int end = 0; end < 2; end++) {
        double q[40];
        for (int i = 0; i < 40; i++) q[i] = p[i] + (end - 0.5) * 1e-6 * v[i];
        ends[end] = f(q, 3);
      }
      printf("%.17g", (ends[1] - ends[0]) / 1e-6);
    #endif
    }"#;

/// Repeats a statement, with a random parameter for each `P` and a random number for each `C`.
fn program(before: &str, statement: &str, count: usize, after: &str) -> String {
    let mut random = fastrand::Rng::with_seed(0);
    let mut body = String::new();
    for letter in statement.repeat(count).chars() {
        match letter {
            'P' => write!(body, "p[{}]", random.usize(..40)),
            'C' => write!(body, "{:.4}", 0.5 + random.f64()),
            _ => write!(body, "{letter}"),
        }
        .unwrap();
    }
    format!(
        "#include <math.h>
        #include <stdio.h>
        static const double &larger(const double &a, const double &b) {{ return a < b ? b : a; }}
        double f(const double *p, int n) {{ double s = 0; {before} {body} {after} return s; }} {MAIN}"
    )
}

fn check(source: &str, flags: &str) {
    let project = Project::new(&[("a.cpp", source)]);
    project.run(&format!("llgrad c++ -O2 {flags} -DDERIVATIVES -S -emit-llvm a.cpp"));
    let text = String::from_utf8(project.read("a.ll")).unwrap();
    assert!(text.contains("@llgrad.table") && text.contains("@_Z1fPKdi.piece"));
    let blocks = text.split("\n\n").filter(|block| !block.starts_with(['@', '!']));
    assert!(blocks.map(|block| block.lines().count()).max() < Some(2_500));

    let output = project.run("clang++-22 a.ll; ./a.out");
    let (value, slopes) = output.split_once('\n').unwrap();
    assert_eq!(value, project.run("clang++-22 a.cpp; ./a.out").trim());
    let slopes = numbers(slopes);
    assert_close(&slopes[..1], &slopes[1..2], 1e-11);
    assert_close(&slopes[..1], &slopes[2..], 1e-5);
}

#[test]
fn straight_code_with_values_shared_from_afar() {
    let statement = "{ double m = C * P * P * h + C * P * P; s += m - C * log(m); }\n";
    check(&program("double h = exp(p[0]);", statement, 2400, ""), "");
}

#[test]
fn branches_loops_and_temporaries_in_a_loop() {
    let statement = "if (P > C) s += log(P + k) * P; else s -= P * P;
        s += larger(P * C, P + C) * (float)C;
        for (int i = 0; i < n; i++) s += C * p[i + k] * p[i];\n";
    check(&program("for (int k = 0; k < n; k++) {", statement, 1200, "if (s > 1e9) return s * s; }"), "-g");
}
