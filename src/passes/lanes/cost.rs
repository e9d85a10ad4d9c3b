//! Estimates the time of a loop's body, with its tangents or their reverse, in additions.

use crate::analysis::regular;
use crate::ir::*;

/// What an inner loop is taken to run, where the count is not known.
const TRIPS: f64 = 12.0;

pub fn pays(func: &Func, narrow: Inst, wide: Inst, width: u32) -> bool {
    let [narrow, wide] = [narrow, wide].map(|inst| of_region(func, func[inst].regions[0]));
    wide < 0.85 * narrow * f64::from(width)
}

/// Whether some code loads, or costs more than a test that could skip it.
pub fn is_heavy(func: &Func, region: Region) -> bool {
    let insts = func.walk_region(region);
    let loads = insts.iter().any(|&inst| matches!(func[inst].op, Op::Load(_)));
    (loads && func[region].owner.is_some_and(|owner| func[owner].op == Op::If))
        || of_region(func, region) > 25.0
}

fn of_region(func: &Func, region: Region) -> f64 {
    func[region].insts.iter().map(|&inst| of(func, inst)).sum()
}

fn of(func: &Func, inst: Inst) -> f64 {
    let data = &func[inst];
    let lanes = data.results.first().and_then(|&result| func.ty(result).lanes);
    match data.op {
        Op::Math(math, flags) if math.is_routine() => match lanes {
            Some(_) if flags.contains(FastMath::VECTOR) => 35.0,
            _ => 25.0 * f64::from(lanes.unwrap_or(1)),
        },
        Op::Math(Math::Div | Math::Sqrt, _)
        | Op::Int(IntOp::UDiv | IntOp::SDiv | IntOp::URem | IntOp::SRem, _) => 8.0,
        Op::Load(_) if data.linear => 2.0,
        Op::Math(..) | Op::Scale | Op::Load(_) | Op::Shuffle(_) | Op::Extract | Op::Insert => 1.0,
        Op::If if matches!(func.made_by(data.args[0]), Some((Op::Likely, _))) => {
            of_region(func, data.regions[0])
        }
        Op::If => 1.0 + data.regions.iter().map(|&side| of_region(func, side)).sum::<f64>() / 2.0,
        Op::For | Op::While => {
            let trips = func
                .as_int(func.trips(inst))
                .map_or(if data.op == Op::For { TRIPS } else { 4.0 }, |trips| trips as f64);
            let is_chain = func
                .carried(inst)
                .iter()
                .any(|one| func.ty(one.param).is_float() && func.ty(one.param).lanes.is_none());
            let pace = match () {
                _ if regular::walks_in_order(func, inst)
                    && regular::carries_only_sums(func, inst, |_| true) =>
                {
                    0.3
                }
                _ if is_chain => 1.5,
                _ => 1.0,
            };
            4.0 + trips * pace * of_region(func, data.regions[0])
        }
        Op::Likely | Op::Freeze | Op::Exit { .. } => 0.0,
        // Most of the arithmetic on addresses folds into the accesses.
        Op::Offset { .. } => 0.1,
        _ if lanes.is_some() => 1.0,
        _ => 0.3,
    }
}
