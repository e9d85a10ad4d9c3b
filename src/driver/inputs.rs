//! Follows a linker's choice of objects: which archive members it takes, and who defines a symbol.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use llgrad::llvm::lending::Lender;
use object::{Object, ObjectKind, ObjectSection, ObjectSymbol, SymbolScope};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Scratch;
use super::search::{File, Kind};
use super::shared::Library;
use super::unit::{Damaged, Needs, SECTION, Unit};

/// An object file, an archive member, or a part of a shared library.
pub struct Input<'a> {
    file: &'a File,
    bytes: Cow<'a, [u8]>,
}

impl<'a> Input<'a> {
    pub fn all(files: &'a [File]) -> Vec<Self> {
        files
            .iter()
            .flat_map(|file| file.objects().into_iter().map(move |bytes| Self { file, bytes }))
            .collect()
    }

    fn object(&self) -> Option<object::File<'_>> {
        object::File::parse(&*self.bytes).ok().filter(|object| object.kind() == ObjectKind::Relocatable)
    }

    fn read_unit(&self) -> Result<Option<Unit<'_>>, Damaged> {
        if self.is_shared() && !self.bytes.is_empty() {
            // The library's own link has met its requests.
            let mut unit =
                Unit::read(&self.bytes)?.filter(|unit| unit.recipe.offer.is_some()).ok_or(Damaged)?;
            (unit.recipe.needs, unit.recipe.options.emulate) = (Needs::default(), false);
            return Ok(Some(unit));
        }
        let section = self.object().and_then(|object| Some(object.section_by_name(SECTION)?.data()));
        section.map_or(Ok(None), |section| Unit::read(section.or(Err(Damaged))?))
    }

    pub fn unit(&self) -> Option<Unit<'_>> {
        self.read_unit().ok()?
    }

    pub fn is_shared(&self) -> bool {
        self.file.kind == Kind::Shared
    }

    /// The path of the file, if the unit here cannot be read.
    pub fn damaged(&self) -> Option<&Path> {
        self.read_unit().is_err().then_some(&self.file.path)
    }

    /// Whether it uses a function of CUDA's runtime.
    pub fn calls_cuda(&self) -> bool {
        self.symbols(|symbol| symbol.is_undefined()).iter().any(|(name, _)| name.starts_with("cuda"))
    }

    /// The symbols that others can take from here, and whether each is weak.
    fn definitions(&self) -> Vec<(&str, bool)> {
        let Some(library) = &self.file.library else { return self.symbols(|symbol| !symbol.is_undefined()) };
        let Some(offer) = self.unit().and_then(|unit| unit.recipe.offer) else {
            return library.symbols().map(|name| (name, false)).collect();
        };
        let names = offer.symbols.iter().flat_map(|name| [library.public(name), library.second_name(name)]);
        names.flatten().map(|name| (name, false)).collect()
    }

    fn symbols(&self, wanted: impl Fn(&object::Symbol) -> bool) -> Vec<(&str, bool)> {
        let Some(object) = self.object() else { return Vec::new() };
        let symbols = object.symbols().filter(|symbol| symbol.is_global() && wanted(symbol));
        symbols.filter_map(|symbol| Some((symbol.name().ok()?, symbol.is_weak()))).collect()
    }
}

/// The inputs that are part of the link, by index.
#[derive(Clone)]
pub struct Selection<'a> {
    inputs: &'a [Input<'a>],
    linked: BTreeSet<usize>,
    /// The inputs that define each symbol, in order, and whether they do so weakly.
    definitions: FxHashMap<&'a str, Vec<(usize, bool)>>,
}

impl<'a> Selection<'a> {
    pub fn new(inputs: &'a [Input<'a>]) -> Self {
        let mut definitions = FxHashMap::<_, Vec<_>>::default();
        for (index, input) in inputs.iter().enumerate() {
            for (name, is_weak) in input.definitions() {
                definitions.entry(name).or_default().push((index, is_weak));
            }
        }
        let linked: BTreeSet<_> =
            (0..inputs.len()).filter(|&at| inputs[at].file.kind != Kind::Archive).collect();
        let mut selection = Self { inputs, linked: linked.clone(), definitions };
        selection.follow(linked.into_iter().collect());
        selection
    }

    pub fn linked(&self) -> impl Iterator<Item = usize> {
        self.linked.iter().copied()
    }

    /// The input whose definition of a symbol counts. It becomes part of the link.
    pub fn require(&mut self, symbol: &str) -> Option<usize> {
        let index = self.definer(symbol)?;
        if self.linked.insert(index) {
            self.follow(vec![index]);
        }
        Some(index)
    }

    pub fn is_shared(&self, index: usize) -> bool {
        self.inputs[index].is_shared()
    }

    /// The symbols that the linked objects define, and do not show to shared libraries.
    pub fn hidden(&self) -> impl Iterator<Item = &'a str> {
        let is_hidden = |symbol: &object::Symbol| symbol.scope() == SymbolScope::Linkage;
        self.linked().flat_map(move |index| self.inputs[index].symbols(is_hidden)).map(|(name, _)| name)
    }

    /// The shared library that an input is part of, for a program that has these `hidden` symbols.
    pub fn lender<'l>(&'l self, index: usize, hidden: &'l FxHashSet<String>) -> Option<Loan<'l>> {
        let file = self.inputs[index].file;
        Some(Loan { selection: self, path: &file.path, library: file.library.as_ref()?, hidden })
    }

    fn definer(&self, symbol: &str) -> Option<usize> {
        let rank = |&&(index, is_weak): &&(usize, bool)| {
            let is_own = self.linked.contains(&index) && !self.inputs[index].is_shared();
            if is_own { usize::from(is_weak) } else { 2 }
        };
        self.definitions.get(symbol)?.iter().min_by_key(rank).map(|&(index, _)| index)
    }

    /// Links the archive members that these inputs need, transitively.
    fn follow(&mut self, mut work: Vec<usize>) {
        while let Some(index) = work.pop() {
            for (name, _) in self.inputs[index].symbols(|symbol| symbol.is_undefined() && !symbol.is_weak()) {
                work.extend(self.definer(name).filter(|&definer| self.linked.insert(definer)));
            }
        }
    }
}

/// A shared library among the other inputs of a link.
pub struct Loan<'a> {
    selection: &'a Selection<'a>,
    library: &'a Library,
    hidden: &'a FxHashSet<String>,
    pub path: &'a Path,
}

impl Lender for Loan<'_> {
    fn exported(&self, name: &str) -> Option<&str> {
        let public = self.library.public(name);
        let private = self.library.second_name(name).filter(|_| public.is_none());
        if private.is_some() || !self.hidden.contains(name) {
            return private.or(public);
        }
        // That name would lead to the program's own copy, where libraries share the first of theirs.
        let mut libraries = self.selection.inputs.iter().filter_map(|input| input.file.library.as_ref());
        libraries.find(|library| library.public(name).is_some())?.second_name(name)
    }

    fn is_overridden(&self, exported: &str) -> bool {
        let Selection { inputs, linked, .. } = self.selection;
        let definer = self.selection.definer(exported).filter(|index| linked.contains(index));
        definer.is_some_and(|index| inputs[index].file.path != self.path)
    }
}

/// The linker's arguments with `object` in place of the `replaced` inputs.
///
/// It stands where the first of them did, so the linker has no cause to take them from an archive.
/// Shared libraries stay, and after one of them has lent code, so do those that they need.
pub fn substitute(
    args: &[String],
    inputs: &[Input],
    replaced: &BTreeSet<usize>,
    object: &str,
    scratch: &Scratch,
) -> Result<Vec<String>> {
    let mut files: Vec<_> = replaced.iter().map(|&index| inputs[index].file).collect();
    let mut args = args.to_vec();
    if files.iter().any(|file| file.kind == Kind::Shared) {
        let libraries = inputs.iter().filter(|input| input.is_shared() && input.bytes.is_empty());
        args.extend(["--push-state", "--as-needed"].map(String::from));
        args.extend(libraries.map(|input| input.file.path.display().to_string()));
        args.push("--pop-state".into());
    }
    files.retain(|file| file.kind != Kind::Shared);
    files.dedup_by_key(|file| file.args.start);
    for file in files.iter().rev().filter(|file| file.kind != Kind::Archive) {
        let members = inputs.iter().enumerate().filter(|(_, input)| input.file.args == file.args);
        let kept = members.filter(|(index, _)| !replaced.contains(index));
        let paths = kept.map(|(_, input)| scratch.write("member.o", &input.bytes));
        args.splice(file.args.clone(), paths.collect::<Result<Vec<_>>>()?);
    }
    args.insert(files.first().map_or(args.len(), |file| file.args.start), object.into());
    Ok(args)
}
