//! The derivatives that `opt` and `ptx` are asked for on the command line.

use anyhow::{Result, ensure};
use inkwell::module::Module;
use llgrad::llvm::raw::Mod;
use llgrad::llvm::{self, requests};
use llgrad::options::Options;
use llgrad::refusal::Location;
use llgrad::request::plan::default_activity;
use llgrad::request::{Activity, Mode, Request};

use super::function;

#[derive(clap::Args)]
#[group(skip)]
#[command(group = clap::ArgGroup::new("target").multiple(true))]
pub struct Args {
    /// Add the reverse-mode derivative of a function; may be repeated
    #[arg(long, value_name = "FUNCTION", group = "target")]
    reverse: Vec<String>,
    /// Add the forward-mode derivative of a function; may be repeated
    #[arg(long, value_name = "FUNCTION", group = "target")]
    forward: Vec<String>,
    /// One per LLVM parameter [default: integers const, floats active (forward: dup), pointers dup]
    #[arg(long, value_delimiter = ',', requires = "target")]
    activity: Option<Vec<ActivityName>>,
    /// The derivative's symbol [default: FUNCTION_reverse or FUNCTION_forward]
    #[arg(long, requires = "target")]
    name: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ActivityName {
    /// No derivative
    Const,
    /// A float by value, in reverse mode: it gets an adjoint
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

impl Args {
    pub fn requests(&self, module: &Module) -> Result<Vec<Request>> {
        ensure!(
            self.reverse.len() + self.forward.len() <= 1 || (self.activity.is_none() && self.name.is_none()),
            "--activity and --name describe one derivative, but several are asked for"
        );
        let reverse = self.reverse.iter().map(|name| self.request(module, name, Mode::Reverse, "reverse"));
        let forward = self.forward.iter().map(|name| self.request(module, name, Mode::Forward, "forward"));
        reverse.chain(forward).collect()
    }

    fn request(&self, module: &Module, name: &str, mode: Mode, suffix: &str) -> Result<Request> {
        let target = function::find(module, name)?;
        let at = Location::of(target.name());
        let signature =
            requests::signature(Mod::of(module), target).map_err(|malformed| malformed.at(&at))?;
        let stem: Vec<_> = name.split('(').next().unwrap_or(name).split("::").collect();
        Ok(Request {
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
            primal_result: false,
            exported: true,
            at,
        })
    }
}

/// Defines some derivatives, and those that the module asks for itself.
pub fn define(module: &Module, named: &[Request], options: &Options) -> Result<()> {
    for (index, request) in named.iter().enumerate() {
        let is_new = named[..index].iter().all(|earlier| earlier.name != request.name);
        ensure!(is_new, "two derivatives would have the name `{}`", request.name);
        requests::declare(module, request)?;
    }
    Ok(llvm::define(module, &[&requests::collect(module)?, named].concat(), options)?)
}
