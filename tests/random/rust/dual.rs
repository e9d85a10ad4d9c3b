// Dual numbers with the methods of `f64` that programs use. `Second` has the layout of `real` in C++.

use std::cmp::Ordering;
use std::iter::{Product, Sum};
use std::ops::{Add, AddAssign, Div, Mul, MulAssign, Neg, Sub, SubAssign};

/// Implements the operator `$Trait`, and its assigning form if one is named.
macro_rules! operator {
    ($Dual:ident, $Trait:ident::$method:ident $(, $Assign:ident::$assign:ident)?, |$a:ident, $b:ident| $d:expr) => {
        impl $Trait for $Dual {
            type Output = Self;
            fn $method(self, $b: Self) -> Self {
                let $a = self;
                Self { v: $a.v.$method($b.v), d: $d }
            }
        }
        $(impl $Assign for $Dual {
            fn $assign(&mut self, b: Self) { *self = self.$method(b) }
        })?
    };
}

/// Defines methods of one operand from their slopes.
macro_rules! slopes {
    ($v:ident; $($method:ident => $slope:expr,)*) => {
        $(pub fn $method(self) -> Self {
            let $v = self.v;
            Self { v: $v.$method(), d: $slope * self.d }
        })*
    };
}

macro_rules! dual {
    ($Dual:ident of $T:ty) => {
        #[derive(Clone, Copy, Default)]
        #[repr(C)]
        pub struct $Dual { v: $T, d: $T }

        impl From<f64> for $Dual {
            fn from(constant: f64) -> Self { Self { v: constant.into(), d: 0.0.into() } }
        }
        impl PartialEq for $Dual {
            fn eq(&self, b: &Self) -> bool { self.v == b.v }
        }
        impl PartialOrd for $Dual {
            fn partial_cmp(&self, b: &Self) -> Option<Ordering> { self.v.partial_cmp(&b.v) }
        }
        impl Neg for $Dual {
            type Output = Self;
            fn neg(self) -> Self { Self { v: -self.v, d: -self.d } }
        }
        operator!($Dual, Add::add, AddAssign::add_assign, |a, b| a.d + b.d);
        operator!($Dual, Sub::sub, SubAssign::sub_assign, |a, b| a.d - b.d);
        operator!($Dual, Mul::mul, MulAssign::mul_assign, |a, b| a.d * b.v + a.v * b.d);
        operator!($Dual, Div::div, |a, b| (a.d - a.v / b.v * b.d) / b.v);
        impl Sum for $Dual {
            fn sum<I: Iterator<Item = Self>>(terms: I) -> Self { terms.fold(0.0.into(), Add::add) }
        }
        impl Product for $Dual {
            fn product<I: Iterator<Item = Self>>(factors: I) -> Self { factors.fold(1.0.into(), Mul::mul) }
        }

        impl $Dual {
            slopes! { v;
                sin => v.cos(),
                cos => -v.sin(),
                tan => v.cos().powi(-2),
                asin => (<$T>::from(1.0) - v * v).sqrt().recip(),
                atan => (<$T>::from(1.0) + v * v).recip(),
                sinh => v.cosh(),
                cosh => v.sinh(),
                tanh => <$T>::from(1.0) - v.tanh().powi(2),
                asinh => (<$T>::from(1.0) + v * v).sqrt().recip(),
                exp => v.exp(),
                exp2 => v.exp2() * <$T>::from(std::f64::consts::LN_2),
                exp_m1 => v.exp(),
                ln => v.recip(),
                log10 => v.recip() * <$T>::from(std::f64::consts::LOG10_E),
                ln_1p => (<$T>::from(1.0) + v).recip(),
                sqrt => <$T>::from(0.5) / v.sqrt(),
                cbrt => v.cbrt() / (<$T>::from(3.0) * v),
                recip => -(v * v).recip(),
                abs => v.signum(),
                signum => <$T>::from(0.0),
                floor => <$T>::from(0.0),
                fract => <$T>::from(1.0),
            }
            pub fn powi(self, n: i32) -> Self {
                let slope = if n == 0 { 0.0.into() } else { self.v.powi(n - 1) * <$T>::from(n as f64) };
                Self { v: self.v.powi(n), d: slope * self.d }
            }
            pub fn sin_cos(self) -> (Self, Self) { (self.sin(), self.cos()) }
            pub fn min(self, b: Self) -> Self { if b < self { b } else { self } }
            pub fn max(self, b: Self) -> Self { if b > self { b } else { self } }
            pub fn clamp(self, low: Self, high: Self) -> Self { self.max(low).min(high) }
            pub fn copysign(self, b: Self) -> Self { self.abs() * b.signum() }
            pub fn mul_add(self, b: Self, c: Self) -> Self { self * b + c }
            pub fn hypot(self, b: Self) -> Self { (self * self + b * b).sqrt() }
            pub fn total_cmp(&self, b: &Self) -> Ordering { self.v.total_cmp(&b.v) }
            // These two need a positive base, and a positive second operand.
            pub fn powf(self, b: Self) -> Self { (b * self.ln()).exp() }
            pub fn atan2(self, b: Self) -> Self { (self / b).atan() }
        }
    };
}

dual!(First of f64);
dual!(Second of First);

pub type real = Second;
pub type single = Second;

pub fn plain(a: real) -> f64 { a.v.v }
pub fn narrow(a: real) -> single { a }
