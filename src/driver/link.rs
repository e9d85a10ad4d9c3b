//! Resolves the requests that need bodies from other files, and then links.
//!
//! The units that such requests reach become one module, and its object takes the place of theirs.
//! Replacing them, rather than adding to them, keeps one copy of each static variable.

use std::collections::BTreeSet;

use anyhow::Result;

use super::cuda::emulator;
use super::inputs::{self, Input, Selection};
use super::job::Job;
use super::merge::{self, Units};
use super::unit::Unit;
use super::{Build, compile, cuda, search};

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
        _ => Ok(()),
    }
}

/// Gives the linker's new arguments.
fn resolve(args: &[String], inputs: &[Input], units: &Units, build: &Build) -> Result<Vec<String>> {
    let mut selection = Selection::new(inputs);
    for symbol in search::values(args, "-u") {
        selection.require(symbol);
    }
    let Some(merged) = merge::differentiate(units, selection, build)? else { return Ok(args.to_vec()) };
    let object = compile::again(merged.recipe, &merged.bitcode, build)?;
    inputs::substitute(args, inputs, &merged.members, &object, &build.scratch)
}
