//! Integers known up to a multiple: `offset + k * stride`, for some integer `k`.

pub use num_integer::{gcd, lcm};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Congruence {
    /// Below the stride, and not negative, unless the stride is zero.
    pub offset: i64,
    /// Zero for a number that is known exactly.
    pub stride: i64,
}

impl Congruence {
    pub const ANY: Self = Self { offset: 0, stride: 1 };
    pub const ZERO: Self = Self::exactly(0);

    pub const fn exactly(offset: i64) -> Self {
        Self { offset, stride: 0 }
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
                Self { offset: offset.rem_euclid(stride) as i64, stride: stride as i64 }
            }
            _ => Self::ANY,
        }
    }

    fn parts(self) -> (i128, i128) {
        (self.offset.into(), self.stride.into())
    }

    pub fn plus(self, other: Self) -> Self {
        if other == Self::ZERO && self.offset.unsigned_abs() < 1 << 48 {
            return self;
        }
        let ((a, s), (b, t)) = (self.parts(), other.parts());
        Self::new(a + b, gcd(s, t))
    }

    pub fn minus(self, other: Self) -> Self {
        self.plus(other.times(Self::exactly(-1)))
    }

    pub fn times(self, other: Self) -> Self {
        let ((a, s), (b, t)) = (self.parts(), other.parts());
        Self::new(a * b, gcd(gcd(a * t, b * s), s * t))
    }

    /// The least that covers both.
    pub fn join(self, other: Self) -> Self {
        if self == other || self == Self::ANY {
            return self;
        }
        let ((a, s), (b, t)) = (self.parts(), other.parts());
        Self::new(a, gcd(gcd(s, t), a - b))
    }

    /// The greatest number that divides every member.
    pub fn divisor(self) -> i64 {
        gcd(self.offset, self.stride)
    }

    /// Whether some member lies in `low..high`.
    pub fn meets(self, low: i64, high: i64) -> bool {
        match self.stride {
            0 => (low..high).contains(&self.offset),
            stride => low + (self.offset - low).rem_euclid(stride) < high,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_cover_the_members_of_their_operands() {
        let all = || (-3..4).flat_map(|offset| (0..5).map(move |stride| Congruence::new(offset, stride)));
        for (a, b) in all().flat_map(|a| all().map(move |b| (a, b))) {
            for (x, y) in
                [(-2, 1), (0, 0), (1, 3)].map(|(j, k)| (a.offset + j * a.stride, b.offset + k * b.stride))
            {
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
        assert_eq!(field, Congruence { offset: 8, stride: 24 });
        assert!(!field.meets(9, 32));
    }
}
