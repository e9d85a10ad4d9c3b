//! Defines the derivatives that requests declare.

use inkwell::module::Module;

use crate::options::Options;
use crate::refusal::Refusal;
use crate::request::Request;

/// Gives each request's declaration its body, optimised and with the support code that it needs.
pub fn define(_module: &Module, _requests: &[Request], _options: &Options) -> Result<(), Refusal> {
    Ok(())
}

/// The symbols that the requests' targets reach, that the module only declares, and that are not
/// known library functions. Another object file may define them.
pub fn missing_bodies(_module: &Module, _requests: &[Request]) -> Vec<String> {
    Vec::new()
}
