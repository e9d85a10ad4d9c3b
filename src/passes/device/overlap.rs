//! Checks, as a kernel runs, that arrays which were taken to lie apart do.
//!
//! No length is known. But where two arrays overlap, some access to the lower one reaches the start of the other.

use indexmap::{IndexMap, IndexSet};

use crate::analysis::threads::Element;
use crate::ir::*;

/// That two accesses with different bases do not meet.
pub struct Claim {
    pub sides: [Element; 2],
    /// Whether it does no harm if the bases are equal.
    pub may_be_one: bool,
}

pub fn check(program: &mut Program, claims: &[Claim], fault: Fault) {
    let (mut partners, mut accesses) = (IndexMap::<Value, IndexMap<Value, bool>>::new(), IndexSet::new());
    for Claim { sides: [a, b], may_be_one } in claims {
        for (own, other) in [(a, b), (b, a)] {
            *partners.entry(own.base).or_default().entry(other.base).or_insert(true) &= may_be_one;
            accesses.insert((own.inst, own.base));
        }
    }
    let mut b = Builder::new(&mut program.funcs[Program::ROOT]);
    let insts = b.reopen(Func::BODY);
    let room: IndexMap<_, _> =
        partners.into_iter().map(|(base, others)| (base, room_above(&mut b, base, others))).collect();
    b.keep_all(insts);
    for (inst, base) in accesses {
        let (rest, address) = (b.split_at(inst), b[inst].args[0]);
        b.loc = b[inst].loc;
        let distance = distance(&mut b, base, address);
        let is_beyond = b.compare(Predicate::LE.signed(), room[&base], distance);
        b.when(is_beyond, |b| _ = b.inst(Op::Stop(fault), &[], &[]));
        b.keep_all(rest);
    }
}

/// The number of bytes from one address up to another.
pub fn distance(b: &mut Builder, from: Value, to: Value) -> Value {
    let [from, to] = [from, to].map(|address| {
        let generic = b.cast(Cast::AddrSpace, address, Type::PTR);
        b.cast(Cast::PtrToInt, generic, Type::I64)
    });
    b.wrapping(IntOp::Sub, to, from)
}

/// The number of bytes from a base to the nearest of some others above it.
fn room_above(b: &mut Builder, base: Value, others: IndexMap<Value, bool>) -> Value {
    let (endless, zero) = (b.int(Type::I64, i64::MAX), b.index(0));
    others.into_iter().fold(endless, |room, (other, may_be_one)| {
        let mut gap = distance(b, base, other);
        if may_be_one {
            let is_one = b.compare(Predicate::EQ, gap, zero);
            gap = b.select(is_one, endless, gap);
        }
        b.least(room, gap)
    })
}
