//! Resolves the requests that need bodies from other files, and then links.
//!
//! The units that such requests reach become one module, and its object takes the place of theirs.
//! Replacing them, rather than adding to them, keeps one copy of each static variable.

use std::collections::BTreeSet;

use anyhow::{Context as _, Result};
use inkwell::context::Context;
use inkwell::module::Module;
use llgrad::llvm::{self, file, gaps, requests};
use llgrad::options::Options;

use super::inputs::{self, Input, Selection};
use super::job::Job;
use super::unit::Unit;
use super::{Build, compile, search};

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
    if inputs.iter().any(Input::is_pending) {
        job.args = resolve(&job.args, &inputs, build)?;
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
fn resolve(args: &[String], inputs: &[Input], build: &Build) -> Result<Vec<String>> {
    let mut selection = Selection::new(inputs);
    for symbol in search::values(args, "-u") {
        selection.require(symbol);
    }
    let mut needed: BTreeSet<_> = selection.pending().collect();
    loop {
        // Linking renames local symbols, so each round starts again from the units.
        let context = file::context();
        let units: Vec<_> = needed.iter().filter_map(|&index| inputs[index].unit()).collect();
        let Some(module) = merge(&context, &units)? else { return Ok(args.to_vec()) };
        let requests = requests::collect(&module)?;

        let missing = gaps::missing_bodies(&module, &requests);
        let definers = missing.iter().filter_map(|symbol| selection.require(symbol));
        needed.extend(definers.filter(|&index| inputs[index].unit().is_some()));
        needed.extend(selection.pending());
        if needed.len() == units.len() {
            llvm::define(&module, &requests, &options(&units, build))?;
            let object = compile::again(&leader(&units).recipe, &module, build)?;
            return inputs::substitute(args, inputs, &needed, &object, &build.scratch);
        }
    }
}

fn merge<'c>(context: &'c Context, units: &[Unit]) -> Result<Option<Module<'c>>> {
    let mut modules = units.iter().map(|unit| {
        file::parse(context, unit.bitcode, "unit").context("an object file must be compiled again")
    });
    let Some(merged) = modules.next().transpose()? else { return Ok(None) };
    for module in modules {
        file::link(&merged, module?)?;
    }
    Ok(Some(merged))
}

/// The unit whose flags compile them all. Functions from `-O0` are marked to stay as they are, so
/// this is an optimised one if there is any, and among those one that makes requests.
fn leader<'u, 'a>(units: &'u [Unit<'a>]) -> &'u Unit<'a> {
    let is_optimised =
        |unit: &Unit| unit.recipe.flags.iter().any(|flag| flag.starts_with("-O") && flag != "-O0");
    units.iter().max_by_key(|unit| (is_optimised(unit), unit.recipe.pending)).expect("a unit is pending")
}

/// A setting holds if the link or any of the compilations asked for it.
fn options(units: &[Unit], build: &Build) -> Options {
    let optimiser_follows = compile::optimises(&leader(units).recipe.flags);
    units.iter().map(|unit| &unit.recipe.options).fold(build.options.clone(), |a, b| Options {
        strict_fp: a.strict_fp || b.strict_fp,
        save_everything: a.save_everything || b.save_everything,
        print_after_all: a.print_after_all || b.print_after_all,
        optimiser_follows,
    })
}
