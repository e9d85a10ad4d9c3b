//! Chooses between a GPU and the CPU emulator.

use anyhow::{Context, Result};
use llgrad_launcher::Gpu;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Device {
    /// The emulator
    Cpu,
    Gpu,
}

/// The GPU to run on, or none for the emulator. Says which, if the user left it open.
pub fn choose(asked: Option<Device>) -> Result<Option<Gpu>> {
    match asked {
        Some(Device::Cpu) => Ok(None),
        Some(Device::Gpu) => Gpu::open().map(Some).context("there is no GPU, as `--device gpu` requires"),
        None => Ok(Gpu::open()
            .inspect(|gpu| eprintln!("note: running on {}", gpu.name))
            .inspect_err(|error| eprintln!("note: running in the CPU emulator: {error}"))
            .ok()),
    }
}
