//! Carries an argument and its shadow into a request.
//!
//! Derivative code only ever gets runs of floats, whose lengths are checked. An argument of another
//! layout is flattened, and built again inside the request, where llgrad makes its shadow.

use alloc::boxed::Box;
use alloc::vec;
use alloc::vec::Vec;
use core::borrow::BorrowMut;
use core::marker::PhantomData;
use core::mem::{ManuallyDrop, MaybeUninit};

use crate::differentiable::{dot, floats_of, in_turn};
use crate::input::{Layout, Sealed};
use crate::opened::{Moved, Opened};
use crate::symbols::{self, Marker};
use crate::{Differentiable, Input};

pub trait Lend {
    const MARKER: Marker;
    /// Whether other pointers may reach the floats.
    const ALIASING: Marker;
    /// The argument inside the request.
    type Opened;
    /// What the function left in it, if that must be copied back.
    type Last: Differentiable;

    /// The floats, and their shadow.
    fn addresses(&mut self) -> [*mut (); 2];
    /// Safety: `floats` is the first of [`Self::addresses`].
    unsafe fn open(&self, floats: *mut ()) -> Self::Opened;
    fn close(opened: Self::Opened) -> Self::Last;
    /// In reverse mode, what the last value adds to the number that is differentiated.
    fn weigh(&self, last: &Self::Last) -> f64;
    /// `tangent` is absent in reverse mode.
    fn give_back(self, last: Self::Last, tangent: Option<Self::Last>);
}

/// An argument that the function reads, and may write if `WRITES`. Unless `NEEDED`, the caller does not
/// read what it writes.
pub struct Argument<'a, T: Input + ?Sized, const WRITES: bool, const NEEDED: bool> {
    value: *mut T,
    shadow: *mut T,
    /// Both are empty unless the argument is flattened.
    floats: Vec<f64>,
    slopes: Vec<f64>,
    /// Holds the shadow if the caller gave the value itself, which to llgrad would mean "constant".
    copy: Option<Box<T::Owned>>,
    borrow: PhantomData<&'a mut T>,
}

impl<'a, T: Input + ?Sized> Argument<'a, T, false, true> {
    #[track_caller]
    pub fn with_adjoint(name: &str, value: &'a T, shadow: &'a mut T) -> Self {
        Self::new(name, (&raw const *value).cast_mut(), shadow, false)
    }

    #[track_caller]
    pub fn with_tangent(name: &str, value: &'a T, shadow: &'a T) -> Self {
        let mut this = Self::new(name, (&raw const *value).cast_mut(), (&raw const *shadow).cast_mut(), true);
        if core::ptr::addr_eq(value, shadow) {
            this.shadow = (**this.copy.insert(Box::new(shadow.copy_with(&mut |x| x)))).borrow_mut();
        }
        this
    }
}

impl<'a, T: Input + ?Sized, const NEEDED: bool> Argument<'a, T, true, NEEDED> {
    #[track_caller]
    pub fn in_place(name: &str, value: &'a mut T, shadow: &'a mut T, is_forward: bool) -> Self {
        Self::new(name, value, shadow, is_forward)
    }
}

impl<T: Input + ?Sized, const WRITES: bool, const NEEDED: bool> Argument<'_, T, WRITES, NEEDED> {
    const LAYOUT: Layout = Opened::<T, WRITES>::LAYOUT;

    #[track_caller]
    fn new(name: &str, value: *mut T, shadow: *mut T, is_forward: bool) -> Self {
        let mut this =
            Self { value, shadow, floats: Vec::new(), slopes: Vec::new(), copy: None, borrow: PhantomData };
        assert!(this.value().matches(this.shadow()), "llgrad: `{name}` and its shadow differ in shape");
        if let Layout::Scattered = Self::LAYOUT {
            this.floats = floats_of(this.value());
            this.slopes = if is_forward { floats_of(this.shadow()) } else { vec![0.0; this.floats.len()] };
            assert!(this.slopes.len() == this.floats.len(), "llgrad: `{name}` and its shadow differ in size");
        }
        this
    }

    fn value(&self) -> &T {
        unsafe { &*self.value }
    }

    fn shadow(&self) -> &T {
        unsafe { &*self.shadow }
    }
}

impl<T: Input + ?Sized, const WRITES: bool, const NEEDED: bool> Lend for Argument<'_, T, WRITES, NEEDED> {
    const MARKER: Marker = symbols::duplicated(Self::LAYOUT, NEEDED);
    const ALIASING: Marker = symbols::EXCLUSIVE;
    type Opened = Opened<T, WRITES>;
    type Last = Moved<T, WRITES>;

    fn addresses(&mut self) -> [*mut (); 2] {
        let buffer = |value: &T| value.as_owned().expect("a slice has no buffer").buffer(Sealed);
        match Self::LAYOUT {
            Layout::Inline(_) => [self.value.cast(), self.shadow.cast()],
            Layout::Buffer(_) => [buffer(self.value()), buffer(self.shadow())],
            Layout::Scattered => [self.floats.as_mut_ptr().cast(), self.slopes.as_mut_ptr().cast()],
        }
    }

    #[inline(always)]
    unsafe fn open(&self, floats: *mut ()) -> Opened<T, WRITES> {
        let owner = match Self::LAYOUT {
            Layout::Inline(_) => MaybeUninit::uninit(),
            Layout::Buffer(_) => {
                let owner = self.value().as_owned().expect("a slice has no buffer");
                MaybeUninit::new(unsafe { owner.with_buffer(floats, Sealed) })
            }
            Layout::Scattered => {
                let floats = unsafe { core::slice::from_raw_parts(floats.cast(), self.floats.len()) };
                MaybeUninit::new(self.value().copy_with(&mut in_turn(floats)))
            }
        };
        Opened { in_place: T::relocate(self.value, floats, Sealed), owner }
    }

    #[inline(always)]
    fn close(opened: Opened<T, WRITES>) -> Self::Last {
        Moved::new(|| unsafe { ManuallyDrop::new(opened).owner.assume_init_read() })
    }

    #[inline(always)]
    fn weigh(&self, last: &Self::Last) -> f64 {
        let Some(last) = last.get() else { return 0.0 };
        let mut is_zero = true;
        self.shadow().visit(&mut |seed| is_zero &= seed == 0.0);
        // Nested derivatives need the product with a zero too. Only a change of shape rules it out.
        let seed = self.shadow().copy_with(&mut |seed| seed);
        if is_zero && !last.has_shape_of(&seed) { 0.0 } else { dot(last, &seed) }
    }

    fn give_back(self, last: Self::Last, tangent: Option<Self::Last>) {
        let mut slope = in_turn(&self.slopes);
        let shadow = match (Self::LAYOUT, tangent.map(Moved::take)) {
            (Layout::Inline(_) | Layout::Buffer(_), _) | (_, Some(None)) => return,
            (_, Some(Some(tangent))) => tangent,
            (_, None) if WRITES => self.shadow().copy_with(&mut slope),
            (_, None) => self.shadow().copy_with(&mut |sum| sum + slope(sum)),
        };
        // Safety: each is borrowed mutably in the cases that get here.
        unsafe {
            (*self.shadow).assign(shadow);
            last.take().into_iter().for_each(|last| (*self.value).assign(last));
        }
    }
}

/// A raw pointer and its shadow, which nothing checks.
pub struct Pointer<T>([*mut T; 2]);

impl<T> Pointer<T> {
    /// # Safety
    ///
    /// The shadow must have the layout of all that the function reaches through the pointer.
    pub unsafe fn new(value: *const T, shadow: *const T) -> Self {
        Self([value.cast_mut(), shadow.cast_mut()])
    }
}

impl<T> Lend for Pointer<T> {
    const MARKER: Marker = symbols::DUPLICATED;
    const ALIASING: Marker = symbols::MAY_ALIAS;
    type Opened = *mut T;
    type Last = ();

    fn addresses(&mut self) -> [*mut (); 2] {
        self.0.map(<*mut T>::cast)
    }
    unsafe fn open(&self, floats: *mut ()) -> *mut T {
        floats.cast()
    }
    fn close(_: *mut T) {}
    fn weigh(&self, _: &()) -> f64 {
        0.0
    }
    fn give_back(self, _: (), _: Option<()>) {}
}
