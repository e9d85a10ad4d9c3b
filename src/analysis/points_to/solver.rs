//! Applies each instruction to the sets until none grows.

use indexmap::IndexMap;
use smallvec::smallvec;

use super::{Object, ObjectData, Origin, Path, Pointer, PointsTo, Targets, is_distance};
use crate::analysis::affine::Affine;
use crate::analysis::congruence::Congruence;
use crate::analysis::flow::Var;
use crate::ir::*;
use crate::refusal::{Reason, Refusal};

/// Beyond this many links from an argument, the caller's memory is one object.
const DEPTH: u8 = 3;
/// Beyond this many objects of the caller's, new ones are no longer told apart by offset.
const CALLER_OBJECTS: usize = 200;
/// Beyond this many ways in which an object is indexed, new ones count as anywhere in it.
const PATTERNS: usize = 8;

/// How many pointers the solver may handle, and how many more for each instruction. Ordinary code
/// needs under a hundredth of that.
const WORK: usize = 200_000_000;
const WORK_PER_INSTRUCTION: usize = 2_000;

pub fn solve(
    program: &Program,
    result: PointsTo,
    constant: &[usize],
    float_arrays: &[Path],
) -> Result<PointsTo, Refusal> {
    let grown = vec![0; result.vars.count];
    let mut solver = Solver { program, constant, float_arrays, result, clock: 1, grown, behind: 0, work: 0 };
    solver.start();
    let mut insts: Vec<_> = program.insts().map(|(id, func, inst)| (id, func, inst, 0)).collect();
    let (mut settled, budget) = (0, WORK + WORK_PER_INSTRUCTION * insts.len());
    while std::mem::replace(&mut settled, solver.clock) != solver.clock {
        for (id, func, inst, visited) in &mut insts {
            let since = std::mem::replace(visited, solver.clock);
            solver.visit(*id, func, *inst, since);
            if solver.work > budget {
                return Err(program.refuse(Reason::TooTangled, Loc::default()));
            }
        }
        solver.spread_escapes();
        solver.share_stored_addresses();
    }
    Ok(solver.result)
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

struct Solver<'p> {
    program: &'p Program,
    constant: &'p [usize],
    float_arrays: &'p [Path],
    result: PointsTo,
    /// Counts the changes, so that an instruction is visited only when what it reads has grown.
    clock: usize,
    /// When each value last grew.
    grown: Vec<usize>,
    behind: usize,
    work: usize,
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
        let casts = root.walk().into_iter().filter(|&inst| root[inst].op == Op::Cast(Cast::IntToPtr));
        let addresses: Vec<_> = casts
            .flat_map(|inst| Affine::of(root, root[inst].args[0]).terms)
            .filter(|term| term.1 == 1)
            .map(|term| term.0)
            .collect();
        for (index, &param) in root.params().iter().enumerate() {
            let var = self.result.vars.of(Program::ROOT, param);
            self.result.numbers[var] = Some(Congruence::ANY);
            if root.ty(param).is_ptr() || addresses.contains(&param) {
                self.result.targets[var] = smallvec![self.pointer_to(Origin::Argument(index))];
            }
        }
    }

    fn pointer_to(&mut self, origin: Origin) -> Pointer {
        let PointsTo { by_origin, objects, .. } = &mut self.result;
        let data = || ObjectData { origin, escaped: false, contents: IndexMap::new(), grown: 0 };
        Pointer {
            object: *by_origin.entry(origin).or_insert_with(|| objects.push(data())),
            at: Congruence::ZERO,
        }
    }

    fn tick(&mut self) -> usize {
        self.clock += 1;
        self.clock
    }

    fn add(&mut self, var: Var, targets: &[Pointer]) {
        self.work += targets.len();
        if include(&mut self.result.targets[var], targets) {
            self.grown[var] = self.tick();
        }
    }

    fn add_number(&mut self, var: Var, number: Option<Congruence>) {
        let (Some(number), known) = (number, &mut self.result.numbers[var]) else { return };
        let joined = Some(known.map_or(number, |known| known.join(number)));
        if std::mem::replace(known, joined) != joined {
            self.grown[var] = self.tick();
        }
    }

    fn write(&mut self, object: Object, at: Congruence, targets: &[Pointer]) {
        self.work += targets.len();
        let contents = &mut self.result.objects[object].contents;
        let is_new_pattern = at.stride != 0 && !contents.contains_key(&at);
        let crowded = is_new_pattern && contents.keys().filter(|known| known.stride != 0).count() >= PATTERNS;
        if !targets.is_empty()
            && include(contents.entry(if crowded { Congruence::ANY } else { at }).or_default(), targets)
        {
            self.result.objects[object].grown = self.tick();
        }
    }

    fn escape(&mut self, targets: &[Pointer]) {
        for pointer in targets {
            if !std::mem::replace(&mut self.result.objects[pointer.object].escaped, true) {
                self.tick();
            }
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

    /// Two of the caller's constant objects may be one, so what is stored in a field of one may be in
    /// that of another. Depth stands in for type: without it, every first field would be one.
    fn share_stored_addresses(&mut self) {
        let (mut stored, mut fields) = (IndexMap::<(u8, Congruence), Targets>::new(), Vec::new());
        let is_new = |pointer: &&Pointer| {
            matches!(self.result.objects[pointer.object].origin, Origin::Argument(_) | Origin::Allocated(..))
        };
        for (object, data) in &self.result.objects {
            let (Origin::Argument(k), depth) = self.result.source(object) else { continue };
            for (&at, targets) in
                data.contents.iter().filter(|(at, _)| at.stride == 0 && self.constant.contains(&k))
            {
                include(
                    stored.entry((depth, at)).or_default(),
                    &targets.iter().filter(is_new).copied().collect::<Targets>(),
                );
                fields.push((object, depth, at));
            }
        }
        fields.into_iter().for_each(|(object, depth, at)| self.write(object, at, &stored[&(depth, at)]));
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
    fn reveal(&mut self, object: Object, at: Congruence, is_typed: bool) {
        if !is_typed && self.float_arrays.contains(&self.result.path(object)) {
            return;
        }
        let (origin, depth) = self.result.source(object);
        if matches!(origin, Origin::Allocated(..) | Origin::World) || !self.is_mutable(object) {
            return;
        }
        let precise = Origin::Behind(object, (at.stride == 0).then_some(at.offset));
        let behind = match self.result.object(precise) {
            Some(object) => Pointer { object, at: Congruence::ZERO },
            None if depth == DEPTH || (depth > 0 && self.behind >= CALLER_OBJECTS) => {
                Pointer { object, at: Congruence::ZERO }
            }
            None => {
                self.behind += 1;
                self.pointer_to(if self.behind > CALLER_OBJECTS {
                    Origin::Behind(object, None)
                } else {
                    precise
                })
            }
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

    /// Applies an instruction, unless nothing that it reads has grown after the time `since`.
    fn visit(&mut self, id: FuncId, func: &Func, inst: Inst, since: usize) {
        let (data, var) = (&func[inst], |this: &Self, value| this.result.vars.of(id, value));
        let source = match data.op {
            Op::If | Op::For | Op::While | Op::Call { .. } => {
                for (from, to) in self.result.vars.passed(self.program, id, inst) {
                    if since == 0 || self.grown[from] > since {
                        self.add(to, &self.result.targets[from].clone());
                        self.add_number(to, self.result.numbers[from]);
                    }
                }
                if data.op.is_loop() {
                    let counts = [func[data.regions[0]].params[0]]
                        .into_iter()
                        .chain((data.op == Op::While).then(|| data.results[0]));
                    counts.for_each(|count| self.add_number(var(self, count), Some(Congruence::ANY)));
                }
                return;
            }
            Op::Load(_) => self.result.of(id, data.args[0]),
            Op::Copy { .. } => self.result.of(id, data.args[1]),
            _ => &[],
        };
        let is_stale = data.args.iter().any(|&arg| self.grown[var(self, arg)] > since)
            || source.iter().any(|pointer| self.result.objects[pointer.object].grown > since);
        if since == 0 || is_stale || matches!(data.op, Op::Opaque { effect: Effect::Unknown, .. }) {
            self.step(id, func, inst, since);
        }
    }

    fn step(&mut self, id: FuncId, func: &Func, inst: Inst, since: usize) {
        let data = &func[inst];
        let var = |this: &Self, value| this.result.vars.of(id, value);
        let targets = |this: &Self, k: usize| Targets::from(this.result.of(id, data.args[k]));
        let all_targets =
            |this: &Self| -> Vec<Pointer> { (0..data.args.len()).flat_map(|k| targets(this, k)).collect() };
        let number = |this: &Self, k: usize| this.result.numbers[var(this, data.args[k])];
        // Through an address that has not changed, only what has grown needs to be read.
        let moved = since == 0 || data.args.iter().any(|&arg| self.grown[var(self, arg)] > since);
        let unread = |this: &Self, mut from: Targets| {
            from.retain(|pointer| moved || this.result.objects[pointer.object].grown > since);
            from
        };
        let mut result = (Vec::new(), Some(Congruence::ANY));
        match &data.op {
            Op::If | Op::For | Op::While | Op::Call { .. } => return,
            Op::Int(..) if is_distance(func, data) => {
                let (a, b) = (targets(self, 0), targets(self, 1));
                result = (self.leads_to(&a, &b), self.distance(&a, &b));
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
                };
                // Narrow arithmetic that wraps keeps only the powers of two in a stride.
                if func.ty(data.results[0]).element().bits() < 64 && wrap.is_empty() {
                    result.1 = result.1.map(|number| {
                        number.plus(Congruence::multiple_of(if number.stride == 0 {
                            0
                        } else {
                            1 << number.stride.trailing_zeros()
                        }))
                    });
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
                let (ty, is_certain) =
                    (func.ty(data.results[0]), self.result.of(id, data.args[0]).len() == 1);
                for from in unread(self, self.result.accessed(id, data.args[0], *access)) {
                    if !ty.is_float() && ty.size() >= 8 && access.tag != Tag::Int {
                        words(ty).for_each(|word| {
                            self.reveal(from.object, from.at.plus(word), ty.is_ptr() && is_certain)
                        });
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
                unread(self, from).iter().for_each(|&from| self.copy(&to, from, func.as_int(data.args[2])));
            }
            Op::Alloc(_) => result.0.push(self.pointer_to(Origin::Allocated(id, inst))),
            Op::Opaque { effect: Effect::Unknown, .. } => {
                self.escape(&all_targets(self));
                self.expose_globals();
                result.0.push(Pointer { object: PointsTo::WORLD, at: Congruence::ANY });
            }
            // A parser leaves the address at which it stopped.
            Op::Opaque { effect: Effect::Write(k @ 1..), .. } => {
                let end = shifted(&targets(self, 0), Congruence::ANY);
                targets(self, *k).into_iter().for_each(|to| self.write(to.object, to.at, &end));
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

    /// The distance between two objects is a way to keep the address of the first.
    fn leads_to(&self, a: &[Pointer], b: &[Pointer]) -> Vec<Pointer> {
        let allocated =
            |pointer: &Pointer| matches!(self.result.objects[pointer.object].origin, Origin::Allocated(..));
        let apart = !b.is_empty()
            && a.iter().chain(b).any(allocated)
            && !a.iter().any(|a| b.iter().any(|b| a.object == b.object));
        if apart { shifted(a, Congruence::ANY).to_vec() } else { Vec::new() }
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
        Some(common.reduce(Congruence::join).unwrap_or(if a.is_empty() || b.is_empty() {
            Congruence::ZERO
        } else {
            Congruence::ANY
        }))
    }

    fn copy(&mut self, to: &[Pointer], from: Pointer, size: Option<i64>) {
        if size.is_none_or(|size| size >= 8) {
            self.reveal(from.object, Congruence::multiple_of(8).plus(from.at), false);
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
                    None => within.plus(Congruence::multiple_of(to.at.minus(from.at).offset)),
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
