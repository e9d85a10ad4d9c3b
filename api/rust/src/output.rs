//! Carries a value out of a request, as its floats and a copy of its shape that holds only zeros.

use alloc::boxed::Box;
use alloc::vec;
use core::ptr::{addr_eq, null_mut, slice_from_raw_parts_mut};

use crate::Differentiable;
use crate::differentiable::{count, in_turn};

/// How many floats get out without the heap.
const FEW: usize = 16;
pub type Few = [f64; FEW];

/// Room for floats, or for their shadow.
pub struct Floats {
    few: Few,
    /// Null unless there are too many for `few`. A shadow has no length of its own.
    many: *mut [f64],
}

/// Where the request is to write. Each address has a shadow.
pub struct Outlet<'a> {
    pub few: &'a mut Few,
    pub many: &'a mut *mut [f64],
}

/// The part of a value that has no derivative.
pub struct Shape<T>(T);

impl Outlet<'_> {
    #[inline(always)]
    pub fn send<T: Differentiable>(self, value: &T) -> Shape<T> {
        let (count, mut next) = (count(value), 0);
        let mut fill = |floats: &mut [f64]| {
            value.for_each_float(&mut |x| {
                floats[next] = x;
                next += 1;
            })
        };
        if count <= FEW {
            fill(self.few);
        } else {
            let mut floats = vec![0.0; count].into_boxed_slice();
            fill(&mut floats);
            *self.many = Box::into_raw(floats);
        }
        Shape(value.zeroed())
    }
}

impl Floats {
    pub fn new() -> Self {
        Self { few: [0.0; FEW], many: slice_from_raw_parts_mut(null_mut(), 0) }
    }

    pub fn outlet(&mut self) -> Outlet<'_> {
        Outlet { few: &mut self.few, many: &mut self.many }
    }
}

impl<T: Differentiable> Shape<T> {
    /// The value and its shadow. Safety: this was sent to `floats`.
    pub unsafe fn receive(self, floats: Floats, shadow: Floats, wants_shadow: bool) -> (T, Option<T>) {
        let fill = |floats: &[f64]| self.0.map_floats(&mut in_turn(floats));
        if floats.many.is_null() {
            return (fill(&floats.few), wants_shadow.then(|| fill(&shadow.few)));
        }
        let own = |start: *mut [f64]| unsafe {
            Box::from_raw(slice_from_raw_parts_mut(start.cast(), floats.many.len()))
        };
        // Floats that are constant get no shadow.
        let slopes = (!shadow.many.is_null() && !addr_eq(shadow.many, floats.many)).then(|| own(shadow.many));
        let value = fill(&own(floats.many));
        let tangent = wants_shadow.then(|| slopes.as_deref().map(fill));
        (value, tangent.map(|tangent| tangent.unwrap_or(self.0)))
    }
}
