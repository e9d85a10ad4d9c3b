//! Finds the objects, and the offsets in them, that each value may point to.
//!
//! Inclusion-based and flow-insensitive. An object is an allocation site, or a crowd of them, so the
//! precision across calls is that which `passes::contexts` gave. Any value may hold an address,
//! whatever its type.

mod crowds;
mod outside;
mod solver;
mod steps;

use cranelift_entity::{PrimaryMap, entity_impl};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::boundary::Input;
use super::congruence::Congruence;
use super::flow::Vars;
use crate::ir::*;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Object(u32);
entity_impl!(Object, "object");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    Allocated(FuncId, Inst),
    Global(Symbol),
    /// What a parameter of the root points to.
    Argument(usize),
    /// What memory from before the call points to, from the given offset if that is known.
    Behind(Object, Option<i64>),
    /// All that only unknown code has made.
    World,
}

pub struct ObjectData {
    pub origin: Origin,
    /// Whether unknown code can reach it.
    pub escaped: bool,
    /// Whether it stands for one address alone, from which all its offsets count.
    is_single: bool,
    /// What the words at some offsets may point to.
    contents: IndexMap<Congruence, Targets, FxBuildHasher>,
    /// When that last grew, by the solver's clock.
    grown: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pointer {
    pub object: Object,
    pub at: Congruence,
}

/// In the solver's sets, at most one pointer per object.
pub type Targets = SmallVec<[Pointer; 2]>;

/// Where the caller's memory was first reached, and the offsets of the links followed since.
type Path = (Origin, Vec<Option<i64>>);

pub struct PointsTo {
    pub vars: Vars,
    pub objects: PrimaryMap<Object, ObjectData>,
    by_origin: FxHashMap<Origin, Object>,
    targets: Vec<Targets>,
    /// What is known of each integer; nothing while it has not been reached.
    numbers: Vec<Option<Congruence>>,
}

/// Whether an integer is the difference of two addresses, and so is seldom one itself.
pub fn is_distance(func: &Func, data: &InstData) -> bool {
    let is_address = |&arg: &Value| matches!(func.made_by(arg), Some((Op::Cast(Cast::PtrToInt), _)));
    matches!(data.op, Op::Int(IntOp::Sub, _)) && data.args.iter().all(is_address)
}

/// The address and the type of a load or a store.
fn moved(func: &Func, inst: Inst) -> Option<(Value, Type)> {
    match (&func[inst].op, &func[inst].args[..]) {
        (Op::Load(_), &[from]) => Some((from, func.ty(func[inst].results[0]))),
        (Op::Store(_) | Op::Accumulate(..), &[to, value]) => Some((to, func.ty(value))),
        _ => None,
    }
}

/// The addresses that an instruction follows.
fn followed(func: &Func, inst: Inst) -> impl Iterator<Item = Value> {
    let count = match func[inst].op {
        Op::Load(_) | Op::Store(_) | Op::Accumulate(..) | Op::Fill(_) | Op::Free(_) | Op::Capacity => 1,
        Op::Copy { .. } | Op::Opaque { .. } => usize::MAX,
        _ => 0,
    };
    func[inst].args.iter().copied().take(count).filter(|&arg| func.ty(arg).is_ptr())
}

impl PointsTo {
    pub const WORLD: Object = Object(0);

    /// Untyped bytes of the caller's may be addresses. Where they turn out to be arrays of floats, a
    /// second solution without those addresses is sharper, and stands if it leaves no access blind.
    pub fn new(program: &Program, inputs: &[Input]) -> Self {
        let first = Self::solve(program, inputs, &[]);
        let certain = program.insts().filter_map(|(id, func, inst)| first.certain_access(id, func, inst));
        let is_array = |&(only, ty): &(Pointer, Type)| {
            ty.is_float() && only.at.split().all(|at| (1..=ty.size() as i64).contains(&at.stride))
        };
        let declared = (0..inputs.len()).filter(|&k| inputs[k].elements.is_some());
        let arrays = (certain.filter(is_array).map(|(only, _)| only.object))
            .chain(declared.filter_map(|k| first.object(Origin::Argument(k))));
        let has_addresses = |&object: &Object| {
            !first.objects[object].contents.is_empty()
                && matches!(first.source(object).0, Origin::Argument(_))
        };
        let arrays: Vec<_> = arrays
            .filter(has_addresses)
            .collect::<indexmap::IndexSet<_>>()
            .into_iter()
            .map(|object| first.path(object))
            .collect();
        if arrays.is_empty() {
            return first;
        }
        let second = Self::solve(program, inputs, &arrays);
        let blind = program.insts().any(|(id, func, inst)| {
            followed(func, inst)
                .any(|address| second.of(id, address).is_empty() && !first.of(id, address).is_empty())
        });
        if blind { first } else { second }
    }

    /// Names an object in a way that another solution shares.
    fn path(&self, object: Object) -> Path {
        match self.objects[object].origin {
            Origin::Behind(parent, offset) => {
                let (origin, offsets) = self.path(parent);
                (origin, [offsets, vec![offset]].concat())
            }
            origin => (origin, Vec::new()),
        }
    }

    fn solve(program: &Program, inputs: &[Input], float_arrays: &[Path]) -> Self {
        let vars = Vars::new(program);
        let (targets, numbers) = (vec![Targets::new(); vars.count], vec![None; vars.count]);
        let result =
            Self { vars, objects: PrimaryMap::new(), by_origin: FxHashMap::default(), targets, numbers };
        solver::solve(program, result, inputs, float_arrays)
    }

    pub fn of(&self, id: FuncId, value: Value) -> &[Pointer] {
        &self.targets[self.vars.of(id, value)]
    }

    /// Where an access with a given alignment may start. A choice among a few places is spelt out.
    pub fn accessed(&self, id: FuncId, address: Value, access: Access) -> Targets {
        let align = i64::from(access.align.min(8));
        let refine = |at: Congruence| {
            if at.stride != 0 && at.stride < align { Congruence::multiple_of(align) } else { at }
        };
        let each =
            |&pointer: &Pointer| pointer.at.split().map(move |at| Pointer { at: refine(at), ..pointer });
        self.of(id, address).iter().flat_map(each).collect()
    }

    /// For a load or a store that can be in only one object: where, and of what type.
    pub fn certain_access(&self, id: FuncId, func: &Func, inst: Inst) -> Option<(Pointer, Type)> {
        let (address, ty) = moved(func, inst)?;
        if let &[only] = self.of(id, address) { Some((only, ty)) } else { None }
    }

    /// Whether the program made an object itself.
    pub fn is_allocated(&self, object: Object) -> bool {
        matches!(self.objects[object].origin, Origin::Allocated(..))
    }

    pub fn number(&self, id: FuncId, value: Value) -> Congruence {
        self.numbers[self.vars.of(id, value)].unwrap_or(Congruence::ANY)
    }

    pub fn object(&self, origin: Origin) -> Option<Object> {
        self.by_origin.get(&origin).copied()
    }

    /// The object through which the caller's memory was first reached, and the links followed since.
    pub fn source(&self, object: Object) -> (Origin, u8) {
        match self.objects[object].origin {
            Origin::Behind(parent, _) => {
                let (origin, depth) = self.source(parent);
                (origin, depth + 1)
            }
            origin => (origin, 0),
        }
    }

    /// Where the address of an object of the caller's was found.
    pub fn step_to(&self, object: Object) -> Option<Pointer> {
        let Origin::Behind(parent, offset) = self.objects[object].origin else { return None };
        Some(Pointer { object: parent, at: Congruence::exactly(offset.unwrap_or(0)) })
    }

    /// Some objects, and all that can be reached from them.
    pub fn reachable(&self, from: impl IntoIterator<Item = Object>) -> Vec<Object> {
        self.reachable_by(from, |_, _| true)
    }

    /// As [`Self::reachable`], by only those steps from one object to another that `follows` accepts.
    pub fn reachable_by(
        &self,
        from: impl IntoIterator<Item = Object>,
        follows: impl Fn(Object, Object) -> bool,
    ) -> Vec<Object> {
        let (mut found, mut done) = (indexmap::IndexSet::<Object>::from_iter(from), 0);
        while let Some(&object) = found.get_index(done) {
            let next = self.objects[object].contents.values().flatten().map(|pointer| pointer.object);
            found.extend(next.filter(|&next| follows(object, next)));
            done += 1;
        }
        found.into_iter().collect()
    }
}
