//! Builds what clang would build from the same arguments, with every request resolved.
//!
//! clang plans the build (`-###`), so none of its options are parsed here. We run its jobs, and step
//! into two kinds: a compilation, between the front end and the optimiser, and a link.

pub mod carried;
mod clang;
mod compile;
pub mod cuda;
mod inputs;
mod job;
mod link;
mod merge;
pub mod plugin;
mod process;
pub mod rust;
mod search;
mod shared;
mod unit;

use anyhow::Result;
use llgrad::options::Options;

pub use clang::{Clang, Language};
use compile::Compilation;
pub use process::{Failed, Scratch, execute, output};

/// What the jobs of one build share.
struct Build<'a> {
    clang: Clang,
    scratch: Scratch,
    options: &'a Options,
    cuda: cuda::Arguments,
    verbose: bool,
}

pub fn build(language: Language, args: &[String], options: &Options) -> Result<()> {
    build_with(Clang::find(language)?, args, options)
}

pub fn build_with(clang: Clang, args: &[String], options: &Options) -> Result<()> {
    let cuda = cuda::Arguments::parse(args)?;
    let args = &cuda.for_host()?;
    let verbose = args.iter().any(|arg| arg == "-v" || arg == "--verbose");
    let build = Build { clang, scratch: Scratch::new()?, options, cuda, verbose };
    if build.cuda.links_device {
        return cuda::link_device(&build);
    }
    let plan = build.clang.plan(args, &build.scratch)?;
    if !plan.jobs.iter().any(|job| job.is_link() || Compilation::of(job).is_some()) {
        return execute(&mut build.clang.command(args));
    }
    plan.print_messages(verbose);
    let device_jobs = build.cuda.device_jobs(&build.clang, &build.scratch)?;
    plan.jobs.iter().try_for_each(|job| match Compilation::of(job) {
        Some(compilation) => compilation.with_device(&device_jobs).run(&build),
        None if job.is_link() => link::run(job, &build),
        None => job.run(verbose),
    })
}
