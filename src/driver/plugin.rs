//! Does the plugin's work on a module of another compiler's.

use anyhow::{Context, Error, Result};
use inkwell::module::Module;
use llgrad::llvm::raw::Mod;
use llgrad::llvm::{self, cuda, file, gaps, requests};
use llgrad::options::Options;

use super::cuda::{Arguments, finish, front_end};
use super::{Build, Clang, Language, Scratch};

/// The compiler that has loaded the plugin.
pub struct Host {
    /// The process that started it.
    pub parent: u32,
    /// Whether the module will be optimised again with others.
    pub link_follows: bool,
}

/// Gives false if the requests should wait for the link. The module is then of no more use.
pub fn resolve(module: &Module, host: &Host, options: &Options) -> Result<bool> {
    if Mod::of(module).is_gpu() {
        return resolve_on_device(module, host, options).map(|()| true);
    }
    if cuda::has_fat_binary(module) {
        return resolve_with_device(module, host, options).map(|()| true);
    }
    let requests = requests::collect(module)?;
    let lacks_bodies = || !gaps::missing_bodies(module, &requests).iter().all(|name| gaps::is_reserved(name));
    if host.link_follows && lacks_bodies() {
        return Ok(false);
    }
    let attempt = llvm::attempt(module, &requests, options);
    if host.link_follows && (attempt.lacks_code() || !attempt.open_calls.is_empty()) {
        return Ok(false);
    }
    Ok(attempt.outcome.map(|()| true)?)
}

/// For the device's half of a CUDA file.
fn resolve_on_device(module: &Module, host: &Host, options: &Options) -> Result<()> {
    cuda::unlink_libdevice(module);
    llgrad::resolve(module, options)?;
    let libdevice = host.arguments()?.settings.toolkit()?.libdevice()?;
    cuda::link_libdevice(module, &libdevice).map_err(Error::msg)
}

/// For the host's half. That has only the machine code of the other, which is therefore read again.
fn resolve_with_device(module: &Module, host: &Host, options: &Options) -> Result<()> {
    let (clang, scratch) = (Clang::find(Language::Cxx)?, Scratch::new()?);
    let build = Build { clang, scratch, options, cuda: host.arguments()?, verbose: false };
    let source = module.get_source_file_name().to_string_lossy();
    let jobs = build.cuda.device_jobs(&build.clang, &build.scratch)?;
    let job = jobs.iter().find(|job| job.args.last().is_some_and(|input| *input == source));
    let job = job.context("the plugin needs clang's driver to compile CUDA; or build with `llgrad c++`")?;

    let path = build.scratch.path("device.bc");
    front_end::emit(job, &["-emit-llvm-bc", "-disable-llvm-passes", "-w", "-o", &path], false)?;
    cuda::unify(module, file::parse_beside(module, &std::fs::read(&path)?, &source)?)?;
    llgrad::resolve(module, options)?;
    finish(module, &build.cuda.settings, options, &build)
}

impl Host {
    /// Those of clang's driver, which starts a compiler for each half of a CUDA file.
    fn arguments(&self) -> Result<Arguments> {
        let line = std::fs::read_to_string(format!("/proc/{}/cmdline", self.parent))?;
        Arguments::parse(&Vec::from_iter(line.split_terminator('\0').skip(1).map(String::from)))
    }
}
