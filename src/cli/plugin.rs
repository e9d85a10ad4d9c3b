//! `llgrad plugin`: the other end of `plugin/plugin.cpp`, which gives it a module and reads its report.

use std::path::PathBuf;
use std::sync::mpsc;

use anyhow::Result;
use llgrad::llvm::file;
use llgrad::options::Options;
use llgrad::refusal::{Location, Reason, Refusal};
use llgrad::remarks::Remarks;
use serde_json::{Value, json};

use super::{Settings, chain};
use crate::driver::plugin::{Host, resolve};

#[derive(clap::Args)]
#[command(args_override_self = true)]
pub struct Args {
    /// It is replaced if the requests are resolved
    bitcode: PathBuf,
    report: PathBuf,
    #[arg(long)]
    parent: u32,
    #[arg(long)]
    link_follows: bool,
    #[arg(long)]
    optimiser_follows: bool,
    /// Report what --explain would print
    #[arg(long)]
    remarks: bool,
    #[command(flatten)]
    settings: Settings,
}

pub fn run(args: &Args) -> Result<()> {
    let (listener, remarks) = mpsc::channel();
    let mut options = Options { optimiser_follows: args.optimiser_follows, ..args.settings.options() };
    if args.remarks {
        (options.explain, options.listener) = (true, Some(listener));
    }
    let context = file::context();
    let module = file::parse(&context, &super::read(&args.bitcode)?, "module")?;
    let host = Host { parent: args.parent, link_follows: args.link_follows };
    let (is_resolved, messages) = match resolve(&module, &host, &options) {
        Ok(true) => (true, remarks.try_iter().flat_map(remark_messages).collect()),
        Ok(false) => (false, Vec::new()),
        Err(error) => (false, vec![refusal_message(&error.downcast()?)]),
    };
    if is_resolved {
        std::fs::write(&args.bitcode, file::bitcode(&module))?;
    }
    let report = json!({ "is_resolved": is_resolved, "messages": messages });
    Ok(std::fs::write(&args.report, report.to_string())?)
}

fn message(at: &Location, text: String, is_error: bool) -> Value {
    let mut message = json!({ "is_error": is_error, "text": text, "function": at.function });
    if let Some(point) = &at.source {
        message["file"] = point.file.as_str().into();
        (message["line"], message["column"]) = (point.line.into(), point.column.into());
    }
    message
}

fn remark_messages(remarks: Remarks) -> Vec<Value> {
    let title = (Location::of(&remarks.function), remarks.title());
    [title].into_iter().chain(remarks.lines).map(|(at, text)| message(&at, text, false)).collect()
}

fn refusal_message(refusal @ Refusal { reason, .. }: &Refusal) -> Value {
    let notes: String = chain::notes(refusal).iter().map(|note| format!("\n  note: {note}")).collect();
    let remedy = if matches!(reason, Reason::NoBody { .. }) { WITH_OTHER_FILES } else { reason.remedy() };
    message(refusal.at(), format!("{reason}{notes}\n  help: {remedy}"), true)
}

const WITH_OTHER_FILES: &str = "compile and link every file with the flags of `llgrad config --cflags` (for \
    rustc, add `-Clto=fat`), or pass it only constant data";
