//! Feeds `llgrad` random programs, damaged files and garbled arguments.
//!
//! It may accept or refuse each. A panic, a signal, a hang or invalid output fails the test.
//!
//! `LLGRAD_SEEDS=100..200` tries those seeds, or the one seed given, in place of the quick slice.
//! `--nocapture` shows how each test's inputs fared. Inputs that fail stay in `target/tmp/stress/`.

mod arguments;
mod campaign;
#[path = "../common/mod.rs"]
mod common;
mod damage;
mod extremes;
mod files;
mod programs;
