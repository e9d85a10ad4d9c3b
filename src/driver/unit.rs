//! What an object file carries so that its functions can be differentiated at link time.
//!
//! The section holds a line with the length and the checksum of the rest, a line of JSON, and then
//! bitcode. It is marked so that linkers leave it out. A shared library may have a series of such records.

use std::hash::{DefaultHasher, Hasher};

use anyhow::Result;
use inkwell::module::Module;
use llgrad::llvm::gaps::Signatures;
use llgrad::llvm::lending;
use llgrad::options::Options;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Build, cuda, execute};

pub const SECTION: &str = ".llgrad";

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
    /// Present if programs may borrow the unit from a shared library.
    #[serde(default)]
    pub offer: Option<Offer>,
}

#[derive(Serialize, Deserialize)]
pub struct Offer {
    /// Tells the unit from all others, and from its own earlier versions.
    pub stamp: String,
    /// The symbols that it defines for other units.
    pub symbols: Vec<String>,
}

impl Offer {
    /// Changes a module, whose `bitcode` this was, so that it can be borrowed.
    pub fn make(module: &Module, bitcode: &[u8]) -> Self {
        let mut hasher = DefaultHasher::new();
        hasher.write(bitcode);
        let offer = Self { stamp: hasher.finish().to_string(), symbols: lending::definitions(module) };
        lending::offer(module, &offer.stamp);
        offer
    }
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
    pub fn read(section: &'a [u8]) -> Result<Option<Self>, Damaged> {
        let ((length, checksum), rest): ((usize, u32), _) = json_line(section)?;
        let contents = rest.get(..length).filter(|contents| crc32fast::hash(contents) == checksum);
        let (recipe, bitcode) = json_line(contents.ok_or(Damaged)?)?;
        // `ld -r` joins the sections of several objects, and no one unit stands for the result.
        Ok((length == rest.len()).then_some(Self { recipe, bitcode }))
    }

    /// Cuts the section of a shared library into one for each unit. Damage is left in the last.
    pub fn records(mut section: &[u8]) -> impl Iterator<Item = &[u8]> {
        std::iter::from_fn(move || {
            let after =
                json_line::<(usize, u32)>(section).ok().and_then(|(header, rest)| rest.get(header.0..));
            section
                .split_off(..section.len() - after.map_or(0, <[u8]>::len))
                .filter(|record| !record.is_empty())
        })
    }

    fn record(&self) -> Result<Vec<u8>> {
        let rest = [&serde_json::to_vec(&self.recipe)?[..], b"\n", self.bitcode].concat();
        let header = serde_json::to_vec(&(rest.len(), crc32fast::hash(&rest)))?;
        Ok([&header[..], b"\n", &rest].concat())
    }

    /// Adds the unit to an object file.
    pub fn embed(&self, object: &str, build: &Build) -> Result<()> {
        add_section(&self.record()?, "exclude,readonly", object, build)
    }

    /// Adds units to a shared library, in a section that is not loaded.
    pub fn lend(units: &[&Self], library: &str, build: &Build) -> Result<()> {
        let records = units.iter().map(|unit| unit.record()).collect::<Result<Vec<_>>>()?;
        add_section(&records.concat(), "readonly", library, build)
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

fn add_section(contents: &[u8], flags: &str, file: &str, build: &Build) -> Result<()> {
    let add = format!("--add-section={SECTION}={}", build.scratch.write("unit", contents)?);
    objcopy(&[&add, &format!("--set-section-flags={SECTION}={flags}"), "--", file], build)
}

fn objcopy(args: &[&str], build: &Build) -> Result<()> {
    execute(build.clang.sibling("llvm-objcopy")?.args(args))
}
