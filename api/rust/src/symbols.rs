//! The symbols that llgrad looks for, and what a build without it says.

use crate::input::{Layout, Precision};

/// Says what the operands after it are. It must be a constant where a request is made.
pub type Marker = *const i32;

macro_rules! symbols {
    (requests: $($request:ident $(-> $result:ty)?),*; markers: $($marker:ident)*) => {
        unsafe extern "C-unwind" {
            $(pub fn $request(target: *const (), ...) $(-> $result)?;)*
            $(static $marker: i32;)*
        }

        // Where a request is left, the link fails and shows this name, even for a shared library.
        #[cfg(all(target_os = "linux", not(llgrad)))]
        core::arch::global_asm!(
            r#".pushsection .data.llgrad_advice, "aw""#,
            $(concat!(".weak ", stringify!($request), "; ", stringify!($request), ":"),)*
            $(concat!(".weak ", stringify!($marker), "; ", stringify!($marker), ":"),)*
            concat!(".dc.a ", advice!(), "; .hidden ", advice!()),
            ".popsection",
        );
    };
}

#[allow(unused_macros)]
macro_rules! advice {
    () => {
        r#""derivatives need llgrad: run `cargo llgrad init` once, or build with `cargo llgrad build`""#
    };
}

symbols! {
    requests: __llgrad_reverse_rust, __llgrad_forward_rust -> f64;
    markers: __llgrad_const __llgrad_dup __llgrad_dup_doubles __llgrad_dup_floats
        __llgrad_dup_no_need_doubles __llgrad_dup_no_need_floats __llgrad_exclusive __llgrad_may_alias
}

pub use {__llgrad_forward_rust as forward, __llgrad_reverse_rust as reverse};

pub const CONSTANT: Marker = &raw const __llgrad_const;
pub const EXCLUSIVE: Marker = &raw const __llgrad_exclusive;
pub const MAY_ALIAS: Marker = &raw const __llgrad_may_alias;
pub const DUPLICATED: Marker = &raw const __llgrad_dup;

/// The marker for the floats of an argument. Those of a scattered one are flattened to doubles.
pub const fn duplicated(layout: Layout, is_needed: bool) -> Marker {
    let (Layout::Inline(precision) | Layout::Buffer(precision)) = layout else {
        return &raw const __llgrad_dup_doubles;
    };
    match (precision, is_needed) {
        (Precision::Single, true) => &raw const __llgrad_dup_floats,
        (Precision::Double, true) => &raw const __llgrad_dup_doubles,
        (Precision::Single, false) => &raw const __llgrad_dup_no_need_floats,
        (Precision::Double, false) => &raw const __llgrad_dup_no_need_doubles,
    }
}

/// Derivatives call this in place of `core::fmt::write`, whose many calls through pointers hide what
/// they touch. The library then does the formatting, out of llgrad's sight.
#[cfg(llgrad)]
#[used]
static KEEP: fn(&mut dyn core::fmt::Write, core::fmt::Arguments) -> core::fmt::Result = {
    #[inline(never)]
    fn write_formatted(output: &mut dyn core::fmt::Write, text: core::fmt::Arguments) -> core::fmt::Result {
        output.write_str(&alloc::fmt::format(text))
    }
    write_formatted
};
