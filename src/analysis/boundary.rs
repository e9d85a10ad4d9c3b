//! What the caller of a derivative promises and expects.

use crate::ir::Float;
use crate::request::{Activity, Mode};

#[derive(Clone, Debug)]
pub struct Boundary {
    pub mode: Mode,
    /// One for each parameter of the root.
    pub inputs: Vec<Input>,
    pub active_result: bool,
    pub primal_result: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Input {
    pub activity: Activity,
    /// Whether, as with `restrict`, no other pointer reaches what is written through this one.
    pub exclusive: bool,
    /// What it points to, if the source declares that as floats. A workspace may yet hold anything.
    pub elements: Option<Float>,
}
