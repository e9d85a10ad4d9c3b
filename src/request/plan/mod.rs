//! Reads a request's markers and arguments against its target.
//! Gives the activities, and the way from operands to the derivative and back. Emits no code.

mod arguments;
mod bind;
mod results;

pub use self::arguments::default_activity;
use super::call::{Argument, Call, Certainty, Tokens};
use super::fit::Fit;
use super::signature::Signature;
use super::types::Type;
use super::{Activity, Malformed, Request};
use crate::ir::Float;

/// Where one argument of the derivative comes from. Operands are indices into [`Call::operands`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    Operand(usize, Fit),
    /// The address of a copy of a `byval` operand.
    Copy(usize),
    /// Part of a `byval` operand.
    Piece {
        operand: usize,
        offset: u64,
    },
    /// The address of a struct with these operands at these offsets.
    Gather(Vec<(usize, u64)>),
    /// An address in the request's own `sret` buffer.
    ResultBuffer {
        offset: u64,
    },
    /// The address of zeroed room for the target's `sret` result.
    Scratch,
    /// 1.0 in every float.
    Ones,
}

impl Source {
    pub(super) fn pointer(operand: usize) -> Self {
        Self::Operand(operand, Fit::Scalars)
    }
}

/// One of the derivative's results goes `offset` bytes past a pointer operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Delivery {
    pub result: usize,
    pub operand: usize,
    pub offset: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plan {
    /// Its name and location are left empty.
    pub request: Request,
    /// One for each parameter of the derivative.
    pub arguments: Vec<Source>,
    /// The target's parameters that are worth specialising, each with its operand.
    pub known: Vec<(usize, usize)>,
    /// The parameters that are marked exclusive.
    pub exclusive: Vec<usize>,
    pub deliveries: Vec<Delivery>,
    /// How the derivative's results become the request's, unless they are dropped.
    pub returned: Option<Fit>,
    /// An argument whose float travels in an integer, which gets no adjoint.
    lost_float: Option<String>,
}

impl Plan {
    pub fn new(call: &Call, target: &str, signature: &Signature) -> Result<Self, Malformed> {
        let read = |threshold| Reader::new(call, target, signature, threshold).read();
        match (read(Certainty::Yes), read(Certainty::Maybe)) {
            (Ok(apart), Ok(joined)) if apart != joined => Err(Malformed::new(
                "cannot tell whether this request passes one struct in two registers, or two structs",
                "pass structs by pointer, or give llgrad IR that has not been optimised",
            )),
            (Ok(plan), _) | (_, Ok(plan)) => Ok(plan),
            (Err(malformed), _) => Err(malformed),
        }
    }

    /// Refuses a request that reads well, but would lose an adjoint. This is no failure to read, which
    /// would have the request simplified and read again, with less evidence of its structs.
    pub fn check(&self) -> Result<(), Malformed> {
        self.lost_float.as_deref().map_or(Ok(()), |subject| Err(Malformed::packed_float(subject)))
    }
}

/// A pointer operand, and an offset from it.
type Place = (usize, u64);

/// Room that the caller offers for a result.
#[derive(Clone, Copy)]
struct Destination {
    operand: usize,
    bytes: u64,
}

impl Destination {
    /// Checks that this is the room for one value of a type.
    fn exactly(self, ty: &Type, what: &str) -> Result<usize, Malformed> {
        if !(ty.extent()..=ty.bytes).contains(&self.bytes) {
            return Err(self.unfit(ty, what));
        }
        Ok(self.operand)
    }

    fn unfit(self, ty: &Type, what: &str) -> Malformed {
        Malformed::new(
            format!("{what} is `{}`, but goes to a variable of {} bytes", ty.name, self.bytes),
            "give that variable the type that the function uses",
        )
    }
}

/// One of the target's parameters, as far as it has been read.
struct Bound {
    activity: Activity,
    primal: Source,
    shadow: Option<Source>,
    adjoint_into: Option<Place>,
}

/// The state of one reading.
struct Reader<'a> {
    call: &'a Call,
    target: &'a str,
    signature: &'a Signature,
    tokens: Tokens<'a>,
    /// The parameters after the `sret` one.
    bound: Vec<Bound>,
    known: Vec<(usize, usize)>,
    exclusive: Vec<usize>,
    lost_float: Option<String>,
    doubtful: Vec<usize>,
    arrays: Vec<(usize, Float)>,
    primal_return: bool,
    value: Option<Destination>,
    tangent: Option<Destination>,
    seed: Option<Argument<'a>>,
}

impl<'a> Reader<'a> {
    fn new(call: &'a Call, target: &'a str, signature: &'a Signature, threshold: Certainty) -> Self {
        Self {
            call,
            target,
            signature,
            tokens: Tokens::of(call, threshold),
            bound: Vec::new(),
            known: Vec::new(),
            exclusive: Vec::new(),
            lost_float: None,
            doubtful: Vec::new(),
            arrays: Vec::new(),
            primal_return: false,
            value: None,
            tangent: None,
            seed: None,
        }
    }
}
