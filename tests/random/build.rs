//! Builds many programs into one executable, with the oracle or with llgrad, and runs one at a time.
//!
//! Every step is a line of shell, so that the script that repeats a failure is what ran.

use std::process::Command;

use tempfile::TempDir;

use crate::batch::{Batch, Mode};
use crate::fault::{Class, Fault};
use crate::generate::Program;
use crate::language::Language;
use crate::rows::Rows;

/// A step that needs more processor time than this has hung. A busy machine does not change that.
const BUILD_SECONDS: u32 = 120;
const RUN_SECONDS: u32 = 10;

/// Sets the variables that steps use.
fn preamble() -> String {
    let llgrad = std::env::var("LLGRAD").unwrap_or(env!("CARGO_BIN_EXE_llgrad").into());
    let llgrad = which::which(llgrad).expect("LLGRAD names a program");
    let quoted = |text: &str| shlex::try_quote(text).expect("a path has no null").into_owned();
    format!(
        "LLGRAD=${{LLGRAD:-{}}}\nCLANG=${{LLGRAD_CLANG:-clang-22}}\nROOT={}\n\
         export SUPPORT=\"$ROOT/tests/random\"\n",
        quoted(&llgrad.to_string_lossy()),
        quoted(env!("CARGO_MANIFEST_DIR")),
    )
}

/// The arguments with which clang compiles the driver of these programs.
fn driver(programs: &[&Program]) -> String {
    let list: String = programs.iter().map(|one| format!("X({}, {})", one.seed, one.offset)).collect();
    format!(r#"-w -I "$ROOT/api/include" '-DPROGRAMS(X)={list}' "$SUPPORT/c/driver.c""#)
}

fn front_end(batch: Batch) -> String {
    format!("FLAGS='{}'\n{}", batch.flags(), batch.language.front_end)
}

/// The steps from `programs.bc` to `a.out`.
fn differentiation(batch: Batch, mode: &Mode, programs: &[&Program]) -> [String; 4] {
    let Mode { macros, options, .. } = mode;
    let level = if batch.optimises(mode) { "-O2" } else { "-O0" };
    // Vectors that the two sides pass between them must agree on their registers.
    let target = if batch.flags().contains("=native") { "-march=native" } else { "" };
    let driver = driver(programs);
    [
        format!("$CLANG -O2 {target} -Xclang -disable-llvm-passes {macros} {driver} -c -emit-llvm"),
        "llvm-link-22 --only-needed --internalize --suppress-warnings driver.bc programs.bc -o input.bc"
            .into(),
        format!(r#""$LLGRAD" opt {options} input.bc -o output.bc"#),
        format!("$CLANG {level} {target} -w output.bc -lm"),
    ]
}

/// With `MALLOC_PERTURB_`, glibc fills new and freed blocks with rubbish.
fn execution(program: &Program, nudge: f64) -> String {
    format!("MALLOC_PERTURB_=191 ./a.out {} {nudge}", program.seed)
}

/// A script that builds and runs one program, in a directory that holds the language's source file.
pub fn script(batch: Batch, mode: &Mode, program: &Program) -> String {
    let steps = differentiation(batch, mode, &[program]).join("\n");
    format!("set -e\n{}{}\n{steps}\n{}\n", preamble(), front_end(batch), execution(program, 0.0))
}

/// A directory with compiled programs, and the executable that was last made of them.
pub struct Workspace(TempDir);

impl Workspace {
    fn new(language: &Language, programs: &[Program]) -> Self {
        let directory = tempfile::tempdir().expect("a temporary directory can be made");
        std::fs::write(directory.path().join(language.file), language.source(programs))
            .expect("it is writable");
        Self(directory)
    }

    /// Builds the executable that computes with dual numbers.
    pub fn oracle(language: &Language, programs: &[Program]) -> Result<Self, Fault> {
        let (workspace, driver) = (Self::new(language, programs), driver(&Vec::from_iter(programs)));
        workspace.step(language.oracle, BUILD_SECONDS)?;
        workspace
            .step(&format!("$CLANG -x c++ -fno-exceptions {driver} -x none duals -lm"), BUILD_SECONDS)?;
        Ok(workspace)
    }

    /// Runs the front end, which all modes share.
    pub fn subject(batch: Batch, programs: &[Program]) -> Result<Self, Fault> {
        let workspace = Self::new(batch.language, programs);
        workspace.step(&front_end(batch), BUILD_SECONDS)?;
        Ok(workspace)
    }

    /// Builds an executable with the derivatives of some of the programs.
    pub fn differentiate(&self, batch: Batch, mode: &Mode, programs: &[&Program]) -> Result<(), Fault> {
        let steps = differentiation(batch, mode, programs);
        steps.iter().try_for_each(|line| self.step(line, BUILD_SECONDS).map(drop))
    }

    /// Runs a program on its inputs, each moved by the relative amount `nudge`.
    pub fn run(&self, program: &Program, nudge: f64) -> Result<Rows, Fault> {
        self.step(&execution(program, nudge), RUN_SECONDS).map(|printed| Rows::parse(&printed))
    }

    fn step(&self, line: &str, seconds: u32) -> Result<String, Fault> {
        let script = format!("ulimit -c 0\nulimit -t {seconds}\n{}{line}", preamble());
        let mut shell = Command::new("sh");
        shell.args(["-ec", &script]).env_remove("LLGRAD").current_dir(&self.0);
        let output = shell.output().expect("`sh` is installed");
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        let errors = String::from_utf8_lossy(&output.stderr);
        let class = match output.status.code() {
            Some(1) if line.starts_with("\"$LLGRAD\"") => Class::Refusal,
            _ if line.contains("./a.out") && errors.starts_with("llgrad: ") => Class::Stop,
            _ => Class::Crash,
        };
        let ending = format!("`{line}` ended with {}", output.status);
        Err(Fault { class, message: if class == Class::Crash { errors + &*ending } else { errors }.into() })
    }
}
