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
    /// In device code, what the callers pass: for each input, and then for the derivative of each that is not
    /// constant. Empty where they are not known.
    pub arguments: Vec<Argument>,
}

/// What all the threads of a kernel pass for a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    Unknown,
    Constant(i64),
    /// An address in the thread's own memory.
    Own,
    /// An address that moves by `stride` bytes with the thread's number along the grid's first axis. A loop
    /// `repeats` it if it goes on by the size of the grid. Nothing but this call updates that memory atomically.
    Spaced {
        stride: i64,
        repeats: bool,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Input {
    pub activity: Activity,
    /// Whether, as with `restrict`, no other pointer reaches what is written through this one.
    pub exclusive: bool,
    /// What it points to, if the source declares that as floats. A workspace may yet hold anything.
    pub elements: Option<Float>,
}
