//! The `llgrad` command. `docs/cli.md` is its manual.

#![forbid(unsafe_code)]

mod cli;
mod driver;
mod probe;

use std::process::ExitCode;

/// The passes recurse over regions and calls. Only the pages that they touch cost memory.
const STACK_BYTES: usize = 1 << 30;

fn main() -> ExitCode {
    match std::thread::Builder::new().name("llgrad".into()).stack_size(STACK_BYTES).spawn(cli::main) {
        Ok(worker) => worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        Err(error) => cli::report(&anyhow::Error::new(error).context("cannot start a thread")),
    }
}
