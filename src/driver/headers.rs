//! Puts the headers that this executable carries where clang can read them.
//!
//! They stay in the user's cache, under a hash of their text, because dependency files name them.

use std::hash::BuildHasher;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

const HEADERS: &[(&str, &str)] = &[];

pub fn directory() -> Result<PathBuf> {
    let cache = dirs::cache_dir().context("there is no cache directory; set XDG_CACHE_HOME")?;
    let directory =
        cache.join(format!("llgrad/include-{:016x}", rustc_hash::FxBuildHasher.hash_one(HEADERS)));
    for (name, text) in HEADERS.iter().filter(|(name, _)| !directory.join(name).exists()) {
        install(&directory, name, text).with_context(|| {
            format!("cannot write to `{}`; set XDG_CACHE_HOME to another place", directory.display())
        })?;
    }
    Ok(directory)
}

/// Writes a file in one step, since parallel builds race to do so.
fn install(directory: &Path, name: &str, text: &str) -> Result<()> {
    std::fs::create_dir_all(directory)?;
    let mut file = tempfile::NamedTempFile::new_in(directory)?;
    file.write_all(text.as_bytes())?;
    file.persist(directory.join(name))?;
    Ok(())
}
