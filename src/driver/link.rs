//! Resolves the requests that need bodies from other files, and then links.
//!
//! The units that such requests reach become one module, and its object takes the place of theirs.
//! Replacing them, rather than adding to them, keeps one copy of each static variable. The units of
//! a shared library are only borrowed, and it keeps its variables.

use std::collections::BTreeSet;

use anyhow::Result;
use llgrad::llvm::gaps::is_reserved;
use llgrad::refusal::{Reason, Refusal, demangle};

use super::cuda::emulator;
use super::inputs::{self, Input, Selection};
use super::job::Job;
use super::merge::{self, Units};
use super::unit::Unit;
use super::{Build, compile, cuda, search, shared};

pub fn run(job: &Job, build: &Build) -> Result<()> {
    let files = search::files(&job.args);
    let inputs = Input::all(&files);
    for path in inputs.iter().filter_map(Input::damaged).collect::<BTreeSet<_>>() {
        eprintln!(
            "warning: the `.llgrad` section of `{}` is damaged or from another version of llgrad, so its \
             code cannot be differentiated; compile it again",
            path.display()
        );
    }
    let mut job = job.clone();
    let mut units: Units =
        inputs.iter().enumerate().filter_map(|(at, input)| Some((at, input.unit()?))).collect();
    let emulates = emulator::spread(&mut units, build.options);
    let lent =
        if job.has("-shared") && build.options.export { lent(&job, &inputs, &units) } else { Vec::new() };
    if units.values().any(|unit| unit.recipe.needs.any()) {
        job.args = resolve(&job.args, &inputs, &units, build)?;
    }
    if !job.has("-r") {
        let device = units.values().find_map(|unit| unit.recipe.device.as_ref());
        let calls_cuda = units.keys().any(|&at| inputs[at].calls_cuda());
        cuda::add_libraries(&mut job.args, device, calls_cuda, emulates, build)?;
    }
    // Derivatives call routines that their primal did not, wherever the user put `-lm`.
    if !["-r", "-nostdlib", "-nodefaultlibs"].iter().any(|flag| job.has(flag)) {
        job.args.extend(["--push-state", "--as-needed", "-lm", "--pop-state"].map(String::from));
    }
    job.run(build.verbose)?;
    // The result of a partial link holds more code than any unit that it inherited.
    match search::values(&job.args, "-o").last() {
        Some(output) if job.has("-r") => Unit::remove(output, build),
        Some(output) if !lent.is_empty() => Unit::lend(&lent, output, build),
        _ => Ok(()),
    }
}

/// The units that a shared library keeps for its users.
fn lent<'u, 'a>(job: &Job, inputs: &[Input], units: &'u Units<'a>) -> Vec<&'u Unit<'a>> {
    if job.has("-Bsymbolic") {
        eprintln!(
            "warning: under `-Bsymbolic` a program may not share a library's variables, so the library's code \
             cannot be differentiated; use `-Bsymbolic-functions`"
        );
        return Vec::new();
    }
    let selection = select(&job.args, inputs);
    let own = selection.linked().filter(|&index| !inputs[index].is_shared());
    own.filter_map(|index| units.get(&index)).filter(|unit| unit.recipe.offer.is_some()).collect()
}

fn select<'a>(args: &[String], inputs: &'a [Input]) -> Selection<'a> {
    let mut selection = Selection::new(inputs);
    for symbol in search::values(args, "-u") {
        selection.require(symbol);
    }
    selection
}

/// Gives the linker's new arguments.
fn resolve(args: &[String], inputs: &[Input], units: &Units, build: &Build) -> Result<Vec<String>> {
    let merged = merge::differentiate(units, select(args, inputs), build);
    let Some(merged) = merged.inspect_err(|error| blame_library(error, args))? else {
        return Ok(args.to_vec());
    };
    let object = compile::again(merged.recipe, &merged.bitcode, build)?;
    inputs::substitute(args, inputs, &merged.members, &object, &build.scratch)
}

/// Says so if the body that a refusal misses is in a shared library.
fn blame_library(error: &anyhow::Error, args: &[String]) {
    if let Some(Refusal { reason: Reason::NoBody { callee }, .. }) = error.downcast_ref()
        && !is_reserved(callee)
        && let Some(library) = shared::definer(callee, args)
    {
        eprintln!(
            "note: `{}` is in `{}`; a shared library of C or C++ keeps its bodies if it is compiled and linked \
             with -fllgrad-export",
            demangle(callee),
            library.display()
        );
    }
}
