//! The precision that the build chooses.

#[cfg(real = "double")]
pub type Real = f64;
#[cfg(real = "float")]
pub type Real = f32;
