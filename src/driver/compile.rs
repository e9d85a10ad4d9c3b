//! Splits a compilation in two, and differentiates between the halves.
//!
//! The optimiser can lose derivatives, so it must come second. A unit with no request passes from
//! one half to the other untouched, and becomes the code that clang alone would give.

use std::path::Path;

use anyhow::Result;
use inkwell::context::Context;
use inkwell::module::Module;
use llgrad::llvm::{self, cuda, file, gaps, lending, requests};
use llgrad::options::Options;
use llgrad::refusal::Refusal;

use super::Build;
use super::cuda::front_end;
use super::job::Job;
use super::unit::{Needs, Offer, Recipe, Unit};

const EMIT_OBJECT: &str = "-emit-obj";
const ACTIONS: [&str; 4] = [EMIT_OBJECT, "-S", "-emit-llvm", "-emit-llvm-bc"];

/// The order of uses is kept because it steers the optimiser's choices.
const RAW_BITCODE: [&str; 3] = ["-emit-llvm-bc", "-disable-llvm-passes", "-emit-llvm-uselists"];

/// Has clang track source lines, as for remarks, without emitting debug information or a remark.
const TRACK_LINES: [&str; 2] = ["-opt-record-format", "yaml"];

/// A `clang -cc1` job that generates code.
pub struct Compilation<'a> {
    program: &'a str,
    flags: Vec<String>,
    action: &'a str,
    language: &'a str,
    input: &'a str,
    output: &'a str,
    /// For CUDA: the job for the device's half of the same file.
    device: Option<&'a Job>,
}

impl<'a> Compilation<'a> {
    pub fn of(job: &'a Job) -> Option<Self> {
        let mut flags: Vec<_> = job.args.iter().map(String::as_str).collect();
        if flags.first() != Some(&"-cc1") {
            return None;
        }
        let [_, language, input] = take(&mut flags, |flag| flag == "-x")?;
        let [_, output] = take(&mut flags, |flag| flag == "-o")?;
        let [action] = take(&mut flags, |flag| ACTIONS.contains(&flag))?;
        let flags = flags.into_iter().map(String::from).collect();
        Some(Self { program: &job.program, flags, action, language, input, output, device: None })
    }

    pub fn with_device(self, jobs: &'a [Job]) -> Self {
        Self {
            device: jobs.iter().find(|job| job.args.last().is_some_and(|input| input == self.input)),
            ..self
        }
    }

    /// IR would keep the lines that are tracked, so there they are tracked only to place a refusal.
    pub fn run(&self, build: &Build) -> Result<()> {
        if self.language == "ir" && Path::new(self.input).is_file() {
            // Where the reader would crash clang, this says why. Clang words all other errors.
            drop(file::read(&file::context(), &std::fs::read(self.input)?, self.input));
        }
        if !self.action.starts_with("-emit-llvm") {
            return self.run_with(&TRACK_LINES, build);
        }
        match self.run_with(&[], build) {
            Err(error) if error.is::<Refusal>() && Path::new(self.input).is_file() => {
                self.run_with(&[&TRACK_LINES[..], &["-w"]].concat(), build).and(Err(error))
            }
            outcome => outcome,
        }
    }

    fn run_with(&self, front_end: &[&str], build: &Build) -> Result<()> {
        let (raw, context) = (build.scratch.path("raw.bc"), file::context());
        let (module, bitcode) = self.front_end(front_end, &raw, &context, build)?;
        let carries_unit = self.carries_unit(&module);
        let stored_functions = gaps::stored_functions(&module);
        let lends = carries_unit && build.options.export && lending::is_lendable(&module);
        let offer = lends.then(|| Offer::make(&module, &bitcode));
        if lends {
            std::fs::write(&raw, file::bitcode(&module))?;
        }
        let mut needs = Needs::default();
        if carries_unit && !cuda::undefined(&module).is_empty() {
            needs.pending = true;
        } else if requests::present(&module) {
            needs = self.resolve(&module, carries_unit, build)?;
            if !needs.pending {
                std::fs::write(&raw, file::bitcode(&module))?;
            }
        }
        if cuda::is_unified(&module) {
            if needs.pending {
                cuda::postpone(&module);
            } else {
                super::cuda::finish(&module, &build.cuda.settings, build.options, build)?;
            }
            std::fs::write(&raw, file::bitcode(&module))?;
        }

        // The link replaces a pending unit's code, so that gets no effort.
        let effort = if needs.pending { &["-O0", "-w"][..] } else { &[] };
        self.step(&[&[self.action], effort].concat(), "ir", &raw, self.output, build)?;
        if carries_unit {
            let (flags, options) = (self.flags.clone(), build.options.clone());
            let device = self.device.map(|_| build.cuda.settings.clone());
            let recipe = Recipe { needs, stored_functions, flags, options, device, offer };
            Unit { recipe, bitcode: &bitcode }.embed(self.output, build)?;
        }
        Ok(())
    }

    /// Gives the module as it was written, and its bitcode. That of a CUDA file has both halves.
    fn front_end<'c>(
        &self,
        flags: &[&str],
        raw: &str,
        context: &'c Context,
        build: &Build,
    ) -> Result<(Module<'c>, Vec<u8>)> {
        let read = || -> Result<_> {
            let bitcode = std::fs::read(raw)?;
            Ok((file::parse(context, &bitcode, self.input)?, bitcode))
        };
        let own = Self { flags: front_end::without_libdevice(&self.flags), ..*self };
        let flags = [&RAW_BITCODE, flags].concat();
        let Some(job) = self.device else {
            own.step(&flags, self.language, self.input, raw, build)?;
            return read();
        };
        front_end::emit(job, &[&flags[..], &["-o", raw]].concat(), build.verbose)?;
        let (device, _) = read()?;
        let binary = ["-fcuda-include-gpubinary", &build.scratch.write("fatbin", b"-")?];
        own.step(&[&flags[..], &binary].concat(), self.language, self.input, raw, build)?;
        let (module, _) = read()?;
        cuda::unify(&module, device)?;
        let bitcode = file::bitcode(&module);
        Ok((module, bitcode))
    }

    /// Defines the derivatives, unless they `can_wait` for a link that may bring what they lack.
    fn resolve(&self, module: &Module, can_wait: bool, build: &Build) -> Result<Needs> {
        let requests = requests::collect(module)?;
        if can_wait && !gaps::missing_bodies(module, &requests).iter().all(|name| gaps::is_reserved(name)) {
            return Ok(Needs { pending: true, ..Needs::default() });
        }
        let options = Options { optimiser_follows: optimises(&self.flags), ..build.options.clone() };
        let attempt = llvm::attempt(module, &requests, &options);
        let pending = can_wait && attempt.lacks_code();
        if !pending {
            attempt.outcome?;
        }
        Ok(Needs { pending, open_calls: attempt.open_calls })
    }

    fn step(&self, extra: &[&str], language: &str, input: &str, output: &str, build: &Build) -> Result<()> {
        let files = ["-o", output, "-x", language, input];
        let args =
            self.flags.iter().cloned().chain(extra.iter().chain(&files).map(|&arg| arg.into())).collect();
        Job { program: self.program.into(), args }.run(build.verbose)
    }

    /// Whether the output will be an ELF object in a file of its own.
    fn carries_unit(&self, module: &Module) -> bool {
        let output = Path::new(self.output);
        let is_file = self.output != "-" && (output.is_file() || !output.exists());
        let triple = llvm::raw::Mod::of(module).triple();
        self.action == EMIT_OBJECT && is_file && (triple.contains("linux") || triple.contains("bsd"))
    }
}

/// Whether the flags of a job ask for the whole of LLVM's optimiser.
pub fn optimises(flags: &[String]) -> bool {
    let level = flags.iter().rfind(|flag| flag.starts_with("-O"));
    level.is_some_and(|level| ["-O2", "-O3", "-Ofast"].contains(&level.as_str()))
        && !flags.iter().any(|flag| flag == "-disable-llvm-passes")
}

/// Compiles bitcode to a native object, under the flags of an earlier compilation.
pub fn again(recipe: &Recipe, bitcode: &[u8], build: &Build) -> Result<String> {
    let input = build.scratch.write("linked.bc", bitcode)?;
    let output = build.scratch.path("linked.o");
    let flags = recipe.flags.iter().filter(|flag| !flag.starts_with("-flto") && *flag != "-ffat-lto-objects");
    let mut clang = build.clang.sibling("clang")?;
    super::execute(clang.args(flags).args([EMIT_OBJECT, "-o", &output, "-x", "ir", &input]))?;
    Ok(output)
}

/// Removes the last flag of a kind, with the values that follow it.
fn take<'a, const N: usize>(flags: &mut Vec<&'a str>, is: impl Fn(&str) -> bool) -> Option<[&'a str; N]> {
    let at = flags.iter().rposition(|flag| is(flag))?;
    let taken = flags.get(at..at + N)?.try_into().ok()?;
    flags.drain(at..at + N);
    Some(taken)
}
