//! An argument as the function sees it inside a request, and as it comes out again.

use core::borrow::{Borrow, BorrowMut};
use core::mem::{ManuallyDrop, MaybeUninit};

use crate::input::Layout;
use crate::{Differentiable, Input};

/// The layout says which field is in use. An enum would lay the shadowed address over the other's fields.
pub struct Opened<T: Input + ?Sized, const WRITES: bool> {
    pub(crate) in_place: *mut T,
    /// A view of a buffer, or a copy.
    pub(crate) owner: MaybeUninit<T::Owned>,
}

impl<T: Input + ?Sized, const WRITES: bool> Drop for Opened<T, WRITES> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Layout::Scattered = Self::LAYOUT {
            unsafe { self.owner.assume_init_drop() }
        }
    }
}

impl<T: Input + ?Sized, const WRITES: bool> Opened<T, WRITES> {
    /// A function that may write a `Vec` may also move its buffer.
    pub(crate) const LAYOUT: Layout = match T::KIND {
        Layout::Buffer(_) if WRITES => Layout::Scattered,
        layout => layout,
    };

    #[inline(always)]
    pub fn get(&self) -> &T {
        match Self::LAYOUT {
            Layout::Inline(_) => unsafe { &*self.in_place },
            _ => unsafe { self.owner.assume_init_ref() }.borrow(),
        }
    }

    /// For a function that takes the argument by value.
    #[inline(always)]
    pub fn to_owned(&self) -> T::Owned {
        self.get().copy_with(&mut |x| x)
    }
}

impl<T: Input + ?Sized> Opened<T, true> {
    #[inline(always)]
    pub fn get_mut(&mut self) -> &mut T {
        match Self::LAYOUT {
            Layout::Inline(_) => unsafe { &mut *self.in_place },
            _ => unsafe { self.owner.assume_init_mut() }.borrow_mut(),
        }
    }
}

/// The last value of an argument that is moved back. For any other it is empty, and costs no code.
pub struct Moved<T: Input + ?Sized, const WRITES: bool>(MaybeUninit<T::Owned>);

impl<T: Input + ?Sized, const WRITES: bool> Moved<T, WRITES> {
    const IS_FULL: bool = WRITES && matches!(Opened::<T, WRITES>::LAYOUT, Layout::Scattered);

    #[inline(always)]
    pub(crate) fn new(value: impl FnOnce() -> T::Owned) -> Self {
        Self(if Self::IS_FULL { MaybeUninit::new(value()) } else { MaybeUninit::uninit() })
    }

    #[inline(always)]
    pub(crate) fn get(&self) -> Option<&T::Owned> {
        Self::IS_FULL.then(|| unsafe { self.0.assume_init_ref() })
    }

    pub(crate) fn take(self) -> Option<T::Owned> {
        Self::IS_FULL.then(|| unsafe { ManuallyDrop::new(self).0.assume_init_read() })
    }
}

impl<T: Input + ?Sized, const WRITES: bool> Drop for Moved<T, WRITES> {
    #[inline(always)]
    fn drop(&mut self) {
        if Self::IS_FULL {
            unsafe { self.0.assume_init_drop() }
        }
    }
}

impl<T: Input + ?Sized, const WRITES: bool> Differentiable for Moved<T, WRITES> {
    fn map_floats(&self, replace: &mut impl FnMut(f64) -> f64) -> Self {
        Self::new(|| self.get().expect("it is full").map_floats(replace))
    }
    fn for_each_float(&self, visit: &mut impl FnMut(f64)) {
        self.get().into_iter().for_each(|value| value.for_each_float(visit))
    }
    fn has_shape_of(&self, other: &Self) -> bool {
        self.get().zip(other.get()).is_none_or(|(own, other)| own.has_shape_of(other))
    }
}
