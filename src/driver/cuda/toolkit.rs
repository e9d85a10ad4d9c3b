//! Finds CUDA's headers, libraries and tools: an installed toolkit, or else NVIDIA's wheels.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};

const LIBDEVICE: &str = "nvvm/libdevice/libdevice.10.bc";
/// clang's own headers include the last.
const ESSENTIALS: [&str; 5] =
    ["bin/ptxas", "bin/fatbinary", LIBDEVICE, "include/cuda.h", "include/curand_mtgp32_kernel.h"];

const WHEELS: &str = include_str!("../../../scripts/cuda-requirements.txt");
/// Where `pip install --target cuda` puts them.
const FROM_PIP: &str = "cuda/nvidia/cu13";

pub struct Toolkit {
    pub root: PathBuf,
}

impl Toolkit {
    /// A toolkit that the user names, by a flag or a variable, is the only one tried.
    pub fn find(flag: Option<&str>) -> Result<Self> {
        let variable = |name| Some((name, std::env::var_os(name).filter(|root| !root.is_empty())?));
        let named = flag.map(|root| ("--cuda-path", root.into()));
        if let Some((source, root)) =
            named.or_else(|| variable("CUDA_HOME")).or_else(|| variable("CUDA_PATH"))
        {
            let root = std::path::absolute(root).context("--cuda-path is empty")?;
            let Some(file) = missing(&root) else { return Ok(Self { root }) };
            bail!("{source} names `{}`, which has no `{file}`; {}", root.display(), advice());
        }
        let root = usual_places().find(|root| missing(root).is_none());
        root.map(|root| Self { root }).with_context(|| format!("cannot find CUDA; {}", advice()))
    }

    pub fn command(&self, tool: &str) -> Command {
        Command::new(self.root.join("bin").join(tool))
    }

    pub fn libdevice(&self) -> Result<Vec<u8>> {
        let path = self.root.join(LIBDEVICE);
        std::fs::read(&path).with_context(|| format!("cannot read `{}`", path.display()))
    }

    /// Since CUDA 13, Thrust and CUB have a folder of their own.
    pub fn headers(&self) -> impl Iterator<Item = String> {
        ["include", "include/cccl"].into_iter().map(|folder| self.root.join(folder).display().to_string())
    }

    pub fn libraries(&self) -> PathBuf {
        Some(self.root.join("lib64"))
            .filter(|folder| folder.is_dir())
            .unwrap_or_else(|| self.root.join("lib"))
    }

    /// Ten times the version of PTX to write: the toolkit's own, up to that of CUDA 12.9.
    pub fn ptx_version(&self) -> u32 {
        let header = std::fs::read_to_string(self.root.join("include/cuda.h")).unwrap_or_default();
        let release = header.lines().find_map(|line| line.strip_prefix("#define CUDA_VERSION"));
        match release.and_then(|number| number.trim().parse::<u32>().ok()).map(|n| (n / 1000, n % 1000 / 10))
        {
            Some((11, minor)) => 70 + minor,
            Some((12, minor @ ..=5)) => 80 + minor,
            Some((12, minor @ ..=9)) => 79 + minor,
            _ => 88,
        }
    }
}

fn missing(root: &Path) -> Option<&'static str> {
    ESSENTIALS.into_iter().find(|file| !root.join(file).is_file())
}

/// `scripts/setup` puts the wheels in Cargo's `target`, above this program or in the sources that it was
/// installed from.
fn usual_places() -> impl Iterator<Item = PathBuf> {
    let above = |program: Option<PathBuf>| Some(program?.canonicalize().ok()?.parent()?.parent()?.to_owned());
    let installed =
        [above(which::which("nvcc").ok()), Some("/usr/local/cuda".into()), Some("/opt/cuda".into())];
    let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("target");
    let wheels = [above(std::env::current_exe().ok()), Some(data_folder()), Some(sources)];
    installed.into_iter().flatten().chain(wheels.into_iter().flatten().map(|folder| folder.join(FROM_PIP)))
}

fn data_folder() -> PathBuf {
    dirs::data_dir().unwrap_or_default().join("llgrad")
}

fn advice() -> String {
    let target = data_folder().join("cuda").display().to_string();
    format!(
        "set CUDA_HOME to a CUDA toolkit, or leave it unset and run\n  pip install --no-deps --target {} {}",
        shlex::try_quote(&target).unwrap_or_default(),
        Vec::from_iter(WHEELS.lines()).join(" ")
    )
}
