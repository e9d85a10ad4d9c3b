//! Projects of several targets: CMake's package, and the shared libraries that it relies on.

#[path = "../common/mod.rs"]
mod common;
mod package;
mod shared;
