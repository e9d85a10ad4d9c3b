//! Stands in for the linker of a Rust program, and turns its one module of bitcode into an object.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc;

use anyhow::{Context, Error, Result};
use llgrad::llvm::{file, machine, requests};
use llgrad::options::Options;
use object::read::archive::ArchiveFile;
use serde::{Deserialize, Serialize};

use super::Arguments;
use super::wrapper::UNOPTIMISED;
use crate::driver::compile::optimises;
use crate::driver::{Clang, Language, Scratch, execute};

/// The linker's argument that holds a [`Link`].
const FLAG: &str = "--llgrad-link=";
const BITCODE: &[u8] = b"BC\xc0\xde";

#[derive(Serialize, Deserialize)]
pub struct Link {
    pub(super) linker: String,
    pub(super) clang_flags: Vec<String>,
    pub(super) options: Options,
    /// A folder for what the wrapper is to print. rustc hides a linker's remarks, and buries its errors.
    pub(super) log: Option<PathBuf>,
}

impl Link {
    pub(super) fn new(args: &Arguments, options: &Options) -> Self {
        Self {
            linker: args.codegen("linker").pop().unwrap_or_else(|| "cc".into()),
            clang_flags: args.for_clang(),
            options: options.clone(),
            log: None,
        }
    }

    /// rustc's flags that lead here.
    pub(super) fn flags(&self) -> Result<Vec<String>> {
        let linker = format!("-Clinker={}", std::env::current_exe()?.display());
        let this = format!("-Clink-arg={FLAG}{}", serde_json::to_string(self)?);
        let merge = ["-Cembed-bitcode=yes", "-Clto=fat"].into_iter().chain(UNOPTIMISED);
        let merge = merge.chain(self.options.print_after_all.then_some("-Wlinker-messages"));
        Ok(merge.map(String::from).chain([linker, this]).collect())
    }

    /// Present if these are a linker's arguments from rustc.
    pub fn among(args: &[String]) -> Option<Self> {
        serde_json::from_str(args.iter().find_map(|arg| arg.strip_prefix(FLAG))?).ok()
    }

    /// `describe` words an error for the log.
    pub fn run(&self, args: &[String], describe: impl Fn(&Error) -> String) -> Result<()> {
        let scratch = Scratch::new()?;
        let mut linker = Command::new(&self.linker);
        for arg in args.iter().filter(|arg| !arg.starts_with(FLAG) && !arg.starts_with("-Wl,-plugin-opt")) {
            let bytes = if arg.ends_with(".rcgu.o") { std::fs::read(arg)? } else { Vec::new() };
            match (bytes.starts_with(BITCODE).then(|| self.compile(&bytes, &scratch)), &self.log) {
                (Some(Err(error)), Some(log)) => {
                    return Ok(std::fs::write(log.join("error"), describe(&error))?);
                }
                (object, _) => linker.arg(object.transpose()?.as_ref().unwrap_or(arg)),
            };
        }
        // A program with no `std` may not name it.
        execute(linker.arg("-lm"))
    }

    /// Gives whether the link was refused.
    pub(super) fn print_log(&self) -> bool {
        let print = |name| {
            let text = self.log.as_ref().and_then(|log| std::fs::read_to_string(log.join(name)).ok());
            text.map(|text| eprint!("{text}")).is_some()
        };
        print("remarks");
        print("error")
    }

    /// No linker runs for a static library, so its bitcode is replaced afterwards.
    pub(super) fn finish_archive(&self, path: &Path) -> Result<()> {
        let (bytes, scratch) = (std::fs::read(path)?, Scratch::new()?);
        for member in ArchiveFile::parse(&*bytes)?.members() {
            let (member, mut ar) = (member?, Clang::find(Language::C)?.sibling("llvm-ar")?);
            if member.data(&*bytes)?.starts_with(BITCODE) {
                let object = scratch.directory().join(std::str::from_utf8(member.name())?);
                std::fs::rename(self.compile(member.data(&*bytes)?, &scratch)?, &object)?;
                execute(ar.arg("r").args([path, &object]))?;
            }
        }
        self.print_log();
        Ok(())
    }

    /// Gives the object's path.
    fn compile(&self, bitcode: &[u8], scratch: &Scratch) -> Result<String> {
        let (context, (listener, remarks)) = (file::context(), mpsc::channel());
        let module = file::parse(&context, bitcode, "program").context("cannot read rustc's IR")?;
        machine::run_passes(&module, "globaldce").map_err(Error::msg)?;
        if requests::present(&module) {
            let optimiser_follows = optimises(&self.clang_flags);
            let listener = self.log.is_some().then_some(listener);
            llgrad::resolve(
                &module,
                &Options { optimiser_follows, is_raw_rust: true, listener, ..self.options.clone() },
            )?;
        }
        if let Some(log) = &self.log {
            std::fs::write(
                log.join("remarks"),
                String::from_iter(remarks.try_iter().map(|said| said.to_string())),
            )?;
        }

        let (input, object) =
            (scratch.write("program.bc", &file::bitcode(&module))?, scratch.path("program.o"));
        let mut clang = Clang::find(Language::C)?.command(&self.clang_flags);
        clang.args(["-w", "-fPIC", "-ffunction-sections", "-fdata-sections", "-c", &input, "-o", &object]);
        execute(&mut clang).map(|()| object)
    }
}
