//! The bridge to LLVM: the only home of its handles, and of `unsafe`.

#![allow(unsafe_code)]

mod derive;
pub mod emit;
pub mod file;
pub mod machine;
pub mod prototype;
pub mod raw;
pub mod requests;
pub mod thunk;

pub use derive::{define, missing_bodies};
