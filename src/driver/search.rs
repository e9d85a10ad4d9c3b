//! Finds the object files and the libraries that a linker's command line names.

use std::borrow::Cow;
use std::ops::Range;
use std::path::{Path, PathBuf};

use object::read::archive::ArchiveFile;

use super::shared::{self, Library};
use super::unit::Unit;

/// A file that the linker reads.
pub struct File {
    pub path: PathBuf,
    /// Of a shared library, only its units.
    pub bytes: Vec<u8>,
    /// The arguments that name it.
    pub args: Range<usize>,
    pub kind: Kind,
    /// Present for a shared library.
    pub library: Option<Library>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Object,
    /// Its members are linked where they define a symbol that is wanted.
    Archive,
    /// Under `--whole-archive`: all its members are linked.
    WholeArchive,
    /// It stays in the link, and its units can be borrowed.
    Shared,
}

/// The files, in order. What cannot be found or read is left for the linker to report.
///
/// Shared libraries count only if one has units. Those that only other libraries name come last.
pub fn files(args: &[String]) -> Vec<File> {
    let (libraries, others): (Vec<_>, Vec<_>) =
        named(args).into_iter().partition(|file| file.kind == Kind::Shared);
    let mut files = shared::complete(libraries, args);
    files.extend(others.into_iter().filter_map(|file| {
        let bytes = std::fs::read(&file.path).ok()?;
        let kind = if ArchiveFile::parse(&*bytes).is_ok() { file.kind } else { Kind::Object };
        Some(File { bytes, kind, ..file })
    }));
    files.sort_by_key(|file| file.args.start);
    files
}

/// The files before they are read. Each that is not shared has the kind that it would as an archive.
pub fn named(args: &[String]) -> Vec<File> {
    let directories: Vec<_> = values(args, "-L").map(Path::new).collect();
    let (mut is_static, mut archive) = (false, Kind::Archive);
    let mut files = Vec::new();
    let mut next = 0;
    while let Some(arg) = args.get(next) {
        let start = next;
        next += if matches!(arg.as_str(), "-o" | "-l" | "-soname" | "-dynamic-linker" | "-plugin") {
            2
        } else {
            1
        };
        match arg.as_str() {
            "-static" | "-Bstatic" => is_static = true,
            "-Bdynamic" => is_static = false,
            "--whole-archive" | "-whole-archive" => archive = Kind::WholeArchive,
            "--no-whole-archive" | "-no-whole-archive" => archive = Kind::Archive,
            _ => {}
        }
        let path = match value(&args[start..], "-l") {
            Some(name) => library(name, &directories, is_static),
            None => (!arg.starts_with('-')).then(|| arg.into()),
        };
        let Some(path) = path.filter(|path| path.is_file()) else { continue };
        let kind = if is_shared(&path) { Kind::Shared } else { archive };
        files.push(File::unread(path, start..next, kind));
    }
    files
}

/// The values of each use of a one-letter option.
pub fn values<'a>(args: &'a [String], option: &'a str) -> impl Iterator<Item = &'a str> {
    (0..args.len()).filter_map(move |at| value(&args[at..], option))
}

/// The value of an option that starts `args`, whether joined to it or separate.
fn value<'a>(args: &'a [String], option: &str) -> Option<&'a str> {
    match args.first()?.strip_prefix(option)? {
        "" => args.get(1).map(String::as_str),
        joined => Some(joined),
    }
}

pub fn library(name: &str, directories: &[&Path], is_static: bool) -> Option<PathBuf> {
    let names = match name.strip_prefix(':') {
        Some(exact) => vec![exact.to_owned()],
        None if is_static => vec![format!("lib{name}.a")],
        None => vec![format!("lib{name}.so"), format!("lib{name}.a")],
    };
    let mut paths = directories.iter().flat_map(|directory| names.iter().map(|name| directory.join(name)));
    paths.find(|path| path.is_file())
}

pub fn is_shared(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.ends_with(".so") || name.contains(".so.") && !name.ends_with(".o")
}

impl File {
    pub fn unread(path: PathBuf, args: Range<usize>, kind: Kind) -> Self {
        Self { path, bytes: Vec::new(), args, kind, library: None }
    }

    /// The members of an archive, or the file itself. A shared library has its units, and then
    /// an empty part that stands for the rest of it.
    pub fn objects(&self) -> Vec<Cow<'_, [u8]>> {
        if self.kind == Kind::Shared {
            return Unit::records(&self.bytes).chain([&[][..]]).map(Cow::from).collect();
        }
        let Ok(archive) = ArchiveFile::parse(&*self.bytes) else { return vec![self.bytes[..].into()] };
        let members = archive.members().map_while(Result::ok).filter_map(|member| {
            if member.is_thin() {
                let name = std::str::from_utf8(member.name()).ok()?;
                std::fs::read(self.path.parent()?.join(name)).ok().map(Cow::from)
            } else {
                member.data(&*self.bytes).ok().map(Cow::from)
            }
        });
        members.collect()
    }
}
