//! Defines the driver's functions for cust, each as a call into a `libcuda` that is loaded on demand.
//!
//! A program that was linked to that library could not start on a machine without it.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::LazyLock;

use libloading::Library;

use crate::Error;

const NOT_FOUND: c_uint = 500;
const UNKNOWN: c_uint = 999;

/// The codes that are passed on. cust reads them as an enum, which lacks those since CUDA 11.4.
const KNOWN: [c_uint; 14] = [0, 1, 2, 3, 100, 101, 200, 209, 218, NOT_FOUND, 600, 700, 701, 719];

// Safety: the driver's initialisers have no preconditions.
static LIBRARY: LazyLock<Result<Library, libloading::Error>> =
    LazyLock::new(|| unsafe { Library::new("libcuda.so.1") });

thread_local! {
    static LAST_FAILURE: Cell<c_uint> = const { Cell::new(UNKNOWN) };
}

/// Loads the driver. Without one, each function of cust's fails with `NotFound`.
pub fn load() -> Result<(), Error> {
    let cause = |error: &dyn std::error::Error| error.source().unwrap_or(error).to_string();
    LIBRARY.as_ref().map(drop).map_err(|error| Error::NoDriver(cause(error)))
}

/// The code with which a function last failed on this thread, and the driver's words for it.
pub(crate) fn last_failure() -> (u32, String) {
    let (code, mut text) = (LAST_FAILURE.get(), std::ptr::null::<c_char>());
    // Safety: on success the driver has stored a static string.
    let words =
        unsafe { (cuGetErrorString(code, (&raw mut text).cast()) == 0).then(|| CStr::from_ptr(text)) };
    (code, words.map_or_else(|| "unknown error".into(), |words| words.to_string_lossy().into_owned()))
}

type Pointer = *mut c_void;
type DevicePointer = u64;

macro_rules! forward {
    ($($name:ident($($param:ident: $ty:ty),*);)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($param: $ty),*) -> c_uint {
            type Function = unsafe extern "C" fn($($ty),*) -> c_uint;
            // Safety: the type is that in `cuda.h`, and the arguments are the caller's.
            static FUNCTION: LazyLock<Option<Function>> =
                LazyLock::new(|| unsafe { Some(*LIBRARY.as_ref().ok()?.get(stringify!($name)).ok()?) });
            pass_on(FUNCTION.map_or(NOT_FOUND, |function| unsafe { function($($param),*) }))
        }
    )*};
}

fn pass_on(code: c_uint) -> c_uint {
    if code != 0 {
        LAST_FAILURE.set(code);
    }
    if KNOWN.contains(&code) { code } else { UNKNOWN }
}

forward! {
    cuInit(flags: c_uint);
    cuGetErrorString(code: c_uint, text: Pointer);
    cuDeviceGet(device: Pointer, ordinal: c_int);
    cuDeviceGetName(name: Pointer, length: c_int, device: c_int);
    cuDeviceGetAttribute(value: Pointer, attribute: c_uint, device: c_int);
    cuDevicePrimaryCtxRetain(context: Pointer, device: c_int);
    cuDevicePrimaryCtxRelease_v2(device: c_int);
    cuDevicePrimaryCtxSetFlags_v2(device: c_int, flags: c_uint);
    cuCtxSetCurrent(context: Pointer);
    cuModuleLoadDataEx(module: Pointer, image: Pointer, count: c_uint, options: Pointer, values: Pointer);
    cuModuleUnload(module: Pointer);
    cuModuleGetFunction(function: Pointer, module: Pointer, name: Pointer);
    cuFuncGetAttribute(value: Pointer, attribute: c_uint, function: Pointer);
    cuFuncSetAttribute(function: Pointer, attribute: c_uint, value: c_int);
    cuMemAlloc_v2(address: Pointer, bytes: usize);
    cuMemFree_v2(address: DevicePointer);
    cuMemcpyHtoD_v2(to: DevicePointer, from: Pointer, bytes: usize);
    cuMemcpyDtoH_v2(to: Pointer, from: DevicePointer, bytes: usize);
    cuStreamCreateWithPriority(stream: Pointer, flags: c_uint, priority: c_int);
    cuStreamSynchronize(stream: Pointer);
    cuStreamDestroy_v2(stream: Pointer);
    cuEventCreate(event: Pointer, flags: c_uint);
    cuEventRecord(event: Pointer, stream: Pointer);
    cuEventElapsedTime(milliseconds: Pointer, start: Pointer, end: Pointer);
    cuEventDestroy_v2(event: Pointer);
    cuLaunchKernel(
        function: Pointer, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint,
        block_x: c_uint, block_y: c_uint, block_z: c_uint,
        shared: c_uint, stream: Pointer, params: Pointer, extra: Pointer
    );
}
