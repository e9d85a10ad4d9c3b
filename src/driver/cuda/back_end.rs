//! From a module of device code to PTX, to machine code, and to a fat binary that holds both.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, bail};
use inkwell::module::Module;
use llgrad::llvm::cuda;
use llgrad::refusal::demangle;
use llgrad_launcher::description::Resources;

use super::{Architecture, Settings};
use crate::driver::{Scratch, execute};

/// What `ptxas` made.
pub struct Assembled {
    path: String,
    /// By the name of each function.
    pub resources: BTreeMap<String, Resources>,
}

impl Settings {
    /// The module must have been through [`cuda::keep`].
    pub fn ptx(&self, module: &Module) -> Result<String> {
        self.with_target(|target| cuda::ptx(module, target))
    }

    pub fn with_target<T>(&self, work: impl FnOnce(&cuda::Target) -> Result<T, String>) -> Result<T> {
        let toolkit = self.toolkit()?;
        let target = cuda::Target {
            architecture: &self.architecture().to_string(),
            version: toolkit.ptx_version(),
            libdevice: &toolkit.libdevice()?,
            arithmetic: self.arithmetic,
            line_numbers: self.line_numbers,
        };
        work(&target).map_err(|error| anyhow!(error))
    }

    pub fn assemble(&self, ptx: &str, gpu: Architecture, scratch: &Scratch) -> Result<Assembled> {
        let (input, path) = (scratch.write("device.ptx", ptx.as_bytes())?, scratch.path("device.cubin"));
        let mut ptxas = self.toolkit()?.command("ptxas");
        let is_verbose = |flag: &&String| ["-v", "--verbose"].contains(&flag.as_str());
        ptxas.args(["-v", "--gpu-name", &gpu.to_string(), "-o", &path, &input]);
        ptxas.args(self.ptxas.iter().filter(|flag| !is_verbose(flag)));
        ptxas.args(self.line_numbers.then_some("-lineinfo"));
        ptxas.args(self.arithmetic.unfused.then_some("--fmad=false"));
        let output = ptxas.output().context("cannot run `ptxas`")?;
        let log = String::from_utf8_lossy(&output.stderr);
        if !output.status.success() {
            bail!("`ptxas` cannot build the device code for {gpu}{}", complaints(&log));
        }
        let shows_all = self.ptxas.iter().any(|flag| is_verbose(&flag));
        log.lines()
            .filter(|line| shows_all || line.contains("warning "))
            .for_each(|line| eprintln!("{line}"));
        Ok(Assembled { path, resources: resources(&log) })
    }

    pub(super) fn fat_binary(&self, ptx: &str, scratch: &Scratch) -> Result<Vec<u8>> {
        // Its list of options is split at commas, which the folder's name may have.
        let image = |kind, gpu: Architecture, path: &str| {
            let file = path.rsplit('/').next().unwrap_or(path);
            format!("--image3=kind={kind},sm={},file={file}", gpu.version())
        };
        let mut images =
            vec![image("ptx", self.architecture(), &scratch.write("device.ptx", ptx.as_bytes())?)];
        for gpu in self.machines() {
            images.push(image("elf", gpu, &self.assemble(ptx, gpu, scratch)?.path));
        }
        let mut fatbinary = self.toolkit()?.command("fatbinary");
        execute(fatbinary.current_dir(scratch.directory()).args(["-64", "--create", "fatbin"]).args(images))?;
        Ok(std::fs::read(scratch.directory().join("fatbin"))?)
    }
}

/// The errors in the log of `ptxas`, a line each, with the source's names and with their usual causes.
fn complaints(log: &str) -> String {
    const CAUSES: [(&str, &str); 3] = [
        (
            "too much shared data",
            "a derivative doubles its kernel's shared memory; use smaller tiles, or dynamic shared memory, \
             which has a higher limit",
        ),
        ("too much local data", "a derivative keeps its tape in local memory; lower the tape budget"),
        ("requires .target", "choose a newer architecture"),
    ];
    let explain = |line: &str| {
        let (_, problem) = ["error   : ", "fatal   : "].iter().find_map(|mark| line.split_once(mark))?;
        let problem = Vec::from_iter(problem.split('\'').map(demangle)).join("`");
        let cause = CAUSES.iter().find(|(symptom, _)| problem.contains(symptom));
        let cause = cause.map(|(_, cause)| format!(": {cause}")).unwrap_or_default();
        (!problem.contains("assembly aborted")).then(|| format!("\n  {problem}{cause}"))
    };
    log.lines().filter_map(explain).collect()
}

fn resources(log: &str) -> BTreeMap<String, Resources> {
    let function = |text: &str| {
        let (name, figures) = text.split_once('\n')?;
        let figure = |unit| figures.split_once(unit)?.0.split_whitespace().last()?.parse().ok();
        let resources = Resources {
            registers: figure(" registers").unwrap_or(0),
            static_shared_bytes: figure(" bytes smem").unwrap_or(0),
            local_bytes: figure(" bytes cumulative stack")
                .or_else(|| figure(" bytes stack frame"))
                .unwrap_or(0),
            spill_bytes: figure(" bytes spill stores").unwrap_or(0),
        };
        Some((name.to_owned(), resources))
    };
    log.split("Function properties for ").skip(1).filter_map(function).collect()
}
