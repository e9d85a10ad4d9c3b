//! Makes a request, in the convention of `llgrad.h`.
//!
//! Its target takes a closure, which is constant, and then the addresses that have shadows. What it writes
//! is marked exclusive, so that llgrad knows that no input changes, and saves none.

use core::mem::{ManuallyDrop, MaybeUninit};

use crate::Differentiable;
use crate::argument::Lend;
use crate::differentiable::{for_tuples, is_one_float, last_float};
use crate::input::{Layout, Precision};
use crate::output::{Few, Floats, Outlet};
use crate::symbols::{self, CONSTANT, DUPLICATED, EXCLUSIVE, Marker};

/// Runs `f`, which gives a number and something to keep, and adds the number's gradient to the shadows.
#[inline(always)]
pub fn reverse<A: Arguments, K: Differentiable>(
    arguments: A,
    f: impl FnOnce(&mut A::Opened) -> (f64, K),
) -> K {
    run::<_, _, false>(arguments, f).1
}

/// Gives the result of `f` and its tangent.
#[inline(always)]
pub fn forward<A: Arguments, Y: Differentiable>(arguments: A, f: impl FnOnce(&mut A::Opened) -> Y) -> (Y, Y) {
    let (_, value, tangent) = run::<_, _, true>(arguments, |opened| (0.0, f(opened)));
    (value, tangent.expect("forward mode gives a tangent"))
}

/// Gives only the tangent. For a float, this skips work that only the value needs.
#[inline(always)]
pub fn tangent<A: Arguments, Y: Differentiable>(arguments: A, f: impl FnOnce(&mut A::Opened) -> Y) -> Y {
    if const { !is_one_float::<Y>() } {
        return forward(arguments, f).1;
    }
    let (slope, ..) = run::<_, _, true>(arguments, |opened| (last_float(&f(opened)), ()));
    // Safety: it is nothing but a float.
    unsafe { core::mem::zeroed::<Y>() }.map_floats(&mut |_| slope)
}

/// Gives what `f` keeps and, in forward mode, the tangents of both its results.
#[inline(always)]
fn run<A: Arguments, K: Differentiable, const FORWARD: bool>(
    mut arguments: A,
    f: impl FnOnce(&mut A::Opened) -> (f64, K),
) -> (f64, K, Option<K>) {
    let (mut floats, mut shadow) = (Floats::new(), Floats::new());
    let body = |arguments: &A, mut opened: A::Opened, outlet: Outlet| {
        let (objective, kept) = f(&mut opened);
        let last = A::close(opened);
        let objective = if FORWARD { objective } else { objective + arguments.weigh(&last) };
        (objective, outlet.send(&(kept, last)))
    };
    let (slope, shape) = arguments.request::<_, _, FORWARD>(body, floats.outlet(), shadow.outlet());
    let ((kept, last), tangents) = unsafe { shape.receive(floats, shadow, FORWARD) };
    let (tangent, last_tangent) = tangents.unzip();
    arguments.give_back(last, last_tangent);
    (slope, kept, tangent)
}

/// A tuple of arguments. The methods do for all of them what those of [`Lend`] do for one.
pub trait Arguments: Sized {
    type Opened;
    type Last: Differentiable;

    /// Differentiates the first result of `body`. Gives any tangent of that, and the second, which must hold nothing active.
    fn request<Body: FnOnce(&Self, Self::Opened, Outlet) -> (f64, S), S, const FORWARD: bool>(
        &mut self,
        body: Body,
        outlet: Outlet,
        shadow: Outlet,
    ) -> (f64, S);
    fn close(opened: Self::Opened) -> Self::Last;
    fn weigh(&self, last: &Self::Last) -> f64;
    fn give_back(self, last: Self::Last, tangent: Option<Self::Last>);
}

const DOUBLES: Marker = symbols::duplicated(Layout::Inline(Precision::Double), true);

macro_rules! arguments {
    ($($member:ident $at:tt)*) => {
        #[allow(non_snake_case, clippy::too_many_arguments)]
        impl<$($member: Lend),*> Arguments for ($($member,)*) {
            type Opened = ($($member::Opened,)*);
            type Last = ($($member::Last,)*);

            #[inline(always)]
            fn request<Body: FnOnce(&Self, Self::Opened, Outlet) -> (f64, S), S, const FORWARD: bool>(
                &mut self,
                body: Body,
                outlet: Outlet,
                shadow: Outlet,
            ) -> (f64, S) {
                unsafe extern "C-unwind" fn target<Body, S, $($member: Lend),*>(
                    body: &mut ManuallyDrop<Body>,
                    this: &($($member,)*),
                    result: &mut MaybeUninit<S>,
                    few: &mut Few,
                    many: &mut *mut [f64],
                    $($member: *mut ()),*
                ) -> f64
                where
                    Body: FnOnce(&($($member,)*), ($($member::Opened,)*), Outlet) -> (f64, S),
                {
                    let (body, opened) = unsafe { (ManuallyDrop::take(body), ($(this.$at.open($member),)*)) };
                    let (objective, second) = body(this, opened, Outlet { few, many });
                    result.write(second);
                    objective
                }

                let (mut body, mut result) = (ManuallyDrop::new(body), MaybeUninit::uninit());
                $(let $member = self.$at.addresses();)*
                macro_rules! ask {
                    ($request:path) => {
                        $request(
                            target::<Body, S, $($member),*> as *const (),
                            EXCLUSIVE, CONSTANT, &raw mut body,
                            EXCLUSIVE, CONSTANT, &raw const *self,
                            EXCLUSIVE, CONSTANT, &raw mut result,
                            EXCLUSIVE, DOUBLES, outlet.few, shadow.few,
                            EXCLUSIVE, DUPLICATED, outlet.many, shadow.many,
                            $($member::ALIASING, $member::MARKER, $member[0], $member[1]),*
                        )
                    };
                }
                unsafe {
                    let slope = if FORWARD { ask!(symbols::forward) } else { ask!(symbols::reverse); 0.0 };
                    (slope, result.assume_init())
                }
            }

            #[inline(always)]
            fn close(opened: Self::Opened) -> Self::Last {
                ($($member::close(opened.$at),)*)
            }

            #[inline(always)]
            fn weigh(&self, last: &Self::Last) -> f64 {
                0.0 $(+ self.$at.weigh(&last.$at))*
            }

            fn give_back(self, last: Self::Last, tangent: Option<Self::Last>) {
                match tangent {
                    Some(tangent) => { $(self.$at.give_back(last.$at, Some(tangent.$at));)* }
                    None => { $(self.$at.give_back(last.$at, None);)* }
                }
            }
        }
    };
}
for_tuples!(arguments);
