//! Integers and addresses as sums of multiples of other values.

use std::collections::BTreeMap;

use crate::ir::*;

/// `constant + sum of factor * value`, over values that are no such sums themselves.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Affine {
    pub terms: BTreeMap<Value, i64>,
    pub constant: i64,
}

impl Affine {
    pub fn of(func: &Func, value: Value) -> Self {
        let mut form = Self::default();
        form.add(func, value, 1, 16);
        form.terms.retain(|_, factor| *factor != 0);
        form
    }

    fn add(&mut self, func: &Func, value: Value, factor: i64, depth: u32) {
        // Narrow arithmetic is that of integers only where it cannot wrap.
        let exact = |wrap: &Wrap| func.ty(value).bits() == 64 || wrap.intersects(Wrap::NSW | Wrap::DISJOINT);
        let constant = |value| func.as_int(value).filter(|number| number.abs() < 1 << 32);
        let parts: &[(Value, i64)] = match func.made_by(value).filter(|_| depth > 0 && factor.abs() < 1 << 30)
        {
            _ if let Some(number) = constant(value) => {
                return self.constant = self.constant.wrapping_add(factor.wrapping_mul(number));
            }
            Some((Op::Offset { .. }, &[a, b])) => &[(a, 1), (b, 1)],
            Some((Op::Int(IntOp::Add, wrap), &[a, b])) if exact(wrap) => &[(a, 1), (b, 1)],
            Some((Op::Int(IntOp::Or, wrap), &[a, b])) if wrap.contains(Wrap::DISJOINT) => &[(a, 1), (b, 1)],
            Some((Op::Int(IntOp::Sub, wrap), &[a, b])) if exact(wrap) => &[(a, 1), (b, -1)],
            Some((Op::Int(IntOp::Mul, wrap), &[a, b]))
                if exact(wrap)
                    && let Some(by) = constant(b) =>
            {
                &[(a, by)]
            }
            Some((Op::Int(IntOp::Shl, wrap), &[a, b]))
                if exact(wrap)
                    && let Some(by @ 0..32) = constant(b) =>
            {
                &[(a, 1 << by)]
            }
            Some((Op::Cast(Cast::SExt), &[a])) => &[(a, 1)],
            _ => return *self.terms.entry(value).or_default() += factor,
        };
        parts.iter().for_each(|&(part, by)| self.add(func, part, factor * by, depth - 1));
    }

    /// By how much the value grows in each iteration of a loop, if by a constant.
    pub fn step(&self, func: &Func, body: Region) -> Option<i64> {
        let index = func[body].params[0];
        let invariant = self.terms.keys().all(|&value| value == index || is_invariant(func, value, body));
        invariant.then(|| self.terms.get(&index).copied().unwrap_or(0))
    }

    /// How much greater this is than another, if by a constant.
    pub fn beyond(&self, other: &Self) -> Option<i64> {
        (self.terms == other.terms).then(|| self.constant - other.constant)
    }
}

/// Whether two accesses of a loop meet in the same iteration or never. The first lies `apart` bytes
/// beyond the second, and both move by `step`.
pub fn within_one_step(apart: i64, [first, second]: [i64; 2], step: i64) -> bool {
    (apart + first).max(second - apart).max(first) <= step.abs()
}

/// Whether a value is the same in every iteration of a loop.
pub fn is_invariant(func: &Func, value: Value, body: Region) -> bool {
    fn within(func: &Func, value: Value, body: Region, depth: u32) -> bool {
        let pure = |(op, args): (&Op, &[Value])| {
            op.is_pure() && args.iter().all(|&arg| within(func, arg, body, depth - 1))
        };
        !func.is_inside(value, body) || (depth > 0 && func.made_by(value).is_some_and(pure))
    }
    within(func, value, body, 6)
}
