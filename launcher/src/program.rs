//! PTX that is loaded on a GPU: copies arguments to it, launches a kernel, and copies them back.

use std::ffi::CString;

use cust::event::{Event, EventFlags};
use cust::function::{Function, FunctionAttribute};
use cust::memory::{CopyDestination, DeviceBuffer};
use cust::module::Module;
use cust::stream::{Stream, StreamFlags};
use cust::sys::{self, CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES};
use serde::Deserialize;

use crate::error::During;
use crate::{Error, Gpu};

/// What CUDA C++ writes between `<<<` and `>>>`.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Shape {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// The bytes of dynamic shared memory.
    #[serde(default)]
    pub shared: u32,
}

pub enum Argument {
    /// The bytes of the parameter itself.
    Value(Vec<u8>),
    /// The bytes that the parameter points to.
    Buffer(Vec<u8>),
}

/// A kernel's parameters are at most this large. The driver reads as many bytes as the PTX declares.
const PARAMETER_BYTES: usize = 32764;

pub struct Program<'g> {
    gpu: &'g Gpu,
    module: Module,
}

impl Argument {
    pub fn bytes(&self) -> &[u8] {
        let (Self::Value(bytes) | Self::Buffer(bytes)) = self;
        bytes
    }
}

impl<'g> Program<'g> {
    pub fn load(gpu: &'g Gpu, ptx: &str) -> Result<Self, Error> {
        Ok(Self { gpu, module: Module::from_ptx_cstr(&CString::new(ptx)?, &[]).during("load the PTX")? })
    }

    /// Runs a kernel, and updates the buffers to what it left in them. Then launches it `repeats`
    /// more times on its own results, and gives the milliseconds that each of those took.
    ///
    /// There must be one argument for each of the kernel's parameters.
    pub fn run(
        &self,
        kernel: &str,
        shape: Shape,
        arguments: &mut [Argument],
        repeats: usize,
    ) -> Result<Vec<f32>, Error> {
        let function = self.function(kernel, shape)?;
        let (mut buffers, mut values) = (Vec::new(), Vec::new());
        for argument in arguments {
            let mut value = match argument {
                Argument::Value(bytes) => bytes.clone(),
                Argument::Buffer(bytes) => {
                    let buffer = DeviceBuffer::from_slice(bytes).during("copy a buffer to the GPU")?;
                    let address = buffer.as_device_ptr().as_raw();
                    buffers.push((buffer, bytes));
                    address.to_ne_bytes().into()
                }
            };
            value.resize(PARAMETER_BYTES, 0);
            values.push(value);
        }
        let params: Vec<_> = values.iter_mut().map(|value| value.as_mut_ptr().cast()).collect();

        let action = &format!("run `{kernel}`");
        let stream = Stream::new(StreamFlags::DEFAULT, None).during(action)?;
        let event = || Event::new(EventFlags::DEFAULT).during(action);
        let (start, end) = (event()?, event()?);
        let launch = || {
            let [grid, block] = [shape.grid, shape.block].map(<(u32, u32, u32)>::from);
            start.record(&stream)?;
            // Safety: each value is as long as any parameter, and the kernel can reach only the GPU's memory.
            unsafe { stream.launch(&function, grid, block, shape.shared, &params) }?;
            end.record(&stream)?;
            stream.synchronize()?;
            end.elapsed_time_f32(&start)
        };
        launch().during(action)?;
        for (buffer, bytes) in &mut buffers {
            buffer.copy_to(&mut bytes[..]).during("copy a buffer from the GPU")?;
        }
        (0..repeats).map(|_| launch().during(action)).collect()
    }

    /// Finds a kernel, and makes it ready for a shape. The driver would only call a misfit invalid.
    fn function(&self, kernel: &str, shape: Shape) -> Result<Function<'_>, Error> {
        CString::new(kernel)?;
        let action = &format!("find the kernel `{kernel}`");
        let function = self.module.get_function(kernel).during(action)?;
        let get = |attribute| function.get_attribute(attribute).map(|value| value as u64).during(action);

        let threads = shape.block.iter().fold(1, |all: u64, &along| all.saturating_mul(along.into()));
        let limit = get(FunctionAttribute::MaxThreadsPerBlock)?;
        if threads > limit {
            let registers = get(FunctionAttribute::NumRegisters)?;
            return Err(Error::Threads { kernel: kernel.into(), threads, registers, limit });
        }
        let needed = get(FunctionAttribute::SharedMemorySizeBytes)? + u64::from(shape.shared);
        let limit = self.gpu.shared_bytes.into();
        if needed > limit {
            return Err(Error::SharedMemory { kernel: kernel.into(), needed, limit });
        }
        // A kernel gets more than 48 KiB only if it asks.
        let attribute = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // Safety: the handle is that of a loaded function.
        unsafe { sys::cuFuncSetAttribute(function.to_raw(), attribute, shape.shared as i32) }
            .during("reserve shared memory")?;
        Ok(function)
    }
}
