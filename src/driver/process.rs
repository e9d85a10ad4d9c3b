//! Runs other programs, and keeps the files that pass between them.

use std::cell::Cell;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, bail};

/// The signal for a reader that has seen enough, as `head` does.
const SIGPIPE: i32 = 13;

/// A program that failed, and has had its chance to say why.
#[derive(Debug, thiserror::Error)]
#[error("exit code {code}")]
pub struct Failed {
    pub code: u8,
}

/// Runs a program to its end, on our own standard streams.
pub fn execute(command: &mut Command) -> Result<()> {
    finish(command).map(drop)
}

/// The same, but gives its standard output.
pub fn output(command: &mut Command) -> Result<String> {
    Ok(String::from_utf8_lossy(&finish(command.stdout(Stdio::piped()))?).into_owned())
}

fn finish(command: &mut Command) -> Result<Vec<u8>> {
    let name = Path::new(command.get_program()).file_name().unwrap_or_default().display().to_string();
    let child = command.spawn().with_context(|| format!("cannot run `{name}`"))?;
    let Output { status, stdout, .. } = child.wait_with_output()?;
    match (status.code(), status.signal()) {
        (Some(0), _) => Ok(stdout),
        (Some(code), _) => bail!(Failed { code: code as u8 }),
        (None, signal) => {
            if signal != Some(SIGPIPE) {
                eprintln!("error: `{name}` ended with {status}");
            }
            bail!(Failed { code: 128 + signal.unwrap_or_default() as u8 })
        }
    }
}

/// A temporary directory.
pub struct Scratch {
    directory: tempfile::TempDir,
    files: Cell<usize>,
}

impl Scratch {
    pub fn new() -> Result<Self> {
        let directory =
            tempfile::TempDir::with_prefix("llgrad-").context("cannot make a temporary directory")?;
        Ok(Self { directory, files: Cell::new(0) })
    }

    pub fn directory(&self) -> &Path {
        self.directory.path()
    }

    /// An unused path that ends in `name`.
    pub fn path(&self, name: &str) -> String {
        let number = self.files.replace(self.files.get() + 1);
        format!("{}/{number}-{name}", self.directory().display())
    }

    /// Makes a new file, and gives its path.
    pub fn write(&self, name: &str, contents: &[u8]) -> Result<String> {
        let path = self.path(name);
        std::fs::write(&path, contents).with_context(|| format!("cannot write `{path}`"))?;
        Ok(path)
    }
}
