//! The bridge to LLVM: the only home of its handles, and of `unsafe`.

#![allow(unsafe_code)]

mod bridge;
mod derive;
pub mod emit;
mod lift;
mod lower;
pub mod machine;
mod pseudo;
pub mod raw;
mod workshop;

pub use derive::{define, define_with, missing_bodies};
