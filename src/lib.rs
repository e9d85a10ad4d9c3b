//! Automatic differentiation as an LLVM pass. `docs/architecture.md` is the map of this crate.

#![deny(unsafe_code)]

pub mod activity;
pub mod analysis;
pub mod ir;
pub mod llvm;
pub mod options;
pub mod passes;
pub mod refusal;
pub mod remarks;
pub mod request;
pub mod rules;
pub mod tbr;

use inkwell::module::Module;

use options::Options;
use refusal::Refusal;

/// Replaces every request in a module by a call of its derivative, and defines those derivatives.
pub fn resolve(module: &Module, options: &Options) -> Result<(), Refusal> {
    let requests = llvm::requests::collect(module)?;
    llvm::define(module, &requests, options)
}
