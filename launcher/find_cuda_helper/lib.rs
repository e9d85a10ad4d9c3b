//! Replaces the crate with which cust's build scripts link to the driver, or panic if there is none.

/// Links nothing: `llgrad_launcher::driver` defines the driver's functions.
pub fn include_cuda() {}
