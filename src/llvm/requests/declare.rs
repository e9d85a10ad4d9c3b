//! Declares a derivative, with the signature that [`Request`] documents.

use inkwell::module::Module;

use super::describe::signature;
use crate::llvm::raw::{Mod, Ty, Val};
use crate::refusal::Refusal;
use crate::request::{Activity, Malformed, Mode, Request};

/// Checks a request against its target, and adds the declaration `request.name`. A declaration of
/// that name and type may be there already.
pub fn declare(module: &Module, request: &Request) -> Result<(), Refusal> {
    declaration(Mod::of(module), request).map(drop).map_err(|malformed| malformed.at(&request.at))
}

pub(super) fn declaration(module: Mod, request: &Request) -> Result<Val, Malformed> {
    let target = module.function(&request.target).ok_or_else(|| {
        Malformed::new(
            format!("there is no function `{}`", request.target),
            "name it by its symbol; an unused `static` or `inline` function has none",
        )
    })?;
    request.check(&signature(module, target)?)?;
    let (name, ty) = (&request.name, derivative_type(module, target, request));
    let free = match module.function(name) {
        Some(existing) => existing.is_declaration() && existing.value_type() == ty,
        None => !is_taken(module, name),
    };
    if !free {
        return Err(Malformed::new(
            format!("the name `{name}` is taken"),
            format!("choose another name for the derivative, or declare this one as `{ty}`"),
        ));
    }
    Ok(module.declare(name, ty))
}

pub(super) fn is_taken(module: Mod, name: &str) -> bool {
    module.function(name).or(module.variable(name)).is_some()
        || module.aliases().any(|alias| alias.name() == name)
}

fn derivative_type(module: Mod, target: Val, request: &Request) -> Ty {
    let result = target.value_type().result();
    let (mut params, mut results) = (Vec::new(), Vec::new());
    results.extend(request.primal_result.then_some(result));
    for (param, &activity) in target.params().map(Val::ty).zip(&request.params) {
        params.push(param);
        params.extend(activity.has_shadow().then_some(param));
        results.extend((activity == Activity::Active).then_some(param));
    }
    if target.is_kernel() {
        params.extend(results.drain(..).map(|_| module.ptr()));
    }
    if request.active_result {
        match request.mode {
            Mode::Forward => results.push(result),
            Mode::Reverse => params.push(result),
        }
    }
    Ty::function(if results.is_empty() { module.void() } else { module.tuple(&results) }, &params)
}
