//! Finds the innermost loops whose reverse may run upwards, which vectorises without shuffles.

use crate::analysis::affine::{Affine, within_one_step};
use crate::analysis::sums::plain_sums;
use crate::ir::*;

/// Beyond this many accesses, comparing each with each costs too much.
const ACCESSES: usize = 200;

/// Whether the reverses of a loop's iterations commute.
pub fn is_free(func: &Func, inst: Inst) -> bool {
    let body = func[inst].regions[0];
    let insts: Vec<_> = func.walk_region(body).into_iter().map(|inner| &func[inner]).collect();
    let in_bulk = |data: &&InstData| {
        data.linear && data.args.len() == 3 && matches!(data.op, Op::Fill(_) | Op::Undo(_))
    };
    let sums = plain_sums(func, inst);
    let only_sums =
        func.carried(inst).iter().all(|one| !func.is_linear(one.param) || sums.contains_key(&one.param));
    if func[inst].op != Op::For
        || !only_sums
        || insts.iter().any(|data| {
            in_bulk(data)
                || matches!(data.op, Op::For | Op::While | Op::Call { .. } | Op::Pullback(_) | Op::Gpu(_))
        })
    {
        return false;
    }
    let accesses: Vec<_> = (insts.into_iter())
        .filter_map(|data| match data.op {
            Op::Load(_) => Some((data, &data.reads, func.ty(data.results[0]))),
            Op::Store(_) | Op::Accumulate(..) | Op::Undo(_) if data.linear => {
                Some((data, &data.writes, func.ty(data.args[1])))
            }
            _ => None,
        })
        .map(|(data, place, ty)| (data, place, ty.size() as i64, Affine::of(func, data.args[0])))
        .collect();
    accesses.len() <= ACCESSES
        && accesses.iter().all(|(a, a_place, a_size, a_address)| {
            accesses.iter().filter(|other| other.1.overlaps(a_place)).all(|(b, _, b_size, b_address)| {
                let commute = matches!(
                    (&a.op, &b.op),
                    (Op::Load(_), Op::Load(_)) | (Op::Accumulate(..), Op::Accumulate(..))
                );
                let within_step = |(apart, step)| within_one_step(apart, [*a_size, *b_size], step);
                commute
                    || a_address.beyond(b_address).zip(a_address.step(func, body)).is_some_and(within_step)
            })
        })
}
