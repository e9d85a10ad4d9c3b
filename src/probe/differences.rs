//! Estimates a derivative by central differences, with a bound on the estimate's own error.
//!
//! No one step suits every function, so steps shrink until successive estimates stop improving.

use anyhow::Result;

use super::Sum;

/// The ratio of one step to the next.
const SHRINK: f64 = 4.0;

/// Estimates count as converging once they agree to this fraction.
const SETTLED: f64 = 0.01;

#[derive(Clone, Copy)]
pub struct Estimate {
    pub value: f64,
    pub error: f64,
}

/// The slope of `f` at zero, where a step of one is as large as the inputs and `epsilon` is their precision.
pub fn slope(f: impl Fn(f64) -> Result<Sum>, epsilon: f64) -> Result<Estimate> {
    let central = |step: f64| -> Result<Estimate> {
        let (above, below) = (f(step)?, f(-step)?);
        let value = (above.value - below.value) / (2.0 * step);
        // Both the results and the shifted inputs are rounded.
        Ok(Estimate { value, error: epsilon * (above.magnitude + below.magnitude + value.abs()) / step })
    };
    let mut step = epsilon.powf(0.25);
    let mut previous = central(step)?;
    let (mut best, mut least) = (previous, f64::INFINITY);
    while step > 64.0 * epsilon {
        step /= SHRINK;
        let next = central(step)?;
        let change = (next.value - previous.value).abs();
        if change + next.error < least {
            // Near a jump the estimates only ever diverge. A first change excuses little, since it may be that.
            let excused = if least.is_finite() { change } else { change.min(SETTLED * next.value.abs()) };
            best = Estimate { value: next.value, error: excused + next.error };
            least = change + next.error;
        } else if least < SETTLED * best.value.abs() {
            break;
        }
        if change <= next.error {
            break;
        }
        previous = next;
    }
    Ok(best)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn estimate(f: fn(f64) -> f64, x: f64) -> Estimate {
        let sum = |value: f64| Ok(Sum { value, magnitude: value.abs() });
        slope(|step| sum(f(x + step)), f64::EPSILON).unwrap()
    }

    #[test]
    fn the_error_bound_is_true_and_tight() {
        type Case = (fn(f64) -> f64, f64, f64);
        let cases: [Case; 4] = [
            (f64::exp, 1.0, 1_f64.exp()),
            (|x| x.powi(3), 0.0, 0.0),
            (|x| (1e5 * x).sin() / 1e5, 0.0, 1.0),
            (|x| x.sqrt() / 500.0, 1e-6, 1.0),
        ];
        for (f, x, exact) in cases {
            let Estimate { value, error } = estimate(f, x);
            assert!((value - exact).abs() <= error && error < 1e-6, "{value} ± {error} for {exact}");
        }
    }

    #[test]
    fn a_jump_is_not_excused() {
        let Estimate { value, error } = estimate(f64::floor, 1.0);
        assert!(value > 10.0 * error);
    }
}
