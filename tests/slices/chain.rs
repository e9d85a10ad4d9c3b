#[no_mangle]
pub fn f(x: &[f64]) -> f64 {
    x.windows(2).map(|pair| (pair[1] - pair[0].powi(2)).sin()).sum()
}
