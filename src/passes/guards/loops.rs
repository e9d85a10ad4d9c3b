//! Takes the guards out of whole loops, by a test before them or after them.

use indexmap::IndexSet;

use super::{PRODUCT, are_all_numbers, as_primal, is_guarded, keeps_nan};
use crate::ir::*;

/// Whether a loop has guards, changes nothing, and would show in its results any NaN that they prevent.
pub fn can_run_twice(func: &Func, inst: Inst) -> bool {
    let insts = func.walk_region(func[inst].regions[0]);
    let is_harmless = |&inner: &Inst| match &func[inner].op {
        op if func[inner].linear && op.is_pure() => keeps_nan(op),
        // A product of an inner derivative's may choose a branch.
        op => op.only_reads() && !is_guarded(func, inner),
    };
    let shows_nan = |&result: &Value| !func.is_linear(result) || func.ty(result).is_float();
    insts.iter().all(is_harmless)
        && insts.iter().any(|&inner| is_guarded(func, inner))
        && func[inst].results.iter().all(shows_nan)
}

/// Appends such a loop without guards, and again with them for when that gave a NaN.
pub fn test_after(b: &mut Builder, inst: Inst) {
    let copy = Copier::default().inst(b, inst);
    for inner in b.walk_region(b[copy].regions[0]) {
        if b[inner].op == Op::Scale {
            b[inner].op = PRODUCT;
        }
    }
    let results = b[copy].results.to_vec();
    let tangents: Vec<_> = results.iter().copied().filter(|&result| b.is_linear(result)).collect();
    let sound = are_all_numbers(b, &tangents);
    b.unless(inst, sound, |_, _| results);
}

/// The scalar factor of a guarded product that is the same in every iteration of a loop.
fn fixed_factor(func: &Func, scale: Inst, body: Region) -> Option<Value> {
    func[scale].args.iter().copied().find(|&factor| {
        is_guarded(func, scale) && func.ty(factor).lanes.is_none() && !func.is_inside(factor, body)
    })
}

/// Whether an innermost loop needs no guard once such factors are tested.
pub fn has_only_fixed_factors(func: &Func, body: Region) -> bool {
    func.walk_region(body).into_iter().all(|inst| {
        !func[inst].op.is_loop() && (!is_guarded(func, inst) || fixed_factor(func, inst, body).is_some())
    })
}

/// Appends a loop, with a copy for when its constant factors are ordinary numbers.
pub fn test_before(b: &mut Builder, inst: Inst) {
    let body = b[inst].regions[0];
    let factors: IndexSet<_> =
        b.walk_region(body).into_iter().filter_map(|scale| fixed_factor(b, scale, body)).collect();
    if factors.is_empty() {
        return b.keep(inst);
    }
    let mut tests = Vec::new();
    for factor in factors {
        let factor = as_primal(b, factor);
        // It is NaN unless the factor is finite. Of two comparisons LLVM would make a slow test of bits.
        let (ty, zero) = (b.ty(factor), b.zero_like(factor));
        let nothing = b.value(Op::Math(Math::Mul, FastMath::empty()), &[factor, zero], ty);
        let same = b.value(Op::Math(Math::Add, FastMath::empty()), &[factor, nothing], ty);
        tests.push(b.compare(Predicate { unordered: false, ..Predicate::NE }, same, zero));
    }
    let ordinary = b.all(tests);
    b.version(inst, ordinary, |b, copy| {
        b.keep(copy);
        let body = b[copy].regions[0];
        for scale in b.walk_region(body) {
            if fixed_factor(b, scale, body).is_some() {
                b[scale].op = PRODUCT;
            }
        }
    });
}
