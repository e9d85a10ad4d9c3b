//! Cargo runs this as `cargo llgrad`, as the wrapper of rustc, and as rustdoc. `llgrad cargo` does all three.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

fn main() -> std::io::Result<ExitCode> {
    let llgrad = std::env::current_exe()?.with_file_name("llgrad");
    let error = Command::new(&llgrad).arg("cargo").args(std::env::args_os().skip(1)).exec();
    eprintln!("error: cannot run `{}`: {error}", llgrad.display());
    Ok(ExitCode::FAILURE)
}
