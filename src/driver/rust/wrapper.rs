//! Runs rustc or rustdoc with the flags that bring a program's unoptimised IR to [`Link`].

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, bail};
use llgrad::options::Options;

use super::{Arguments, Link};
use crate::driver::{Clang, Failed, Language, Scratch, execute, output};

/// The optimiser can lose derivatives, so it waits for the link, and a library holds bitcode alone.
pub(super) const UNOPTIMISED: [&str; 2] = ["-Clinker-plugin-lto", "-Cno-prepopulate-passes"];
/// It overrides Cargo's `no`.
const WITH_BITCODE: &str = "-Cembed-bitcode=yes";

pub struct Wrapper<'a> {
    /// rustc, after any other wrappers.
    pub command: &'a [String],
    pub options: &'a Options,
    /// Whether a program is differentiated even if it does not depend on `llgrad-api`.
    pub is_forced: bool,
}

impl Wrapper<'_> {
    fn rustc(&self, args: &Arguments) -> Command {
        let mut rustc = Command::new(&self.command[0]);
        rustc.args(&self.command[1..]).args(&args.0);
        rustc
    }

    pub fn pass_on(&self, args: &Arguments) -> Result<()> {
        execute(&mut self.rustc(args))?;
        // Cargo keeps the builds of each answer apart, so nothing that llgrad has not compiled is reused.
        if args.0 == ["-vV"] {
            let built = std::env::current_exe()?.metadata()?;
            println!("llgrad: {} {} {}", env!("CARGO_PKG_VERSION"), built.size(), built.mtime());
        }
        Ok(())
    }

    pub fn run(&self, args: &Arguments) -> Result<()> {
        if args.0 == ["-vV"] || !args.makes_code() {
            return self.pass_on(args);
        }
        let (libraries, programs): (Vec<_>, Vec<_>) =
            args.crate_types().into_iter().partition(|kind| kind == "lib" || kind == "rlib");
        match (libraries.is_empty(), programs.is_empty()) {
            (_, true) => self.library(args),
            (true, _) => self.program(args),
            // rustc merges no IR while it also writes a library.
            _ => self
                .library(&args.only(&libraries, true))
                .and_then(|()| self.program(&args.only(&programs, false))),
        }
    }

    fn library(&self, args: &Arguments) -> Result<()> {
        let mut rustc = self.rustc(args);
        rustc.args((args.values("--crate-name") == ["llgrad_api"]).then_some("--cfg=llgrad"));
        execute(rustc.arg(WITH_BITCODE).args(if args.level() == "0" { &[][..] } else { &UNOPTIMISED }))
    }

    fn program(&self, args: &Arguments) -> Result<()> {
        let (types, is_optimised) = (args.crate_types(), args.level() != "0");
        let is_static = |kind: &String| ["bin", "cdylib", "staticlib"].contains(&kind.as_str());
        let can_merge = types.iter().all(is_static) && !args.is_on("prefer-dynamic");
        let is_script = args.values("--crate-name").iter().any(|name| name.starts_with("build_script_"));
        let wants_fat = args.is_on("lto") && args.codegen("lto").pop().is_some_and(|kind| kind != "thin");
        if can_merge && ((self.is_forced && !is_script) || (is_optimised && wants_fat) || args.uses_api()) {
            return self.whole_program(args);
        }
        // The libraries may hold bitcode, which either rustc or lld must then optimise.
        let mut rustc = self.rustc(args);
        if can_merge && is_optimised {
            return execute(rustc.args([WITH_BITCODE, "-Clto=thin"]));
        }
        let lld = Clang::find(Language::C)?.sibling("")?;
        execute(
            rustc.arg("-Clink-arg=-fuse-ld=lld").arg(format!("-Clink-arg=-B{}", lld.get_program().display())),
        )
    }

    fn whole_program(&self, args: &Arguments) -> Result<()> {
        super::version(&mut self.rustc(&Arguments(Vec::new())))?;
        let scratch = Scratch::new()?;
        let link = Link { log: Some(scratch.directory().to_owned()), ..Link::new(args, self.options) };
        let built = execute(self.rustc(args).args(link.flags()?));
        if link.print_log() {
            bail!(Failed { code: 1 });
        }
        built?;
        if args.crate_types().iter().any(|kind| kind == "staticlib") {
            let names = output(self.rustc(args).arg("--print=file-names"))?;
            let folder = args.values("--out-dir").pop().unwrap_or_default();
            let named = args.values("-o").pop().filter(|_| args.crate_types().len() == 1);
            let archive = named.as_deref().or(names.lines().find(|name| name.ends_with(".a")));
            link.finish_archive(&Path::new(&folder).join(archive.unwrap_or_default()))?;
        }
        Ok(())
    }
}

/// rustdoc passes flags on to the compiler of each example.
pub fn rustdoc(program: &str, args: &Arguments, options: &Options) -> Result<()> {
    let mut rustdoc = Command::new(program);
    rustdoc.args(&args.0);
    if args.has("--test") && args.makes_code() && !args.values("--crate-type").contains(&"proc-macro".into())
    {
        rustdoc.args(if args.uses_api() { Link::new(args, options).flags()? } else { Vec::new() });
    }
    execute(&mut rustdoc)
}
