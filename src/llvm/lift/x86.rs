//! x86's own intrinsics, from SSE to AVX-512.
//!
//! Those that move lanes become our operations. Those that compute stay as they are, since they
//! estimate and round in ways of their own, and take their derivative from a formula.

use super::vectors::{self, Addresses, from_lanes, lanes, math, shuffle};
use crate::ir::*;

/// The parts of a name such as `llvm.x86.avx512.mask.add.sd.round`.
#[derive(Clone, Copy)]
pub struct Intrinsic<'n> {
    operation: &'n str,
    /// Whether its last vector of floats, and the mask after that, fill the lanes that are off.
    masked: bool,
    /// Whether it computes the first lane alone, and passes on the others of its first argument.
    scalar: bool,
}

impl<'n> Intrinsic<'n> {
    pub fn named(name: &'n str) -> Option<Self> {
        let mut words = name.strip_prefix("llvm.x86.")?.split('.').skip(1).peekable();
        let (masked, operation) = (words.next_if_eq(&"mask").is_some(), words.next()?);
        let scalar =
            matches!(words.next(), Some("ss" | "sd" | "sh")) || matches!(operation, "cvtsd2ss" | "cvtss2sd");
        Some(Self { operation, masked: masked || operation.ends_with("14"), scalar })
    }

    /// Expands an intrinsic that only moves lanes.
    pub fn moves(self, b: &mut Builder, args: &[Value], result: Option<Type>) -> Option<Values> {
        let indexed = |b: &Builder, base, indices, size| {
            Some(Addresses::Indexed { base, indices, size: b.as_int(size)?.try_into().ok()? })
        };
        let result = match (self.operation, args) {
            ("blendv" | "blendvpd" | "blendvps" | "pblendvb", &[x, y, mask]) => {
                let mask = signs(b, mask)?;
                b.select(mask, y, x)
            }
            ("maskload", &[address, mask]) => {
                let (mask, zero) = (signs(b, mask)?, b.zero(result?));
                vectors::load(b, &Addresses::Lanes(address), mask, zero)
            }
            ("maskstore", &[address, mask, vector]) => {
                let mask = signs(b, mask)?;
                vectors::store(b, &Addresses::Lanes(address), mask, vector);
                return Some(Values::new());
            }
            (name, &[otherwise, base, indices, mask, size])
                if name.starts_with("gather") && result.is_some() =>
            {
                let (addresses, mask) = (indexed(b, base, indices, size)?, signs(b, mask)?);
                vectors::load(b, &addresses, mask, otherwise)
            }
            (name, &[base, mask, indices, vector, size]) if name.starts_with("scatter") && self.masked => {
                vectors::store(b, &indexed(b, base, indices, size)?, mask, vector);
                return Some(Values::new());
            }
            ("compress", &[vector, otherwise, mask]) => vectors::compress(b, vector, mask, otherwise),
            ("expand", &[vector, otherwise, mask]) => {
                let spread = pick(b, vector, |b, index| vectors::selected_before(b, mask, index));
                b.select(mask, spread, otherwise)
            }
            ("permps" | "permd" | "permvar", &[vector, indices]) => {
                pick(b, vector, |b, index| field(b, indices, index, 0, lanes(b, vector)))
            }
            ("vpermilvar", &[vector, indices]) => pick(b, vector, |b, index| {
                let group = per_half(b, vector);
                let (start, within) =
                    (index / group * group, field(b, indices, index, (group == 2).into(), group));
                let start = b.int(b.ty(within), start.into());
                b.wrapping(IntOp::Add, within, start)
            }),
            ("vpermi2var", &[x, indices, y]) => {
                let [x, y] =
                    [x, y].map(|side| pick(b, side, |b, index| field(b, indices, index, 0, lanes(b, side))));
                let (bit, zero) = (b.int(b.ty(indices), lanes(b, x).into()), b.zero(b.ty(indices)));
                let side = b.wrapping(IntOp::And, indices, bit);
                let is_first = b.compare(Predicate::EQ, side, zero);
                b.select(is_first, x, y)
            }
            _ => return None,
        };
        Some([result][..].into())
    }

    /// A formula with the derivative of an intrinsic whose result is `value`, a constant.
    pub fn formula(self, b: &mut Builder, args: &[Value], value: Value) -> Option<Value> {
        let last = args.iter().rposition(|&arg| b.ty(arg).is_float())?;
        let mut sources: Vec<_> = args[..=last].iter().copied().filter(|&arg| b.ty(arg).is_float()).collect();
        let otherwise = sources.pop_if(|_| self.masked);
        let mut result = self.every_lane(b, &sources, args.get(last + 1).copied(), value)?;
        if let Some(otherwise) = otherwise {
            let (bits, count) = (*args.get(last + 1)?, lanes(b, value));
            b.ty(bits).lanes.is_none().then_some(())?;
            let mask = b.resize(bits, Type::int(count), Cast::ZExt);
            let mask = b.cast(Cast::Bits, mask, b.ty(value).of(Scalar::Int(1)));
            result = b.select(mask, result, otherwise);
        }
        let width = lanes(b, value);
        Some(if self.scalar {
            shuffle(b, sources[0], result, |lane| if lane == 0 { width } else { lane })
        } else {
            result
        })
    }

    fn every_lane(
        self,
        b: &mut Builder,
        sources: &[Value],
        control: Option<Value>,
        value: Value,
    ) -> Option<Value> {
        use Math::*;
        // An operation on one number takes the last of the sources.
        let (&x, &y, ty) = (sources.first()?, sources.last()?, b.ty(value));
        let (one, width) = (b.float(ty, 1.0), lanes(b, value));
        let alternate = |b: &mut Builder, even, odd| shuffle(b, even, odd, |lane| lane + width * (lane % 2));
        Some(match (self.operation, sources.len()) {
            ("add", 2) => math(b, Add, sources),
            ("sub", 2) => math(b, Sub, sources),
            ("mul", 2) => math(b, Mul, sources),
            ("div", 2) => math(b, Div, sources),
            ("vfmadd", 3) => math(b, MulAdd, sources),
            ("min" | "max", 2) => extremum(b, self.operation, x, y),
            ("sqrt", _) => math(b, Sqrt, &[y]),
            ("rcp" | "rcp14", _) => math(b, Div, &[one, y]),
            ("rsqrt" | "rsqrt14", _) => {
                let root = math(b, Sqrt, &[y]);
                math(b, Div, &[one, root])
            }
            ("cmp" | "round" | "rndscale" | "getexp", _) => b.zero(ty),
            ("reduce", _) => y,
            ("getmant", _) => proportional(b, y, value),
            ("scalef", 2) => {
                let power = math(b, Floor, &[y]);
                let factor = math(b, Exp2, &[power]);
                math(b, Mul, &[x, factor])
            }
            ("cvtpd2ps" | "cvtps2pd" | "cvtsd2ss" | "cvtss2sd" | "cvt", _) => {
                let cast = if ty.element().bits() < b.ty(y).element().bits() {
                    Cast::FloatTrunc
                } else {
                    Cast::FloatExt
                };
                from_lanes(b, ty, width.min(lanes(b, y)), |b, index| {
                    let number = b.lane(y, index);
                    b.cast(cast, number, ty.element())
                })
            }
            ("hadd" | "hsub", 2) => {
                // In each 128 bits, the pairs of `x` and then those of `y`.
                let group = per_half(b, x);
                let first = |lane: u32| {
                    lane / group * group + 2 * lane % group + width * (2 * (lane % group) / group)
                };
                let pairs = [0, 1].map(|second| shuffle(b, x, y, |lane| first(lane) + second));
                math(b, if self.operation == "hadd" { Add } else { Sub }, &pairs)
            }
            ("addsub", 2) => {
                let [difference, sum] = [Sub, Add].map(|operation| math(b, operation, sources));
                alternate(b, difference, sum)
            }
            ("vfmaddsub", 3) => {
                let negated = math(b, Neg, &[y]);
                let [difference, sum] = [negated, y].map(|addend| math(b, MulAdd, &[x, sources[1], addend]));
                alternate(b, difference, sum)
            }
            ("dp" | "dppd" | "dpps", 2) => dot_product(b, x, y, b.as_int(control?)?),
            _ => return None,
        })
    }
}

/// x86's minimum or maximum: the second operand, unless the first is strictly better.
pub fn extremum(b: &mut Builder, operation: &str, x: Value, y: Value) -> Value {
    let better = b.compare(if operation == "min" { Predicate::LT } else { Predicate::GT }, x, y);
    b.select(better, x, y)
}

/// The number of lanes in 128 bits.
fn per_half(b: &Builder, vector: Value) -> u32 {
    128 / b.ty(vector).element().bits()
}

/// The top bit of each lane.
fn signs(b: &mut Builder, mask: Value) -> Option<Value> {
    let ints = b.ty(mask).lanes.map(|_| b.ty(mask).as_ints())?;
    let (bits, zero) = (b.cast(Cast::Bits, mask, ints), b.zero(ints));
    Some(b.compare(Predicate::LT.signed(), bits, zero))
}

/// Some bits of a lane: those from `shift` on that count up to `range`, a power of two.
fn field(b: &mut Builder, indices: Value, index: u32, shift: i64, range: u32) -> Value {
    let bits = b.lane(indices, index);
    let [shift, mask] = [shift, i64::from(range) - 1].map(|number| b.int(b.ty(bits), number));
    let shifted = b.wrapping(IntOp::LShr, bits, shift);
    b.wrapping(IntOp::And, shifted, mask)
}

/// A shuffle whose positions are computed.
fn pick(b: &mut Builder, vector: Value, position: impl Fn(&mut Builder, u32) -> Value) -> Value {
    let (ty, count) = (b.ty(vector), lanes(b, vector));
    from_lanes(b, ty, count, |b, index| {
        let position = position(b, index);
        b.value(Op::Extract, &[vector, position], ty.element())
    })
}

/// `x` times the constant that makes it `value`.
fn proportional(b: &mut Builder, x: Value, value: Value) -> Value {
    let (ratio, zero) = (math(b, Math::Div, &[value, x]), b.zero(b.ty(x)));
    let constant = math(b, Math::Graft, &[ratio, zero]);
    math(b, Math::Mul, &[x, constant])
}

/// In each 128 bits, sums the products that the high half of `mask` picks into the lanes of its low half.
fn dot_product(b: &mut Builder, x: Value, y: Value, mask: i64) -> Value {
    let (zero, products) = (b.zero(b.ty(x)), math(b, Math::Mul, &[x, y]));
    let (width, group) = (lanes(b, x), per_half(b, x));
    let keep = |b: &mut Builder, vector, bit: u32| {
        shuffle(b, vector, zero, |lane| if mask >> (bit + lane % group) & 1 != 0 { lane } else { width })
    };
    let mut sums = keep(b, products, 4);
    for distance in (0..group.ilog2()).map(|step| 1 << step) {
        let neighbours = shuffle(b, sums, zero, |lane| lane ^ distance);
        sums = math(b, Math::Add, &[sums, neighbours]);
    }
    keep(b, sums, 0)
}
