//! Has clang plan each half of a CUDA file apart, and gets the device's IR as it was written.

use anyhow::Result;

use super::Arguments;
use crate::driver::job::Job;
use crate::driver::{Clang, Scratch, execute};

const CHECK_ONLY: &str = "-fsyntax-only";

/// With these, clang's own plan has what the user wants.
const ONE_SIDED: [&str; 5] =
    [CHECK_ONLY, "--cuda-device-only", "--offload-device-only", "--cuda-host-only", "--offload-host-only"];

impl Arguments {
    fn has_cuda_file(&self) -> bool {
        let names_language = self.rest.windows(2).any(|pair| pair == ["-x", "cuda"]);
        names_language || self.rest.iter().any(|arg| arg.ends_with(".cu") || arg == "-xcuda")
    }

    fn has_two_halves(&self) -> bool {
        self.has_cuda_file() && !self.rest.iter().any(|arg| ONE_SIDED.contains(&arg.as_str()))
    }

    /// clang's arguments for all but the device's halves.
    pub fn for_host(&self) -> Result<Vec<String>> {
        self.for_clang(if self.has_two_halves() { &["--cuda-host-only"] } else { &[] })
    }

    /// A job for the device's half of each CUDA file, which [`emit`] can run. As with nvcc, the
    /// user's `-O` and `-g` are for the host.
    pub(in crate::driver) fn device_jobs(&self, clang: &Clang, scratch: &Scratch) -> Result<Vec<Job>> {
        if !self.has_two_halves() {
            return Ok(Vec::new());
        }
        let mut flags = vec!["--cuda-device-only", CHECK_ONLY, "-Qunused-arguments", "-O3", "-g0"];
        flags.extend(["-include", "llgrad/cuda_prelude.h"]);
        flags.extend(self.settings.arithmetic.unfused.then_some("-ffp-contract=off"));
        let args = self.for_clang(&flags)?;
        let mut jobs = clang.plan(&args, scratch)?.jobs;
        if jobs.is_empty() {
            // clang may have an error to give.
            execute(&mut clang.command(&args))?;
        }
        jobs.retain(|job| job.has("-fcuda-is-device"));
        Ok(jobs)
    }

    fn for_clang(&self, last: &[&str]) -> Result<Vec<String>> {
        let toolkit = self.settings.toolkit();
        // As with nvcc, a plain C++ file can include CUDA's headers.
        let headers = toolkit.iter().flat_map(|toolkit| toolkit.headers());
        let mut added: Vec<_> = headers.flat_map(|folder| ["-idirafter".into(), folder]).collect();
        let mut rest = self.rest.clone();
        if self.has_cuda_file() {
            added.push(format!("--cuda-path={}", toolkit?.root.display()));
            added.push(format!("--offload-arch={}", self.settings.architecture().for_clang()));
            added.extend(["--no-offload-new-driver", "-Wno-unknown-cuda-version"].map(String::from));
            // It would cut each compilation into jobs of its own.
            rest.retain(|arg| !arg.trim_start_matches('-').starts_with("save-temps"));
        }
        added.insert(0, "--start-no-unused-arguments".into());
        added.push("--end-no-unused-arguments".into());
        Ok(added.into_iter().chain(rest).chain(last.iter().map(|&flag| flag.into())).collect())
    }
}

/// Runs a device's job with other flags in place of its action. They must name an output.
pub(in crate::driver) fn emit(job: &Job, flags: &[&str], verbose: bool) -> Result<()> {
    let mut args = without_libdevice(&job.args);
    args.retain(|arg| arg != CHECK_ONLY);
    args.extend(flags.iter().map(|&flag| flag.into()));
    Job { program: job.program.clone(), args }.run(verbose)
}

/// libdevice's bodies are tricks on bits, so it is linked after the derivatives are made.
pub(in crate::driver) fn without_libdevice(flags: &[String]) -> Vec<String> {
    let mut flags = flags.to_vec();
    let is_libdevice = |pair: &[String]| pair[0] == "-mlink-builtin-bitcode" && pair[1].contains("libdevice");
    if let Some(at) = flags.windows(2).position(is_libdevice) {
        flags.drain(at..at + 2);
    }
    flags
}
