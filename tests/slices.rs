//! The shortest path through llgrad for Rust.

mod common;

use common::{Source, assert_close, numbers};

#[test]
fn rust_function_over_a_slice() {
    let x = [0.7, 1.3, -0.4, 2.1, 0.25_f64];
    let term = |i: usize| (x[i + 1] - x[i] * x[i]).sin();
    let slope = |i: usize| (x[i + 1] - x[i] * x[i]).cos();
    let mut want = [0.0; 6];
    for i in 0..4 {
        want[0] += term(i);
        want[1 + i] -= 2.0 * x[i] * slope(i);
        want[2 + i] += slope(i);
    }
    for level in ["-Copt-level=0", "-Copt-level=3"] {
        let project = Source::new("tests/slices/chain.rs").compile(level);
        project.write("main.c", include_str!("slices/chain_main.c"));
        let printed = project.run(
            "llgrad opt input.bc --reverse f --activity dup,const --primal -o gradient.bc
            clang-22 -w gradient.bc main.c -o main -lm
            ./main",
        );
        assert_close(&numbers(&printed), &want, 1e-14);
    }
}
