//! Reorders the accesses of an innermost loop, where a test before it shows that its arrays lie apart.
//!
//! A reversed loop then runs upwards, which vectorises without shuffles, and gathers its stencils.
//! LLVM is told that its iterations are independent, since its own tests often fail on a grid's rows.

use super::gather;
use crate::analysis::affine::{Affine, within_one_step};
use crate::analysis::regular;
use crate::analysis::sums::plain_sums;
use crate::ir::*;

/// A longer body is not searched.
const ACCESSES: usize = 100;
/// The most pairs of arrays that are tested.
const TESTS: usize = 12;

pub struct Access {
    pub inst: Inst,
    pub address: Affine,
    pub step: Option<i64>,
    pub size: i64,
}

/// The lowest and the highest of some accesses whose addresses differ by constants.
#[derive(Clone, Copy, PartialEq)]
struct Array([usize; 2]);

/// What may be done to a loop whose rival arrays lie apart.
struct Reordering {
    rivals: Vec<[Array; 2]>,
    /// Whether its iterations may run in any order. Otherwise only the stencils' additions are delayed.
    is_free: bool,
    runs_down: bool,
}

pub fn reorder(func: &mut Func) {
    Builder::new(func).rewrite(Func::BODY, &mut |b, inst| {
        let Some(all) = accesses(b, inst) else { return b.keep(inst) };
        match Reordering::of(b, inst, &all) {
            None => b.keep(inst),
            Some(plan) if plan.rivals.is_empty() => plan.apply(b, inst),
            Some(plan) => {
                let tests: Vec<_> = plan.rivals.iter().map(|&pair| are_apart(b, inst, &all, pair)).collect();
                let apart = b.all(tests);
                b.version(inst, apart, |b, copy| plan.apply(b, copy));
            }
        }
    });
}

impl Reordering {
    fn of(func: &Func, inst: Inst, all: &[Access]) -> Option<Self> {
        let stencils = gather::stencils(func, all);
        let runs_down = all.iter().filter_map(|access| access.step).map(i64::signum).sum::<i64>() < 0;
        let stencil_of = |access: &Access| {
            stencils.iter().position(|stencil| stencil.iter().flatten().any(|&member| member == access.inst))
        };
        let adds = |access: &Access| matches!(func[access.inst].op, Op::Accumulate(..));
        let in_no_one_stencil =
            |a: &Access, b: &Access| stencil_of(a).is_none() || stencil_of(a) != stencil_of(b);
        let passes_stencil =
            |a: &Access, b: &Access| stencil_of(a).or(stencil_of(b)).is_some() && !(adds(a) && adds(b));

        let is_worth_freeing = (runs_down || !stencils.is_empty())
            && regular::vectorises(func, inst)
            && plain_sums(func, inst).len() == func.carried(inst).len();
        if is_worth_freeing && let Some(rivals) = rivals(func, all, in_no_one_stencil, true) {
            return Some(Self { rivals, is_free: true, runs_down });
        }
        let rivals = (!stencils.is_empty()).then(|| rivals(func, all, passes_stencil, false))??;
        Some(Self { rivals, is_free: false, runs_down })
    }

    fn apply(&self, b: &mut Builder, inst: Inst) {
        let listed = |func: &Func| accesses(func, inst).expect("they were listed before");
        if self.is_free && self.runs_down {
            turn(b, inst);
        }
        let stencils = gather::stencils(b, &listed(b));
        gather::gather(b, inst, stencils);
        let body = b[inst].regions[0];
        b[body].is_parallel = self.is_free && !revisits(b, &listed(b));
    }
}

/// Whether an iteration comes back to bytes that it has written. In a loop that is called parallel,
/// LLVM's interleaving of strided accesses does not keep their order.
fn revisits(func: &Func, all: &[Access]) -> bool {
    let meet = |one: &Access, other: &Access| {
        one.address.beyond(&other.address).is_some_and(|apart| -one.size < apart && apart < other.size)
    };
    let mut writes = all.iter().enumerate().filter(|(_, access)| !func[access.inst].writes.is_empty());
    writes.any(|(position, write)| all[position + 1..].iter().any(|later| meet(write, later)))
}

/// Those of a counted loop that does nothing else.
fn accesses(func: &Func, inst: Inst) -> Option<Vec<Access>> {
    let body = *func[inst].regions.first().filter(|_| func[inst].op == Op::For)?;
    let one = |&inner: &Inst| {
        let data = &func[inner];
        let ty = match data.op {
            Op::Load(access) if !access.is_pinned() => func.ty(data.results[0]),
            Op::Store(access) | Op::Accumulate(access, _) if !access.is_pinned() => func.ty(data.args[1]),
            _ => return None,
        };
        let address = Affine::of(func, data.args[0]);
        Some(Access { inst: inner, step: address.step(func, body), address, size: ty.size() as i64 })
    };
    let all: Option<Vec<_>> =
        func[body].insts.iter().filter(|&&inner| !func[inner].op.is_pure()).map(one).collect();
    all.filter(|all| all.len() <= ACCESSES)
}

/// The pairs of arrays that must not meet, if the pairs of accesses that `swap` are to change their
/// order. With `whole_iterations`, the order within an iteration stays.
fn rivals(
    func: &Func,
    all: &[Access],
    swap: impl Fn(&Access, &Access) -> bool,
    whole_iterations: bool,
) -> Option<Vec<[Array; 2]>> {
    let array = |access: &Access| {
        let members = || (0..all.len()).filter_map(|k| Some((k, all[k].address.beyond(&access.address)?)));
        let (low, high) = (
            members().min_by_key(|&(_, start)| start),
            members().max_by_key(|&(k, start)| start + all[k].size),
        );
        Array([low, high].map(|end| end.expect("it is one of them").0))
    };
    let mut pairs = Vec::new();
    for (position, one) in all.iter().enumerate() {
        for other in all[position..].iter().filter(|&other| swap(one, other)) {
            let (a, b) = (&func[one.inst], &func[other.inst]);
            let meet =
                a.writes.overlaps(&b.writes) || a.writes.overlaps(&b.reads) || a.reads.overlaps(&b.writes);
            if !meet {
                continue;
            }
            let (step, _) = (one.step?, other.step?);
            match one.address.beyond(&other.address) {
                Some(apart) if whole_iterations && within_one_step(apart, [one.size, other.size], step) => {}
                Some(_) => return None,
                None => pairs.extend(
                    Some([array(one), array(other)])
                        .filter(|&[a, b]| !pairs.contains(&[a, b]) && !pairs.contains(&[b, a])),
                ),
            }
        }
    }
    (pairs.len() <= TESTS).then_some(pairs)
}

/// Whether two arrays of a loop share no byte in all its iterations.
fn are_apart(b: &mut Builder, inst: Inst, all: &[Access], pair: [Array; 2]) -> Value {
    let first = b.index(0);
    let last = b.counted_down(first, b.trips(inst));
    let [(low, high), (other_low, other_high)] = pair.map(|Array([low, high])| {
        let [start, end] = if all[low].step < Some(0) { [last, first] } else { [first, last] };
        let highest = gather::address_at(b, inst, all[high].inst, end);
        (gather::address_at(b, inst, all[low].inst, start), b.offset_by(highest, all[high].size as u64))
    });
    let (below, above) =
        (b.compare(Predicate::LE, high, other_low), b.compare(Predicate::LE, other_high, low));
    let apart = b.wrapping(IntOp::Or, below, above);
    b.value(Op::Freeze, &[apart], Type::BOOL)
}

/// Makes a loop run its iterations in the opposite order.
fn turn(b: &mut Builder, inst: Inst) {
    let count = b.trips(inst);
    b.reindex(inst, |b, index| b.counted_down(index, count));
}
