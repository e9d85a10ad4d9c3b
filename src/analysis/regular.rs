//! Guesses which loops LLVM will vectorise.

use rustc_hash::FxHashSet;

use super::affine::Affine;
use super::sums::plain_sums;
use crate::ir::*;

pub fn vectorises(func: &Func, inst: Inst) -> bool {
    let has_vector_version = |inner: Inst| match func[inner].op {
        Op::Math(math, flags) if math.is_routine() => flags.contains(FastMath::VECTOR),
        _ => true,
    };
    walks_in_order(func, inst)
        && func.walk_region(func[inst].regions[0]).into_iter().all(has_vector_version)
        && carries_only_sums(func, inst, |flags| flags.contains(FastMath::REASSOC))
}

/// Whether a loop is counted, innermost and scalar, and its accesses are near the previous iteration's.
pub fn walks_in_order(func: &Func, inst: Inst) -> bool {
    let body = func[inst].regions[0];
    let is_near = |address: Value, ty: Type| {
        Affine::of(func, address).step(func, body).is_some_and(|step| step.unsigned_abs() <= 2 * ty.size())
    };
    let is_regular = |inner: Inst| {
        let data = &func[inner];
        let fits = match (&data.op, &data.args[..]) {
            (Op::Load(_), &[from]) => is_near(from, func.ty(data.results[0])),
            (Op::Store(_) | Op::Accumulate(..), &[to, value]) => is_near(to, func.ty(value)),
            (op, _) => op.is_pure() || *op == Op::If,
        };
        fits && (matches!(data.op, Op::Load(_))
            || data.results.iter().all(|&result| func.ty(result).lanes.is_none()))
    };
    func[inst].op == Op::For && func.walk_region(body).into_iter().all(is_regular)
}

/// Whether each value that depends on its last is a plain sum, whose additions have flags that `allow`.
pub fn carries_only_sums(func: &Func, inst: Inst, allow: impl Fn(FastMath) -> bool) -> bool {
    let (sums, is_allowed) = (
        plain_sums(func, inst),
        |&addition: &Inst| matches!(func[addition].op, Op::Math(_, flags) if allow(flags)),
    );
    let splits = |one: &Carried| {
        sums.get(&one.param).is_some_and(|additions| additions.iter().all(is_allowed))
            || !depends(func, one.next, one.param)
    };
    func.carried(inst).iter().all(splits)
}

/// Whether a value of a loop's body may depend on one of its parameters.
fn depends(func: &Func, value: Value, param: Value) -> bool {
    let mut reached = FxHashSet::from_iter([param]);
    for inst in func.walk_region(func.home(param).expect("a parameter has a region")) {
        if !func[inst].regions.is_empty() || func[inst].args.iter().any(|arg| reached.contains(arg)) {
            reached.extend(&func[inst].results);
        }
    }
    reached.contains(&value)
}
