//! The sources of `llgrad-api`, which this executable carries.

use std::path::Path;

use anyhow::{Context, Result};
use include_dir::{Dir, include_dir};

pub static API: Dir = include_dir!("$CARGO_MANIFEST_DIR/api/rust");

/// Writes them to a folder, over any that are there.
pub fn extract_api(folder: &Path) -> Result<()> {
    let written = std::fs::create_dir_all(folder).and_then(|()| API.extract(folder));
    // It becomes a member of the user's workspace, which `cargo fmt` formats.
    let written =
        written.and_then(|()| std::fs::write(folder.join("rustfmt.toml"), "disable_all_formatting = true\n"));
    written.with_context(|| format!("cannot write `{}`", folder.display()))
}
