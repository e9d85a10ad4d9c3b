//! Finds CUDA's headers, libraries and tools.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

pub struct Toolkit {
    pub root: PathBuf,
}

impl Toolkit {
    pub fn find() -> Result<Self> {
        let root = std::env::var_os("CUDA_HOME").context("cannot find CUDA; set CUDA_HOME")?;
        Ok(Self { root: root.into() })
    }

    pub fn command(&self, tool: &str) -> Command {
        Command::new(self.root.join("bin").join(tool))
    }

    pub fn libdevice(&self) -> Result<Vec<u8>> {
        let path = self.root.join("nvvm/libdevice/libdevice.10.bc");
        std::fs::read(&path).with_context(|| format!("cannot read `{}`", path.display()))
    }
}
