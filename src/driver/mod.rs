//! Builds what clang would build from the same arguments, with every request resolved.
//!
//! clang plans the build (`-###`), so none of its options are parsed here. We run its jobs, and step
//! into two kinds: a compilation, between the front end and the optimiser, and a link.

mod clang;
mod compile;
pub mod cuda;
mod headers;
mod inputs;
mod job;
mod link;
mod merge;
mod process;
mod search;
mod unit;

use anyhow::Result;
use llgrad::options::Options;

pub use clang::{Clang, Language};
use compile::Compilation;
pub use process::{Failed, Scratch, execute};

/// What the jobs of one build share.
struct Build<'a> {
    clang: Clang,
    scratch: Scratch,
    options: &'a Options,
    verbose: bool,
}

pub fn build(language: Language, args: &[String], options: &Options) -> Result<()> {
    let verbose = args.iter().any(|arg| arg == "-v" || arg == "--verbose");
    let build = Build { clang: Clang::find(language)?, scratch: Scratch::new()?, options, verbose };
    let args = &cuda::with_toolkit(args)?;
    let plan = build.clang.plan(args, &build.scratch)?;
    if !plan.jobs.iter().any(|job| job.is_link() || Compilation::of(job).is_some()) {
        return execute(&mut build.clang.command(args));
    }
    plan.print_messages(verbose);
    // The jobs for the device come before the host's compilation of the same file.
    let mut device = Vec::new();
    plan.jobs.iter().try_for_each(|job| match Compilation::of(job) {
        _ if cuda::is_for_device(job) && plan.jobs.iter().any(cuda::takes_device_code) => {
            device.extend(Compilation::of(job));
            Ok(())
        }
        Some(compilation) => compilation.with_device(std::mem::take(&mut device)).run(&build),
        None if job.is_link() => link::run(job, &build),
        None => job.run(verbose),
    })
}
