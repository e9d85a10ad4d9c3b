use llgrad_api::autodiff_reverse;

/// ```
/// let mut dx = [0.0; 2];
/// assert_eq!(model::d_energy(&[1.0, 2.0], &mut dx, 1.0), 14.0);
/// assert_eq!(dx, [2.0, 4.0]);
/// ```
#[autodiff_reverse(d_energy, Duplicated, Active)]
pub fn energy(x: &[f64]) -> f64 {
    let stiffness = env!("STIFFNESS").parse().unwrap();
    constants::nine!() + x.iter().map(|&x| physics::potential(x, stiffness)).sum::<f64>()
}

#[unsafe(no_mangle)]
pub extern "C" fn slope(x: f64) -> f64 {
    let mut dx = [0.0];
    d_energy(&[x], &mut dx, 1.0);
    dx[0]
}
