//! Launches the kernels of a PTX file through cust. It needs no LLVM, and no CUDA until [`Gpu::open`].
//!
//! This has run only against the mock driver in `tests`, and not on a GPU.

pub mod description;
pub mod driver;
mod error;
mod gpu;
mod program;

pub use error::Error;
pub use gpu::Gpu;
pub use program::{Argument, Program, Shape};
