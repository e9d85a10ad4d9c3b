//! The functions of Rust's standard library that are best left to it. Formatting calls through many
//! pointers, each of which could lead to much of a large program.

use super::{Known, Table, find};
use crate::ir::Effect;

const ROWS: Table = &[
    (Known::Closed(Effect::Observe), "std::io::stdio::_print std::io::stdio::_eprint"),
    // It runs `cpuid`, once.
    (Known::Closed(Effect::Fence), "std_detect::detect::cache::detect_and_initialize"),
    (Known::Format, "alloc::fmt::format::format_inner"),
];

pub fn lookup(symbol: &str) -> Option<Known> {
    // Most symbols are not worth demangling.
    let is_candidate = ["2io5stdio", "3fmt6format", "6detect5cache"].iter().any(|part| symbol.contains(part));
    find(ROWS, &format!("{:#}", rustc_demangle::try_demangle(is_candidate.then_some(symbol)?).ok()?))
}

/// A function of the library, and the one of `llgrad-api` that stands for it where a program has that.
pub const WRITE: (&str, &str) = ("core::fmt::write", "llgrad_api::symbols::KEEP::write_formatted");
