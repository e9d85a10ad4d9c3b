//! Finds the objects, and the offsets in them, that each value may point to.
//!
//! Inclusion-based and flow-insensitive. An object is an allocation site, so the precision across
//! calls is that which `passes::contexts` gave. Any value may hold an address, whatever its type.

use cranelift_entity::{PrimaryMap, entity_impl};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::congruence::{Congruence, gcd};
use super::flow::{Var, Vars};
use crate::ir::*;

/// Beyond this many links from an argument, the caller's memory is one object.
const DEPTH: u8 = 3;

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
    /// What the words at some offsets may point to.
    contents: IndexMap<Congruence, Targets>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pointer {
    pub object: Object,
    pub at: Congruence,
}

/// At most one pointer per object.
pub type Targets = SmallVec<[Pointer; 2]>;

pub struct PointsTo {
    pub vars: Vars,
    pub objects: PrimaryMap<Object, ObjectData>,
    by_origin: FxHashMap<Origin, Object>,
    targets: Vec<Targets>,
    /// What is known of each integer; nothing while it has not been reached.
    numbers: Vec<Option<Congruence>>,
}

fn include(targets: &mut Targets, more: &[Pointer]) -> bool {
    let mut changed = false;
    for &pointer in more {
        match targets.binary_search_by_key(&pointer.object, |known| known.object) {
            Ok(index) => {
                let at = targets[index].at.join(pointer.at);
                changed |= std::mem::replace(&mut targets[index].at, at) != at;
            }
            Err(index) => {
                targets.insert(index, pointer);
                changed = true;
            }
        }
    }
    changed
}

fn shifted(targets: &[Pointer], by: Congruence) -> Targets {
    targets.iter().map(|pointer| Pointer { at: pointer.at.plus(by), ..*pointer }).collect()
}

/// Whether an integer is the difference of two addresses, and so is none itself.
pub fn is_distance(func: &Func, data: &InstData) -> bool {
    let is_address = |&arg: &Value| matches!(func.made_by(arg), Some((Op::Cast(Cast::PtrToInt), _)));
    matches!(data.op, Op::Int(IntOp::Sub, _)) && data.args.iter().all(is_address)
}

impl PointsTo {
    pub const WORLD: Object = Object(0);

    pub fn new(program: &Program) -> Self {
        let vars = Vars::new(program);
        let (targets, numbers) = (vec![Targets::new(); vars.count], vec![None; vars.count]);
        let result =
            Self { vars, objects: PrimaryMap::new(), by_origin: FxHashMap::default(), targets, numbers };
        let mut solver = Solver { program, result, changed: true };
        solver.start();
        let insts: Vec<_> = program.insts().collect();
        while std::mem::take(&mut solver.changed) {
            insts.iter().for_each(|&(id, func, inst)| solver.step(id, func, inst));
            solver.spread_escapes();
        }
        solver.result
    }

    pub fn of(&self, id: FuncId, value: Value) -> &[Pointer] {
        &self.targets[self.vars.of(id, value)]
    }

    /// Where an access with a given alignment may start.
    pub fn accessed(&self, id: FuncId, address: Value, access: Access) -> Targets {
        let align = i64::from(access.align.min(8));
        let refine = |at: Congruence| {
            if at.stride != 0 && at.stride < align { Congruence::multiple_of(align) } else { at }
        };
        self.of(id, address).iter().map(|pointer| Pointer { at: refine(pointer.at), ..*pointer }).collect()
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

    /// Some objects, and all that can be reached from them.
    pub fn reachable(&self, from: impl IntoIterator<Item = Object>) -> Vec<Object> {
        let (mut found, mut done) = (indexmap::IndexSet::<Object>::from_iter(from), 0);
        while let Some(&object) = found.get_index(done) {
            found.extend(self.objects[object].contents.values().flatten().map(|pointer| pointer.object));
            done += 1;
        }
        found.into_iter().collect()
    }
}

struct Solver<'p> {
    program: &'p Program,
    result: PointsTo,
    changed: bool,
}

impl Solver<'_> {
    fn start(&mut self) {
        let world = self.pointer_to(Origin::World);
        self.escape(&[world]);
        for (id, func) in &self.program.funcs {
            for (value, data) in &func.values {
                let var = self.result.vars.of(id, value);
                match data.def {
                    Def::Const(Const::Int(number)) => {
                        self.result.numbers[var] = Some(Congruence::ZERO.plus(Congruence::exactly(number)))
                    }
                    Def::Const(Const::Address(symbol)) => {
                        self.result.targets[var] = smallvec![self.pointer_to(Origin::Global(symbol))]
                    }
                    Def::Const(_) => self.result.numbers[var] = Some(Congruence::ANY),
                    Def::Result(_) | Def::Param(_) => {}
                }
            }
        }
        for (symbol, data) in &self.program.symbols {
            let SymbolKind::Constant { addresses } = &data.kind else { continue };
            let table = self.pointer_to(Origin::Global(symbol)).object;
            for &(at, target, addend) in addresses {
                let target = shifted(&[self.pointer_to(Origin::Global(target))], Congruence::exactly(addend));
                self.write(table, Congruence::exactly(at), &target);
            }
        }
        let root = &self.program.funcs[Program::ROOT];
        for (index, &param) in root.params().iter().enumerate() {
            let var = self.result.vars.of(Program::ROOT, param);
            self.result.numbers[var] = Some(Congruence::ANY);
            if root.ty(param).is_ptr() || root.ty(param) == Type::I64 {
                self.result.targets[var] = smallvec![self.pointer_to(Origin::Argument(index))];
            }
        }
    }

    fn pointer_to(&mut self, origin: Origin) -> Pointer {
        let PointsTo { by_origin, objects, .. } = &mut self.result;
        let data = || ObjectData { origin, escaped: false, contents: IndexMap::new() };
        Pointer {
            object: *by_origin.entry(origin).or_insert_with(|| objects.push(data())),
            at: Congruence::ZERO,
        }
    }

    fn add(&mut self, var: Var, targets: &[Pointer]) {
        self.changed |= include(&mut self.result.targets[var], targets);
    }

    fn add_number(&mut self, var: Var, number: Option<Congruence>) {
        let (Some(number), known) = (number, &mut self.result.numbers[var]) else { return };
        let joined = Some(known.map_or(number, |known| known.join(number)));
        self.changed |= std::mem::replace(known, joined) != joined;
    }

    fn write(&mut self, object: Object, at: Congruence, targets: &[Pointer]) {
        if !targets.is_empty() {
            self.changed |= include(self.result.objects[object].contents.entry(at).or_default(), targets);
        }
    }

    fn escape(&mut self, targets: &[Pointer]) {
        for pointer in targets {
            self.changed |= !std::mem::replace(&mut self.result.objects[pointer.object].escaped, true);
        }
    }

    /// Unknown code reaches whatever escaped objects point to, and may leave its own addresses there.
    fn spread_escapes(&mut self) {
        let escaped: Vec<_> =
            self.result.objects.iter().filter(|(_, data)| data.escaped).map(|(object, _)| object).collect();
        let world = Pointer { object: PointsTo::WORLD, at: Congruence::ANY };
        for object in self.result.reachable(escaped) {
            self.escape(&[Pointer { object, ..world }]);
            if self.is_mutable(object) {
                self.write(object, Congruence::ANY, &[world]);
            }
        }
    }

    fn is_mutable(&self, object: Object) -> bool {
        match self.result.objects[object].origin {
            Origin::Global(symbol) => {
                matches!(self.program.symbols[symbol].kind, SymbolKind::Variable { .. })
            }
            _ => true,
        }
    }

    /// Notes that memory from before the call may hold an address at `at`.
    fn reveal(&mut self, object: Object, at: Congruence) {
        let (origin, depth) = self.result.source(object);
        if matches!(origin, Origin::Allocated(..) | Origin::World) || !self.is_mutable(object) {
            return;
        }
        let behind = match depth {
            DEPTH => Pointer { object, at: Congruence::ZERO },
            _ => self.pointer_to(Origin::Behind(object, (at.stride == 0).then_some(at.offset))),
        };
        self.write(object, at, &[behind]);
    }

    /// The addresses in `size` bytes at a pointer, each with its offset from there.
    fn read(&self, from: Pointer, size: Option<i64>) -> Vec<(Congruence, Targets)> {
        let contents = self.result.objects[from.object]
            .contents
            .iter()
            .map(|(at, targets)| (at.minus(from.at), targets));
        let overlapping = contents.filter(|(at, _)| at.meets(-7, size.unwrap_or(i64::MAX)));
        overlapping.map(|(at, targets)| (at, targets.clone())).collect()
    }

    fn step(&mut self, id: FuncId, func: &Func, inst: Inst) {
        let data = &func[inst];
        let var = |this: &Self, value| this.result.vars.of(id, value);
        let targets = |this: &Self, k: usize| Targets::from(this.result.of(id, data.args[k]));
        let all_targets =
            |this: &Self| -> Vec<Pointer> { (0..data.args.len()).flat_map(|k| targets(this, k)).collect() };
        let number = |this: &Self, k: usize| this.result.numbers[var(this, data.args[k])];
        let mut result = (Vec::new(), Some(Congruence::ANY));
        match &data.op {
            Op::If | Op::For | Op::While | Op::Call { .. } => {
                for (from, to) in self.result.vars.passed(self.program, id, inst) {
                    self.add(to, &self.result.targets[from].clone());
                    self.add_number(to, self.result.numbers[from]);
                }
                if data.op.is_loop() {
                    self.add_number(var(self, func[data.regions[0]].params[0]), Some(Congruence::ANY));
                }
                if data.op == Op::While {
                    self.add_number(var(self, data.results[0]), Some(Congruence::ANY));
                }
                return;
            }
            Op::Int(..) if is_distance(func, data) => {
                result.1 = self.distance(&targets(self, 0), &targets(self, 1))
            }
            Op::Int(op, wrap) => {
                let (Some(a), Some(b)) = (number(self, 0), number(self, 1)) else { return };
                let adds = *op == IntOp::Add || wrap.contains(Wrap::DISJOINT);
                result = match op {
                    _ if adds => (
                        [shifted(&targets(self, 0), b), shifted(&targets(self, 1), a)].concat(),
                        Some(a.plus(b)),
                    ),
                    IntOp::Sub => {
                        (shifted(&targets(self, 0), Congruence::ZERO.minus(b)).to_vec(), Some(a.minus(b)))
                    }
                    IntOp::Mul => (Vec::new(), Some(a.times(b))),
                    IntOp::Shl if b.stride == 0 && (0..48).contains(&b.offset) => {
                        (all_targets(self), Some(a.times(Congruence::exactly(1 << b.offset))))
                    }
                    IntOp::And => {
                        let zeros = |side: Congruence| side.divisor().trailing_zeros().min(12);
                        let stride = Congruence::multiple_of(1 << zeros(a).max(zeros(b)));
                        (shifted(&all_targets(self), stride).to_vec(), Some(stride))
                    }
                    IntOp::Or | IntOp::Xor => {
                        (shifted(&all_targets(self), Congruence::ANY).to_vec(), result.1)
                    }
                    IntOp::Shl | IntOp::LShr => (all_targets(self), result.1),
                    _ => result,
                }
            }
            Op::Cast(Cast::SExt | Cast::ZExt | Cast::Trunc)
                if func.ty(data.args[0]).element().bits() >= 32 =>
            {
                result = (all_targets(self), number(self, 0));
            }
            Op::Cast(
                Cast::Trunc | Cast::ZExt | Cast::PtrToInt | Cast::IntToPtr | Cast::Bits | Cast::AddrSpace,
            )
            | Op::Freeze
            | Op::Shuffle(_) => result.0 = all_targets(self),
            Op::Extract => result.0 = targets(self, 0).to_vec(),
            Op::Insert => result.0 = [targets(self, 0), targets(self, 1)].concat(),
            Op::Select => {
                self.add_number(var(self, data.results[0]), number(self, 1));
                result = ([targets(self, 1), targets(self, 2)].concat(), number(self, 2));
            }
            Op::Offset { .. } => {
                let Some(bytes) = number(self, 1) else { return };
                // C spells some integers that are addresses as offsets from null.
                let base = if func.is_zero(data.args[0]) {
                    targets(self, 1)
                } else {
                    shifted(&targets(self, 0), bytes)
                };
                result.0 = base.to_vec();
            }
            Op::Load(access) if is_number(*access) => {}
            Op::Load(access) => {
                let ty = func.ty(data.results[0]);
                for from in self.result.accessed(id, data.args[0], *access) {
                    if !ty.is_float() && ty.size() >= 8 && access.tag != Tag::Int {
                        words(ty).for_each(|word| self.reveal(from.object, from.at.plus(word)));
                    }
                    result.0.extend(
                        self.read(from, Some(ty.size() as i64)).into_iter().flat_map(|(_, targets)| targets),
                    );
                }
            }
            Op::Store(access) => {
                // What the source calls a number is no address, whatever memory it was loaded from.
                let stored = if is_number(*access) { Targets::new() } else { targets(self, 1) };
                for to in self.result.accessed(id, data.args[0], *access) {
                    words(func.ty(data.args[1]))
                        .for_each(|word| self.write(to.object, to.at.plus(word), &stored));
                }
            }
            Op::Copy { access, .. } => {
                let [to, from] = [0, 1].map(|k| self.result.accessed(id, data.args[k], *access));
                from.iter().for_each(|&from| self.copy(&to, from, func.as_int(data.args[2])));
            }
            Op::Alloc(_) => result.0.push(self.pointer_to(Origin::Allocated(id, inst))),
            Op::Opaque { effect: Effect::Unknown, .. } => {
                self.escape(&all_targets(self));
                self.expose_globals();
                result.0.push(Pointer { object: PointsTo::WORLD, at: Congruence::ANY });
            }
            Op::Opaque { .. } if data.results.iter().any(|&value| func.ty(value).is_ptr()) => {
                // Such as a stream that returns itself, or a masked address.
                result.0.extend(
                    data.args
                        .first()
                        .map(|_| shifted(&targets(self, 0), Congruence::ANY))
                        .unwrap_or_default(),
                );
            }
            Op::Cast(_)
            | Op::Compare(_)
            | Op::Likely
            | Op::Math(..)
            | Op::Scale
            | Op::Merge(_)
            | Op::Vanish
            | Op::Opaque { .. } => {}
            Op::Side
            | Op::Accumulate(..)
            | Op::Undo(_)
            | Op::Fill(_)
            | Op::Free(_)
            | Op::Capacity
            | Op::Exit { .. }
            | Op::Stop(_) => {}
        }
        for &value in &data.results {
            self.add(var(self, value), &result.0);
            self.add_number(var(self, value), result.1);
        }
    }

    /// The difference of two addresses in one object. The caller's memory may be one under two names.
    fn distance(&self, a: &[Pointer], b: &[Pointer]) -> Option<Congruence> {
        let allocated =
            |pointer: &Pointer| matches!(self.result.objects[pointer.object].origin, Origin::Allocated(..));
        if !a.iter().chain(b).all(allocated) {
            return Some(Congruence::ANY);
        }
        let common =
            a.iter().filter_map(|a| b.iter().find(|b| b.object == a.object).map(|b| a.at.minus(b.at)));
        Some(common.fold(Congruence::ZERO, Congruence::join))
    }

    fn copy(&mut self, to: &[Pointer], from: Pointer, size: Option<i64>) {
        if size.is_none_or(|size| size >= 8) {
            self.reveal(from.object, Congruence::multiple_of(8).plus(from.at));
        }
        for (within, targets) in self.read(from, size) {
            for to in to {
                let within = match size {
                    // One element of an array.
                    Some(size) if within.stride >= size && within.offset < size => {
                        Congruence::exactly(within.offset)
                    }
                    Some(_) => within,
                    // Sliding an array along itself can repeat, and move a word any number of times.
                    None => within.plus(Congruence::multiple_of(gcd(to.at.minus(from.at).offset, 0))),
                };
                self.write(to.object, to.at.plus(within), &targets);
            }
        }
    }

    /// Unknown code can name the globals that are not local, and reach any through a callback.
    fn expose_globals(&mut self) {
        let globals = |wanted: &dyn Fn(&SymbolKind) -> bool| -> Vec<Pointer> {
            let symbols = self.program.symbols.iter().filter(|(_, data)| wanted(&data.kind));
            let objects = symbols.filter_map(|(symbol, _)| self.result.object(Origin::Global(symbol)));
            objects.map(|object| Pointer { object, at: Congruence::ANY }).collect()
        };
        let functions = globals(&|kind| matches!(kind, SymbolKind::Function));
        let calls_back = functions.iter().any(|function| self.result.objects[function.object].escaped);
        let exposed =
            globals(&|kind| matches!(kind, SymbolKind::Variable { local, .. } if calls_back || !local));
        self.escape(&exposed);
    }
}

fn is_number(access: Access) -> bool {
    matches!(access.tag, Tag::Float(_))
}

/// The offsets at which a value may hold an address.
fn words(ty: Type) -> impl Iterator<Item = Congruence> {
    (0..ty.size() as i64).step_by(8).map(Congruence::exactly)
}
