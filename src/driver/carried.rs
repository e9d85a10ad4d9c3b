//! Puts the files that this executable carries where other tools can read them.
//!
//! They stay in the user's cache, under a hash of their contents, because build files name them.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use include_dir::{Dir, DirEntry, File, include_dir};
use tempfile::TempDir;

static HEADERS: Dir = include_dir!("$CARGO_MANIFEST_DIR/api/include");
static CMAKE: Dir = include_dir!("$CARGO_MANIFEST_DIR/api/cmake");

const PLUGIN_NAME: &str = "llgrad-plugin.so";
static PLUGIN: Dir = Dir::new(
    "",
    &[DirEntry::File(File::new(PLUGIN_NAME, include_bytes!(concat!(env!("OUT_DIR"), "/plugin.so"))))],
);

pub fn headers() -> Result<PathBuf> {
    cached("include", &HEADERS, (), |_| Ok(()))
}

pub fn plugin() -> Result<PathBuf> {
    Ok(beside_program("plugin", &PLUGIN)?.join(PLUGIN_NAME))
}

pub fn cmake_package() -> Result<PathBuf> {
    beside_program("cmake", &CMAKE)
}

/// A directory for files that run this program, with a link to it.
fn beside_program(name: &str, files: &Dir) -> Result<PathBuf> {
    let program = std::env::current_exe()?;
    cached(name, files, &program, |staging| Ok(std::os::unix::fs::symlink(&program, staging.join("llgrad"))?))
}

/// A directory with some files, and with what `complete` makes of those and of `key`.
pub fn cached(
    name: &str,
    files: &Dir,
    key: impl Hash,
    complete: impl Fn(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let cache = dirs::cache_dir().context("there is no cache directory; set XDG_CACHE_HOME")?.join("llgrad");
    let mut hasher = DefaultHasher::new();
    hash(files, &mut hasher);
    key.hash(&mut hasher);
    let directory = cache.join(format!("{name}-{:016x}", hasher.finish()));
    if !directory.exists() {
        let unwritable =
            || format!("cannot write to `{}`; set XDG_CACHE_HOME to another place", cache.display());
        let staging = stage(&cache, files).with_context(unwritable)?;
        complete(staging.path())?;
        install(staging.path(), &directory).with_context(unwritable)?;
    }
    Ok(directory)
}

fn hash(directory: &Dir, hasher: &mut DefaultHasher) {
    directory.files().for_each(|file| (file.path(), file.contents()).hash(hasher));
    directory.dirs().for_each(|inner| hash(inner, hasher));
}

fn stage(cache: &Path, files: &Dir) -> std::io::Result<TempDir> {
    std::fs::create_dir_all(cache)?;
    let staging = tempfile::tempdir_in(cache)?;
    files.extract(&staging).map(|()| staging)
}

/// Makes the directory appear in one step. The jobs of a parallel build race to do so, and any may win.
fn install(staging: &Path, directory: &Path) -> std::io::Result<()> {
    std::fs::rename(staging, directory).or_else(|error| if directory.exists() { Ok(()) } else { Err(error) })
}
