//! Finds where a function takes only some bytes of a value, directly or after a branch or a select.

use num_integer::gcd;
use rustc_hash::{FxHashMap, FxHashSet};

use super::bytes::cut_at;
use super::float_tricks::uncast;
use crate::ir::*;

#[derive(Default)]
pub struct Cuts {
    /// The values that are cut, each with a number of bits that divides every cut.
    pub grains: FxHashMap<Value, u32>,
    /// The results of branches and selects of which some bits are never used. What they choose from is cut too.
    pub pieces: FxHashSet<Value>,
}

impl Cuts {
    pub fn new(func: &Func) -> Self {
        let (mut this, uses) = (Self::default(), func.use_counts(Func::BODY));
        // For each value, how many of its uses take a piece, and which bits those take.
        let mut taken = FxHashMap::<Value, (usize, u64)>::default();
        // Each use comes before its definition here, and a branch before the values that it yields.
        let mut pending = func[Func::BODY].insts.clone();
        while let Some(inst) = pending.pop() {
            let data = &func[inst];
            pending.extend(data.regions.iter().flat_map(|&region| &func[region].insts));
            let mut found =
                Vec::from_iter(cut_at(func, data).map(|bit| (data.args[0], bit, bits_taken(func, data))));
            for (position, &result) in data.results.iter().enumerate() {
                let choices = match data.op {
                    Op::If => data.regions.iter().map(|&side| func[side].yields[position]).collect(),
                    Op::Select => data.args[1..].to_vec(),
                    _ => continue,
                };
                if let Some(&(count, bits)) = taken.get(&result)
                    && (func.ty(result) == Type::I64 && uses.get(&result) == Some(&count) && bits != u64::MAX)
                {
                    this.pieces.insert(result);
                    found.extend(choices.into_iter().map(|choice| (choice, this.grains[&result], bits)));
                }
            }
            for (value, bit, bits) in found {
                let grain = this.grains.entry(uncast(func, value)).or_insert(bit);
                *grain = gcd(*grain, bit);
                let (count, all) = taken.entry(value).or_default();
                (*count, *all) = (*count + 1, *all | bits);
            }
        }
        this
    }
}

/// Those of a word that a cut keeps.
fn bits_taken(func: &Func, cut: &InstData) -> u64 {
    let constant = || func.as_int(cut.args[1]).unwrap_or_default();
    match cut.op {
        Op::Int(IntOp::And, _) => constant() as u64,
        Op::Int(IntOp::LShr, _) => u64::MAX.unbounded_shl(constant() as u32),
        Op::Int(IntOp::Shl, _) => u64::MAX.unbounded_shr(constant() as u32),
        _ => !u64::MAX.unbounded_shl(func.ty(cut.results[0]).element().bits()),
    }
}
