//! ndarray's broadcasting, slices, sums along axes, zips and concatenation.

use ndarray::{Array1, Array2, ArrayView1, Axis, Zip, concatenate, s};

fn objective(x: &[f64]) -> f64 {
    let p = ArrayView1::from(x);
    let grid: Array2<f64> = &p.insert_axis(Axis(1)) * &Array1::linspace(0.3, 1.2, x.len() + 1);
    let centred = &grid - &grid.mean_axis(Axis(0)).unwrap();
    let mut scores = centred.mapv(f64::exp);
    scores /= &scores.sum_axis(Axis(1)).insert_axis(Axis(1));
    Zip::from(scores.slice_mut(s![.., 1..])).and(grid.slice(s![..;-1, ..-1])).for_each(|score, &g| {
        *score += g.sin() * *score;
    });
    let both = concatenate![Axis(0), scores, centred];
    both.t().var_axis(Axis(1), 1.0).sum() + scores.column(2).dot(&p)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn f(x: *const f64, n: usize) -> f64 {
    objective(unsafe { std::slice::from_raw_parts(x, n) })
}
