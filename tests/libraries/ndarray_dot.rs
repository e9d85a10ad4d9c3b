//! A network of two layers in ndarray, whose matrix products choose a kernel for the processor at run time.

use ndarray::{Array1, Array2, Axis};

fn objective(x: &[f64]) -> f64 {
    let n = x.len();
    let inputs = Array2::from_shape_fn((3 * n + 1, 2 * n), |(i, j)| ((i * j) as f64).cos());
    let weights = Array2::from_shape_fn((2 * n, 3 * n), |(i, j)| x[(i + 2 * j) % n] / (1 + i + j) as f64);
    let readout = Array1::from_iter(x.iter().cycle().take(3 * n).copied());
    let hidden = (inputs.dot(&weights) + &readout).mapv(f64::tanh);
    let outputs = hidden.dot(&readout);
    outputs.dot(&outputs) / 100.0 + hidden.t().dot(&hidden).sum_axis(Axis(0)).mean().unwrap()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn f(x: *const f64, n: usize) -> f64 {
    objective(unsafe { std::slice::from_raw_parts(x, n) })
}
