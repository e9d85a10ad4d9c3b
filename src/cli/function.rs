//! Finds the function that a user names, by its symbol or as the source spells it.

use anyhow::{Result, bail};
use inkwell::module::Module;
use llgrad::llvm::raw::{Mod, Val};
use llgrad::refusal::demangle;
use llgrad::rules::library::is_rusts_own;

/// How many other functions a message suggests.
const SUGGESTIONS: usize = 12;

/// The function with a body that `name` means.
pub fn find(module: &Module, name: &str) -> Result<Val> {
    match matches(module, name)[..] {
        [function] => Ok(function),
        [] if module.get_function(name).is_some() => bail!("`{name}` is declared, but has no body here"),
        [] => {
            let own = defined(module)
                .filter(|f| !is_library(&demangle(&f.name())) && !f.name().starts_with("rust_"));
            bail!("there is no function `{name}`{}", list("; these exist", own.take(SUGGESTIONS)))
        }
        ref several => bail!("`{name}` is ambiguous{}", list("; write one of", several.iter().copied())),
    }
}

/// The functions that `name` may mean. `f` fits `f(double)` and, failing that, `space::f<int>(double)`.
pub fn matches(module: &Module, name: &str) -> Vec<Val> {
    if let Some(exact) = defined(module).find(|f| f.name() == name) {
        return vec![exact];
    }
    let names: Vec<_> = defined(module).map(|f| (f, demangle(&f.name()))).collect();
    let fitting = |fits: &dyn Fn(&str) -> bool| -> Vec<Val> {
        names.iter().filter(|(_, full)| fits(full)).map(|&(f, _)| f).collect()
    };
    let qualified = fitting(&|full| spells(full, name));
    if !qualified.is_empty() {
        return qualified;
    }
    fitting(&|full| {
        let full = full.replace("(anonymous namespace)::", "");
        let path = &full[..full.find(['(', '<']).unwrap_or(full.len())];
        let mut tails = path.match_indices([':', ' ']).map(|(at, _)| &full[at + 1..]);
        !is_library(&full) && (spells(&full, name) || tails.any(|tail| spells(tail, name)))
    })
}

/// Whether `full` is `name`, or `name` followed by template arguments or parameters.
fn spells(full: &str, name: &str) -> bool {
    full.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with(['(', '<', '[']))
}

fn defined(module: &Module) -> impl Iterator<Item = Val> {
    Mod::of(module).functions().filter(|f| !f.is_declaration() && !is_rusts_own(&f.name()))
}

fn is_library(full: &str) -> bool {
    let path = full.split(['(', '<']).next().unwrap_or_default();
    path.split(' ').any(|word| word.starts_with("std::") || word.starts_with("__") || word == "operator")
}

fn list(heading: &str, functions: impl Iterator<Item = Val>) -> String {
    let lines: String = functions.map(|f| format!("\n  {}", demangle(&f.name()))).collect();
    if lines.is_empty() { lines } else { format!("{heading}:{lines}") }
}
