//! Says what the requests of a module may need from other modules.

use std::collections::BTreeSet;

use inkwell::module::Module;

use super::library::models;
use super::lift::stranger_obstacle;
use super::raw::{Mod, Slot, Val};
use super::reach::{callable, may_be_stored};
use crate::refusal::{Reason, Refusal, is_library_symbol};
use crate::request::Request;
use crate::rules::library;

/// Types of functions, as LLVM prints them, so that modules can be compared without being read.
pub type Signatures = BTreeSet<String>;

/// What came of defining the derivatives of a module.
pub struct Attempt {
    pub outcome: Result<(), Refusal>,
    /// The calls through pointers that were refused, or that stop unless the callee is in the module.
    pub open_calls: Signatures,
}

impl Attempt {
    /// Whether a request was refused for want of code that another module may have.
    pub fn lacks_code(&self) -> bool {
        let is_refused = |call| self.reason() == Some(&stranger_obstacle(call));
        self.missing_body().is_some() || self.open_calls.iter().any(is_refused)
    }

    /// The function whose absence caused a refusal.
    pub fn missing_body(&self) -> Option<&str> {
        match self.reason()? {
            Reason::NoBody { callee } => Some(callee),
            _ => None,
        }
    }

    fn reason(&self) -> Option<&Reason> {
        self.outcome.as_ref().err().map(|refusal| &refusal.reason)
    }
}

/// The types of the functions that a module may hand to others through pointers.
pub fn stored_functions(module: &Module) -> Signatures {
    let is_runtime = |function: Val| function.is_declaration() && is_reserved(&function.name());
    let stored =
        Mod::of(module).functions().filter(|&function| may_be_stored(function) && !is_runtime(function));
    stored.map(|function| function.value_type().to_string()).collect()
}

/// The functions that the warm code of the requests' targets may call, that the module only declares,
/// and for which llgrad has neither a rule nor a model.
pub fn missing_bodies(module: &Module, requests: &[Request]) -> Vec<String> {
    let targets = requests.iter().filter_map(|request| Mod::of(module).function(&request.target));
    let mut missing = callable(Mod::of(module), targets);
    missing.retain(|function| {
        let name = function.name();
        let is_known = name.starts_with("llvm.") || library::lookup(&name).is_some();
        let is_derivative = requests.iter().any(|request| request.name == name);
        function.is_declaration()
            && !(is_known || is_derivative || function.has_attribute(Slot::Function, "noreturn"))
    });
    let modelled: Vec<_> = models(module, &missing).into_iter().flat_map(|(_, modelled)| modelled).collect();
    missing.into_iter().filter(|function| !modelled.contains(function)).map(Val::name).collect()
}

/// Whether a name is reserved for the C and C++ libraries. A user's file seldom defines one, though
/// it may instantiate a template.
pub fn is_reserved(symbol: &str) -> bool {
    const STREAMS: [&str; 3] = ["Si", "So", "Sd"];
    const PREFIXES: [&str; 3] = ["__", "_Unwind_", "cudaLaunchKernel"];
    // A thunk has its offsets first, and then the nested name of its method.
    let nested = symbol.strip_prefix("_Z").and_then(|name| match name.starts_with('T') {
        true => Some(name.split_once("_N")?.1),
        false => name.strip_prefix('N'),
    });
    let is_standard = |name: &str| {
        STREAMS.iter().any(|class| name.trim_start_matches('K').starts_with(class)) || name.starts_with("St")
    };
    is_library_symbol(symbol)
        || nested.is_some_and(is_standard)
        || PREFIXES.iter().any(|prefix| symbol.starts_with(prefix))
}
