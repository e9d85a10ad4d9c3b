//! Functions: arenas of values, instructions and regions.
//!
//! Ids are stable. An instruction that no region lists any more is simply unreachable.

use std::ops::{Index, IndexMut};

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Float, Handle, Loc, Op, Place, Runs, Symbol, Type};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "v");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Inst(u32);
entity_impl!(Inst, "i");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Region(u32);
entity_impl!(Region, "r");

pub type Values = SmallVec<[Value; 3]>;

/// A constant. Numbers fill every lane of a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Const {
    /// Sign-extended. For a pointer, zero is null.
    Int(i64),
    /// The bits of an `f64`.
    Float(u64),
    Address(Symbol),
    /// Any other constant that holds no address.
    Foreign(Handle),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Def {
    Const(Const),
    Result(Inst),
    Param(Region),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Primal,
    /// A tangent, and the kind of the floats in its bits where there is just one.
    Linear(Option<Float>),
}

impl Role {
    pub fn lanes(self) -> Option<Float> {
        match self {
            Self::Primal => None,
            Self::Linear(lanes) => lanes,
        }
    }
}

#[derive(Clone, Debug)]
pub struct ValueData {
    pub ty: Type,
    pub def: Def,
    pub role: Role,
}

#[derive(Clone, Debug)]
pub struct InstData {
    pub op: Op,
    pub args: Values,
    pub results: Values,
    pub regions: SmallVec<[Region; 2]>,
    pub parent: Region,
    /// Whether the instruction works on tangents alone. Those with regions, and calls, never do.
    pub linear: bool,
    /// Empty until memory has been analysed. Regions and callees are not included.
    pub reads: Place,
    /// As `reads`. For an allocation or a free, the memory concerned.
    pub writes: Place,
    pub loc: Loc,
}

#[derive(Clone, Debug, Default)]
pub struct RegionData {
    pub params: Vec<Value>,
    pub insts: Vec<Inst>,
    pub yields: Vec<Value>,
    pub owner: Option<Inst>,
    /// For the body of a loop: whether its iterations are known not to meet in memory.
    pub is_parallel: bool,
}

#[derive(Clone, Debug)]
pub struct Func {
    pub name: String,
    /// The LLVM function that this one came from.
    pub origin: Handle,
    /// Whether it is a step of a checkpointed loop, which the support code may run again.
    pub is_step: bool,
    pub runs: Runs,
    /// For blocks on the stack: the regions that hold their lifetimes, each from its start to its end.
    pub lifetimes: FxHashMap<Value, Vec<Region>>,
    pub values: PrimaryMap<Value, ValueData>,
    pub insts: PrimaryMap<Inst, InstData>,
    pub regions: PrimaryMap<Region, RegionData>,
    constants: FxHashMap<(Type, Const, Role), Value>,
}

impl Func {
    pub const BODY: Region = Region(0);

    pub fn new(name: String, origin: Handle) -> Self {
        let regions = PrimaryMap::from_iter([RegionData::default()]);
        let (lifetimes, values, insts, constants) = Default::default();
        Self { name, origin, is_step: false, runs: Runs::Host, lifetimes, values, insts, regions, constants }
    }

    /// An empty function that runs where this one does.
    pub fn sibling(&self, suffix: &str) -> Self {
        Self { runs: self.runs, ..Self::new(format!("{}.{suffix}", self.name), self.origin) }
    }

    pub fn params(&self) -> &[Value] {
        &self[Self::BODY].params
    }

    pub fn returns(&self) -> &[Value] {
        &self[Self::BODY].yields
    }

    pub fn ty(&self, value: Value) -> Type {
        self[value].ty
    }

    pub fn is_linear(&self, value: Value) -> bool {
        self[value].role != Role::Primal
    }

    pub fn constant(&mut self, ty: Type, constant: Const, role: Role) -> Value {
        let data = ValueData { ty, def: Def::Const(constant), role };
        *self.constants.entry((ty, constant, role)).or_insert_with(|| self.values.push(data))
    }

    pub fn as_const(&self, value: Value) -> Option<Const> {
        match self[value].def {
            Def::Const(constant) => Some(constant),
            _ => None,
        }
    }

    pub fn as_int(&self, value: Value) -> Option<i64> {
        match self.as_const(value)? {
            Const::Int(number) => Some(number),
            _ => None,
        }
    }

    pub fn as_float(&self, value: Value) -> Option<f64> {
        match self.as_const(value)? {
            Const::Float(bits) => Some(f64::from_bits(bits)),
            _ => None,
        }
    }

    pub fn as_symbol(&self, value: Value) -> Option<Symbol> {
        match self.as_const(value)? {
            Const::Address(symbol) => Some(symbol),
            _ => None,
        }
    }

    pub fn is_zero(&self, value: Value) -> bool {
        matches!(self.as_const(value), Some(Const::Int(0) | Const::Float(0)))
    }

    /// The instruction whose result this is.
    pub fn producer(&self, value: Value) -> Option<Inst> {
        match self[value].def {
            Def::Result(inst) => Some(inst),
            _ => None,
        }
    }

    /// The operation and the arguments that give a value.
    pub fn made_by(&self, value: Value) -> Option<(&Op, &[Value])> {
        self.producer(value).map(|inst| (&self[inst].op, &self[inst].args[..]))
    }

    pub fn add_param(&mut self, region: Region, ty: Type, role: Role) -> Value {
        let value = self.values.push(ValueData { ty, def: Def::Param(region), role });
        self[region].params.push(value);
        value
    }

    pub fn add_result(&mut self, inst: Inst, ty: Type, role: Role) -> Value {
        let value = self.values.push(ValueData { ty, def: Def::Result(inst), role });
        self[inst].results.push(value);
        value
    }

    pub fn param_like(&mut self, region: Region, like: Value) -> Value {
        self.add_param(region, self.ty(like), self[like].role)
    }

    pub fn result_like(&mut self, inst: Inst, like: Value) -> Value {
        self.add_result(inst, self.ty(like), self[like].role)
    }

    /// Makes an instruction give `old`, in place of a result that is not yet used.
    pub fn rename(&mut self, result: Value, old: Value) {
        let inst = self.producer(result).expect("it is a result");
        self[inst].results.iter_mut().filter(|own| **own == result).for_each(|own| *own = old);
        self[old].def = Def::Result(inst);
    }

    /// The region that defines a value. A constant has none.
    pub fn home(&self, value: Value) -> Option<Region> {
        match self[value].def {
            Def::Const(_) => None,
            Def::Result(inst) => Some(self[inst].parent),
            Def::Param(region) => Some(region),
        }
    }

    /// A region and those around it, from the inside out.
    pub fn ancestors(&self, region: Region) -> impl Iterator<Item = Region> + '_ {
        std::iter::successors(Some(region), |&inner| self[inner].owner.map(|owner| self[owner].parent))
    }

    pub fn is_inside(&self, value: Value, region: Region) -> bool {
        self.home(value).is_some_and(|home| self.is_within(home, region))
    }

    /// Whether a region is another, or lies in it.
    pub fn is_within(&self, inner: Region, outer: Region) -> bool {
        self.ancestors(inner).any(|region| region == outer)
    }

    /// The bodies of the loops around a region, itself included, from the inside out.
    pub fn loops_around(&self, region: Region) -> impl Iterator<Item = Region> + '_ {
        self.ancestors(region)
            .filter(|&outer| self[outer].owner.is_some_and(|owner| self[owner].op.is_loop()))
    }

    pub fn is_outermost_loop(&self, inst: Inst) -> bool {
        self[inst].op.is_loop() && self.loops_around(self[inst].parent).next().is_none()
    }

    /// Whether a loop holds no other, and no call.
    pub fn is_innermost(&self, inst: Inst) -> bool {
        let inside = self.walk_region(self[inst].regions[0]);
        inside.into_iter().all(|inner| !matches!(self[inner].op, Op::For | Op::While | Op::Call { .. }))
    }

    /// The instruction of the function's body that holds another, or is it.
    pub fn statement_of(&self, inst: Inst) -> Inst {
        self.ancestors(self[inst].parent).filter_map(|region| self[region].owner).last().unwrap_or(inst)
    }

    /// Every instruction, in the order written.
    pub fn walk(&self) -> Vec<Inst> {
        self.walk_region(Self::BODY)
    }

    pub fn walk_region(&self, region: Region) -> Vec<Inst> {
        fn visit(func: &Func, region: Region, all: &mut Vec<Inst>) {
            for &inst in &func[region].insts {
                all.push(inst);
                func[inst].regions.iter().for_each(|&inner| visit(func, inner, all));
            }
        }
        let mut all = Vec::new();
        visit(self, region, &mut all);
        all
    }

    /// An instruction, and all in its regions.
    pub fn nest(&self, inst: Inst) -> impl Iterator<Item = Inst> + '_ {
        [inst].into_iter().chain(self[inst].regions.iter().flat_map(|&region| self.walk_region(region)))
    }

    /// Every use of a value by an instruction and in its regions.
    pub fn uses_of(&self, inst: Inst) -> impl Iterator<Item = Value> + '_ {
        let within = self[inst].regions.iter().flat_map(|&region| self.uses_in(region));
        self[inst].args.iter().copied().chain(within)
    }

    /// Every use of a value in a region and in those within it.
    pub fn uses_in(&self, region: Region) -> impl Iterator<Item = Value> + '_ {
        let nested = self.walk_region(region).into_iter().flat_map(|inst| {
            let yields = self[inst].regions.iter().flat_map(|&inner| &self[inner].yields);
            self[inst].args.iter().chain(yields)
        });
        nested.chain(&self[region].yields).copied()
    }

    /// How often each value is used in a region and in those within it.
    pub fn use_counts(&self, region: Region) -> FxHashMap<Value, usize> {
        let mut counts = FxHashMap::default();
        self.uses_in(region).for_each(|value| *counts.entry(value).or_default() += 1);
        counts
    }

    /// The values that a loop carries from one iteration to the next.
    pub fn carried(&self, inst: Inst) -> Vec<Carried> {
        let (data, body) = (&self[inst], &self[self[inst].regions[0]]);
        let (count, again) = if data.op == Op::For { (1, 0) } else { (0, 1) };
        let one = |(k, &param)| Carried {
            initial: data.args[k + count],
            param,
            next: body.yields[k + again],
            result: data.results[k + again],
        };
        body.params[1..].iter().enumerate().map(one).collect()
    }

    /// The number of iterations of a loop.
    pub fn trips(&self, inst: Inst) -> Value {
        if self[inst].op == Op::For { self[inst].args[0] } else { self[inst].results[0] }
    }

    /// Keeps the carried values of a loop that `keep` accepts.
    pub fn retain_carried(&mut self, inst: Inst, keep: impl Fn(&Carried) -> bool) {
        let (all, body) = (self.carried(inst), self[inst].regions[0]);
        let kept: Vec<_> = all.iter().filter(|carried| keep(carried)).collect();
        let replace = |list: &[Value], part: fn(&Carried) -> Value| -> Vec<Value> {
            list[..list.len() - all.len()]
                .iter()
                .copied()
                .chain(kept.iter().map(|carried| part(carried)))
                .collect()
        };
        self[inst].args = replace(&self[inst].args, |carried| carried.initial).into();
        self[inst].results = replace(&self[inst].results, |carried| carried.result).into();
        self[body].params = replace(&self[body].params, |carried| carried.param);
        self[body].yields = replace(&self[body].yields, |carried| carried.next);
    }

    /// Keeps the results of an `If` that `keep` accepts.
    pub fn retain_results(&mut self, inst: Inst, keep: impl Fn(Value) -> bool) {
        let kept: Vec<_> = self[inst].results.iter().map(|&result| keep(result)).collect();
        for region in self[inst].regions.clone() {
            self[region].yields = masked(&self[region].yields, &kept);
        }
        self[inst].results = masked(&self[inst].results, &kept);
    }

    /// Replaces the uses of values in a region and those within it. A replacement may itself be replaced.
    pub fn substitute(&mut self, region: Region, map: &FxHashMap<Value, Value>) {
        let follow = |value: &mut Value| {
            while let Some(&new) = map.get(value) {
                *value = new;
            }
        };
        for inst in self[region].insts.clone() {
            self[inst].args.iter_mut().for_each(follow);
            self[inst].regions.clone().into_iter().for_each(|inner| self.substitute(inner, map));
        }
        self[region].yields.iter_mut().for_each(follow);
    }
}

/// The values at the positions that a mask keeps.
pub fn masked<C: FromIterator<Value>>(values: &[Value], mask: &[bool]) -> C {
    values.iter().zip(mask).filter(|pair| *pair.1).map(|pair| *pair.0).collect()
}

/// One value that a loop carries.
#[derive(Clone, Copy, Debug)]
pub struct Carried {
    pub initial: Value,
    pub param: Value,
    pub next: Value,
    pub result: Value,
}

macro_rules! index {
    ($($id:ty => $arena:ident: $data:ty,)*) => {$(
        impl Index<$id> for Func {
            type Output = $data;
            fn index(&self, id: $id) -> &$data {
                &self.$arena[id]
            }
        }

        impl IndexMut<$id> for Func {
            fn index_mut(&mut self, id: $id) -> &mut $data {
                &mut self.$arena[id]
            }
        }
    )*};
}

index! {
    Value => values: ValueData,
    Inst => insts: InstData,
    Region => regions: RegionData,
}
