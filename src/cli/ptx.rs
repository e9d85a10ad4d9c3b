//! `llgrad ptx`: from a file of kernels to PTX with their derivatives, and a description of it.

use std::path::PathBuf;

use anyhow::{Error, Result, ensure};
use llgrad::llvm::raw::{Linkage, Mod, Val};
use llgrad::llvm::{cuda, file};
use llgrad::options::Options;
use llgrad_launcher::description::Description;

use super::{Settings, describe, kernels, wanted};
use crate::driver::Scratch;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  llgrad ptx examples/swish.cu --reverse swish -o swish.ptx
  llgrad ptx kernel.rs --forward step --activity dup,dup,const --arch sm_90 -o step.ptx")]
pub struct Args {
    /// CUDA, Rust or IR
    file: PathBuf,
    /// Where to write; the description goes beside it, as NAME.json. `-` is standard output
    #[arg(short, long, default_value = "-")]
    output: PathBuf,
    /// The oldest GPU to run on, or `native` [default: sm_75]
    #[arg(long)]
    arch: Option<String>,
    /// Flags for clang or rustc, and nvcc's, such as "-I include --use_fast_math"
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    cflags: Option<String>,
    #[command(flatten)]
    wanted: wanted::Args,
    #[command(flatten)]
    settings: Settings,
}

pub fn run(args: &Args) -> Result<()> {
    let json = args.output.with_extension("json");
    ensure!(
        json != args.output,
        "the description is written to `{}`; name the PTX otherwise",
        json.display()
    );
    let (context, flags) = (file::context(), super::split_flags(args.cflags.as_deref())?);
    let (module, settings) = kernels::load(&context, &args.file, &flags, args.arch.as_deref())?;
    let raw = Mod::of(&module);
    let function = |name: &str| raw.function(name).expect("it was found or defined");

    let requests = args.wanted.requests(&module)?;
    requests.iter().try_for_each(|request| kernels::require(function(&request.target)))?;
    let mut described: Vec<_> = kernels::all(&module).map(|kernel| describe::kernel(kernel, None)).collect();
    ensure!(!described.is_empty(), "`{}` has no kernel", args.file.display());
    wanted::define(&module, &requests, &Options { optimiser_follows: true, ..args.settings.options() })?;
    described
        .extend(requests.iter().map(|request| describe::kernel(function(&request.target), Some(request))));

    // The host may set any variable that the file exports.
    let is_exported =
        |variable: &Val| !variable.is_declaration() && variable.linkage() == Linkage::LLVMExternalLinkage;
    let variables = raw.variables().filter(is_exported).map(Val::name);
    let roots: Vec<_> = described.iter().map(|kernel| kernel.name.clone()).chain(variables).collect();
    for (kernel, name) in described.iter_mut().zip(cuda::keep(&module, &roots).map_err(Error::msg)?) {
        kernel.doubles_dynamic_shared = function(&name).has_shared_shadow();
        kernel.name = name;
    }
    let (ptx, architecture) = (settings.ptx(&module)?, settings.architecture());
    let mut resources = settings.assemble(&ptx, architecture, &Scratch::new()?)?.resources;
    described
        .iter_mut()
        .for_each(|kernel| kernel.resources = resources.remove(&kernel.name).unwrap_or_default());

    let comments: String = described.iter().map(describe::comment).collect();
    super::write(&args.output, (comments + &ptx).as_bytes())?;
    if args.output.is_file() && args.output != *"-" && !args.output.starts_with("/dev") {
        let description = Description { architecture: architecture.to_string(), kernels: described };
        super::write(&json, (serde_json::to_string_pretty(&description)? + "\n").as_bytes())?;
    }
    Ok(())
}
