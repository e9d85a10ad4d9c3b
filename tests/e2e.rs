//! Builds and runs each program under `tests/e2e/`, at `-O0` and at `-O2`. It passes by exiting with 0.
//! CUDA runs in the emulator, which fails it for a race.
//!
//! The comment that opens a program can ask for something else:
//!
//! - `// error: TEXT`: the build must fail, and print TEXT.
//! - `// stops: TEXT`: the program must fail, and print TEXT.
//! - `// flags: FLAGS`: more arguments for the compiler, with paths relative to the program.

mod common;

use std::path::PathBuf;
use std::process::{Command, ExitCode, Output};

use libtest_mimic::{Arguments, Failed, Trial};
use walkdir::WalkDir;

/// A program that runs for longer than this has hung.
const SECONDS: &str = "60";

fn main() -> ExitCode {
    let root = common::repository("tests/e2e");
    let mut trials = Vec::new();
    for entry in WalkDir::new(&root).sort_by_file_name() {
        let source = entry.expect("tests/e2e is readable").into_path();
        let driver = match source.extension().and_then(|extension| extension.to_str()) {
            Some("c") => "cc",
            Some("cpp" | "cu") => "c++",
            _ => continue,
        };
        // CUDA's headers take seconds to compile, and what is refused there does not depend on the level.
        let is_limit =
            |prefix| source.file_name().is_some_and(|name| name.to_string_lossy().starts_with(prefix));
        let is_once = source.starts_with(root.join("cuda")) && ["refuse_", "stop_"].into_iter().any(is_limit);
        for level in ["-O0", "-O2"].into_iter().skip(is_once.into()) {
            let name = format!("{} {level}", source.strip_prefix(&root).expect("it is inside").display());
            let case = Case { source: source.clone(), driver, level };
            trials.push(Trial::test(name, move || case.check()));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

struct Case {
    source: PathBuf,
    driver: &'static str,
    level: &'static str,
}

impl Case {
    fn check(&self) -> Result<(), Failed> {
        let text = std::fs::read_to_string(&self.source)?;
        let directive = |name| common::directives(&text, name);
        let scratch = tempfile::tempdir()?;
        let program = scratch.path().join("program");

        let mut build = Command::new(env!("CARGO_BIN_EXE_llgrad"));
        build.current_dir(self.source.parent().expect("it is a file"));
        build.args([self.driver, self.level]).args(self.source.file_name()).arg("-o").arg(&program);
        build.args(directive("flags:").iter().flat_map(|flags| flags.split_whitespace())).arg("-lm");
        build
            .args(self.source.extension().filter(|&extension| extension == "cu").map(|_| "-fllgrad-emulate"));
        let errors = directive("error:");
        expect("the build", &build.output()?, &errors)?;
        if !errors.is_empty() {
            return Ok(());
        }
        let run = Command::new("timeout").arg(SECONDS).arg(program).current_dir(&scratch).output()?;
        expect("the program", &run, &directive("stops:"))
    }
}

/// Checks that a step failed with all of these messages, or succeeded if there are none.
fn expect(step: &str, output: &Output, messages: &[&str]) -> Result<(), Failed> {
    let printed = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    if output.status.success() != messages.is_empty() || printed.contains("panicked at") {
        return Err(format!("{step} ended with {}\n{printed}", output.status).into());
    }
    match messages.iter().find(|&message| !printed.contains(message)) {
        Some(missing) => Err(format!("{step} did not print `{missing}`\n{printed}").into()),
        None => Ok(()),
    }
}
