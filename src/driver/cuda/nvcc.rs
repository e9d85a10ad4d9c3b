//! Takes nvcc's flags out of a command line. Some become clang's, and the rest steer our own steps.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail};
use llgrad::llvm::cuda::Arithmetic;
use serde::{Deserialize, Serialize};

use super::{Architecture, Toolkit};

/// The spellings of each option that takes a value, after `=` or as the next argument.
const WITH_VALUE: &[&[&str]] = &[
    &["-arch", "--gpu-architecture", "--offload-arch", "--cuda-gpu-arch"],
    &["-code", "--gpu-code"],
    &["-gencode", "--generate-code"],
    &["-Xcompiler", "--compiler-options"],
    &["-Xlinker", "--linker-options"],
    &["-Xptxas", "--ptxas-options", "-Xcuda-ptxas"],
    &["-maxrregcount", "--maxrregcount"],
    &["-fmad", "--fmad"],
    &["-ftz", "--ftz"],
    &["-prec-div", "--prec-div"],
    &["-prec-sqrt", "--prec-sqrt"],
    &["-cudart", "--cudart"],
    &["-default-stream", "--default-stream"],
    &["-std", "--std"],
    &["-x", "--x"],
    &["-isystem", "--system-include"],
    &["--machine"],
    &["--cuda-path"],
    // These make no difference here.
    &["-rdc", "--relocatable-device-code", "-ccbin", "--compiler-bindir", "-cudadevrt", "--cudadevrt"],
    &[
        "-Xnvlink",
        "--nvlink-options",
        "-Xfatbin",
        "-Xcudafe",
        "-diag-suppress",
        "--diag-suppress",
        "--threads",
    ],
];

const SWITCHES: &[&[&str]] = &[
    &["-dc", "--device-c", "-dw", "--device-w"],
    &["-dlink", "--device-link"],
    &["-use_fast_math", "--use_fast_math"],
    &["-lineinfo", "--generate-line-info", "-G", "--device-debug"],
    &["-res-usage", "--resource-usage"],
    &["-fgpu-flush-denormals-to-zero", "-fcuda-flush-denormals-to-zero"],
    // clang always allows these, and the link does the work of the others.
    &[
        "-expt-relaxed-constexpr",
        "--expt-relaxed-constexpr",
        "-expt-extended-lambda",
        "--expt-extended-lambda",
    ],
    &["-extended-lambda", "--extended-lambda", "-fgpu-rdc", "-fcuda-rdc", "-dlto", "--dlink-time-opt"],
    &["-forward-unknown-to-host-compiler", "--forward-unknown-to-host-compiler"],
    &["-Wno-deprecated-gpu-targets", "--Wno-deprecated-gpu-targets"],
];

/// The values of nvcc's `-Werror`. clang's takes none.
const WARNINGS: [&str; 4] =
    ["all-warnings", "cross-execution-space-call", "reorder", "deprecated-declarations"];

/// clang's options whose values may look like nvcc's options.
const OPAQUE: [&str; 5] = ["-o", "-Xclang", "-mllvm", "-Xassembler", "-Xpreprocessor"];

/// How device code is to be built.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Settings {
    toolkit: Option<String>,
    /// Each architecture that was named, and whether machine code is wanted for it as well as PTX.
    targets: BTreeSet<(Architecture, bool)>,
    pub arithmetic: Arithmetic,
    pub line_numbers: bool,
    pub ptxas: Vec<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Runtime {
    #[default]
    Static,
    Shared,
    None,
}

#[derive(Default)]
pub struct Arguments {
    /// What is left for the compiler.
    pub rest: Vec<String>,
    pub settings: Settings,
    pub runtime: Runtime,
    /// Whether `-dlink` asks for the device's link alone.
    pub links_device: bool,
}

impl Settings {
    pub fn toolkit(&self) -> Result<Toolkit> {
        Toolkit::find(self.toolkit.as_deref())
    }

    pub(super) fn names_toolkit(&self) -> bool {
        self.toolkit.is_some()
    }

    /// The one that PTX is made for.
    pub fn architecture(&self) -> Architecture {
        Architecture::common(self.targets.iter().map(|target| target.0))
    }

    /// Those that get machine code.
    pub fn machines(&self) -> Vec<Architecture> {
        let named = self.targets.iter().filter(|target| target.1).map(|target| target.0);
        named.chain(self.targets.is_empty().then(Architecture::default)).collect()
    }

    /// Takes a list such as `[sm_80,compute_90]`.
    pub fn add_targets(&mut self, names: &str) -> Result<()> {
        for name in names.split([',', '[', ']', '"', '\\']).filter(|name| !name.is_empty()) {
            let is_real = !name.starts_with("compute_");
            self.targets.extend(Architecture::named(name)?.into_iter().map(|target| (target, is_real)));
        }
        Ok(())
    }
}

impl Arguments {
    pub fn parse(args: &[String]) -> Result<Self> {
        let (mut parsed, mut args) = (Self::default(), args.iter().map(String::as_str).peekable());
        while let Some(arg) = args.next() {
            let (name, joined) = arg.split_once('=').map_or((arg, None), |(name, value)| (name, Some(value)));
            if let Some(option) = usual_spelling(WITH_VALUE, name) {
                let value =
                    joined.or_else(|| args.next()).with_context(|| format!("`{name}` needs a value"))?;
                parsed.option(option, value).with_context(|| format!("bad `{name}`"))?;
            } else if let Some(switch) = usual_spelling(SWITCHES, arg) {
                parsed.switch(switch);
            } else if arg.ends_with("-Werror")
                && let Some(kind) = args.next_if(|next| WARNINGS.contains(next))
            {
                parsed.rest.extend((kind == "all-warnings").then(|| "-Werror".into()));
            } else {
                let value = OPAQUE.contains(&arg).then(|| args.next()).flatten();
                parsed.rest.extend([arg].into_iter().chain(value).map(String::from));
            }
        }
        Ok(parsed)
    }

    fn option(&mut self, option: &str, value: &str) -> Result<()> {
        let Self { rest, settings, runtime, .. } = self;
        let truth = || value.parse::<bool>().ok().context("write true or false");
        match option {
            "-arch" | "-code" => settings.add_targets(value)?,
            "-gencode" => settings.add_targets(&value.replace("arch=", "").replace("code=", ""))?,
            "-Xcompiler" => rest.extend(list(value)?),
            "-Xlinker" => {
                // nvcc takes a list, as in `-rpath,lib`. To clang a comma in a path is part of it.
                let is_list = value.starts_with('-') && value.find(',') == value.find([',', '=', '/']);
                let words = value.split(|c| is_list && c == ',');
                rest.extend(words.flat_map(|word| [option, word]).map(String::from));
            }
            "-Xptxas" => settings.ptxas.extend(list(value)?),
            "-maxrregcount" => settings.ptxas.push(format!("--maxrregcount={value}")),
            "-fmad" => settings.arithmetic.unfused = !truth()?,
            "-ftz" => settings.arithmetic.flushes_subnormals = truth()?,
            "-prec-div" => settings.arithmetic.approximate_division = !truth()?,
            "-prec-sqrt" => settings.arithmetic.approximate_root = !truth()?,
            "-cudart" => {
                *runtime = match value {
                    "static" => Runtime::Static,
                    "shared" => Runtime::Shared,
                    "none" => Runtime::None,
                    _ => bail!("write static, shared or none"),
                }
            }
            "-default-stream" if value == "per-thread" => rest.push("-fgpu-default-stream=per-thread".into()),
            "-std" => rest.push(format!("-std={value}")),
            "-x" => rest.extend([option, if value == "cu" { "cuda" } else { value }].map(String::from)),
            "-isystem" => rest.extend([option, value].map(String::from)),
            "--machine" => rest.push(format!("-m{value}")),
            "--cuda-path" => settings.toolkit = Some(value.into()),
            _ => {}
        }
        Ok(())
    }

    fn switch(&mut self, switch: &str) {
        let Self { rest, settings, .. } = self;
        match switch {
            "-dc" => rest.push("-c".into()),
            "-dlink" => self.links_device = true,
            "-use_fast_math" => settings.arithmetic = Arithmetic::FAST,
            "-lineinfo" => settings.line_numbers = true,
            "-res-usage" => settings.ptxas.push("-v".into()),
            "-fgpu-flush-denormals-to-zero" => settings.arithmetic.flushes_subnormals = true,
            _ => {}
        }
    }
}

fn usual_spelling(table: &[&[&'static str]], name: &str) -> Option<&'static str> {
    table.iter().find(|spellings| spellings.contains(&name)).map(|spellings| spellings[0])
}

/// Splits the flags for another tool at spaces, and at commas that have no backslash.
fn list(value: &str) -> Result<Vec<String>> {
    let spaced = Vec::from_iter(value.split("\\,").map(|part| part.replace(',', " "))).join(",");
    shlex::split(&spaced).context("it has an unclosed quote")
}
