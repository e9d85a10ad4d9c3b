//! Turns the scatter that reverses a stencil into a gather, which vectorises.
//!
//! Accumulations at neighbouring addresses make each iteration wait for the one before. Carried
//! along in registers, the addends of one address meet before it is written, once:
//!
//! ```text
//! for (i) { u[i] += a; u[i + 1] += b }   =>   for (i, late = 0) { u[i] += a + late; yield b }; u[n] += late
//! ```

use crate::analysis::affine::Affine;
use crate::ir::*;

/// The widest stencil, in elements.
const WIDTH: i64 = 7;
/// A longer body is not searched.
const ACCESSES: usize = 100;

struct Access {
    inst: Inst,
    address: Affine,
    step: Option<i64>,
    size: i64,
}

/// Accumulations by their distance, in iterations, ahead of the one that comes last to an address.
type Stencil = Vec<Vec<Inst>>;

pub fn stencils(func: &mut Func) {
    Builder::new(func).rewrite(Func::BODY, &mut |b, inst| {
        let found = if b[inst].op == Op::For { find(b, inst) } else { None };
        match found {
            None => b.keep(inst),
            Some((stencils, rivals)) if rivals.is_empty() => gather(b, inst, stencils),
            Some((_, rivals)) => {
                let tests: Vec<_> =
                    rivals.into_iter().map(|[one, other]| are_apart(b, inst, one, other)).collect();
                let apart = b.all(tests);
                b.version(inst, apart, |b, copy| {
                    gather(b, copy, find(b, copy).expect("the copy is alike").0)
                });
            }
        }
    });
}

/// The stencils of a loop, and the pairs of accesses that must not meet if they are to be delayed.
fn find(func: &Func, inst: Inst) -> Option<(Vec<Stencil>, Vec<[Inst; 2]>)> {
    let body = func[inst].regions[0];
    let mut accesses = Vec::new();
    for &inner in &func[body].insts {
        let data = &func[inner];
        let ty = match data.op {
            Op::Load(_) => func.ty(data.results[0]),
            Op::Store(_) | Op::Accumulate(..) => func.ty(data.args[1]),
            _ if data.op.is_pure() => continue,
            _ => return None,
        };
        let address = Affine::of(func, data.args[0]);
        accesses.push(Access {
            inst: inner,
            step: address.step(func, body),
            address,
            size: ty.size() as i64,
        });
    }
    let adds = |access: &Access| matches!(func[access.inst].op, Op::Accumulate(_, lanes) if lanes.map(Type::float) == Some(func.ty(func[access.inst].args[1])));
    let (mut stencils, mut rivals) = (Vec::new(), Vec::new());
    for last in accesses.iter().filter(|access| accesses.len() <= ACCESSES && adds(access)) {
        let Some(step) = last.step.filter(|step| step.abs() == last.size) else { continue };
        let ahead = |other: &Access| {
            other
                .address
                .beyond(&last.address)
                .filter(|bytes| adds(other) && other.size == last.size && bytes % step == 0)
                .map(|bytes| bytes / step)
        };
        let at = |distance: i64| -> Vec<_> {
            accesses.iter().filter(|other| ahead(other) == Some(distance)).map(|other| other.inst).collect()
        };
        let stencil: Stencil = (0..WIDTH).map(at).take_while(|members| !members.is_empty()).collect();
        if stencil.len() < 2 || stencil[0][0] != last.inst || !at(-1).is_empty() {
            continue;
        }
        let place = &func[last.inst].writes;
        for other in accesses.iter().filter(|other| {
            !adds(other)
                && (func[other.inst].reads.overlaps(place) || func[other.inst].writes.overlaps(place))
        }) {
            other.step?;
            rivals.extend(stencil.iter().map(|members| [members[0], other.inst]));
        }
        stencils.push(stencil);
    }
    (!stencils.is_empty()).then_some((stencils, rivals))
}

/// Computes, outside a loop, the address of an access in one iteration.
fn address_at(b: &mut Builder, inst: Inst, access: Inst, index: Value) -> Value {
    let (body, address) = (b[inst].regions[0], b[access].args[0]);
    Copier([(b[body].params[0], index)].into_iter().collect()).outside(b, address, body)
}

/// Whether two accesses of a loop touch no common byte in all its iterations.
fn are_apart(b: &mut Builder, inst: Inst, one: Inst, other: Inst) -> Value {
    let (body, first, one_step) = (b[inst].regions[0], b.index(0), b.index(1));
    let last = b.wrapping(IntOp::Sub, b.trips(inst), one_step);
    let [(low, high), (other_low, other_high)] = [one, other].map(|access| {
        let falls = Affine::of(b, b[access].args[0]).step(b, body) < Some(0);
        let [low, high] =
            if falls { [last, first] } else { [first, last] }.map(|index| address_at(b, inst, access, index));
        let moved = *b[access].results.first().unwrap_or_else(|| &b[access].args[1]);
        (low, b.offset_by(high, b.ty(moved).size()))
    });
    let (below, above) =
        (b.compare(Predicate::LE, high, other_low), b.compare(Predicate::LE, other_high, low));
    let apart = b.wrapping(IntOp::Or, below, above);
    b.value(Op::Freeze, &[apart], Type::BOOL)
}

/// Appends the loop with its stencils gathered, and the accumulations that are still due after it.
fn gather(b: &mut Builder, inst: Inst, stencils: Vec<Stencil>) {
    let (body, mut due) = (b[inst].regions[0], Vec::new());
    b.keep(inst);
    for stencil in stencils {
        let Op::Accumulate(_, lanes) = b[stencil[0][0]].op else { unreachable!("a stencil accumulates") };
        b[body].insts.retain(|inner| !stencil.iter().flatten().any(|member| member == inner));
        let zero = b.zero_like(b[stencil[0][0]].args[1]);
        let mut late = zero;
        for (distance, members) in stencil.iter().enumerate().rev() {
            let sum = b.within(body, |b| {
                members.iter().fold(late, |sum, &member| b.add(sum, b[member].args[1], lanes))
            });
            if distance == 0 {
                b[members[0]].args[1] = sum;
                b.within(body, |b| b.keep(members[0]));
            } else {
                b[body].yields.push(sum);
                let (param, result) = b.carry(inst, zero);
                due.push((members[0], result));
                late = param;
            }
        }
    }
    let (count, none, one) = (b.trips(inst), b.index(0), b.index(1));
    let ran = b.compare(Predicate::NE, count, none);
    b.when(ran, |b| {
        let last = b.wrapping(IntOp::Sub, count, one);
        for (member, rest) in due {
            let (to, model) = (address_at(b, inst, member, last), b[member].clone());
            b.like(&model, &[to, rest], &[]);
        }
    });
}
