//! Says along which axes of the grid an index tells threads apart.
//!
//! It does if it holds the thread's number, or every digit of that: `i % w` with `i / w`, but not with `i / w / 2`.

use cranelift_entity::EntityRef;

use crate::analysis::iterations::polynomial::Polynomial;
use crate::analysis::threads::{Threads, Varies};
use crate::ir::*;

/// No block has more threads, so LLVM may shorten a mask to this.
const MOST_THREADS: i64 = 1 << 10;

/// `number % end / start`, in any order.
#[derive(Clone)]
struct Digit {
    number: Polynomial,
    start: Polynomial,
    end: Option<Polynomial>,
}

pub fn told_apart(threads: &Threads, index: &Polynomial) -> Varies {
    let parts = || index.unknowns().map(|unknown| threads.meaning(unknown));
    let digits = Vec::from_iter(parts().filter_map(|part| Some((part, Digit::of(threads, part)?))));
    let (one, slope) =
        (Polynomial::constant(1), |part: Value| index.linear_in(part.index()).map(|split| split.0));
    let lowest = || digits.iter().filter(|(_, digit)| digit.start == one);
    // As in `i - i % w`.
    let is_rounded = |id: Value| {
        lowest().any(|(part, digit)| {
            let sum = slope(id).zip(slope(*part)).map(|(a, b)| &a + &b);
            digit.number.unknowns().any(|unknown| unknown == id.index())
                && sum.is_some_and(|sum| sum.is_zero())
        })
    };
    let ids = parts().filter(|&part| is_id(threads, part) && !is_rounded(part)).map(|id| threads.varies(id));
    let whole = lowest().map(|(_, digit)| digit).filter(|digit| digit.reaches_top(&digits));
    ids.chain(whole.map(|digit| told_apart(threads, &digit.number))).collect()
}

fn is_id(threads: &Threads, value: Value) -> bool {
    matches!(threads.func.made_by(value), Some((Op::Gpu(Gpu::Id(..)), _)))
}

impl Digit {
    fn of(threads: &Threads, value: Value) -> Option<Self> {
        let func = threads.func;
        let (&Op::Int(op, _), &[whole, by]) = func.made_by(value)? else { return None };
        let power = |bits: i64| (0..62).contains(&bits).then(|| Polynomial::constant(1 << bits));
        let (operand, divisor) = (threads.polynomial(whole), threads.polynomial(by));
        match op {
            _ if threads.varies(by).intersects(Varies::THREADS) => None,
            IntOp::UDiv | IntOp::SDiv => Some(Self::all(threads, operand).above(&divisor)),
            IntOp::LShr | IntOp::AShr => Some(Self::all(threads, operand).above(&power(func.as_int(by)?)?)),
            IntOp::URem | IntOp::SRem => {
                Self::rotated(threads, &operand).or_else(|| Some(Self::all(threads, operand).below(&divisor)))
            }
            IntOp::And => {
                let (operand, mask) = match (func.made_by(whole), func.as_int(by)?) {
                    (Some((Op::Int(IntOp::Shl, _), &[inner, bits])), mask) => {
                        (threads.polynomial(inner), mask.checked_shr(func.as_int(bits)?.try_into().ok()?)?)
                    }
                    (_, mask) => (operand, mask),
                };
                let zeros = mask.trailing_zeros();
                let ones = mask.checked_shr(zeros)?.trailing_ones();
                let is_of_thread = operand.as_unknown().is_some_and(|unknown| {
                    matches!(
                        func.made_by(threads.meaning(unknown)),
                        Some((Op::Gpu(Gpu::Id(Id::Thread, _)), _))
                    )
                });
                let digit = Self::all(threads, operand).above(&power(zeros.into())?);
                let is_top = zeros + ones >= if is_of_thread { MOST_THREADS.ilog2() } else { 30 };
                Some(if is_top { digit } else { digit.below(&power(ones.into())?) })
            }
            _ => None,
        }
    }

    /// A number, which may itself be a digit of another.
    fn all(threads: &Threads, number: Polynomial) -> Self {
        let inner = number.as_unknown().and_then(|unknown| Self::of(threads, threads.meaning(unknown)));
        inner.unwrap_or(Self { number, start: Polynomial::constant(1), end: None })
    }

    /// The digit that a periodic boundary shifts, as in `(i / w + 1) % h`.
    fn rotated(threads: &Threads, sum: &Polynomial) -> Option<Self> {
        let varies = |&unknown: &_| threads.varies(threads.meaning(unknown)).intersects(Varies::THREADS);
        let own = sum.only(|product| product.iter().any(varies));
        Self::of(threads, threads.meaning(own.as_unknown().filter(|_| own != *sum)?))
    }

    fn above(self, divisor: &Polynomial) -> Self {
        Self { start: &self.start * divisor, ..self }
    }

    fn below(self, divisor: &Polynomial) -> Self {
        Self { end: Some(&self.start * divisor), ..self }
    }

    /// Whether some other digits go on from this one with no gap.
    fn reaches_top(&self, digits: &[(Value, Self)]) -> bool {
        let next = |last: &&Self| {
            let mut others = digits.iter().map(|(_, digit)| digit);
            others.find(|digit| digit.number == last.number && Some(&digit.start) == last.end.as_ref())
        };
        std::iter::successors(Some(self), next).take(digits.len()).any(|digit| digit.end.is_none())
    }
}
