//! What a user asks for, whatever the calling convention that they used to ask.
//!
//! A request in source is a [`call::Call`], whose markers and values [`plan::Plan`] matches to the
//! target's [`signature::Signature`]. Nothing here touches LLVM.

pub mod call;
pub mod fit;
pub mod names;
pub mod plan;
pub mod signature;
#[cfg(test)]
mod tests;
pub mod types;

use crate::ir::Float;
use crate::refusal::{Location, Reason, Refusal};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Forward,
    Reverse,
}

/// How a derivative treats one LLVM parameter of its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    /// No derivative. For a pointer, this covers everything reachable from it.
    Const,
    /// Reverse mode, floats passed by value, alone or in a piece of a struct: the adjoint is returned.
    Active,
    /// A shadow follows: a shadow pointer, or in forward mode a tangent.
    Duplicated,
    /// As `Duplicated`, but the caller does not read what the target writes to the primal.
    DuplicatedNoNeed,
}

impl Activity {
    pub fn has_shadow(self) -> bool {
        matches!(self, Self::Duplicated | Self::DuplicatedNoNeed)
    }
}

/// One derivative to build.
///
/// Its parameters are the target's, each followed by a shadow of the same type where the activity
/// has one, and then, in reverse mode with an active result, the seed. They carry no ABI
/// attributes: `byval` and `sret` parameters are plain pointers, and the derivative copies the
/// former. It returns a literal struct, or void where that would be empty: the target's result if
/// `primal_result`, then the result's tangent (forward mode with an active result) or the adjoints
/// of the `Active` parameters (reverse mode).
///
/// A kernel's derivative is a kernel. It takes its structs by value, and ends with a pointer for each
/// `Active` parameter, to which it adds the adjoints of all threads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    /// The derivative's symbol, which the module declares and llgrad defines.
    pub name: String,
    /// The symbol of the function to differentiate.
    pub target: String,
    pub mode: Mode,
    pub params: Vec<Activity>,
    /// The integer parameters that are constant only by default, and may be pieces of a struct. The
    /// request is refused if a float in one of them matters.
    pub doubtful: Vec<usize>,
    /// The parameters that the source declares as pointers to floats.
    pub arrays: Vec<(usize, Float)>,
    pub active_result: bool,
    pub primal_result: bool,
    /// Whether the derivative stays visible outside its module.
    pub exported: bool,
    /// The target itself, for a request on the command line.
    pub at: Location,
}

impl Request {
    /// Where the program makes this request, if it does.
    pub fn site(&self) -> Option<Box<Location>> {
        (self.at.function != self.target).then(|| Box::new(self.at.clone()))
    }
}

/// What is wrong with a request, for code that does not know where the request stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Malformed {
    pub problem: String,
    pub remedy: String,
}

impl Malformed {
    /// For an argument whose float travels in an integer, and so would get no adjoint.
    pub fn packed_float(subject: &str) -> Self {
        Self::new(
            format!("{subject} may have a float that shares a register with an integer"),
            "pass the struct by pointer with a shadow, or in `LLGRAD_ACTIVE`, or mark it constant",
        )
    }

    pub fn new(problem: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { problem: problem.into(), remedy: remedy.into() }
    }

    pub fn at(self, at: &Location) -> Refusal {
        Refusal::new(Reason::BadRequest { problem: self.problem, remedy: self.remedy }, at.clone())
    }
}
