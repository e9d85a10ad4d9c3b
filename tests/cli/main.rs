//! Runs the `llgrad` command as its users do.

mod cc;
#[path = "../common/mod.rs"]
mod common;
mod grad;
mod link;
mod long;
mod opt;
mod pointers;
mod refusals;
mod tape;
mod tuning;
