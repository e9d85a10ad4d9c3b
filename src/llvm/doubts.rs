//! Finds the floats in integer parameters that a request leaves constant only by default.
//!
//! A small struct or union can travel as an integer, and optimised IR keeps no trace of its type.
//! So this asks activity analysis what would happen if those parameters were active.

use rustc_hash::FxHashSet;

use crate::activity::{Activity, Planes};
use crate::analysis::boundary::Boundary;
use crate::analysis::places::Memory;
use crate::ir::*;
use crate::request;

/// `doubtful` pairs leaves of the root with labels. Gives the label of one whose float has an adjoint.
pub fn hidden_float(program: &Program, boundary: &Boundary, doubtful: &[(usize, usize)]) -> Option<usize> {
    let is_count = |leaf: usize| is_counted_with(program, Program::ROOT, leaf, &mut FxHashSet::default());
    let doubtful: Vec<_> = doubtful.iter().copied().filter(|&(leaf, _)| !is_count(leaf)).collect();
    let &(_, first) = doubtful.first()?;
    let (mut program, mut boundary) = (program.clone(), boundary.clone());
    doubtful.iter().for_each(|&(leaf, _)| boundary.inputs[leaf].activity = request::Activity::Active);
    let memory = Memory::annotate(&mut program, &boundary);
    // The request itself was met, so what is refused now is a float in one of these.
    let Ok(activity) = Activity::new(&program, &memory, &boundary) else { return Some(first) };
    let params = program.funcs[Program::ROOT].params();
    let has_float = |leaf: usize| activity.of(Program::ROOT, params[leaf]).intersects(Planes::KNOWN_FLOATS);
    doubtful.iter().find(|&&(leaf, _)| has_float(leaf)).map(|&(_, label)| label)
}

/// Whether a parameter is ordered or multiplied as one number, as no piece of a struct is.
fn is_counted_with(
    program: &Program,
    id: FuncId,
    position: usize,
    seen: &mut FxHashSet<(FuncId, usize)>,
) -> bool {
    let func = &program.funcs[id];
    let param = func.params()[position];
    seen.insert((id, position))
        && func.walk().into_iter().any(|inst| {
            let mut places = func[inst].args.iter().enumerate().filter(|&(_, &arg)| arg == param);
            places.any(|(k, _)| match func[inst].op {
                Op::Call { callee, .. } => is_counted_with(program, callee, k, seen),
                Op::Int(IntOp::Mul | IntOp::UDiv | IntOp::SDiv | IntOp::URem | IntOp::SRem, _) => true,
                // A field in the high half is compared with a constant in place.
                Op::Compare(_) => func[inst].args.iter().all(|&arg| {
                    func.as_const(arg).is_none()
                        || func.is_zero(arg) && func[inst].op == Op::Compare(Predicate::EQ)
                }),
                _ => false,
            })
        })
}
