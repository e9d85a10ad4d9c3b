//! What each instruction adds to the sets.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::solver::{Solver, include, shifted};
use super::{Object, Origin, Pointer, PointsTo, Targets, is_distance};
use crate::analysis::congruence::Congruence;
use crate::analysis::float_tricks::multiplied_address;
use crate::ir::*;

impl Solver<'_> {
    /// Applies an instruction, unless nothing that it reads has grown after the time `since`.
    pub fn visit(&mut self, id: FuncId, func: &Func, inst: Inst, since: usize) {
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
                    IntOp::Mul if let Some(k) = multiplied_address(func, data) => {
                        (targets(self, k).to_vec(), result.1)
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
                    IntOp::Shl | IntOp::LShr | IntOp::AShr => (all_targets(self), result.1),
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
            Op::Cast(Cast::ZExt) if func.ty(data.args[0]) == Type::BOOL => result.1 = Some(Congruence::BIT),
            Op::Cast(Cast::SExt | Cast::ZExt | Cast::Trunc)
                if func.ty(data.args[0]).element().bits() >= 32 =>
            {
                // A negative number does not keep its size.
                let is_kept = data.op == Op::Cast(Cast::SExt)
                    || number(self, 0).is_some_and(|number| {
                        !number.meets(i64::MIN / 2, 0) && !number.meets(1 << 7, i64::MAX)
                    });
                let widen = |number: Congruence| {
                    if is_kept { number } else { number.plus(Congruence::multiple_of(number.stride)) }
                };
                result = (all_targets(self), number(self, 0).map(widen));
            }
            Op::Cast(
                Cast::Trunc | Cast::ZExt | Cast::PtrToInt | Cast::IntToPtr | Cast::Bits | Cast::AddrSpace,
            )
            | Op::Freeze
            | Op::Merge(_)
            | Op::Shuffle(_) => result.0 = all_targets(self),
            Op::Extract => result.0 = targets(self, 0).to_vec(),
            Op::Gpu(Gpu::Shuffle(_)) => result.0 = targets(self, 1).to_vec(),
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
            Op::Load(access) if self.is_number(*access) => {}
            Op::Load(access) => {
                let (ty, is_certain) =
                    (func.ty(data.results[0]), self.result.of(id, data.args[0]).len() == 1);
                for from in unread(self, self.result.accessed(id, data.args[0], *access)) {
                    if !ty.is_float()
                        && ty.size() >= 8
                        && (access.tag != Tag::Int
                            || self.cast_to_pointers.contains(&var(self, data.results[0])))
                    {
                        words(ty).for_each(|word| {
                            self.reveal(from.object, from.at.plus(word), ty.is_ptr() && is_certain)
                        });
                    }
                    self.read(from, Some(ty.size() as i64)).for_each(|(_, targets)| result.0.extend(targets));
                }
            }
            Op::Store(access) => {
                // What the source calls a number is no address, whatever memory it was loaded from.
                let stored = if self.is_number(*access) { Targets::new() } else { targets(self, 1) };
                for to in self.result.accessed(id, data.args[0], *access) {
                    words(func.ty(data.args[1]))
                        .for_each(|word| self.store(to.object, to.at.plus(word), &stored));
                }
            }
            Op::Copy { access, .. } => {
                let [to, from] = [0, 1].map(|k| self.result.accessed(id, data.args[k], *access));
                self.copy(&to, &unread(self, from), func.as_int(data.args[2]));
            }
            Op::Alloc(_) => result.0.push(self.pointer_to(Origin::Allocated(id, inst))),
            Op::Opaque { effect: Effect::Unknown, .. } => {
                self.escape(&all_targets(self));
                self.expose_globals();
                result.0.push(Pointer { object: PointsTo::WORLD, at: Congruence::ANY });
            }
            Op::Opaque { effect: Effect::Fetch { .. }, .. } => {
                result.0.push(Pointer { object: PointsTo::WORLD, at: Congruence::ANY })
            }
            Op::Opaque { effect: effect @ (Effect::Construct | Effect::Build), .. } => {
                let theirs = [Pointer { object: PointsTo::WORLD, at: Congruence::ANY }];
                for to in targets(self, 0) {
                    self.write(
                        to.object,
                        if *effect == Effect::Build { Congruence::ANY } else { to.at },
                        &theirs,
                    );
                }
            }
            Op::Opaque { effect: Effect::Parse, .. } => {
                let end = shifted(&targets(self, 0), Congruence::ANY);
                targets(self, 1).into_iter().for_each(|to| self.write(to.object, to.at, &end));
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
            | Op::Vanish
            | Op::Spoil
            | Op::Unspoilt
            | Op::PlusZero
            | Op::Whole
            | Op::Opaque { .. } => {}
            Op::Side
            | Op::IsPlanar
            | Op::Plane(_)
            | Op::Accumulate(..)
            | Op::Undo(_)
            | Op::Fill(_)
            | Op::Free(_)
            | Op::Capacity
            | Op::Prefetch
            | Op::Pullback(_)
            | Op::Gpu(_)
            | Op::Tape(_)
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
        let allocated = |pointer: &Pointer| self.result.is_allocated(pointer.object);
        let apart = !b.is_empty()
            && a.iter().chain(b).any(allocated)
            && !a.iter().any(|a| b.iter().any(|b| a.object == b.object));
        if apart { shifted(a, Congruence::ANY).to_vec() } else { Vec::new() }
    }

    /// The difference of two addresses in one object. The caller's memory may be one under two names.
    fn distance(&self, a: &[Pointer], b: &[Pointer]) -> Option<Congruence> {
        let allocated = |pointer: &Pointer| self.result.is_allocated(pointer.object);
        if let ([a], [b]) = (a, b)
            && a.object == b.object
            && self.result.objects[a.object].is_single
        {
            return Some(a.at.minus(b.at));
        }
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

    fn copy(&mut self, to: &[Pointer], from: &[Pointer], size: Option<i64>) {
        // The addresses at each distance from the start and, for a run of unknown length, by its start.
        let mut moved = IndexMap::<(Congruence, Option<Congruence>), Targets, FxBuildHasher>::default();
        for &from in from {
            if size.is_none_or(|size| size >= 8) {
                self.reveal(from.object, Congruence::multiple_of(8).plus(from.at), false);
            }
            for (within, targets) in self.read(from, size) {
                let within = match size {
                    // One element of an array.
                    Some(size) if within.stride >= size && within.offset < size => {
                        Congruence::exactly(within.offset)
                    }
                    _ => within,
                };
                include(moved.entry((within, size.is_none().then_some(from.at))).or_default(), targets);
            }
        }
        for (&(within, start), targets) in &moved {
            for to in to {
                // Sliding an array along itself can repeat, and move a word any number of times.
                let slide = Congruence::multiple_of(start.map_or(0, |start| to.at.minus(start).offset));
                self.store(to.object, to.at.plus(within).plus(slide), targets);
            }
        }
    }

    fn is_number(&self, access: Access) -> bool {
        matches!(access.tag, Tag::Float(_)) && !self.boxes_addresses
    }

    /// A write of the program's, which no constant can receive.
    fn store(&mut self, object: Object, at: Congruence, targets: &[Pointer]) {
        if self.is_mutable(object) {
            self.write(object, at, targets);
        }
    }
}

/// The offsets at which a value may hold an address.
fn words(ty: Type) -> impl Iterator<Item = Congruence> {
    (0..ty.size() as i64).step_by(8).map(Congruence::exactly)
}
