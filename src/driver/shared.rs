//! Reads the shared libraries of a link: what each exports, its units, and the libraries that it needs.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use llgrad::llvm::lending;
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection, ObjectSymbol, ReadCache, elf};
use rustc_hash::{FxHashMap, FxHashSet};

use super::search::{self, File, Kind};
use super::unit::SECTION;

type Elf<'a> = ElfFile64<'a, Endianness, &'a ReadCache<std::fs::File>>;

/// What a shared library exports.
pub struct Library {
    symbols: FxHashSet<String>,
    /// The second name of each symbol that has one.
    second: FxHashMap<String, String>,
}

impl Library {
    fn of(elf: &Elf) -> Self {
        let symbols = elf.dynamic_symbols().filter(|symbol| symbol.is_global() && !symbol.is_undefined());
        let names: Vec<_> = symbols.filter_map(|symbol| symbol.name().ok()).collect();
        let second = names.iter().filter_map(|&name| Some((lending::first_name(name)?.into(), name.into())));
        Self { second: second.collect(), symbols: names.into_iter().map(String::from).collect() }
    }

    /// A symbol's own name, if that is exported.
    pub fn public(&self, name: &str) -> Option<&str> {
        self.symbols.get(name).map(String::as_str)
    }

    pub fn second_name(&self, name: &str) -> Option<&str> {
        self.second.get(name).map(String::as_str)
    }

    pub fn symbols(&self) -> impl Iterator<Item = &str> {
        self.symbols.iter().map(String::as_str)
    }
}

/// Reads some libraries, and those that they need. Gives nothing unless one of the first has units.
pub fn complete(named: Vec<File>, args: &[String]) -> Vec<File> {
    if !named.iter().any(|file| read(&file.path, |elf| elf.section_by_name(SECTION).is_some()) == Some(true))
    {
        return Vec::new();
    }
    let (mut work, mut files, mut seen) = (VecDeque::from(named), Vec::new(), Vec::new());
    while let Some(file) = work.pop_front() {
        let Some(path) = file.path.canonicalize().ok().filter(|path| !seen.contains(path)) else { continue };
        files.extend(read(&path, |elf| {
            let units = elf.section_by_name(SECTION).and_then(|section| section.data().ok());
            // Borrowed code may call libraries that the program's link does not name.
            let needed = units.into_iter().flat_map(|_| needed(elf, &path, args));
            work.extend(needed.map(|path| File::unread(path, args.len()..args.len(), Kind::Shared)));
            File { bytes: units.unwrap_or_default().to_vec(), library: Some(Library::of(elf)), ..file }
        }));
        seen.push(path);
    }
    files
}

/// The first shared library of a link that exports a symbol.
pub fn definer(symbol: &str, args: &[String]) -> Option<PathBuf> {
    let libraries = search::named(args).into_iter().filter(|file| file.kind == Kind::Shared);
    let defines = |elf: &Elf| Library::of(elf).public(symbol).is_some();
    libraries.map(|file| file.path).find(|path| read(path, defines) == Some(true))
}

fn read<T>(path: &Path, with: impl FnOnce(&Elf) -> T) -> Option<T> {
    let cache = ReadCache::new(std::fs::File::open(path).ok()?);
    Some(with(&Elf::parse(&cache).ok()?))
}

/// The libraries that the one at `path` needs, where a linker would find them.
fn needed(elf: &Elf, path: &Path, args: &[String]) -> Vec<PathBuf> {
    let Ok(table) = elf.elf_dynamic_table() else { return Vec::new() };
    let strings = |tag| {
        let entries = table.iter().filter(move |entry| entry.tag == tag);
        entries.filter_map(|entry| str::from_utf8(table.string(entry).ok()?).ok())
    };
    let given = args.iter().enumerate().filter_map(|(at, arg)| match arg.split_once('=') {
        Some(("-rpath" | "-rpath-link" | "--rpath" | "--rpath-link", list)) => Some(list),
        _ => args.get(at + 1).map(String::as_str).filter(|_| arg == "-rpath" || arg == "-rpath-link"),
    });
    let lists = given.chain(strings(elf::DT_RUNPATH)).chain(strings(elf::DT_RPATH));
    let origin = path.parent().unwrap_or(path).to_string_lossy();
    let folders = lists.flat_map(|list| list.split(':')).chain(search::values(args, "-L"));
    let folders: Vec<_> = folders.map(|folder| PathBuf::from(folder.replace("$ORIGIN", &origin))).collect();
    let find = |name: &str| {
        let places = folders.iter().map(|folder| folder.join(name));
        name.contains('/')
            .then(|| name.into())
            .into_iter()
            .chain(places)
            .find(|path: &PathBuf| path.is_file())
    };
    strings(elf::DT_NEEDED).filter_map(find).collect()
}
