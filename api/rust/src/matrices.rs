//! Jacobians and Hessians, made of products with unit vectors. A value counts as its floats, in order.

use alloc::vec::Vec;
use core::borrow::Borrow;

use crate::differentiable::{count, floats_of};
use crate::{Differentiable, Float, Input, gradient, jvp, vjp};

/// The Jacobian of `f` at `x`, with a row for each float of the result. It uses the mode that takes fewer calls.
///
/// ```
/// assert_eq!(llgrad_api::jacobian(|x| [x[0] * x[1], x[1]], &[2.0, 3.0]), [[3.0, 2.0], [0.0, 1.0]]);
/// ```
pub fn jacobian<X: Input + ?Sized, Y: Differentiable>(f: impl Fn(&X) -> Y, x: &X) -> Vec<Vec<f64>> {
    let y = f(x);
    if count(&y) < count(x) {
        return units(&y).map(|dy| floats_of(&vjp(&f, x, &dy).1)).collect();
    }
    let columns: Vec<_> = units(x).map(|dx| floats_of(&jvp(&f, x, dx.borrow()).1)).collect();
    (0..count(&y)).map(|row| columns.iter().map(|column| column[row]).collect()).collect()
}

/// The Hessian of `f` at `x`, times `v`.
///
/// ```
/// assert_eq!(llgrad_api::hvp(|x| x[0] * x[0] * x[1], &[2.0, 3.0], &[1.0, 0.0]), [6.0, 4.0]);
/// ```
///
/// # Panics
///
/// If `v` does not have the shape of `x`.
#[track_caller]
pub fn hvp<X: Input + ?Sized, R: Float>(f: impl FnOnce(&X) -> R, x: &X, v: &X) -> X::Owned {
    jvp(|x| gradient(f, x), x, v).1
}

/// The Hessian of `f` at `x`.
///
/// ```
/// assert_eq!(llgrad_api::hessian(|x| x[0] * x[0] * x[1], &[2.0, 3.0]), [[6.0, 4.0], [4.0, 0.0]]);
/// ```
pub fn hessian<X: Input + ?Sized, R: Float>(f: impl Fn(&X) -> R, x: &X) -> Vec<Vec<f64>> {
    units(x).map(|v| floats_of(&hvp(&f, x, v.borrow()))).collect()
}

/// For each float of a value, a copy in which that is one and the others are zero.
fn units<T: Input + ?Sized>(value: &T) -> impl Iterator<Item = T::Owned> {
    (0..count(value)).map(|one| {
        let mut positions = 0..;
        value.copy_with(&mut |_| f64::from(positions.next() == Some(one)))
    })
}
