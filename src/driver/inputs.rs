//! Follows a linker's choice of objects: which archive members it takes, and who defines a symbol.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use object::{Object, ObjectKind, ObjectSymbol};
use rustc_hash::FxHashMap;

use super::Scratch;
use super::search::{File, Kind};
use super::unit::Unit;

/// An object file or an archive member.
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

    pub fn unit(&self) -> Option<Unit<'_>> {
        Unit::of(&self.object()?).ok()?
    }

    /// The path of the file, if the unit here cannot be read.
    pub fn damaged(&self) -> Option<&Path> {
        Unit::of(&self.object()?).is_err().then_some(&self.file.path)
    }

    /// Whether it uses a function of CUDA's runtime.
    pub fn calls_cuda(&self) -> bool {
        self.symbols(|symbol| symbol.is_undefined()).iter().any(|(name, _)| name.starts_with("cuda"))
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
            for (name, is_weak) in input.symbols(|symbol| !symbol.is_undefined()) {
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

    fn definer(&self, symbol: &str) -> Option<usize> {
        let rank = |&&(index, is_weak): &&(usize, bool)| match self.linked.contains(&index) {
            true => usize::from(is_weak),
            false => 2,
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

/// The linker's arguments with `object` in place of the `replaced` inputs.
///
/// It stands where the first of them did, so the linker has no cause to take them from an archive.
pub fn substitute(
    args: &[String],
    inputs: &[Input],
    replaced: &BTreeSet<usize>,
    object: &str,
    scratch: &Scratch,
) -> Result<Vec<String>> {
    let mut files: Vec<_> = replaced.iter().map(|&index| inputs[index].file).collect();
    files.dedup_by_key(|file| file.args.start);
    let mut args = args.to_vec();
    for file in files.iter().rev().filter(|file| file.kind != Kind::Archive) {
        let members = inputs.iter().enumerate().filter(|(_, input)| input.file.args == file.args);
        let kept = members.filter(|(index, _)| !replaced.contains(index));
        let paths = kept.map(|(_, input)| scratch.write("member.o", &input.bytes));
        args.splice(file.args.clone(), paths.collect::<Result<Vec<_>>>()?);
    }
    args.insert(files.first().map_or(args.len(), |file| file.args.start), object.into());
    Ok(args)
}
