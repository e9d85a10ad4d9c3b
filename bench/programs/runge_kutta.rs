//! The twin of runge_kutta.cpp.

#[macro_use]
#[path = "harness/twin.rs"]
mod twin;
use twin::Real;

fn growth(rates: &[Real], y: &[Real], slope: &mut [Real]) {
    let n = y.len();
    for (i, (slope, rate)) in slope.iter_mut().zip(rates).enumerate() {
        let left = y[if i == 0 { n - 1 } else { i - 1 }];
        let right = y[if i == n - 1 { 0 } else { i + 1 }];
        *slope = rate * y[i] * (1.0 - y[i] - 0.3 * left - 0.5 * right);
    }
}

fn advance(y: &[Real], dt: Real, slope: &[Real], out: &mut [Real]) {
    for ((out, y), slope) in out.iter_mut().zip(y).zip(slope) {
        *out = y + dt * slope;
    }
}

fn final_energy(initial: &[Real], rates: &[Real], duration: Real, steps: usize) -> Real {
    let dt = duration / steps as Real;
    let mut y = initial.to_vec();
    let [mut stage, mut k1, mut k2, mut k3, mut k4] = std::array::from_fn(|_| vec![0.0; y.len()]);
    for _ in 0..steps {
        growth(rates, &y, &mut k1);
        advance(&y, dt / 2.0, &k1, &mut stage);
        growth(rates, &stage, &mut k2);
        advance(&y, dt / 2.0, &k2, &mut stage);
        growth(rates, &stage, &mut k3);
        advance(&y, dt, &k3, &mut stage);
        growth(rates, &stage, &mut k4);
        for (i, y) in y.iter_mut().enumerate() {
            *y += dt / 6.0 * (k1[i] + 2.0 * k2[i] + 2.0 * k3[i] + k4[i]);
        }
    }
    y.iter().map(|value| value * value).sum()
}

twin!(
    [initial, rates, duration, steps],
    [initial, rates],
    final_energy(initial, rates, duration.number(), steps.count())
);
