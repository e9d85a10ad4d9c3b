//! The functions of Rust's standard library that are best left to it. Formatting calls through many
//! pointers, each of which could lead to much of a large program.

use super::{Known, Table, find};
use crate::ir::Effect;

const ROWS: Table = &[
    (Known::Closed(Effect::Observe), "std::io::stdio::_print std::io::stdio::_eprint"),
    (Known::Format, "alloc::fmt::format::format_inner"),
];

pub fn lookup(symbol: &str) -> Option<Known> {
    // Most symbols are not worth demangling.
    let is_candidate = symbol.contains("2io5stdio") || symbol.contains("3fmt6format");
    find(ROWS, &format!("{:#}", rustc_demangle::try_demangle(is_candidate.then_some(symbol)?).ok()?))
}
