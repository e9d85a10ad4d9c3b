//! The bridge to LLVM: the only home of its handles, and of `unsafe`.

#![allow(unsafe_code)]

mod bridge;
mod callers;
mod choices;
mod crash;
pub mod cuda;
mod derive;
mod doubts;
pub mod emit;
pub mod file;
pub mod gaps;
mod inlining;
mod labels;
pub mod lending;
mod library;
mod lift;
mod lower;
pub mod machine;
mod outline;
mod place;
pub mod prototype;
mod pseudo;
pub mod raw;
mod reach;
mod recursion;
pub mod requests;
mod swaps;
pub mod thunk;
mod twins;
mod unwieldy;
mod workshop;

pub use derive::{attempt, define, define_with};
