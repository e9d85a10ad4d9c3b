//! Integers known up to a multiple: `offset + k * stride`, for some integer `k` or for one of a few.

pub use num_integer::{gcd, lcm};

/// A choice among this many numbers, such as the offsets of a node's children, is kept as that.
const FEW: i128 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Congruence {
    /// The least member or, where there is none, the least that is not negative.
    pub offset: i64,
    /// Zero for a number that is known exactly.
    pub stride: i64,
    /// The number of members. Zero stands for no end.
    count: u8,
}

impl Congruence {
    pub const ANY: Self = Self { offset: 0, stride: 1, count: 0 };
    pub const ZERO: Self = Self::exactly(0);
    pub const BIT: Self = Self { offset: 0, stride: 1, count: 2 };

    pub const fn exactly(offset: i64) -> Self {
        Self { offset, stride: 0, count: 1 }
    }

    pub fn multiple_of(stride: i64) -> Self {
        Self::new(0, stride.into())
    }

    /// Numbers too large to be offsets are simply unknown.
    fn new(offset: i128, stride: i128) -> Self {
        let fits = |number: i128| number.abs() < 1 << 48;
        match stride.abs() {
            0 if fits(offset) => Self::exactly(offset as i64),
            stride if stride != 0 && fits(stride) => {
                Self { offset: offset.rem_euclid(stride) as i64, stride: stride as i64, count: 0 }
            }
            _ => Self::ANY,
        }
    }

    fn parts(self) -> (i128, i128) {
        (self.offset.into(), self.stride.into())
    }

    /// The least and the greatest member.
    fn ends(self) -> Option<(i128, i128)> {
        let (offset, stride) = self.parts();
        (self.count > 0).then(|| (offset, offset + stride * i128::from(self.count - 1)))
    }

    /// The members between two of them, if those are few. `ends` gives them from the ends of operands.
    fn within(self, a: Self, b: Self, ends: impl Fn(i128, i128) -> [i128; 2]) -> Self {
        let Some(((a, b), (c, d))) = a.ends().zip(b.ends()).filter(|_| self.stride != 0) else { return self };
        let corners = || [ends(a, c), ends(a, d), ends(b, c), ends(b, d)].into_iter().flatten();
        let (least, greatest) =
            corners().fold((i128::MAX, i128::MIN), |(low, high), x| (low.min(x), high.max(x)));
        let count = (greatest - least) / i128::from(self.stride) + 1;
        if count <= FEW && least.abs() < 1 << 48 {
            Self { offset: least as i64, count: count as u8, ..self }
        } else {
            self
        }
    }

    /// Each member, if they are few, and otherwise all as one.
    pub fn split(self) -> impl Iterator<Item = Self> {
        let member = move |k: u8| {
            if self.count == 0 { self } else { Self::exactly(self.offset + i64::from(k) * self.stride) }
        };
        (0..self.count.max(1)).map(member)
    }

    pub fn plus(self, other: Self) -> Self {
        if other == Self::ZERO && self.offset.unsigned_abs() < 1 << 48 {
            return self;
        }
        let ((a, s), (b, t)) = (self.parts(), other.parts());
        Self::new(a + b, gcd(s, t)).within(self, other, |x, y| [x + y; 2])
    }

    pub fn minus(self, other: Self) -> Self {
        self.plus(other.times(Self::exactly(-1)))
    }

    pub fn times(self, other: Self) -> Self {
        let ((a, s), (b, t)) = (self.parts(), other.parts());
        Self::new(a * b, gcd(gcd(a * t, b * s), s * t)).within(self, other, |x, y| [x * y; 2])
    }

    /// The least that covers both.
    pub fn join(self, other: Self) -> Self {
        let divides = |number: i64| number % self.stride == 0;
        if self == other || (self.count == 0 && divides(other.stride) && divides(other.offset - self.offset))
        {
            return self;
        }
        let ((a, s), (b, t)) = (self.parts(), other.parts());
        Self::new(a, gcd(gcd(s, t), a - b)).within(self, other, |x, y| [x, y])
    }

    /// The greatest number that divides every member.
    pub fn divisor(self) -> i64 {
        gcd(self.offset, self.stride)
    }

    /// Whether some member lies in `low..high`.
    pub fn meets(self, low: i64, high: i64) -> bool {
        self.split().any(|member| match member.stride {
            0 => (low..high).contains(&member.offset),
            stride => low + (member.offset - low).rem_euclid(stride) < high,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_cover_the_members_of_their_operands() {
        let endless = || (-3..4).flat_map(|offset| (0..5).map(move |stride| Congruence::new(offset, stride)));
        let pairs = || {
            (-3..4).flat_map(|low| {
                (1..4).map(move |by| Congruence::exactly(low).join(Congruence::exactly(low + by)))
            })
        };
        let members = |set: Congruence| (-6..7).filter(move |&x| set.meets(x, x + 1));
        for (a, b) in endless().chain(pairs()).flat_map(|a| endless().chain(pairs()).map(move |b| (a, b))) {
            for (x, y) in members(a).flat_map(|x| members(b).map(move |y| (x, y))) {
                let results = [
                    (a.plus(b), x + y),
                    (a.minus(b), x - y),
                    (a.times(b), x * y),
                    (a.join(b), x),
                    (a.join(b), y),
                ];
                assert!(results.iter().all(|&(set, member)| set.meets(member, member + 1)), "{a:?} {b:?}");
            }
        }
    }

    #[test]
    fn a_field_of_an_array_element_keeps_its_offset() {
        let field = Congruence::ANY.times(Congruence::exactly(24)).plus(Congruence::exactly(32));
        assert_eq!(field, Congruence::new(8, 24));
        assert!(!field.meets(9, 32));
    }

    #[test]
    fn a_choice_of_two_fields_reaches_no_third() {
        let child = Congruence::BIT.times(Congruence::exactly(8)).plus(Congruence::exactly(16));
        assert_eq!(Vec::from_iter(child.split()), [16, 24].map(Congruence::exactly));
    }
}
