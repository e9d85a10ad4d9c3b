//! Builds many programs into one executable, with the oracle or with llgrad, and runs one at a time.

use std::process::Command;

use tempfile::TempDir;

use crate::generate::Program;
use crate::rows::Rows;
use crate::text::render;

/// Consecutive seeds share their compiler flags, and so can share a file, in groups of this many.
pub const BATCH: u64 = 8;
const LEVELS: &[&str] = &["-O2", "-O0", "-O3 -march=native", "-O2 -g -fno-strict-aliasing"];
const HEADERS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/random/c");
/// A step that takes longer than this has hung.
const SECONDS: &str = "60";

/// One translation unit, with a `main` that runs the program whose seed it is given.
pub fn source(programs: &[&Program]) -> String {
    let functions: String = programs.iter().map(|program| render(&program.text)).collect();
    let list: String =
        programs.iter().map(|program| format!(" X({}, {})", program.seed, program.offset)).collect();
    format!("#include \"program.h\"\n{functions}#define PROGRAMS(X){list}\n#include \"driver.h\"\n")
}

/// A compiler and its flags.
pub struct Compiler(pub Vec<String>);

impl Compiler {
    fn new(program: &str, flags: &str) -> Self {
        let flags = flags.split_whitespace().chain(["-w", "-I", HEADERS]);
        Self([program].into_iter().chain(flags).map(String::from).collect())
    }

    pub fn oracle() -> Self {
        Self::new(&std::env::var("LLGRAD_CLANG").unwrap_or("clang-22".into()), "-x c++ -fno-exceptions")
    }

    pub fn llgrad(seed: u64, flags: &str) -> Self {
        let level = LEVELS[(seed / BATCH) as usize % LEVELS.len()];
        Self::new(env!("CARGO_BIN_EXE_llgrad"), &format!("cc {level} {flags}"))
    }

    pub fn build(&self, programs: &[&Program]) -> Result<Executable, String> {
        let directory = tempfile::tempdir().expect("a temporary directory can be made");
        std::fs::write(directory.path().join("random.c"), source(programs)).expect("it is writable");
        let mut command = Command::new("timeout");
        command.arg(SECONDS).args(&self.0).args(["random.c", "-lm", "-o", "random"]).current_dir(&directory);
        output("the build", &mut command).map(|_| Executable(directory))
    }
}

pub struct Executable(TempDir);

impl Executable {
    /// Runs a program on its inputs, each moved by the relative amount `nudge`.
    pub fn run(&self, program: &Program, nudge: f64) -> Result<Rows, String> {
        let mut command = Command::new("timeout");
        command
            .arg(SECONDS)
            .arg(self.0.path().join("random"))
            .args([program.seed.to_string(), nudge.to_string()]);
        // With this, glibc fills new and freed blocks with rubbish.
        command.env("MALLOC_PERTURB_", "191");
        output("the program", &mut command).map(|printed| Rows::parse(&printed))
    }
}

fn output(step: &str, command: &mut Command) -> Result<String, String> {
    let output = command.output().expect("`timeout` is installed");
    if !output.status.success() {
        return Err(format!(
            "{step} ended with {}\n{}",
            output.status,
            String::from_utf8_lossy(&output.stderr)
        ));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
