//! Callees in a crate that knows nothing of llgrad.

use std::sync::atomic::{AtomicUsize, Ordering};

pub static CALLS: AtomicUsize = AtomicUsize::new(0);

#[inline(never)]
pub fn potential(x: f64, stiffness: f64) -> f64 {
    0.5 * stiffness * x * x
}

/// The optimiser would replace `x` by 1, and lose its derivative.
#[inline(never)]
pub fn at_one(x: f64, y: f64) -> f64 {
    CALLS.fetch_add(1, Ordering::Relaxed);
    if x == 1.0 { x * y } else { x.sin() }
}

pub trait Law {
    fn force(&self, x: f64) -> f64;
}

struct Cubic(f64);

impl Law for Cubic {
    fn force(&self, x: f64) -> f64 {
        self.0 * x * x * x
    }
}

pub fn cubic(factor: f64) -> Box<dyn Law> {
    Box::new(Cubic(factor))
}
