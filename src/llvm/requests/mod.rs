//! Turns the requests that a program makes into calls of derivatives that are only declared.

mod declare;

use inkwell::module::Module;

use super::raw::{Mod, Val};
use crate::refusal::{Location, Refusal};
use crate::request::{Malformed, Request};

pub use declare::{declare, signature};

fn first_request(module: &Module) -> Option<Val> {
    Mod::of(module)
        .functions()
        .find(|f| ["__enzyme_", "__llgrad_"].iter().any(|name| f.name().contains(name)))
}

/// Whether the module holds anything for [`collect`] to do.
pub fn present(module: &Module) -> bool {
    first_request(module).is_some()
}

/// Replaces every request by a call of its derivative, and lists those derivatives.
pub fn collect(module: &Module) -> Result<Vec<Request>, Refusal> {
    let Some(request) = first_request(module) else { return Ok(Vec::new()) };
    let at = Location { function: request.name(), source: None };
    Err(Malformed::new("requests in source are not read yet", "name the derivative with --reverse").at(&at))
}
