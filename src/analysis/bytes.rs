//! Tells the integer operations that only move bytes about from those that compute with them.

use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use super::affine::Affine;
use crate::ir::*;

/// The bytes of an integer that may be other than zero, one bit each.
fn occupied(func: &Func, value: Value, depth: u32) -> u64 {
    let inner = |value| occupied(func, value, depth - 1);
    let all = |value| u64::MAX >> 64u64.saturating_sub(func.ty(value).element().size());
    let bytes = |bits: Value| {
        func.as_int(bits).filter(|bits| (0..512).contains(bits) && bits % 8 == 0).map(|bits| bits / 8)
    };
    let known = match (func.as_int(value), func.made_by(value).filter(|_| depth > 0)) {
        (Some(number), _) => Some(
            (0..64)
                .filter(|byte| number >> (byte * 8).min(63) & 0xff != 0)
                .fold(0, |set, byte| set | 1 << byte),
        ),
        (_, Some((Op::Cast(Cast::ZExt), &[narrow]))) => Some(inner(narrow)),
        (_, Some((Op::Int(IntOp::Shl, _), &[a, by]))) => bytes(by).map(|by| inner(a) << by),
        (_, Some((Op::Int(IntOp::LShr, _), &[a, by]))) => bytes(by).map(|by| inner(a) >> by),
        (_, Some((Op::Int(IntOp::And, _), &[_, mask]))) if func.as_int(mask).is_some() => Some(inner(mask)),
        (_, Some((Op::Int(IntOp::Or, _), &[a, b]) | (Op::Select, &[_, a, b]))) => Some(inner(a) | inner(b)),
        _ => None,
    };
    known.unwrap_or(u64::MAX) & all(value)
}

const DEPTH: u32 = 10;

/// Whether two integers never use the same byte.
pub fn are_apart(func: &Func, a: Value, b: Value) -> bool {
    func.ty(a).is_int()
        && func.ty(a).element().size() <= 64
        && occupied(func, a, DEPTH) & occupied(func, b, DEPTH) == 0
}

/// Whether a mask keeps the high half of a word.
pub fn is_high_half(func: &Func, mask: Value) -> bool {
    let bits = func.ty(mask).element().bits();
    [32, 64].contains(&bits) && func.as_int(mask) == Some(-1 << (bits / 2))
}

/// Whether an operation only moves whole bytes about, and so moves their derivatives likewise.
pub fn moves_bytes(func: &Func, data: &InstData) -> bool {
    let constant = || func.as_int(data.args[1]);
    match data.op {
        Op::Cast(cast) => matches!(
            cast,
            Cast::Trunc | Cast::ZExt | Cast::PtrToInt | Cast::IntToPtr | Cast::Bits | Cast::AddrSpace
        ),
        Op::Int(IntOp::Shl | IntOp::LShr, _) => constant().is_some_and(|bits| bits % 8 == 0),
        Op::Int(IntOp::And, _) => {
            matches!(constant(), Some(0xffff | 0xffff_ffff)) || is_high_half(func, data.args[1])
        }
        Op::Int(IntOp::Or, wrap) => {
            // Half a word that is put in beside the other, wherever that came from.
            let is_low_half = |&arg: &Value| {
                func.ty(arg) == Type::I64 && func.as_const(arg).is_none() && occupied(func, arg, DEPTH) == 0xf
            };
            are_apart(func, data.args[0], data.args[1])
                || (wrap.contains(Wrap::DISJOINT) && data.args.iter().any(is_low_half))
        }
        Op::Select | Op::Freeze | Op::Extract | Op::Insert | Op::Shuffle(_) => true,
        _ => false,
    }
}

/// For an operation that moves only some bytes of its argument, the bit at which it cuts.
pub fn cut_at(func: &Func, data: &InstData) -> Option<u32> {
    match data.op {
        _ if !moves_bytes(func, data) => None,
        Op::Cast(Cast::Trunc) => Some(func.ty(data.results[0]).element().bits()),
        Op::Int(IntOp::LShr | IntOp::Shl, _) => func.as_int(data.args[1]).map(|bits| bits as u32),
        Op::Int(IntOp::And, _) => {
            func.as_int(data.args[1]).map(|mask| mask.trailing_zeros().max(mask.trailing_ones()))
        }
        _ => None,
    }
}

/// The positions of the arguments whose bytes such an operation moves.
pub fn moved_arguments(op: &Op) -> std::ops::Range<usize> {
    match op {
        Op::Select => 1..3,
        Op::Insert | Op::Shuffle(_) | Op::Int(IntOp::Or, _) => 0..2,
        _ => 0..1,
    }
}

/// Whether an integer is the bits of a float.
pub fn is_float_bits(func: &Func, value: Value) -> bool {
    matches!(func.made_by(value), Some((Op::Cast(Cast::Bits), &[from])) if func.ty(from).is_float())
}

/// An integer, and all those that integer arithmetic makes it from.
fn ingredients(func: &Func, value: Value) -> impl Iterator<Item = (&Op, &[Value])> {
    let (mut found, mut done) = (IndexSet::from([value]), 0);
    while let Some(&value) = found.get_index(done) {
        done += 1;
        if let Some((Op::Int(..) | Op::Cast(Cast::Trunc | Cast::ZExt | Cast::SExt), args)) =
            func.made_by(value)
        {
            found.extend(args);
        }
    }
    found.into_iter().filter_map(|value| func.made_by(value))
}

/// The bits of the float from whose mantissa an integer is computed.
fn masked_mantissa(func: &Func, value: Value) -> Option<Value> {
    ingredients(func, value).find_map(|made| match made {
        (Op::Int(IntOp::And, _), &[bits, mask]) if is_float_bits(func, bits) => {
            matches!(func.as_int(mask), Some(0x3ff | 0x7f_ffff | 0xf_ffff_ffff_ffff)).then_some(bits)
        }
        _ => None,
    })
}

/// The bits of a float whose mantissa's first bit is in an integer, and the place of that bit.
fn top_of_mantissa(func: &Func, value: Value, depth: u32) -> Option<(Value, i64)> {
    let inner = |value| top_of_mantissa(func, value, depth - 1);
    let found = match func.made_by(value).filter(|_| depth > 0)? {
        (Op::Cast(Cast::Bits), &[from]) => (value, i64::from(func.ty(from).as_float()?.mantissa_bits()?) - 1),
        (Op::Cast(Cast::Trunc | Cast::ZExt | Cast::SExt), &[from]) => inner(from)?,
        (Op::Int(IntOp::Shl, _), &[a, by]) => {
            inner(a).zip(func.as_int(by)).map(|((bits, at), by)| (bits, at + by))?
        }
        (Op::Int(IntOp::LShr | IntOp::AShr, _), &[a, by]) => {
            inner(a).zip(func.as_int(by)).map(|((bits, at), by)| (bits, at - by))?
        }
        (Op::Int(IntOp::And, _), &[a, mask]) => {
            inner(a).filter(|&(_, at)| func.as_int(mask).is_some_and(|mask| mask >> at.min(63) & 1 != 0))?
        }
        (Op::Int(IntOp::Or | IntOp::Add, _), &[a, b]) => inner(a).or_else(|| inner(b))?,
        _ => return None,
    };
    Some(found).filter(|&(_, at)| (0..func.ty(value).bits().into()).contains(&at))
}

/// Whether a region goes on to divide a number by about as much as a mantissa holds. Bits that are
/// converted without that are the integer of a union.
fn is_scaled_down(func: &Func, region: Region, number: Value) -> bool {
    let mut following = FxHashSet::from_iter([number]);
    func[region].insts.iter().map(|&inst| &func[inst]).any(|data| {
        let follows = data.args.iter().any(|arg| following.contains(arg));
        following.extend(data.results.iter().filter(|_| follows));
        let mut constants = data.args.iter().filter_map(|&arg| func.as_float(arg));
        follows && constants.any(|constant| constant != 0.0 && !(1e-6..1e6).contains(&constant.abs()))
    })
}

/// For a conversion that makes a float from the bits of another, as a fast logarithm does or a
/// change of width by hand, those bits.
pub fn rebuilt_from(func: &Func, data: &InstData) -> Option<Value> {
    let (Op::Cast(cast), &[from], &[to]) = (&data.op, &data.args[..], &data.results[..]) else { return None };
    match cast {
        Cast::SIntToFloat | Cast::UIntToFloat => masked_mantissa(func, from).or_else(|| {
            let whole = Affine::of(func, from).terms.into_keys().find(|&term| is_float_bits(func, term));
            whole.filter(|_| is_scaled_down(func, data.parent, to))
        }),
        Cast::Bits if func.ty(to).is_float() && func.ty(to).lanes.is_none() => {
            let is_computed = func.producer(from).is_some_and(|inst| !moves_bytes(func, &func[inst]));
            let resized = |&(bits, _): &(Value, i64)| func.ty(bits).bits() != func.ty(to).bits();
            top_of_mantissa(func, from, DEPTH)
                .filter(|found| is_computed && resized(found))
                .map(|found| found.0)
        }
        _ => None,
    }
}

/// The address that a product either keeps or drops, as in a choice without a branch.
pub fn multiplied_address(func: &Func, data: &InstData) -> Option<usize> {
    let is_address = |&arg: &Value| matches!(func.made_by(arg), Some((Op::Cast(Cast::PtrToInt), _)));
    let is_varying = |&arg: &Value| func.as_const(arg).is_none();
    data.args
        .iter()
        .position(is_address)
        .filter(|_| matches!(data.op, Op::Int(IntOp::Mul, _)) && data.args.iter().all(is_varying))
}

/// Whether an instruction makes a float of an address.
pub fn is_boxed_address(func: &Func, data: &InstData) -> bool {
    data.op == Op::Cast(Cast::Bits)
        && func.ty(data.results[0]).is_float()
        && ingredients(func, data.args[0]).any(|(op, _)| *op == Op::Cast(Cast::PtrToInt))
}
