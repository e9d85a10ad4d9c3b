//! Finds clang, and asks it what it would do.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};

use super::job::Job;
use super::{Scratch, carried};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    C,
    Cxx,
}

impl Language {
    /// The driver that can link a file. IR may have come from C++.
    pub fn of(file: &Path) -> Self {
        if file.extension().is_some_and(|extension| extension == "c") { Self::C } else { Self::Cxx }
    }
}

pub struct Clang {
    program: PathBuf,
    language: Language,
    headers: PathBuf,
}

/// What clang would do. It has no jobs where clang has an answer, or an error, of its own to give.
#[derive(Default)]
pub struct Plan {
    pub jobs: Vec<Job>,
    messages: Vec<String>,
}

impl Clang {
    pub fn find(language: Language) -> Result<Self> {
        let name = std::env::var("LLGRAD_CLANG").unwrap_or_else(|_| "clang-22".into());
        Self::named(&name, language)
    }

    pub fn named(name: &str, language: Language) -> Result<Self> {
        let program = which::which(name).ok().with_context(|| {
            format!(
                "cannot find `{name}`; install clang 22 (`apt install clang-22`), or set LLGRAD_CLANG to it"
            )
        })?;
        Ok(Self { program, language, headers: carried::headers()? })
    }

    /// Another tool of clang's installation.
    pub fn sibling(&self, name: &str) -> Result<Command> {
        let program = self.program.canonicalize()?;
        if program.file_name().is_some_and(|own| own == "clang" || own == "clang-22") {
            return Ok(Command::new(program.with_file_name(name)));
        }
        // A script or a cache stands in for clang, and may be anywhere.
        let answer = Command::new(&self.program).arg(format!("-print-prog-name={name}")).output()?;
        Ok(Command::new(String::from_utf8_lossy(&answer.stdout).trim_end()))
    }

    /// A call of clang that sees llgrad's headers, and differentiates nothing.
    pub fn command(&self, args: &[String]) -> Command {
        let mut command = Command::new(&self.program);
        command.args((self.language == Language::Cxx).then_some("--driver-mode=g++"));
        command.arg("--start-no-unused-arguments").arg("-isystem").arg(&self.headers);
        command.args(std::io::stderr().is_terminal().then_some("-fcolor-diagnostics"));
        // Under link-time optimisation an object must still be native, to have a section for its unit.
        command.args(args.iter().any(|arg| arg.starts_with("-flto")).then_some("-ffat-lto-objects"));
        command.arg("--end-no-unused-arguments").args(args);
        command
    }

    /// The jobs for these arguments, with their intermediate files in `scratch`.
    pub fn plan(&self, args: &[String], scratch: &Scratch) -> Result<Plan> {
        let mut plan = Plan::default();
        if args.iter().any(|arg| arg == "-###") {
            return Ok(plan);
        }
        let mut command = self.command(&[&["-###".into()], args].concat());
        let output = command.env("TMPDIR", scratch.directory()).stdin(Stdio::null()).output();
        let output = output.with_context(|| format!("cannot run `{}`", self.program.display()))?;
        if !output.status.success() {
            return Ok(plan);
        }
        // A job is one quoted command. It spans several lines if an argument does.
        let mut quoted = String::new();
        for line in String::from_utf8_lossy(&output.stderr).split_inclusive('\n') {
            if !quoted.is_empty() || line.starts_with(" \"") {
                quoted += line;
                plan.jobs.extend(Job::parse(&quoted).inspect(|_| quoted.clear()));
            } else if line != " (in-process)\n" {
                plan.messages.push(line.into());
            }
        }
        Ok(plan)
    }
}

impl Plan {
    /// Passes on the warnings of clang's driver, and with `verbose` its description of itself.
    pub fn print_messages(&self, verbose: bool) {
        let shown = |line: &&String| verbose || line.contains("warning: ") || line.contains("note: ");
        self.messages.iter().filter(shown).for_each(|line| eprint!("{line}"));
    }
}
