//! One command of clang's plan.

use std::process::Command;

use anyhow::Result;

#[derive(Clone)]
pub struct Job {
    pub program: String,
    pub args: Vec<String>,
}

impl Job {
    /// Reads a command as `-###` quotes it.
    pub fn parse(quoted: &str) -> Option<Self> {
        let mut words = shlex::split(quoted)?.into_iter();
        Some(Self { program: words.next()?, args: words.collect() })
    }

    pub fn has(&self, flag: &str) -> bool {
        self.args.iter().any(|arg| arg == flag)
    }

    /// Whether this runs an ELF linker. Those go by many names, but clang gives all of them this flag.
    pub fn is_link(&self) -> bool {
        self.has("--eh-frame-hdr")
    }

    /// Runs the job. `verbose` prints it first, as `clang -v` does: CMake and libtool read that.
    pub fn run(&self, verbose: bool) -> Result<()> {
        if verbose {
            eprintln!(" \"{}\" {}", self.program, self.args.join(" "));
        }
        super::execute(Command::new(&self.program).args(&self.args))
    }
}
