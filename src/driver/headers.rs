//! Puts the headers that this executable carries where clang can read them.
//!
//! They stay in the user's cache, under a hash of their text, because dependency files name them.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use include_dir::{Dir, include_dir};

static HEADERS: Dir = include_dir!("$CARGO_MANIFEST_DIR/api/include");

pub fn directory() -> Result<PathBuf> {
    let cache = dirs::cache_dir().context("there is no cache directory; set XDG_CACHE_HOME")?.join("llgrad");
    let mut hasher = DefaultHasher::new();
    hash(&HEADERS, &mut hasher);
    let directory = cache.join(format!("include-{:016x}", hasher.finish()));
    if !directory.exists() {
        install(&cache, &directory).with_context(|| {
            format!("cannot write to `{}`; set XDG_CACHE_HOME to another place", cache.display())
        })?;
    }
    Ok(directory)
}

fn hash(directory: &Dir, hasher: &mut DefaultHasher) {
    directory.files().for_each(|file| (file.path(), file.contents()).hash(hasher));
    directory.dirs().for_each(|inner| hash(inner, hasher));
}

/// Makes the directory appear in one step. The jobs of a parallel build race to do so, and any may win.
fn install(cache: &Path, directory: &Path) -> std::io::Result<()> {
    std::fs::create_dir_all(cache)?;
    let staging = tempfile::tempdir_in(cache)?;
    HEADERS.extract(&staging)?;
    std::fs::rename(&staging, directory).or_else(|error| if directory.exists() { Ok(()) } else { Err(error) })
}
