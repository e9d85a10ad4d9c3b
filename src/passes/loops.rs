//! Writes induction variables in terms of the loop's index, and counts the loops that can be counted.
//!
//! ```text
//! while (i, p = start) { ..p..; yield p + 8 != end, p + 8 }   =>   for (end - start) / 8 (i) { ..start + 8 * i.. }
//! ```
//!
//! The reverse sweep can then recompute what it would otherwise have to save.

use rustc_hash::FxHashMap;

use crate::ir::*;

/// `start + index * step`, both computed before the loop.
#[derive(Clone, Copy)]
struct Progression {
    start: Value,
    step: Value,
    /// How the source promises that it does not wrap.
    wrap: Wrap,
}

pub fn count(func: &mut Func) {
    let mut replaced = FxHashMap::default();
    Builder::new(func).rewrite(Func::BODY, &mut |b, inst| match b[inst].op {
        Op::While => Counter { b, inst, inductions: FxHashMap::default() }.run(&mut replaced),
        _ => b.keep(inst),
    });
    func.substitute(Func::BODY, &replaced);
}

struct Counter<'b, 'f> {
    b: &'b mut Builder<'f>,
    inst: Inst,
    inductions: FxHashMap<Value, Progression>,
}

impl Counter<'_, '_> {
    fn body(&self) -> Region {
        self.b[self.inst].regions[0]
    }

    fn run(mut self, replaced: &mut FxHashMap<Value, Value>) {
        let (inst, body, carried) = (self.inst, self.body(), self.b.carried(self.inst));
        for one in &carried {
            if let Some((_, step, wrap)) = self.strip(one.next).filter(|stripped| stripped.0 == one.param) {
                self.inductions.insert(one.param, Progression { start: one.initial, step, wrap });
            }
        }
        let finals: Vec<_> = carried.iter().map(|one| self.progression(one.next)).collect();
        let trips = self.trips();
        self.b.keep(inst);
        if let Some(trips) = trips {
            self.b[body].yields.remove(0);
            let data = &mut self.b[inst];
            data.op = Op::For;
            data.results.remove(0);
            data.args.insert(0, trips);
        }

        let used: rustc_hash::FxHashSet<_> = self.b.uses_in(body).collect();
        let (trips, one) = (self.b.trips(inst), self.b.index(1));
        let last = self.b.wrapping(IntOp::Sub, trips, one);
        let mut results = FxHashMap::default();
        for (one, progression) in carried.iter().zip(finals) {
            let is_free = self.inductions.contains_key(&one.param) || !used.contains(&one.param);
            let same = *results.entry(one.next).or_insert(one.result);
            match progression {
                Some(progression) if is_free => _ = replaced.insert(one.result, self.at(progression, last)),
                // The body runs at least once, so the initial value does not show in the result.
                None if is_free && same != one.result => _ = replaced.insert(one.result, same),
                _ => {}
            }
        }
        self.b.retain_carried(inst, |one| !replaced.contains_key(&one.result));

        let outer = self.b.region;
        let (insts, index) = (self.b.reopen(body), self.b[body].params[0]);
        for one in &carried {
            if let Some(&progression) = self.inductions.get(&one.param) {
                replaced.insert(one.param, self.at(progression, index));
            }
        }
        insts.into_iter().for_each(|inner| self.b.keep(inner));
        self.b.region = outer;
    }

    /// Splits an integer or a pointer into a value of the loop, and what is added to it from outside.
    fn strip(&mut self, value: Value) -> Option<(Value, Value, Wrap)> {
        let (ty, body) = (self.b.ty(value), self.body());
        if ty.is_float() || ty.lanes.is_some() || ty.bits() > 64 || !self.b.is_inside(value, body) {
            return None;
        }
        let outside = |value| !self.b.is_inside(value, body);
        let (inner, added, op, wrap) = match self.b.made_by(value) {
            Some((&Op::Int(op @ (IntOp::Add | IntOp::Sub), wrap), &[a, b])) if outside(b) => (a, b, op, wrap),
            Some((&Op::Int(IntOp::Add, wrap), &[a, b])) if outside(a) => (b, a, IntOp::Add, wrap),
            Some((&Op::Int(IntOp::Or, Wrap::DISJOINT), &[a, b])) if outside(b) => {
                (a, b, IntOp::Add, Wrap::NSW)
            }
            Some((&Op::Offset { in_bounds }, &[a, b])) if outside(b) => {
                (a, b, IntOp::Add, if in_bounds { Wrap::NSW } else { Wrap::empty() })
            }
            _ => return Some((value, self.b.zero(ty.as_ints()), Wrap::NSW | Wrap::NUW)),
        };
        let (base, so_far, earlier) = self.strip(inner)?;
        Some((base, self.b.wrapping(op, so_far, added), wrap & earlier))
    }

    fn progression(&mut self, value: Value) -> Option<Progression> {
        let (base, added, _) = self.strip(value)?;
        let inner = match self.b.made_by(base) {
            Some((Op::Cast(Cast::Trunc), &[wide])) => {
                let (wide, ty) = (self.progression(wide)?, self.b.ty(base));
                let [start, step] = [wide.start, wide.step].map(|part| self.b.cast(Cast::Trunc, part, ty));
                Progression { start, step, wrap: Wrap::empty() }
            }
            _ => *self.inductions.get(&base)?,
        };
        Some(Progression { start: self.advance(inner.start, added, Wrap::empty()), ..inner })
    }

    fn advance(&mut self, value: Value, by: Value, wrap: Wrap) -> Value {
        if self.b.ty(value).is_ptr() {
            self.b.offset(value, by, !wrap.is_empty())
        } else {
            self.b.arith(IntOp::Add, wrap, value, by)
        }
    }

    fn at(&mut self, progression: Progression, index: Value) -> Value {
        let ty = self.b.ty(progression.step);
        // A narrow counter may cover its whole range, and then the product alone overflows.
        let wrap = if ty.bits() >= 32 { progression.wrap & Wrap::NSW } else { Wrap::empty() };
        let index = self.b.cast(Cast::Trunc, index, ty);
        let distance = self.b.arith(IntOp::Mul, wrap, index, progression.step);
        self.advance(progression.start, distance, wrap)
    }

    /// Computes, before the loop, how often it will run.
    fn trips(&mut self) -> Option<Value> {
        let (body, mut again, mut negated) = (self.body(), self.b[self.body()].yields[0], false);
        while let Some((Op::Int(IntOp::Xor, _), &[inner, mask])) = self.b.made_by(again)
            && self.b.as_int(mask) == Some(-1)
        {
            (again, negated) = (inner, !negated);
        }
        let (&Op::Compare(test), &[a, b]) = self.b.made_by(again)? else { return None };
        let test = if negated { test.negated() } else { test };
        let (moving, bound, test) =
            if self.b.is_inside(b, body) { (b, a, test.swapped()) } else { (a, b, test) };
        if self.b.is_inside(bound, body) {
            return None;
        }
        let Progression { start, step, wrap } = self.progression(moving)?;
        let step = self.b.as_int(step).filter(|&step| step != 0 && step != i64::MIN)?;
        let (towards, away) = if step > 0 { (test.less, test.greater) } else { (test.greater, test.less) };
        let until_equal = towards && away && !test.equal;
        let cannot_skip =
            step.abs() == 1 || !wrap.is_empty() || (until_equal && step.abs().count_ones() == 1);
        if !(cannot_skip && (until_equal || (towards && !away))) {
            return None;
        }

        let b = &mut *self.b;
        let ty = b.ty(start).as_ints();
        let [first, last] = [start, bound].map(|end| b.cast(Cast::PtrToInt, end, ty));
        let distance =
            if step > 0 { b.wrapping(IntOp::Sub, last, first) } else { b.wrapping(IntOp::Sub, first, last) };
        let (distance, size, one) =
            (b.cast(Cast::ZExt, distance, Type::I64), b.index(step.unsigned_abs()), b.index(1));
        let more = if until_equal {
            b.wrapping(IntOp::UDiv, distance, size)
        } else {
            let room = if test.equal { distance } else { b.wrapping(IntOp::Sub, distance, one) };
            let steps = b.wrapping(IntOp::UDiv, room, size);
            let (repeats, passes, zero) =
                (b.compare(test, start, bound), b.wrapping(IntOp::Add, steps, one), b.index(0));
            b.select(repeats, passes, zero)
        };
        Some(b.wrapping(IntOp::Add, more, one))
    }
}
