//! Expands the intrinsics and the assembly that work on vectors into our operations.

use crate::ir::*;

fn lane(b: &mut Builder, vector: Value, index: u32) -> Value {
    let index = b.index(index.into());
    b.value(Op::Extract, &[vector, index], b.ty(vector).element())
}

fn with_lane(b: &mut Builder, vector: Value, element: Value, index: u32) -> Value {
    let index = b.index(index.into());
    b.value(Op::Insert, &[vector, element, index], b.ty(vector))
}

fn lanes(b: &Builder, vector: Value) -> u32 {
    b.ty(vector).lanes.unwrap_or(1)
}

fn math(b: &mut Builder, math: Math, args: &[Value]) -> Value {
    b.value(Op::Math(math, FastMath::empty()), args, b.ty(args[0]))
}

fn shuffle(b: &mut Builder, x: Value, y: Value, pick: impl Fn(u32) -> u32) -> Value {
    b.value(Op::Shuffle((0..lanes(b, x)).map(|lane| Some(pick(lane))).collect()), &[x, y], b.ty(x))
}

/// A reduction of floats, in order, from its start if it has one.
pub fn reduction(b: &mut Builder, name: &str, args: &[Value], flags: FastMath) -> Option<Value> {
    let operation = match name.strip_prefix("llvm.vector.reduce.")? {
        name @ ("fminimum" | "fmaximum") => &name[1..],
        name => name,
    };
    let operation = Math::ALL.iter().copied().find(|math| math.name() == operation)?;
    let (&vector, start) = args.split_last()?;
    let terms: Vec<_> =
        start.iter().copied().chain((0..lanes(b, vector)).map(|index| lane(b, vector, index))).collect();
    terms.into_iter().reduce(|so_far, term| b.value(Op::Math(operation, flags), &[so_far, term], b.ty(term)))
}

/// A masked load (`address, mask, otherwise`) or store (`value, address, mask`), lane by lane.
pub fn masked(b: &mut Builder, args: &[Value], loads: bool) -> Values {
    let (mut vector, address, mask) =
        if loads { (args[2], args[0], args[1]) } else { (args[0], args[1], args[2]) };
    let (element, access) = (b.ty(vector).element(), Access::aligned(1));
    for index in 0..lanes(b, vector) {
        let (on, held) = (lane(b, mask, index), lane(b, vector, index));
        let at = match b.ty(address).lanes {
            Some(_) => lane(b, address, index),
            None => {
                let bytes = b.index(u64::from(index) * element.size());
                b.offset(address, bytes, false)
            }
        };
        if loads {
            let value = b.if_else(on, |b| vec![b.value(Op::Load(access), &[at], element)], |_| vec![held])[0];
            vector = with_lane(b, vector, value, index);
        } else {
            b.when(on, |b| _ = b.inst(Op::Store(access), &[at, held], &[]));
        }
    }
    loads.then_some(vector).into_iter().collect()
}

/// x86's minimum or maximum: the second operand, unless the first is strictly better.
fn extremum(b: &mut Builder, operation: &str, x: Value, y: Value) -> Value {
    let better = b.compare(if operation == "min" { Predicate::LT } else { Predicate::GT }, x, y);
    b.select(better, x, y)
}

/// An intrinsic such as `llvm.x86.sse3.hadd.pd`, on floats.
pub fn x86(b: &mut Builder, name: &str, args: &[Value]) -> Option<Value> {
    let mut words = name.strip_prefix("llvm.x86.")?.split('.').skip(1);
    let (operation, on_first_lane) = (words.next()?, matches!(words.next(), Some("sd" | "ss")));
    // An estimate of a reciprocal stands for the reciprocal.
    if let (Some(estimate @ ("rcp" | "rsqrt")), false) =
        (operation.strip_suffix("14").or(Some(operation)), on_first_lane)
        && args.get(2).is_none_or(|&mask| b.as_int(mask) == Some(-1))
    {
        let (one, x) = (
            b.float(b.ty(args[0]), 1.0),
            if estimate == "rcp" { args[0] } else { math(b, Math::Sqrt, &args[..1]) },
        );
        return Some(math(b, Math::Div, &[one, x]));
    }
    let &[x, y, ..] = args else { return None };
    let (width, per_half) = (b.ty(x).lanes?, 128 / b.ty(x).element().bits());
    b.ty(x).as_float()?;
    let alternate = |b: &mut Builder, even, odd| shuffle(b, even, odd, |lane| lane + width * (lane % 2));
    let result = match operation {
        "min" | "max" => extremum(b, operation, x, y),
        "hadd" | "hsub" => {
            // In each 128 bits, the pairs of `x` and then those of `y`.
            let first = |lane: u32| {
                lane / per_half * per_half + 2 * lane % per_half + width * (2 * (lane % per_half) / per_half)
            };
            let pairs = [0, 1].map(|second| shuffle(b, x, y, |lane| first(lane) + second));
            math(b, if operation == "hadd" { Math::Add } else { Math::Sub }, &pairs)
        }
        "addsub" => {
            let [difference, sum] = [Math::Sub, Math::Add].map(|operation| math(b, operation, &[x, y]));
            alternate(b, difference, sum)
        }
        "vfmaddsub" => {
            let negated = math(b, Math::Neg, &[args[2]]);
            let [difference, sum] = [negated, args[2]].map(|addend| math(b, Math::Fma, &[x, y, addend]));
            alternate(b, difference, sum)
        }
        "blendv" | "blendvpd" | "blendvps" => {
            let ints = b.ty(x).as_ints();
            let (signs, zero) = (b.cast(Cast::Bits, args[2], ints), b.zero(ints));
            let negative = b.compare(Predicate::LT.signed(), signs, zero);
            b.select(negative, y, x)
        }
        "dp" | "dppd" | "dpps" => {
            let (mask, zero, products) = (b.as_int(args[2])?, b.zero(b.ty(x)), math(b, Math::Mul, &[x, y]));
            let keep =
                |b: &mut Builder, vector, bit: u32| {
                    shuffle(b, vector, zero, |lane| {
                        if mask >> (bit + lane % per_half) & 1 != 0 { lane } else { width }
                    })
                };
            let mut sums = keep(b, products, 4);
            for distance in (0..per_half.ilog2()).map(|step| 1 << step) {
                let neighbours = shuffle(b, sums, zero, |lane| lane ^ distance);
                sums = math(b, Math::Add, &[sums, neighbours]);
            }
            keep(b, sums, 0)
        }
        _ => return None,
    };
    Some(if on_first_lane {
        shuffle(b, x, result, |lane| if lane == 0 { width } else { lane })
    } else {
        result
    })
}

/// Assembly that only stops the optimiser, or that is one of the single instructions in Eigen.
pub fn assembly(
    b: &mut Builder,
    text: &str,
    constraints: &str,
    args: &[Value],
    results: &[Type],
) -> Option<Values> {
    let words: Vec<_> = text.split([' ', ',', '\t', '\n']).filter(|word| !word.is_empty()).collect();
    let inputs: Vec<_> =
        constraints.split(',').filter(|constraint| !constraint.starts_with(['=', '~'])).collect();
    let operand = |name: &str| {
        let number = name.strip_prefix('$')?;
        let tied = inputs.iter().position(|&constraint| constraint == number);
        tied.or_else(|| number.parse::<usize>().ok()?.checked_sub(results.len()))
            .and_then(|index| args.get(index).copied())
    };
    match words[..] {
        _ if words.is_empty() || (text.starts_with('#') && !text.contains('\n')) => {
            (0..results.len()).map(|k| operand(&format!("${k}"))).collect()
        }
        ["vfmadd231pd" | "vfmadd231ps", x, y, "$0"] => {
            Some([math(b, Math::Fma, &[operand(x)?, operand(y)?, operand("$0")?])][..].into())
        }
        [instruction, second, first, ..]
            if let Some(operation @ ("min" | "max")) =
                instruction.trim_start_matches('v').strip_suffix(['s', 'd'])?.strip_suffix('p') =>
        {
            (words.len() <= 4 && words.last() == Some(&"$0")).then_some(())?;
            Some([extremum(b, operation, operand(first)?, operand(second)?)][..].into())
        }
        _ => None,
    }
}
