//! The functions of one request, and the globals and source locations that they name.

use std::iter::successors;
use std::rc::Rc;

use cranelift_entity::{EntitySet, PrimaryMap, entity_impl};
use indexmap::IndexSet;

use super::{Class, Classes, Func, Home, Inst, InstData, Op, Release, Runs};
use crate::refusal::{Location, Reason, Refusal, own_frame};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FuncId(u32);
entity_impl!(FuncId, "fn");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Symbol(u32);
entity_impl!(Symbol, "sym");

/// The function of the support code that frees what a GPU can reach.
const FREE_ON_DEVICE: &str = "llgrad_cuda_free";

/// An instruction of a program.
pub type Site = (FuncId, Inst);

/// Something that only the bridge to LLVM can read.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Handle(u32);
entity_impl!(Handle, "#");

/// An index into [`Program::frames`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Loc(pub u32);

/// A place in the source, and the call that it was inlined at.
#[derive(Clone, Debug)]
pub struct Frame {
    pub at: Location,
    pub inlined_at: Option<Loc>,
}

#[derive(Clone, Debug)]
pub struct SymbolData {
    pub name: String,
    pub kind: SymbolKind,
}

impl SymbolData {
    /// Whether this is a constant that holds the address of another symbol.
    pub fn lists(&self, other: Symbol) -> bool {
        matches!(&self.kind, SymbolKind::Constant { addresses } if addresses.iter().any(|address| address.1 == other))
    }
}

#[derive(Clone, Debug)]
pub enum SymbolKind {
    Function,
    /// Memory that nothing writes, with the offset, target and addend of each address in it.
    Constant {
        addresses: Vec<(i64, Symbol, i64)>,
    },
    /// `local` where code outside the module cannot name it; `exposed` where a pointer from outside
    /// the request may hold its address.
    Variable {
        size: u64,
        local: bool,
        exposed: bool,
        home: Home,
    },
    /// The shadow of a variable.
    Shadow(Symbol),
    /// Constant bytes of our own, aligned for any scalar.
    Table(Rc<[u8]>),
}

#[derive(Clone, Default)]
pub struct Program {
    /// The first is the root: the target of the request.
    pub funcs: PrimaryMap<FuncId, Func>,
    pub symbols: PrimaryMap<Symbol, SymbolData>,
    /// The first is the root as a whole.
    pub frames: Rc<Vec<Frame>>,
    /// What to say about each opaque instruction if a derivative has to pass through it.
    pub obstacles: rustc_hash::FxHashMap<Handle, Reason>,
    /// The calls of unknown code that may throw.
    pub throwing: rustc_hash::FxHashSet<Handle>,
    /// The number of memory classes.
    pub classes: usize,
    /// The number of planes in a planar shadow or a side shadow.
    pub planes: usize,
    /// The width of the processor's vectors, or zero if it has none.
    pub vector_bits: u32,
    /// The classes that the caller can see afterwards.
    pub visible: Classes,
}

impl std::ops::Index<Site> for Program {
    type Output = InstData;
    fn index(&self, (id, inst): Site) -> &InstData {
        &self.funcs[id][inst]
    }
}

impl Program {
    pub const ROOT: FuncId = FuncId(0);

    pub fn new_class(&mut self) -> Class {
        self.classes += 1;
        self.classes - 1
    }

    /// Every instruction of every function that the root can reach, outer ones first.
    pub fn insts(&self) -> impl Iterator<Item = (FuncId, &Func, Inst)> {
        let each = move |id| self.funcs[id].walk().into_iter().map(move |inst| (id, &self.funcs[id], inst));
        self.reached().into_iter().flat_map(each)
    }

    /// Some instructions, with all in their regions and their callees that `enters` does not rule out.
    pub fn insts_from(&self, id: FuncId, insts: &[Inst], enters: impl Fn(Site) -> bool) -> Vec<Site> {
        let (mut found, mut called) = (Vec::new(), EntitySet::new());
        let mut pending = vec![(id, insts)];
        while let Some((id, insts)) = pending.pop() {
            let func = &self.funcs[id];
            for &inst in insts.iter().filter(|&&inst| enters((id, inst))) {
                found.push((id, inst));
                pending.extend(func[inst].regions.iter().map(|&region| (id, &func[region].insts[..])));
                if let Op::Call { callee, .. } = func[inst].op
                    && called.insert(callee)
                {
                    pending.push((callee, &self.funcs[callee][Func::BODY].insts));
                }
            }
        }
        found
    }

    /// An instruction, with all in its regions and its callee.
    pub fn insts_under(&self, id: FuncId, inst: Inst) -> impl Iterator<Item = Site> + use<> {
        self.insts_from(id, &[inst], |_| true).into_iter()
    }

    /// The calls in a function, each with its callee.
    pub fn calls(&self, id: FuncId) -> impl Iterator<Item = (Inst, FuncId)> + '_ {
        let func = &self.funcs[id];
        func.walk().into_iter().filter_map(|inst| match func[inst].op {
            Op::Call { callee, .. } => Some((inst, callee)),
            _ => None,
        })
    }

    /// The functions that the root can reach, each after a caller of it.
    pub fn reached(&self) -> Vec<FuncId> {
        let (mut found, mut done) = (IndexSet::from([Self::ROOT]), 0);
        while let Some(&id) = found.get_index(done) {
            found.extend(self.calls(id).map(|(_, callee)| callee));
            done += 1;
        }
        found.into_iter().collect()
    }

    /// Whether an instruction runs on a GPU, or on the host in order to use one.
    pub fn involves_gpu(&self, (id, inst): Site) -> bool {
        match self[(id, inst)].op {
            Op::Copy { access, .. } | Op::Fill(access) if access.anywhere => true,
            ref op if op.allocates_on_device() => true,
            Op::Free(Release::Now(symbol)) if self.symbols[symbol].name == FREE_ON_DEVICE => true,
            Op::Gpu(_) => true,
            _ => self.funcs[id].runs != Runs::Host,
        }
    }

    pub fn uses_gpu(&self) -> bool {
        self.insts().any(|(id, _, inst)| self.involves_gpu((id, inst)))
    }

    /// The program with another root, which may call its functions.
    pub fn rooted_at(&self, root: Func) -> Self {
        let mut rooted = self.clone();
        rooted.funcs[Self::ROOT] = root;
        let mut trimmed = Self { funcs: PrimaryMap::new(), ..self.clone() };
        trimmed.adopt(rooted);
        trimmed
    }

    /// Takes the functions of a program that came from [`Self::rooted_at`], and gives the id of its root.
    pub fn adopt(&mut self, other: Self) -> FuncId {
        let reached = IndexSet::<FuncId>::from_iter(other.reached());
        let first = self.funcs.len();
        let renumbered = |id| FuncId((first + reached.get_index_of(&id).expect("it is reached")) as u32);
        for &id in &reached {
            let mut func = other.funcs[id].clone();
            for (inst, old) in other.calls(id) {
                func[inst].op = Op::Call { callee: renumbered(old), site: None };
            }
            self.funcs.push(func);
        }
        self.classes = self.classes.max(other.classes);
        renumbered(Self::ROOT)
    }

    /// Removes instructions whose results nothing uses.
    pub fn remove(&mut self, goes: impl Fn(Site, &InstData) -> bool) {
        for (id, Func { regions, insts, .. }) in &mut self.funcs {
            regions
                .values_mut()
                .for_each(|region| region.insts.retain(|&inst| !goes((id, inst), &insts[inst])));
        }
    }

    pub fn add_frame(&mut self, at: Location, inlined_at: Option<Loc>) -> Loc {
        Rc::make_mut(&mut self.frames).push(Frame { at, inlined_at });
        Loc(self.frames.len() as u32 - 1)
    }

    /// A place, and the calls that it was inlined at.
    fn inlined(&self, loc: Loc) -> impl Iterator<Item = &Location> {
        let frame = |loc: Loc| &self.frames[loc.0 as usize];
        successors(Some(frame(loc)), move |inner| inner.inlined_at.map(frame)).map(|frame| &frame.at)
    }

    /// Where an instruction stands: in the user's own code, if it was inlined there from a library's.
    pub fn location(&self, loc: Loc) -> &Location {
        own_frame(self.inlined(loc)).expect("there is a frame")
    }

    /// Refuses a place in a function, with a shortest chain of calls from the root to it.
    pub fn refuse(&self, reason: Reason, id: FuncId, loc: Loc) -> Refusal {
        let mut first_calls = rustc_hash::FxHashMap::default();
        for caller in self.reached() {
            for (inst, callee) in self.calls(caller).filter(|&(_, callee)| callee != Self::ROOT) {
                first_calls.entry(callee).or_insert((caller, self.funcs[caller][inst].loc));
            }
        }
        let calls = successors(Some((id, loc)), |(callee, _)| first_calls.get(callee).copied());
        let frames = calls.flat_map(|(_, loc)| self.inlined(loc)).cloned().collect();
        Refusal { reason, frames, request: None }
    }
}
