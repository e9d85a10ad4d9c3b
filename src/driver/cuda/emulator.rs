//! Builds a program for the CPU emulator, whose library takes the place of CUDA's.

use std::path::Path;

use anyhow::{Context, Result};
use include_dir::{Dir, include_dir};
use llgrad::options::Options;

use super::Toolkit;
use crate::driver::merge::Units;
use crate::driver::{Build, carried, execute};

static SOURCES: Dir = include_dir!("$CARGO_MANIFEST_DIR/runtime/emulator");

/// Fortified code may not jump between stacks.
const FLAGS: &str = "--driver-mode=g++ -std=c++20 -O2 -fPIC -fno-semantic-interposition -fno-exceptions \
    -fno-c++-static-destructors -U_FORTIFY_SOURCE -c host/library.cpp -o library.o";

const REPLACED: [&str; 6] =
    ["-lcuda", "-lcudart", "-lcudart_static", "-lcudadevrt", "-lcurand", "-lcurand_static"];

/// Says whether the link or any unit asks for the emulator. If so, units for a GPU must be compiled again.
pub fn spread(units: &mut Units, options: &Options) -> bool {
    let mut recipes: Vec<_> = units.values_mut().map(|unit| &mut unit.recipe).collect();
    let emulates = options.emulate || recipes.iter().any(|recipe| recipe.options.emulate);
    recipes.retain(|recipe| recipe.device.is_some());
    for recipe in recipes.iter_mut().filter(|recipe| emulates && !recipe.options.emulate) {
        (recipe.options.emulate, recipe.needs.pending) = (true, true);
    }
    options.emulate || (emulates && !recipes.is_empty())
}

/// Changes a linker's arguments. The library is compiled once for each toolkit, and kept in the cache.
pub(super) fn link_with(args: &mut Vec<String>, toolkit: &Toolkit, build: &Build) -> Result<()> {
    let include = toolkit.root.join("include");
    let version = std::fs::read(include.join("cuda_runtime_api.h")).context("cannot read CUDA's headers")?;
    let compile = |sources: &Path| {
        let mut clang = build.clang.sibling("clang")?;
        execute(clang.args(FLAGS.split(' ')).arg("-isystem").arg(&include).current_dir(sources))
    };
    let library =
        carried::cached("emulator", &SOURCES, (FLAGS, version, include.join("curand.h").exists()), compile)?
            .join("library.o");
    args.retain(|arg| !REPLACED.contains(&arg.as_str()));
    args.push(library.display().to_string());
    args.extend(["-lstdc++", "-lm", "-lc"].map(String::from));
    Ok(())
}
