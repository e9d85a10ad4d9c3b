//! The first GPU of a machine, and what it can do.

use cust::CudaFlags;
use cust::context::Context;
use cust::device::Device;
use cust::sys::{self, CUdevice_attribute as Attribute};

use crate::error::During;
use crate::{Error, driver};

/// Belongs to the thread that opened it.
pub struct Gpu {
    pub name: String,
    /// The number in a name such as `sm_90`.
    pub architecture: u32,
    /// The most shared memory that a block can ask for.
    pub shared_bytes: u32,
    _context: Context,
}

impl Gpu {
    pub fn open() -> Result<Self, Error> {
        driver::load()?;
        let action = "open a GPU";
        cust::init(CudaFlags::empty()).during(action)?;
        let device = Device::get_device(0).during(action)?;
        let get = |attribute| {
            let mut value = 0;
            // Safety: the driver writes one integer.
            unsafe { sys::cuDeviceGetAttribute(&mut value, attribute, device.as_raw()) }.during(action)?;
            Ok::<_, Error>(value as u32)
        };
        Ok(Self {
            name: device.name().during(action)?,
            architecture: 10 * get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
                + get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
            shared_bytes: get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?,
            _context: Context::new(device).during(action)?,
        })
    }
}
