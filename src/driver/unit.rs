//! What an object file carries so that its functions can be differentiated at link time.
//!
//! The section holds a line with the length and the checksum of the rest, a line of JSON, and then
//! bitcode. It is marked so that linkers leave it out.

use anyhow::Result;
use llgrad::llvm::gaps::Signatures;
use llgrad::options::Options;
use object::{Object, ObjectSection};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Build, cuda, execute};

const SECTION: &str = ".llgrad";

pub struct Unit<'a> {
    pub recipe: Recipe,
    /// As the front end left it: not optimised, and with its requests.
    pub bitcode: &'a [u8],
}

/// When and how to compile a unit again.
#[derive(Serialize, Deserialize)]
pub struct Recipe {
    pub needs: Needs,
    /// The functions whose addresses the unit takes, which the open calls of others may reach.
    pub stored_functions: Signatures,
    /// For `clang -cc1`, without action, input and output.
    pub flags: Vec<String>,
    pub options: Options,
    /// Present for a CUDA file.
    #[serde(default)]
    pub device: Option<cuda::Settings>,
}

/// What the requests of a unit ask of the link.
#[derive(Default, Serialize, Deserialize)]
pub struct Needs {
    /// Whether they wait for it. The unit's native code then only holds its place.
    pub pending: bool,
    /// Their calls through pointers that may lead to other units. If the requests do not wait, the
    /// native code works until one does.
    pub open_calls: Signatures,
}

impl Needs {
    pub fn any(&self) -> bool {
        self.pending || !self.open_calls.is_empty()
    }
}

/// A section that fails its checksum, or that another version of llgrad wrote.
pub struct Damaged;

impl<'a> Unit<'a> {
    pub fn of(object: &object::File<'a>) -> Result<Option<Self>, Damaged> {
        let Some(section) = object.section_by_name(SECTION) else { return Ok(None) };
        let ((length, checksum), rest): ((usize, u32), _) = json_line(section.data().or(Err(Damaged))?)?;
        let contents = rest.get(..length).filter(|contents| crc32fast::hash(contents) == checksum);
        let (recipe, bitcode) = json_line(contents.ok_or(Damaged)?)?;
        // `ld -r` joins the sections of several objects, and no one unit stands for the result.
        Ok((length == rest.len()).then_some(Self { recipe, bitcode }))
    }

    /// Adds the unit to an object file.
    pub fn embed(&self, object: &str, build: &Build) -> Result<()> {
        let rest = [&serde_json::to_vec(&self.recipe)?[..], b"\n", self.bitcode].concat();
        let header = serde_json::to_vec(&(rest.len(), crc32fast::hash(&rest)))?;
        let contents = build.scratch.write("unit", &[&header[..], b"\n", &rest].concat())?;
        let add = format!("--add-section={SECTION}={contents}");
        objcopy(&[&add, &format!("--set-section-flags={SECTION}=exclude,readonly"), "--", object], build)
    }

    /// Takes the units out of an object file.
    pub fn remove(object: &str, build: &Build) -> Result<()> {
        objcopy(&["--remove-section", SECTION, "--", object], build)
    }
}

/// Reads the first line, and gives the bytes after it too.
fn json_line<T: DeserializeOwned>(bytes: &[u8]) -> Result<(T, &[u8]), Damaged> {
    let (line, rest) = bytes.split_at(bytes.iter().position(|&byte| byte == b'\n').ok_or(Damaged)? + 1);
    Ok((serde_json::from_slice(line).or(Err(Damaged))?, rest))
}

fn objcopy(args: &[&str], build: &Build) -> Result<()> {
    execute(build.clang.sibling("llvm-objcopy")?.args(args))
}
