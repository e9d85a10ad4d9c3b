//! Finds the idioms in which a function takes floats apart, builds them, or rounds them by addition.

use num_integer::gcd;
use rustc_hash::{FxHashMap, FxHashSet};

use super::bytes::cut_at;
use crate::ir::*;

/// The value of which another is the bits.
pub fn uncast(func: &Func, value: Value) -> Value {
    match func.made_by(value) {
        Some((Op::Cast(Cast::Bits), &[from])) if func.ty(from).lanes == func.ty(value).lanes => from,
        _ => value,
    }
}

/// The values of which only some bytes are taken, each with a number of bits that divides every cut.
pub fn cut_up(func: &Func) -> FxHashMap<Value, u32> {
    let mut grains = FxHashMap::default();
    for data in func.walk().into_iter().map(|inst| &func[inst]) {
        if let Some(bit) = cut_at(func, data) {
            grains
                .entry(uncast(func, data.args[0]))
                .and_modify(|grain| *grain = gcd(*grain, bit))
                .or_insert(bit);
        }
    }
    grains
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
