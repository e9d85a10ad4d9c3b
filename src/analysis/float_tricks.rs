//! Finds the idioms in which a function takes floats apart, builds them, hides addresses in them, or
//! rounds them by addition.

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::affine::Affine;
use super::bytes::{DEPTH, moves_bytes};
use crate::ir::*;

/// The value of which another is the bits.
pub fn uncast(func: &Func, value: Value) -> Value {
    match func.made_by(value) {
        Some((Op::Cast(Cast::Bits), &[from])) if func.ty(from).lanes == func.ty(value).lanes => from,
        _ => value,
    }
}

/// The value that another only passes on.
fn undisguised(func: &Func, mut value: Value) -> Value {
    while let Some((Op::Cast(Cast::Bits) | Op::Math(Math::Graft, _), &[.., inner])) = func.made_by(value) {
        value = inner;
    }
    value
}

/// In formats narrower than single precision, the size from which floats are whole is an everyday number.
const SINGLE_LIMIT: f64 = (1 << 23) as f64;

/// The results of rounding a float to a whole number, as in `(x + 2^52) - 2^52`, each with the size
/// from which floats are whole anyway. Libraries write `rint` so, and it has no slope.
pub fn roundings(func: &Func) -> FxHashMap<Value, f64> {
    let mut first_sums = Vec::<(Value, f64, f64)>::new();
    let (mut found, mut stored) = (FxHashMap::default(), FxHashMap::default());
    for data in func.walk().into_iter().map(|inst| &func[inst]) {
        if let (Op::Store(_), &[to, value]) = (&data.op, &data.args[..]) {
            stored.insert(to, value);
        }
        let addend = match (&data.op, &data.args[..]) {
            (Op::Math(Math::Add | Math::Fma | Math::MulAdd, _), &[.., addend]) => func.as_float(addend),
            (Op::Math(Math::Sub, _), &[_, addend]) => func.as_float(addend).map(|addend| -addend),
            _ => None,
        };
        let Some(addend) = addend else { continue };
        let limit = func
            .ty(data.args[0])
            .as_float()
            .and_then(Float::mantissa_bits)
            .map_or(0.0, |bits| 2f64.powi(bits as i32));
        let mut source = undisguised(func, data.args[0]);
        // A barrier to the optimiser may pass the sum through memory.
        if let Some((Op::Load(_), [from])) = func.made_by(source)
            && let Some(&value) = stored.get(from)
        {
            source = undisguised(func, value);
        }
        let is_undone = |&(sum, first, _): &(Value, f64, f64)| first == -addend && sum == source;
        if let Some(index) = first_sums.iter().rposition(is_undone).filter(|_| data.args.len() == 2) {
            found.insert(data.results[0], first_sums.remove(index).2);
        } else if limit >= SINGLE_LIMIT && [limit, 1.5 * limit].contains(&addend.abs()) {
            first_sums.push((data.results[0], addend, limit));
        }
    }
    found
}

/// The integers from which nothing but integer arithmetic leads to a float.
pub fn made_floats(func: &Func) -> FxHashSet<Value> {
    let mut found = FxHashSet::default();
    for data in func.walk().into_iter().rev().map(|inst| &func[inst]) {
        let leads_on = |result: &Value| func.ty(*result).is_float() || found.contains(result);
        if matches!(data.op, Op::Int(..) | Op::Cast(_)) && data.results.iter().any(leads_on) {
            found.extend(data.args.iter().chain(&data.results));
        }
    }
    found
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
    const EVERYDAY: std::ops::Range<f64> = 1e-6..1e6;
    let mut following = FxHashSet::from_iter([number]);
    func[region].insts.iter().map(|&inst| &func[inst]).any(|data| {
        let follows = data.args.iter().any(|arg| following.contains(arg));
        following.extend(data.results.iter().filter(|_| follows));
        let mut constants = data.args.iter().filter_map(|&arg| func.as_float(arg));
        follows && constants.any(|constant| constant != 0.0 && !EVERYDAY.contains(&constant.abs()))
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
