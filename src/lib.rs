//! Automatic differentiation as an LLVM pass. `docs/architecture.md` is the map of this crate.

#![deny(unsafe_code)]

pub mod activity;
pub mod analysis;
pub mod ir;
pub mod llvm;
pub mod options;
pub mod passes;
pub mod refusal;
pub mod request;
pub mod rules;
pub mod tbr;
