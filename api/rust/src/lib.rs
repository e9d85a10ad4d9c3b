//! Derivatives of ordinary Rust functions, on the stable toolchain.
//!
//! Build with `cargo llgrad build`, or run `cargo llgrad init` once and then use plain `cargo`.
//!
//! ```
//! let data = [1.0, 2.5];
//! let loss = |p: &[f64]| data.iter().map(|d| (p[0] * d - p[1]).powi(2)).sum::<f64>();
//! assert_eq!(llgrad_api::gradient(loss, &[2.0, 1.0]), [22.0, -10.0]);
//! ```
//!
//! What a closure captures is constant. All of these nest, in any order.

#![no_std]

extern crate alloc;

mod argument;
mod differentiable;
mod input;
mod matrices;
mod opened;
mod output;
mod request;
mod symbols;

pub use differentiable::{Differentiable, Float};
pub use input::Input;
pub use llgrad_macros::{Differentiable, autodiff_forward, autodiff_reverse};
pub use matrices::{hessian, hvp, jacobian};

use argument::Argument;
use differentiable::dot;

/// What the macros' code uses.
#[doc(hidden)]
pub mod __private {
    pub use crate::argument::{Argument, Pointer};
    pub use crate::differentiable::dot;
    pub use crate::request::{forward, reverse, tangent};
}

/// The gradient of `f` at `x`. It skips work that only the value needs.
///
/// ```
/// assert_eq!(llgrad_api::gradient(|&(a, b)| a * b, &(2.0, 3.0)), (3.0, 2.0));
/// ```
pub fn gradient<X: Input + ?Sized, R: Float>(f: impl FnOnce(&X) -> R, x: &X) -> X::Owned {
    pull_back(|x| (f(x).into(), ()), x).1
}

/// `f(x)` and its gradient.
///
/// ```
/// assert_eq!(llgrad_api::value_and_gradient(|x| x[0] * x[1], &[2.0, 3.0]), (6.0, [3.0, 2.0]));
/// ```
pub fn value_and_gradient<X: Input + ?Sized, R: Float>(f: impl FnOnce(&X) -> R, x: &X) -> (R, X::Owned) {
    let with_objective = |y: R| (y.into(), y);
    pull_back(|x| with_objective(f(x)), x)
}

/// The derivative of a function of one number.
///
/// ```
/// use llgrad_api::derivative;
/// assert_eq!(derivative(|x| derivative(|y: f64| y.powi(3), x), 2.0), 12.0);
/// ```
pub fn derivative<X: Float, Y: Differentiable>(f: impl FnOnce(X) -> Y, x: X) -> Y {
    request::tangent((Argument::with_tangent("x", &x, &X::from(1)),), |(x,)| f(*x.get()))
}

/// `f(x)`, and the Jacobian times `dx`.
///
/// ```
/// let (y, dy) = llgrad_api::jvp(|x| vec![x[0] * x[1], x[1]], &[2.0, 3.0], &[1.0, 0.0]);
/// assert_eq!((y, dy), (vec![6.0, 3.0], vec![3.0, 0.0]));
/// ```
///
/// # Panics
///
/// If `dx` does not have the shape of `x`.
#[track_caller]
pub fn jvp<X: Input + ?Sized, Y: Differentiable>(f: impl FnOnce(&X) -> Y, x: &X, dx: &X) -> (Y, Y) {
    request::forward((Argument::with_tangent("x", x, dx),), |(x,)| f(x.get()))
}

/// `f(x)`, and `dy` times the Jacobian.
///
/// ```
/// let (y, dx) = llgrad_api::vjp(|x| [x[0] * x[1], x[1]], &[2.0, 3.0], &[1.0, 10.0]);
/// assert_eq!((y, dx), ([6.0, 3.0], [3.0, 12.0]));
/// ```
///
/// # Panics
///
/// If `f(x)` holds floats, and `dy` does not have its shape.
pub fn vjp<X: Input + ?Sized, Y: Differentiable>(f: impl FnOnce(&X) -> Y, x: &X, dy: &Y) -> (Y, X::Owned) {
    let with_objective = |y: Y| (dot(&y, dy), y);
    pull_back(|x| with_objective(f(x)), x)
}

/// `f` gives the number to differentiate, and something to keep.
fn pull_back<X: Input + ?Sized, K: Differentiable>(f: impl FnOnce(&X) -> (f64, K), x: &X) -> (K, X::Owned) {
    let mut dx = x.zeroed_copy();
    let argument = Argument::with_adjoint("x", x, core::borrow::BorrowMut::borrow_mut(&mut dx));
    (request::reverse((argument,), |(x,)| f(x.get())), dx)
}
