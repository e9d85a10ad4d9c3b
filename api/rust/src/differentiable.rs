//! The types whose floats have derivatives.

use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::vec::Vec;
use core::marker::PhantomData;

use crate::input::{Input, Layout, Precision, Sealed};

/// A value that holds floats in some shape. Its derivative is a value of the same type and shape.
///
/// Derive it for a struct or an enum. A field can have one of two attributes:
///
/// - `#[llgrad(constant)]`: it has no derivative, and is cloned.
/// - `#[llgrad(iter)]`: it is `Clone`, and its `iter()` and `iter_mut()` give its numbers, as those of
///   nalgebra's and ndarray's types do.
///
/// ```
/// #[derive(llgrad_api::Differentiable)]
/// struct Spring {
///     stiffness: f64,
///     #[llgrad(constant)]
///     length: f64,
/// }
///
/// let energy = |s: &Spring| 0.5 * s.stiffness * (3.0 - s.length).powi(2);
/// assert_eq!(llgrad_api::gradient(energy, &Spring { stiffness: 7.0, length: 1.0 }).stiffness, 2.0);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot have a derivative",
    note = "add `#[derive(llgrad_api::Differentiable)]` to it, or make it constant",
    note = "a field of another crate's type takes `#[llgrad(iter)]` or `#[llgrad(constant)]`"
)]
pub trait Differentiable: Sized {
    /// A copy with each float replaced, in a fixed order.
    fn map_floats(&self, replace: &mut impl FnMut(f64) -> f64) -> Self;

    /// Shows each float, in the same order.
    fn for_each_float(&self, visit: &mut impl FnMut(f64));

    /// Whether the lengths and the variants that hold floats agree.
    fn has_shape_of(&self, other: &Self) -> bool;

    /// A copy with every float zero, which can be a shadow.
    fn zeroed(&self) -> Self {
        self.map_floats(&mut |_| 0.0)
    }

    #[doc(hidden)]
    const LAYOUT: Layout = Layout::Scattered;

    /// The address of the floats, for [`Layout::Buffer`].
    #[doc(hidden)]
    fn buffer(&self, _: Sealed) -> *mut () {
        unreachable!()
    }

    /// A value that has its buffer at another address, and that must not be dropped.
    #[doc(hidden)]
    unsafe fn with_buffer(&self, _: *mut (), _: Sealed) -> Self {
        unreachable!()
    }
}

/// `f32` or `f64`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not `f32` or `f64`",
    note = "only a function that returns a float has a gradient; for others, use `vjp` or `jvp`"
)]
pub trait Float: Differentiable + Copy + From<u8> + Into<f64> {}

/// The floats of a value, in order.
pub(crate) fn floats_of<T: Input + ?Sized>(value: &T) -> Vec<f64> {
    let mut floats = Vec::with_capacity(count(value));
    value.visit(&mut |x| floats.push(x));
    floats
}

pub(crate) fn count<T: Input + ?Sized>(value: &T) -> usize {
    let mut count = 0;
    value.visit(&mut |_| count += 1);
    count
}

pub(crate) const fn is_one_float<T: Differentiable>() -> bool {
    matches!(
        (T::LAYOUT, size_of::<T>()),
        (Layout::Inline(Precision::Single), 4) | (Layout::Inline(Precision::Double), 8)
    )
}

pub(crate) fn last_float<T: Differentiable>(value: &T) -> f64 {
    let mut last = 0.0;
    value.for_each_float(&mut |x| last = x);
    last
}

/// A function for [`Differentiable::map_floats`] that gives these floats in turn.
pub(crate) fn in_turn(floats: &[f64]) -> impl FnMut(f64) -> f64 {
    let mut next = 0;
    move |_| {
        next += 1;
        floats[next - 1]
    }
}

/// The number whose gradient is a seed times the Jacobian of `value`.
pub fn dot<T: Differentiable>(value: &T, seed: &T) -> f64 {
    // An error has no derivative, whatever result was hoped for.
    if count(value) == 0 {
        return 0.0;
    }
    assert!(value.has_shape_of(seed), "llgrad: the seed does not have the shape of the result");
    if const { is_one_float::<T>() } {
        return last_float(value) * last_float(seed);
    }
    let (seeds, mut sum) = (floats_of(seed), 0.0);
    let mut seed = in_turn(&seeds);
    value.for_each_float(&mut |x| sum += x * seed(0.0));
    sum
}

macro_rules! floats {
    ($($float:ty: $precision:ident),*) => {$(
        impl Float for $float {}

        impl Differentiable for $float {
            const LAYOUT: Layout = Layout::Inline(Precision::$precision);

            fn map_floats(&self, replace: &mut impl FnMut(f64) -> f64) -> Self {
                replace((*self).into()) as Self
            }
            fn for_each_float(&self, visit: &mut impl FnMut(f64)) {
                visit((*self).into())
            }
            fn has_shape_of(&self, _: &Self) -> bool {
                true
            }
        }
    )*};
}
floats!(f32: Single, f64: Double);

macro_rules! constants {
    ($($(<$param:ident>)? [$constant:ty])*) => {$(
        impl$(<$param: ?Sized>)? Differentiable for $constant {
            fn map_floats(&self, _: &mut impl FnMut(f64) -> f64) -> Self {
                Clone::clone(self)
            }
            fn for_each_float(&self, _: &mut impl FnMut(f64)) {}
            fn has_shape_of(&self, _: &Self) -> bool {
                true
            }
        }
    )*};
}
constants!([u8][u16][u32][u64][u128][usize][i8][i16][i32][i64][i128][isize]);
constants!([()] [bool] [char] [String] [&str] <T> [PhantomData<T>]);

impl<T: Differentiable, const N: usize> Differentiable for [T; N] {
    const LAYOUT: Layout = <[T]>::KIND;

    fn map_floats(&self, replace: &mut impl FnMut(f64) -> f64) -> Self {
        core::array::from_fn(|at| self[at].map_floats(replace))
    }
    fn for_each_float(&self, visit: &mut impl FnMut(f64)) {
        self[..].visit(visit)
    }
    fn has_shape_of(&self, other: &Self) -> bool {
        self[..].matches(other)
    }
}

impl<T: Differentiable> Differentiable for Vec<T> {
    const LAYOUT: Layout = match T::LAYOUT {
        Layout::Inline(precision) => Layout::Buffer(precision),
        _ => Layout::Scattered,
    };

    fn map_floats(&self, replace: &mut impl FnMut(f64) -> f64) -> Self {
        self[..].copy_with(replace)
    }
    fn for_each_float(&self, visit: &mut impl FnMut(f64)) {
        self[..].visit(visit)
    }
    fn has_shape_of(&self, other: &Self) -> bool {
        self[..].matches(other)
    }
    fn buffer(&self, _: Sealed) -> *mut () {
        self.as_ptr().cast_mut().cast()
    }
    unsafe fn with_buffer(&self, buffer: *mut (), _: Sealed) -> Self {
        unsafe { Vec::from_raw_parts(buffer.cast(), self.len(), self.capacity()) }
    }
}

impl<T: Differentiable> Differentiable for Box<[T]> {
    fn map_floats(&self, replace: &mut impl FnMut(f64) -> f64) -> Self {
        self[..].copy_with(replace).into()
    }
    fn for_each_float(&self, visit: &mut impl FnMut(f64)) {
        self[..].visit(visit)
    }
    fn has_shape_of(&self, other: &Self) -> bool {
        self[..].matches(other)
    }
}

impl<T: Differentiable> Differentiable for Box<T> {
    fn map_floats(&self, replace: &mut impl FnMut(f64) -> f64) -> Self {
        Box::new(T::map_floats(self, replace))
    }
    fn for_each_float(&self, visit: &mut impl FnMut(f64)) {
        T::for_each_float(self, visit)
    }
    fn has_shape_of(&self, other: &Self) -> bool {
        T::has_shape_of(self, other)
    }
}

impl<T: Differentiable> Differentiable for Option<T> {
    fn map_floats(&self, replace: &mut impl FnMut(f64) -> f64) -> Self {
        self.as_ref().map(|value| value.map_floats(replace))
    }
    fn for_each_float(&self, visit: &mut impl FnMut(f64)) {
        if let Some(value) = self {
            value.for_each_float(visit)
        }
    }
    fn has_shape_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Some(own), Some(other)) => own.has_shape_of(other),
            _ => self.is_none() && other.is_none(),
        }
    }
}

/// An error is constant.
impl<T: Differentiable, E: Clone> Differentiable for Result<T, E> {
    fn map_floats(&self, replace: &mut impl FnMut(f64) -> f64) -> Self {
        self.as_ref().map(|value| value.map_floats(replace)).map_err(E::clone)
    }
    fn for_each_float(&self, visit: &mut impl FnMut(f64)) {
        if let Ok(value) = self {
            value.for_each_float(visit)
        }
    }
    fn has_shape_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Ok(own), Ok(other)) => own.has_shape_of(other),
            _ => self.is_err() && other.is_err(),
        }
    }
}

/// The keys are constant.
impl<K: Clone + Ord, T: Differentiable> Differentiable for BTreeMap<K, T> {
    fn map_floats(&self, replace: &mut impl FnMut(f64) -> f64) -> Self {
        let mut copy = Self::new();
        copy.extend(self.iter().map(|(key, value)| (key.clone(), value.map_floats(replace))));
        copy
    }
    fn for_each_float(&self, visit: &mut impl FnMut(f64)) {
        self.values().for_each(|value| value.for_each_float(visit))
    }
    fn has_shape_of(&self, other: &Self) -> bool {
        self.keys().eq(other.keys()) && self.values().zip(other.values()).all(|(a, b)| a.has_shape_of(b))
    }
}

macro_rules! tuple {
    ($($member:ident $at:tt)*) => {
        impl<$($member: Differentiable),*> Differentiable for ($($member,)*) {
            fn map_floats(&self, replace: &mut impl FnMut(f64) -> f64) -> Self {
                ($(self.$at.map_floats(replace),)*)
            }
            fn for_each_float(&self, visit: &mut impl FnMut(f64)) {
                $(self.$at.for_each_float(visit);)*
            }
            fn has_shape_of(&self, other: &Self) -> bool {
                $(self.$at.has_shape_of(&other.$at))&&*
            }
        }
    };
}

/// Calls a macro for the tuples of each length up to 16.
macro_rules! for_tuples {
    ($each:ident) => {
        for_tuples!($each [] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11 M 12 N 13 O 14 P 15);
    };
    ($each:ident [$($done:tt)*] $member:ident $at:tt $($rest:tt)*) => {
        $each!($($done)* $member $at);
        for_tuples!($each [$($done)* $member $at] $($rest)*);
    };
    ($each:ident [$($done:tt)*]) => {};
}
pub(crate) use for_tuples;
for_tuples!(tuple);
