//! What a function can take by reference and be differentiated by: a value, or a slice of values.

use alloc::vec::Vec;
use core::borrow::BorrowMut;

use crate::Differentiable;
use crate::differentiable::count;

#[derive(Clone, Copy)]
pub enum Precision {
    Single,
    Double,
}

/// Where the floats of a type are. Other crates cannot name this, and so cannot claim a layout.
#[derive(Clone, Copy)]
pub enum Layout {
    /// Side by side, and there is nothing else.
    Inline(Precision),
    /// Side by side, in a buffer that it owns.
    Buffer(Precision),
    Scattered,
}

/// Keeps other crates from writing a method that takes it.
pub struct Sealed;

/// A [`Differentiable`] type, or a slice of one.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot have a derivative",
    note = "add `#[derive(llgrad_api::Differentiable)]` to it, or make it constant"
)]
pub trait Input {
    /// The type of a gradient: `Self`, or for a slice a `Vec`.
    type Owned: Differentiable + BorrowMut<Self>;

    #[doc(hidden)]
    const KIND: Layout;
    #[doc(hidden)]
    fn copy_with(&self, replace: &mut impl FnMut(f64) -> f64) -> Self::Owned;
    #[doc(hidden)]
    fn visit(&self, visit: &mut impl FnMut(f64));
    #[doc(hidden)]
    fn matches(&self, other: &Self) -> bool;
    #[doc(hidden)]
    fn assign(&mut self, new: Self::Owned);
    /// A pointer with the length of `this`, to another address.
    #[doc(hidden)]
    fn relocate(this: *mut Self, address: *mut (), _: Sealed) -> *mut Self;
    /// The value as its owner, unless it is a slice.
    #[doc(hidden)]
    fn as_owned(&self) -> Option<&Self::Owned>;

    #[doc(hidden)]
    fn zeroed_copy(&self) -> Self::Owned {
        self.copy_with(&mut |_| 0.0)
    }
}

impl<T: Differentiable> Input for T {
    type Owned = T;
    const KIND: Layout = T::LAYOUT;

    fn copy_with(&self, replace: &mut impl FnMut(f64) -> f64) -> T {
        self.map_floats(replace)
    }
    fn visit(&self, visit: &mut impl FnMut(f64)) {
        self.for_each_float(visit)
    }
    fn matches(&self, other: &T) -> bool {
        self.has_shape_of(other)
    }
    fn assign(&mut self, new: T) {
        *self = new;
    }
    fn relocate(_: *mut T, address: *mut (), _: Sealed) -> *mut T {
        address.cast()
    }
    fn as_owned(&self) -> Option<&T> {
        Some(self)
    }
}

impl<T: Differentiable> Input for [T] {
    type Owned = Vec<T>;
    const KIND: Layout = match T::LAYOUT {
        Layout::Buffer(_) => Layout::Scattered,
        layout => layout,
    };

    fn copy_with(&self, replace: &mut impl FnMut(f64) -> f64) -> Vec<T> {
        self.iter().map(|item| item.map_floats(replace)).collect()
    }
    fn visit(&self, visit: &mut impl FnMut(f64)) {
        self.iter().for_each(|item| item.for_each_float(visit))
    }
    fn matches(&self, other: &[T]) -> bool {
        let is_fixed = matches!(T::LAYOUT, Layout::Inline(_));
        if self.len() != other.len() {
            return count(self) == 0 && count(other) == 0;
        }
        is_fixed || self.iter().zip(other).all(|(a, b)| a.has_shape_of(b))
    }
    fn assign(&mut self, new: Vec<T>) {
        self.iter_mut().zip(new).for_each(|(item, new)| *item = new);
    }
    fn relocate(this: *mut [T], address: *mut (), _: Sealed) -> *mut [T] {
        core::ptr::slice_from_raw_parts_mut(address.cast(), this.len())
    }
    fn as_owned(&self) -> Option<&Vec<T>> {
        None
    }
}
