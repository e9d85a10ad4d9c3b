//! `llgrad config`: prints what a build needs.

use anyhow::Result;

use crate::driver::{Clang, Language, carried};

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
#[command(after_help = "Examples:
  clang-22 $(llgrad config --cflags) -O2 main.c model.c -lm
  opt-22 -load-pass-plugin=\"$(llgrad config --plugin)\" -passes=llgrad in.bc -o out.bc
  cmake -B build -DCMAKE_CXX_COMPILER=clang++-22 -Dllgrad_DIR=\"$(llgrad config --cmake-dir)\"")]
pub struct Args {
    /// The flags with which clang compiles and links through the plugin
    #[arg(long)]
    cflags: bool,
    /// The plugin for opt, clang, lld and rustc
    #[arg(long)]
    plugin: bool,
    /// The folder of llgrad.h and llgrad.hpp
    #[arg(long)]
    include: bool,
    /// The folder of the CMake package
    #[arg(long)]
    cmake_dir: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let answer = match args {
        Args { cflags: true, .. } => clang_flags()?,
        Args { plugin: true, .. } => carried::plugin()?.display().to_string(),
        Args { include: true, .. } => carried::headers()?.display().to_string(),
        _ => carried::cmake_package()?.display().to_string(),
    };
    super::print(answer + "\n")
}

/// Only what has a space or the like in it is quoted, since `$(...)` in a shell takes no quotes off.
fn clang_flags() -> Result<String> {
    let word = |path: &std::path::Path| {
        Ok::<_, anyhow::Error>(shlex::try_quote(&path.to_string_lossy())?.into_owned())
    };
    let linker = Clang::find(Language::C)?.sibling("ld.lld")?;
    let (headers, plugin) = (word(&carried::headers()?)?, word(&carried::plugin()?)?);
    Ok(format!(
        "--start-no-unused-arguments -isystem {headers} -fpass-plugin={plugin} -flto -ffat-lto-objects \
         -Xclang -opt-record-format -Xclang yaml --ld-path={} -Xlinker --load-pass-plugin={plugin} \
         --end-no-unused-arguments",
        word(linker.get_program().as_ref())?
    ))
}
