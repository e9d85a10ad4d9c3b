//! `llgrad_gpu`: a kernel's place in its grid, and the maths that `core` lacks.
//!
//! llgrad compiles this crate along with each Rust file that it makes kernels of.

#![no_std]

#[derive(Clone, Copy)]
pub struct Dim3 {
    pub x: u32,
    pub y: u32,
    pub z: u32,
}

/// Stable Rust cannot name LLVM's intrinsics, so llgrad turns `llgrad.nvvm.` into `llvm.nvvm.`.
macro_rules! register {
    ($(#[$doc:meta])* $name:ident = $register:literal) => {
        $(#[$doc])*
        #[inline]
        pub fn $name() -> Dim3 {
            unsafe extern "C" {
                #[link_name = concat!("llgrad.nvvm.read.ptx.sreg.", $register, ".x")]
                safe fn x() -> u32;
                #[link_name = concat!("llgrad.nvvm.read.ptx.sreg.", $register, ".y")]
                safe fn y() -> u32;
                #[link_name = concat!("llgrad.nvvm.read.ptx.sreg.", $register, ".z")]
                safe fn z() -> u32;
            }
            Dim3 { x: x(), y: y(), z: z() }
        }
    };
}

register! {
    /// This thread's place in its block.
    thread_idx = "tid"
}
register! {
    /// This block's place in the grid.
    block_idx = "ctaid"
}
register! {
    /// The threads in a block.
    block_dim = "ntid"
}
register! {
    /// The blocks in the grid.
    grid_dim = "nctaid"
}

/// Each method, with its name in CUDA's maths library.
macro_rules! maths {
    ($($method:ident($($other:ident)?) = $name:literal,)*) => {
        /// The methods that `std` gives to floats.
        pub trait Float {
            $(fn $method(self $(, $other: Self)?) -> Self;)*
        }
        maths!(f32, "f": $($method($($other)?) = $name,)*);
        maths!(f64, "": $($method($($other)?) = $name,)*);
    };
    ($ty:ty, $suffix:literal: $($method:ident($($other:ident)?) = $name:literal,)*) => {
        impl Float for $ty {$(
            #[inline]
            fn $method(self $(, $other: Self)?) -> Self {
                unsafe extern "C" {
                    #[link_name = concat!("__nv_", $name, $suffix)]
                    safe fn function(x: $ty $(, $other: $ty)?) -> $ty;
                }
                function(self $(, $other)?)
            }
        )*}
    };
}

maths! {
    sqrt() = "sqrt",
    cbrt() = "cbrt",
    exp() = "exp",
    exp_m1() = "expm1",
    ln() = "log",
    ln_1p() = "log1p",
    powf(power) = "pow",
    sin() = "sin",
    cos() = "cos",
    tan() = "tan",
    asin() = "asin",
    acos() = "acos",
    atan() = "atan",
    atan2(x) = "atan2",
    hypot(y) = "hypot",
    sinh() = "sinh",
    cosh() = "cosh",
    tanh() = "tanh",
    erf() = "erf",
    floor() = "floor",
    ceil() = "ceil",
}
