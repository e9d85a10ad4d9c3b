//! `llgrad opt`: from a module with requests to one that plain clang can compile and link.

use std::fs::Permissions;
use std::io::{IsTerminal, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use inkwell::module::Module;
use llgrad::llvm::raw::Mod;
use llgrad::llvm::{self, file, requests};
use llgrad::refusal::Location;
use llgrad::request::plan::default_activity;
use llgrad::request::{Activity, Mode, Request};

use super::{Settings, function};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  llgrad opt program.ll -o program.bc
  llgrad opt loss.bc --reverse loss --activity dup,const --name loss_gradient -S")]
pub struct Args {
    /// Bitcode or textual IR; `-` is standard input
    #[arg(default_value = "-")]
    input: PathBuf,
    /// Where to write; `-` is standard output
    #[arg(short, long, default_value = "-")]
    output: PathBuf,
    /// Write text, as is done anyway for a terminal or a name that ends in `.ll`
    #[arg(short = 'S')]
    text: bool,
    /// Add the reverse-mode derivative of a function
    #[arg(long, value_name = "FUNCTION", group = "target")]
    reverse: Option<String>,
    /// Add the forward-mode derivative of a function
    #[arg(long, value_name = "FUNCTION", group = "target")]
    forward: Option<String>,
    /// One per LLVM parameter [default: integers const, floats active (forward: dup), pointers dup]
    #[arg(long, value_delimiter = ',', requires = "target")]
    activity: Option<Vec<ActivityName>>,
    /// The derivative's symbol [default: FUNCTION_reverse or FUNCTION_forward]
    #[arg(long, requires = "target")]
    name: Option<String>,
    /// Have the derivative return the function's own result first
    #[arg(long, requires = "target")]
    primal: bool,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ActivityName {
    /// No derivative
    Const,
    /// A float by value, in reverse mode: its adjoint is returned
    #[value(alias = "out")]
    Active,
    /// A shadow pointer or a tangent follows
    Dup,
    /// As dup, but the caller does not read the primal afterwards
    Dupnoneed,
}

impl From<ActivityName> for Activity {
    fn from(name: ActivityName) -> Self {
        match name {
            ActivityName::Const => Self::Const,
            ActivityName::Active => Self::Active,
            ActivityName::Dup => Self::Duplicated,
            ActivityName::Dupnoneed => Self::DuplicatedNoNeed,
        }
    }
}

pub fn run(args: &Args) -> Result<()> {
    let context = file::context();
    let module = super::read_module(&context, &args.input)?;
    let named = args.request(&module)?;
    named.iter().try_for_each(|request| requests::declare(&module, request))?;
    let mut requests = requests::collect(&module)?;
    requests.extend(named);
    llvm::define(&module, &requests, &args.settings.options())?;

    let bytes = if args.writes_text() {
        module.print_to_string().to_bytes().to_vec()
    } else {
        file::bitcode(&module)
    };
    if args.output == Path::new("-") {
        return super::print(bytes);
    }
    write(&args.output, &bytes).with_context(|| format!("cannot write `{}`", args.output.display()))
}

impl Args {
    /// The derivative that the command line asks for.
    fn request(&self, module: &Module) -> Result<Option<Request>> {
        let (mode, suffix, name) = match (&self.reverse, &self.forward) {
            (Some(name), _) => (Mode::Reverse, "reverse", name),
            (_, Some(name)) => (Mode::Forward, "forward", name),
            (None, None) => return Ok(None),
        };
        let target = function::find(module, name)?;
        let at = Location::of(target.name());
        let signature =
            requests::signature(Mod::of(module), target).map_err(|malformed| malformed.at(&at))?;
        let stem: Vec<_> = name.split('(').next().unwrap_or(name).split("::").collect();
        Ok(Some(Request {
            name: self.name.clone().unwrap_or_else(|| format!("{}_{suffix}", stem.join("_"))),
            target: target.name(),
            mode,
            params: match &self.activity {
                Some(names) => names.iter().map(|&name| name.into()).collect(),
                None => {
                    signature.params.iter().map(|param| default_activity(mode, param.contents())).collect()
                }
            },
            arrays: Vec::new(),
            doubtful: if mode == Mode::Reverse && self.activity.is_none() {
                signature.pieces
            } else {
                Vec::new()
            },
            active_result: mode.differentiates(signature.result.contents()),
            primal_result: self.primal,
            exported: true,
            at,
        }))
    }

    fn writes_text(&self) -> bool {
        let to_terminal = self.output == Path::new("-") && std::io::stdout().is_terminal();
        self.text || to_terminal || self.output.extension().is_some_and(|extension| extension == "ll")
    }
}

/// Replaces a file in one step, so that a failure leaves it as it was. Devices and pipes are just written.
fn write(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    let existing = path.metadata().ok();
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        return std::fs::write(path, bytes);
    }
    let path = if existing.is_some() { path.canonicalize()? } else { std::path::absolute(path)? };
    let permissions = existing.map_or(Permissions::from_mode(0o666), |metadata| metadata.permissions());
    let mut file =
        tempfile::Builder::new().permissions(permissions).tempfile_in(path.parent().unwrap_or(&path))?;
    file.write_all(bytes)?;
    file.persist(&path)?;
    Ok(())
}
