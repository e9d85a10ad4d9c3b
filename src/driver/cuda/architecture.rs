//! The generations of GPU that code is built for.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, Result};
use llgrad_launcher::Gpu;
use serde::{Deserialize, Serialize};

/// Those that both CUDA 13 and LLVM 22 know.
const ALL: [u32; 10] = [75, 80, 86, 87, 89, 90, 100, 103, 120, 121];

/// Such as `sm_90` or `sm_90a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Architecture {
    number: u32,
    /// A letter adds features that later generations lack.
    variant: Option<char>,
}

impl Architecture {
    const fn plain(number: u32) -> Self {
        Self { number, variant: None }
    }

    /// What a value of nvcc's `-arch` stands for.
    pub fn named(name: &str) -> Result<Vec<Self>> {
        Ok(match name {
            "all" => ALL.map(Self::plain).into(),
            "all-major" => ALL.into_iter().filter(|n| n % 10 == 0 || *n == ALL[0]).map(Self::plain).collect(),
            "native" => vec![Gpu::open().map(|gpu| Self::plain(gpu.architecture)).unwrap_or_else(|error| {
                eprintln!("warning: {error}; so `native` stands for {}", Self::default());
                Self::default()
            })],
            _ => vec![name.parse()?],
        })
    }

    /// The newest whose PTX runs on all of these.
    pub fn common(all: impl Iterator<Item = Self>) -> Self {
        let older = |a: Self, b: Self| if a == b { a } else { Self::plain(a.number.min(b.number)) };
        all.reduce(older).unwrap_or_default()
    }

    /// clang's driver knows no families, such as `sm_100f`.
    pub fn for_clang(self) -> Self {
        Self { variant: self.variant.filter(|&letter| letter != 'f'), ..self }
    }

    /// The name without `sm_`.
    pub fn version(self) -> String {
        format!("{}{}", self.number, String::from_iter(self.variant))
    }
}

/// As for nvcc. A newer GPU's driver compiles the PTX when it is loaded.
impl Default for Architecture {
    fn default() -> Self {
        Self::plain(ALL[0])
    }
}

impl FromStr for Architecture {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        const OLDER: [u32; 8] = [50, 52, 53, 60, 61, 62, 70, 72];
        let parse = || {
            let version = ["sm_", "compute_", "lto_"].iter().find_map(|start| name.strip_prefix(start))?;
            let digits = version.strip_suffix(['a', 'f']).unwrap_or(version);
            let number =
                digits.parse().ok().filter(|number| ALL.contains(number) || OLDER.contains(number))?;
            let variant = version[digits.len()..].chars().next();
            (variant.is_none() || number >= 100 || version == "90a").then_some(Self { number, variant })
        };
        let known = || ALL.map(|number| Self::plain(number).to_string()).join(", ");
        parse().with_context(|| format!("`{name}` is not a GPU architecture; use one of {}", known()))
    }
}

impl fmt::Display for Architecture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sm_{}", self.version())
    }
}
