//! Finds the floats in integer parameters that a request leaves constant only by default.
//!
//! A small struct or union can travel as an integer, and optimised IR keeps no trace of its type.
//! So this asks activity analysis what would happen if those parameters were active.

use crate::activity::{Activity, Planes};
use crate::analysis::boundary::Boundary;
use crate::analysis::places::Memory;
use crate::ir::Program;
use crate::request;

/// `doubtful` pairs leaves of the root with labels. Gives the label of one whose float has an adjoint.
pub fn hidden_float(program: &Program, boundary: &Boundary, doubtful: &[(usize, usize)]) -> Option<usize> {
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
