//! Builds many programs into one executable, with the oracle or with llgrad, and runs one at a time.

use std::process::Command;

use tempfile::TempDir;

use crate::generate::Program;
use crate::rows::Rows;
use crate::text::render;

/// Consecutive seeds share their compiler flags, and so can share a file, in groups of this many.
pub const BATCH: u64 = 5;
/// The flags of each batch in turn, and whether clang optimises, and so vectorises, before llgrad runs.
const LEVELS: &[(&str, bool)] = &[
    ("-O2", false),
    ("-O0", false),
    ("-O3 -march=native", false),
    ("-O3 -march=native", true),
    ("-O2 -g -fno-strict-aliasing", false),
    ("-O2 -fno-math-errno", true),
    ("-O3 -march=native -ffast-math", false),
];
const HEADERS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/random/c");
const API: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/api/include");
/// A step that takes longer than this has hung.
const SECONDS: &str = "60";

/// One translation unit, with a `main` that runs the program whose seed it is given.
pub fn source(programs: &[&Program]) -> String {
    let functions: String = programs.iter().map(|program| render(&program.text)).collect();
    let list: String =
        programs.iter().map(|program| format!(" X({}, {})", program.seed, program.offset)).collect();
    format!("#include \"program.h\"\n{functions}#define PROGRAMS(X){list}\n#include \"driver.h\"\n")
}

/// The commands that turn a source file into `a.out`. The first lacks the file's name.
pub struct Compiler(Vec<Vec<String>>);

impl Compiler {
    fn step(program: &str, flags: &str) -> Vec<String> {
        [program].into_iter().chain(flags.split_whitespace()).map(String::from).collect()
    }

    fn clang(flags: &str) -> Vec<String> {
        Self::step(&std::env::var("LLGRAD_CLANG").unwrap_or("clang-22".into()), flags)
    }

    pub fn oracle() -> Self {
        Self(vec![Self::clang("-x c++ -fno-exceptions -lm")])
    }

    pub fn llgrad(seed: u64, flags: &str) -> Self {
        let (level, optimised_first) = LEVELS[(seed / BATCH) as usize % LEVELS.len()];
        let llgrad =
            |input| Self::step(env!("CARGO_BIN_EXE_llgrad"), &format!("cc {level} {flags} {input} -lm"));
        if !optimised_first {
            return Self(vec![llgrad("")]);
        }
        let macros = Vec::from_iter(flags.split_whitespace().filter(|flag| flag.starts_with("-D"))).join(" ");
        Self(vec![Self::clang(&format!("{level} {macros} -S -emit-llvm -o random.ll")), llgrad("random.ll")])
    }

    pub fn commands(&self, file: &str) -> Vec<Vec<String>> {
        let mut commands = self.0.clone();
        let before = commands[0].iter().position(|word| word == "-lm").unwrap_or(commands[0].len());
        commands[0].splice(before..before, ["-w", "-I", HEADERS, "-I", API, file].map(String::from));
        commands
    }

    pub fn build(&self, programs: &[&Program]) -> Result<Executable, String> {
        let directory = tempfile::tempdir().expect("a temporary directory can be made");
        std::fs::write(directory.path().join("random.c"), source(programs)).expect("it is writable");
        for words in self.commands("random.c") {
            output("the build", Command::new("timeout").arg(SECONDS).args(words).current_dir(&directory))?;
        }
        Ok(Executable(directory))
    }
}

pub struct Executable(TempDir);

impl Executable {
    /// Runs a program on its inputs, each moved by the relative amount `nudge`.
    pub fn run(&self, program: &Program, nudge: f64) -> Result<Rows, String> {
        let mut command = Command::new("timeout");
        command
            .arg(SECONDS)
            .arg(self.0.path().join("a.out"))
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
