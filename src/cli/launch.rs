//! The options with which `grad` and `check` launch a kernel.

use anyhow::{Result, bail};
use llgrad_launcher::Shape;

use super::device::Device;

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Kernels")]
pub struct Args {
    /// The blocks in the grid
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = dimensions, requires = "block")]
    grid: Option<[u32; 3]>,
    /// The threads in a block
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = dimensions, requires = "grid")]
    block: Option<[u32; 3]>,
    /// The dynamic shared memory that the kernel itself needs
    #[arg(long, value_name = "SIZE", value_parser = bytes, requires = "grid")]
    shared: Option<u32>,
    /// Where to run [default: a GPU if there is one]
    #[arg(long, requires = "grid")]
    pub device: Option<Device>,
    /// The oldest GPU to compile for, or `native` [default: sm_75]
    #[arg(long, requires = "grid")]
    pub arch: Option<String>,
}

impl Args {
    /// Absent where the function is no kernel.
    pub fn shape(&self) -> Option<Shape> {
        Some(Shape { grid: self.grid?, block: self.block?, shared: self.shared.unwrap_or(0) })
    }
}

fn dimensions(text: &str) -> Result<[u32; 3]> {
    let lengths = text.split(',').map(|length| length.trim().parse().ok().filter(|&length| length > 0));
    Ok(match lengths.collect::<Option<Vec<_>>>().as_deref() {
        Some(&[x]) => [x, 1, 1],
        Some(&[x, y]) => [x, y, 1],
        Some(&[x, y, z]) => [x, y, z],
        _ => bail!("write up to three positive integers, as in 16,16"),
    })
}

fn bytes(text: &str) -> Result<u32> {
    Ok(parse_size::parse_size(text)?.try_into()?)
}
