//! What an object file carries so that its functions can be differentiated at link time.
//!
//! The section holds one line of JSON and then bitcode. It is marked so that linkers leave it out.

use anyhow::Result;
use llgrad::options::Options;
use object::{Object, ObjectSection};
use serde::{Deserialize, Serialize};

use super::{Build, execute};

const SECTION: &str = ".llgrad";

pub struct Unit<'a> {
    pub recipe: Recipe,
    /// As the front end left it: not optimised, and with its requests.
    pub bitcode: &'a [u8],
}

/// How to compile a unit again.
#[derive(Serialize, Deserialize)]
pub struct Recipe {
    /// Whether the unit has requests that wait for the link. Its native code then only holds its place.
    pub pending: bool,
    /// For `clang -cc1`, without action, input and output.
    pub flags: Vec<String>,
    pub options: Options,
}

impl<'a> Unit<'a> {
    pub fn of(object: &object::File<'a>) -> Option<Self> {
        let section = object.section_by_name(SECTION)?.data().ok()?;
        let (header, bitcode) = section.split_at(section.iter().position(|&byte| byte == b'\n')? + 1);
        let (length, recipe): (usize, _) = serde_json::from_slice(header).ok()?;
        // `ld -r` joins the sections of several objects, and no one unit stands for the result.
        (length == bitcode.len()).then_some(Self { recipe, bitcode })
    }

    /// Adds the unit to an object file.
    pub fn embed(&self, object: &str, build: &Build) -> Result<()> {
        let header = serde_json::to_vec(&(self.bitcode.len(), &self.recipe))?;
        let contents = build.scratch.write("unit", &[&header[..], b"\n", self.bitcode].concat())?;
        let add = format!("--add-section={SECTION}={contents}");
        objcopy(&[&add, &format!("--set-section-flags={SECTION}=exclude,readonly"), "--", object], build)
    }

    /// Takes the units out of an object file.
    pub fn remove(object: &str, build: &Build) -> Result<()> {
        objcopy(&["--remove-section", SECTION, "--", object], build)
    }
}

fn objcopy(args: &[&str], build: &Build) -> Result<()> {
    execute(build.clang.sibling("llvm-objcopy")?.args(args))
}
