//! `cargo llgrad init`: gives a package the crate `llgrad-api`, and has plain `cargo` build through llgrad.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use toml_edit::DocumentMut;

use crate::driver::rust::{extract_api, tool};
use crate::driver::{execute, output};

const NAME: &str = "cargo-llgrad";

#[derive(clap::Args)]
pub struct Args {
    /// The member of a workspace that gets the dependency
    #[arg(short, long)]
    package: Option<String>,
}

pub fn cargo_llgrad() -> Result<PathBuf> {
    Ok(std::env::current_exe()?.with_file_name(NAME))
}

pub fn run(args: &Args) -> Result<()> {
    let manifest = output(tool("cargo")?.args(["locate-project", "--workspace", "--message-format=plain"]))?;
    let folder = Path::new(manifest.trim_end_matches('\n')).with_file_name(".cargo");
    // Cargo prefers the name without an extension.
    let path = Some(folder.join("config")).filter(|old| old.is_file()).unwrap_or(folder.join("config.toml"));
    let text = if path.exists() { super::text(&super::read(&path)?) } else { String::new() };
    let config = configured(&text).with_context(|| format!("cannot configure `{}`", path.display()))?;

    let api = folder.join("llgrad-api");
    extract_api(&api)?;
    let mut add = tool("cargo")?;
    add.args(["add", "--quiet", "llgrad-api", "--path"]).arg(&api);
    execute(add.args(args.package.iter().flat_map(|name| ["--package", name])))?;
    super::write(&path, config.as_bytes())?;
    eprintln!("Added llgrad-api, and configured `{}`. Plain `cargo` now builds derivatives.", path.display());
    Ok(())
}

fn configured(text: &str) -> Result<String> {
    let ours = cargo_llgrad()?;
    // The bare name suits other machines too.
    let is_on_path =
        which::which(NAME).is_ok_and(|found| found.canonicalize().is_ok_and(|found| found == ours));
    let program = if is_on_path { NAME.into() } else { ours.display().to_string() };

    let mut config: DocumentMut = text.parse()?;
    let build = config.entry("build").or_insert(toml_edit::table());
    let build = build.as_table_like_mut().context("`build` is not a table")?;
    for key in ["rustc-wrapper", "rustdoc"] {
        let old = build.get(key).and_then(|value| value.as_str()).unwrap_or(NAME);
        ensure!(
            old.ends_with(NAME),
            "it sets `build.{key}` to `{old}`; remove that line, and for a wrapper set LLGRAD_RUSTC_WRAPPER to it"
        );
        build.insert(key, toml_edit::value(&program));
    }
    Ok(config.to_string())
}
