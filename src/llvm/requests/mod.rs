//! Turns the requests that a program makes into calls of derivatives that are only declared.
//!
//! [`expose`] makes each request readable, [`site`] reads it, [`crate::request::plan`] decides what
//! it means, [`derivatives`] declares what it needs, and [`adapter`] calls that.

mod adapter;
mod convert;
mod declare;
mod derivatives;
mod describe;
mod expose;
mod ffi;
mod packed;
mod regather;
mod site;
mod trace;

use inkwell::module::Module;

use super::raw::{Mod, Opcode, Slot, Val};
use super::unwieldy;
use crate::refusal::{Location, Refusal};
use crate::request::names::{Marker, unsupported};
use crate::request::{Malformed, Request};
use adapter::Adapter;
use derivatives::Derivatives;
use site::{Site, request_functions};
use trace::calls_of;

pub use declare::declare;
pub use describe::signature;

/// Whether the module holds anything for [`collect`] to replace or to refuse.
pub fn present(module: &Module) -> bool {
    let module = Mod::of(module);
    request_functions(module).next().is_some() || refuse_unsupported(module).is_err()
}

/// Replaces every request by a call of its derivative, and lists those derivatives. Nothing may
/// refer to a target afterwards, so define them before any pass that deletes unused functions.
pub fn collect(module: &Module) -> Result<Vec<Request>, Refusal> {
    let module = Mod::of(module);
    refuse_unsupported(module)?;
    if request_functions(module).next().is_none() {
        return Ok(Vec::new());
    }
    // A request names its target. LLVM keeps these names apart.
    module
        .functions()
        .filter(|function| function.name().is_empty())
        .for_each(|unnamed| unnamed.set_name("unnamed"));
    Site::all(module).into_iter().filter(|site| site.function().is_on_device()).for_each(regather::structs);
    let wrappers = expose::expose(module);
    let mut derivatives = Derivatives::default();
    let mut adapters = Vec::new();
    for site in Site::all(module) {
        unwieldy::refuse_in(site.inst)?;
        let at = site.location();
        let adapter = Adapter::new(site);
        match site.read() {
            Ok(choices) => {
                let declared = choices.into_iter().map(|choice| {
                    choice.plan.check()?;
                    for &index in &choice.plan.exclusive {
                        choice.target.add_attribute(Slot::Param(index), "noalias", 0);
                    }
                    Ok((derivatives.get(site, &choice)?, choice))
                });
                adapter.dispatch(
                    &declared.collect::<Result<Vec<_>, Malformed>>().map_err(|error| error.at(&at))?,
                );
            }
            // The callers here have their own copies. Only a caller elsewhere can come this way.
            Err(_) if wrappers.contains(&site.function().name()) && calls_of(site.function()).is_empty() => {
                adapter.stop(&format!(
                    "llgrad: {at}: this wrapper of a request was called through a pointer or from another \
                     file; define it in a header\n"
                ))
            }
            Err(malformed) => return Err(malformed.at(&at)),
        }
        adapters.push(adapter.install());
    }
    let targets: Vec<_> =
        derivatives.requests.iter().filter_map(|request| module.function(&request.target)).collect();
    expose::inline_marked(module, &targets);
    adapters.iter().filter_map(|name| module.function(name)).for_each(expose::delete_if_dead);
    remove_declarations(module)?;
    Ok(derivatives.requests)
}

/// Where a symbol is used, or else the symbol itself.
fn first_use(symbol: Val) -> Location {
    let user = symbol.users().filter(|user| user.is_instruction()).last();
    user.map_or_else(|| Location::of(symbol.name()), Val::location)
}

/// Ignoring a registered rule, or any other part of Enzyme's interface, could change a derivative.
fn refuse_unsupported(module: Mod) -> Result<(), Refusal> {
    let called =
        module.functions().filter(|function| function.is_declaration() && function.users().next().is_some());
    let mut symbols = called.chain(module.variables());
    symbols.find_map(|symbol| Some(unsupported(&symbol.name())?.at(&first_use(symbol)))).map_or(Ok(()), Err)
}

/// Removes the request functions and the markers, which no object file defines.
fn remove_declarations(module: Mod) -> Result<(), Refusal> {
    for (function, _) in request_functions(module) {
        if function.users().next().is_some() {
            let malformed =
                Malformed::new("the address of a request function is taken", "call it by its name");
            return Err(malformed.at(&first_use(function)));
        }
        function.delete();
    }
    for marker in module.variables().filter(|variable| Marker::named(&variable.name()).is_ok()) {
        for load in marker.users().filter(|user| user.is(Opcode::LLVMLoad)) {
            load.replace_uses(load.ty().zero());
            load.erase();
        }
        if marker.is_declaration() && marker.users().next().is_none() {
            marker.delete();
        } else if marker.is_declaration() {
            ffi::define_as_zero(marker);
        }
    }
    Ok(())
}
