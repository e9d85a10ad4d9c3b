//! Frees the primal values that the caller does not see, and that choose no branch and no address:
//! their routines may use vector math, and their loops' plain sums may be split into lanes.

use crate::analysis::boundary::Boundary;
use crate::analysis::demand::Demand;
use crate::analysis::sums::plain_sums;
use crate::ir::*;

/// `seen` is the program without what the caller does not need. It has the same ids.
pub fn free_unseen_values(program: &mut Program, mut seen: Program, boundary: &Boundary) {
    if !boundary.primal_result {
        seen.funcs[Program::ROOT][Func::BODY].yields.clear();
    }
    // What a panic or an abort reads, it drops or prints.
    for data in seen.funcs.values_mut().flat_map(|func| func.insts.values_mut()) {
        if matches!(data.op, Op::Exit { throws: false, .. }) {
            data.reads = Place::default();
        }
    }
    let mut exact = Demand::observable(&seen);
    for (id, func, inst) in seen.insts() {
        let data = &func[inst];
        let choosing: &[Value] = match data.op {
            Op::Select if is_extremum(func, data) => &[],
            Op::If | Op::For | Op::Select | Op::Load(_) | Op::Store(_) => &data.args[..1],
            Op::While => &func[data.regions[0]].yields[..1],
            Op::Copy { .. } | Op::Fill(_) | Op::Alloc(_) => &data.args,
            Op::Cast(Cast::FloatToSInt | Cast::FloatToUInt) | Op::Opaque { effect: Effect::Step, .. } => {
                &data.args
            }
            Op::Math(math, _) if math.is_step() => &data.args,
            _ => &[],
        };
        choosing.iter().for_each(|&value| exact.want(id, value));
    }
    for (id, func) in &mut program.funcs {
        let loops = func.walk().into_iter().filter(|&inst| func[inst].op.is_loop());
        let sums = loops.flat_map(|inst| plain_sums(func, inst).into_values()).flatten();
        let routines = func
            .walk()
            .into_iter()
            .filter(|&inst| matches!(func[inst].op, Op::Math(math, _) if math.is_routine()));
        let freed: Vec<_> = sums
            .map(|inst| (inst, FastMath::REASSOC))
            .chain(routines.map(|inst| (inst, FastMath::VECTOR)))
            .collect();
        for (inst, freedom) in freed.into_iter().filter(|&(inst, _)| !exact.has_inst(id, inst)) {
            if let Op::Math(_, flags) = &mut func[inst].op {
                *flags |= freedom;
            }
        }
    }
}

/// Whether a select takes the greater or the lesser of two floats, and so cannot jump.
fn is_extremum(func: &Func, select: &InstData) -> bool {
    let (a, b) = (select.args[1], select.args[2]);
    func.ty(a).is_float()
        && matches!(func.made_by(select.args[0]), Some((Op::Compare(_), tested)) if tested == [a, b] || tested == [b, a])
}
