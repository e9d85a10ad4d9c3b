//! Tells the integer operations that only move bytes about from those that compute with them.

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

pub(super) const DEPTH: u32 = 10;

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
        // That of an inner derivative, which adds one kind of float and leaves the other bytes.
        Op::Merge(lanes) => lanes.is_some(),
        Op::Select | Op::Freeze | Op::Extract | Op::Insert | Op::Shuffle(_) | Op::Gpu(Gpu::Shuffle(_)) => {
            true
        }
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
        Op::Gpu(_) => 1..2,
        Op::Insert | Op::Shuffle(_) | Op::Int(IntOp::Or, _) | Op::Merge(_) => 0..2,
        _ => 0..1,
    }
}
