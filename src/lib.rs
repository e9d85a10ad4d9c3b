//! Automatic differentiation as an LLVM pass. `docs/architecture.md` is the map of this crate.

#![deny(unsafe_code)]

pub mod llvm;
pub mod options;
pub mod refusal;
pub mod request;
