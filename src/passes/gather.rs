//! Turns the scatter that reverses a stencil into a gather, which vectorises.
//!
//! Accumulations at neighbouring addresses make each iteration wait for the one before. Carried
//! along in registers, the addends of one address meet before it is written, once:
//!
//! ```text
//! for (i) { u[i] += a; u[i + 1] += b }   =>   for (i, late = 0) { u[i] += a + late; yield b }; u[n] += late
//! ```

use super::apart::Access;
use crate::ir::*;

/// The widest stencil, in elements.
const WIDTH: i64 = 7;

/// Accumulations by their distance, in iterations, ahead of the one that comes last to an address.
pub type Stencil = Vec<Vec<Inst>>;

pub fn stencils(func: &Func, accesses: &[Access]) -> Vec<Stencil> {
    let adds = |access: &Access| match func[access.inst].op {
        Op::Accumulate(_, lanes) => lanes.map(Type::float) == Some(func.ty(func[access.inst].args[1])),
        _ => false,
    };
    let mut stencils = Vec::new();
    for last in accesses.iter().filter(|access| adds(access)) {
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
        stencils.push(stencil);
    }
    stencils
}

/// Computes, outside a loop, the address of an access in one iteration.
pub fn address_at(b: &mut Builder, inst: Inst, access: Inst, index: Value) -> Value {
    let (body, address) = (b[inst].regions[0], b[access].args[0]);
    Copier([(b[body].params[0], index)].into_iter().collect()).outside(b, address, body)
}

/// Appends the loop with its stencils gathered, and the accumulations that are still due after it.
pub fn gather(b: &mut Builder, inst: Inst, stencils: Vec<Stencil>) {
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
    if due.is_empty() {
        return;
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
