//! Why a kernel did not run, in words that name the cause.

use cust::error::CudaResult;

use crate::driver;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("NVIDIA's driver is not installed ({0})")]
    NoDriver(String),
    #[error("cannot {action}: {words} (CUDA error {code}){}", cause(*code))]
    Driver { action: String, code: u32, words: String },
    #[error(
        "`{kernel}` needs {needed} bytes of shared memory for each block, but the GPU has {limit}; \
         a derivative needs twice as much as its primal, so use smaller blocks or tiles"
    )]
    SharedMemory { kernel: String, needed: u64, limit: u64 },
    #[error(
        "`{kernel}` cannot run {threads} threads in a block: with its {registers} registers each, or \
         its launch bounds, the most is {limit}"
    )]
    Threads { kernel: String, threads: u64, registers: u64, limit: u64 },
    #[error("PTX and the names in it cannot hold a NUL byte")]
    Nul(#[from] std::ffi::NulError),
}

/// What usually lies behind a code.
fn cause(code: u32) -> &'static str {
    match code {
        2 => "; the buffers, or the threads' tapes in local memory, are too large",
        209 | 218 => "; the PTX may be for a newer architecture than the GPU's",
        222 => "; the driver is older than the CUDA toolkit that the PTX was made with",
        700 | 716 | 717 => "; the kernel may have gone past the end of an array",
        715 | 719 => "; the kernel may have stopped at a failed check",
        _ => "",
    }
}

pub(crate) trait During<T> {
    /// Explains the failure of the last call of the driver.
    fn during(self, action: &str) -> Result<T, Error>;
}

impl<T> During<T> for CudaResult<T> {
    fn during(self, action: &str) -> Result<T, Error> {
        self.map_err(|_| failure(action))
    }
}

/// For the functions that cust does not wrap.
impl During<()> for cust::sys::CUresult {
    fn during(self, action: &str) -> Result<(), Error> {
        if self == Self::CUDA_SUCCESS { Ok(()) } else { Err(failure(action)) }
    }
}

fn failure(action: &str) -> Error {
    let (code, words) = driver::last_failure();
    Error::Driver { action: action.into(), code, words }
}
