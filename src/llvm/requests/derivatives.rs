//! Declares one derivative for each distinct request in a module.

use super::declare::{declaration, is_taken};
use super::ffi;
use super::site::{Choice, Site};
use crate::llvm::emit::Emitter;
use crate::llvm::raw::{Linkage, Mod, Slot, Val};
use crate::request::{Malformed, Mode, Request};

/// Parameters of a target, by index, with the constants that they are fixed to.
type Fixed = Vec<(usize, Val)>;

/// A request as planned (with no name or location), and what is fixed. On a GPU each caller has its own
/// gradients, since it decides which of their additions are atomic.
type Key = (Request, Fixed, Option<Val>);

#[derive(Default)]
pub struct Derivatives {
    pub requests: Vec<Request>,
    declared: Vec<(Key, Val)>,
}

impl Derivatives {
    /// The declaration that a site calls for one choice of target.
    pub fn get(&mut self, site: Site, choice: &Choice) -> Result<Val, Malformed> {
        let (module, planned) = (site.module, &choice.plan.request);
        let known = choice.plan.known.iter();
        let fixed: Fixed =
            known.filter_map(|&(param, operand)| Some((param, site.constant(operand)?))).collect();
        let caller =
            Some(site.function()).filter(|caller| caller.is_on_device() && planned.mode == Mode::Reverse);
        let key = (planned.clone(), fixed.clone(), caller);
        if let Some(&(_, found)) = self.declared.iter().find(|(other, _)| *other == key) {
            return Ok(found);
        }
        let target = if fixed.is_empty() { choice.target } else { specialise(module, choice.target, &fixed) };
        let name = fresh_name(module, &target.name(), planned.mode);
        let request = Request { name, target: target.name(), at: site.location(), ..planned.clone() };
        let derivative = declaration(module, &request)?;
        self.requests.push(request);
        self.declared.push((key, derivative));
        Ok(derivative)
    }
}

/// Demanglers show this name as that of the target, with `[clone .reverse]` after it.
fn fresh_name(module: Mod, target: &str, mode: Mode) -> String {
    let stem = match mode {
        Mode::Forward => format!("{target}.forward"),
        Mode::Reverse => format!("{target}.reverse"),
    };
    let mut names = std::iter::once(stem.clone()).chain((2u32..).map(|count| format!("{stem}.{count}")));
    names.find(|name| !is_taken(module, name)).expect("there are fewer symbols than numbers")
}

/// A function like `target` that ignores the fixed parameters and passes on their constants. This
/// makes direct calls of the function pointers that `llgrad.hpp` is given.
fn specialise(module: Mod, target: Val, fixed: &Fixed) -> Val {
    let function = module.add_function(&format!("{}.known", target.name()), target.value_type());
    function.set_linkage(Linkage::LLVMInternalLinkage);
    function.copy_attributes(target, Slot::Function);
    let emit = Emitter::new(module);
    emit.at_end(function.append_block());
    let mut arguments: Vec<_> = function.params().collect();
    for &(param, constant) in fixed {
        arguments[param] = ffi::convert_scalar(&emit, constant, arguments[param].ty());
    }
    let call = emit.call(target, &arguments);
    ffi::copy_calling_convention(call, target);
    for slot in (0..arguments.len()).map(Slot::Param) {
        function.copy_attributes(target, slot);
        call.copy_attributes(target, slot);
    }
    ffi::return_value(&emit, call);
    function
}
