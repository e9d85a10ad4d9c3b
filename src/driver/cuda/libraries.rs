//! Gives a linker CUDA's runtime, and those of CUDA's libraries that the user names.

use std::path::{Path, PathBuf};

use super::Toolkit;
use super::nvcc::Runtime;
use crate::driver::search;

const STATIC_RUNTIME: [&str; 5] = ["-lcudart_static", "-ldl", "-lrt", "-lpthread", "-lc"];

impl Runtime {
    /// The arguments to add to a linker's, unless those name a runtime already.
    pub(super) fn libraries(self, args: &[String]) -> Vec<String> {
        let flags = match self {
            _ if search::values(args, "-l").any(|name| name == "cudart") => &[][..],
            Self::Static => &STATIC_RUNTIME,
            Self::Shared => &["-lcudart"],
            Self::None => &[],
        };
        flags.iter().map(|&flag| flag.into()).collect()
    }
}

/// Replaces each `-lNAME` that the toolkit has and the user's folders lack by its file. The program
/// will look for shared ones in the same place.
pub(super) fn locate(args: &mut Vec<String>, toolkit: &Toolkit) {
    let (folder, is_static) = (toolkit.libraries(), args.iter().any(|arg| arg == "-static"));
    let own: Vec<PathBuf> = search::values(args, "-L").map(Into::into).collect();
    let own: Vec<_> = own.iter().map(PathBuf::as_path).collect();
    let mut has_shared = false;
    for arg in args.iter_mut() {
        let Some(name) = arg.strip_prefix("-l").filter(|name| is_nvidias(name)) else { continue };
        let ours = || search::library(name, &[&folder, &folder.join("stubs")], is_static);
        let found = search::library(name, &own, is_static).or_else(ours).or_else(|| numbered(name, &folder));
        // A stub is only for the linker: the driver has the library.
        if let Some(path) = found.filter(|path| path.starts_with(&folder)) {
            has_shared |= search::is_shared(&path) && path.parent() == Some(&folder);
            *arg = path.display().to_string();
        }
    }
    if has_shared {
        args.extend(["-rpath".into(), folder.display().to_string()]);
    }
}

/// A toolkit may share its folder with other libraries.
fn is_nvidias(name: &str) -> bool {
    ["cu", "nv", "npp"].iter().any(|start| name.starts_with(start))
        && !["curl", "curses", "cups"].contains(&name)
}

/// The wheels have `libcurand.so.10`, and no `libcurand.so`.
fn numbered(name: &str, folder: &Path) -> Option<PathBuf> {
    let start = format!("lib{name}.so.");
    let files = folder.read_dir().ok()?.flatten();
    files.filter(|file| file.file_name().to_string_lossy().starts_with(&start)).map(|file| file.path()).min()
}
