//! What derivatives ask of the support code: to keep the tape, and to stop the program.

/// The functions of the support code that `Op::Tape` calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Service {
    /// `mark`: notes there how much of the tape is in use.
    Enter,
    /// `mark`: releases all that the tape has gained since.
    Leave,
    /// `pointer`: notes a shadow that the request has allocated, and that the caller may get.
    Own,
    /// `pointer -> bool`: whether it is one of those.
    IsOwn,
    /// `budget`: starts a request that has checkpointed loops.
    Open,
    /// Starts an iteration of a fused loop that has some, with the budget of the request.
    Reopen,
    /// Ends either, and puts memory back as the forward sweep left it.
    Close,
    /// `bytes`: the user's budget, for the loop that is running or else for the request.
    Budget,
    /// `iterations, is cheap`: starts a checkpointed loop, whose first step has so many.
    Begin,
    /// `-> iterations`: the length of the next step.
    Pace,
    /// Brings back the tape of the last step that has not been reversed.
    Recall,
    /// `-> bool`: whether there is a snapshot, for which writes must be noted.
    Noting,
    /// `start, bytes, stride, count`: comes before some writes.
    Note,
    /// `-> bool`
    Replaying,
    /// `-> bool`: whether the step that is starting may do without its tape.
    Shedding,
    /// `site, bytes -> pointer`: a block from the pool of checkpointed loops, or null.
    Reuse,
    /// `pointer, site, bytes`: adds a new block to the pool.
    Adopt,
    /// `bytes -> pointer`: the shadow of the block that one of those two has just dealt with.
    Shadow,
    /// `bytes -> pointer`: the place for the next result of a call that a replay skips.
    Log,
}

/// Why a derivative stops at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fault {
    CaughtInside,
    BufferReplaced,
    UnknownCallee,
    FloatBits,
    UnknownLanes,
    UnknownLayout,
    LostPointer,
    ActiveInConstant,
    RaggedBarrier,
    ArraysOverlap,
    ShadowsOverlap,
    IdleAxis,
    TapeFull,
}

impl Fault {
    pub fn message(self) -> &'static str {
        match self {
            Self::CaughtInside => "an exception was caught inside the function; catch it outside the request",
            Self::BufferReplaced => {
                "reverse mode freed a buffer of the caller's, and its seeds and adjoints with it; size it before the request, and assign to its elements"
            }
            Self::UnknownCallee => {
                "a pointer led to a function that was not compiled with the request; build and link its file with llgrad"
            }
            Self::FloatBits => {
                "integer arithmetic changed the bits of an active float; use a function of the maths library"
            }
            Self::UnknownLanes => {
                "cannot tell which of the copied bytes are floats; copy the fields one by one, each with its own type"
            }
            Self::UnknownLayout => {
                "cannot tell which bytes of the caller's memory hold floats in this write; copy the fields one by one, each with its own type"
            }
            Self::LostPointer => {
                "cannot follow this pointer, because it was kept as an integer; keep it as a pointer"
            }
            Self::ActiveInConstant => {
                "a kernel keeps active values in constant memory; give that memory a shadow"
            }
            Self::RaggedBarrier => {
                "some threads of a block have passed more barriers than others that are still at work; let all of them reach each `__syncthreads`"
            }
            Self::ArraysOverlap => {
                "a kernel writes through one argument what it then reads through another; pass one pointer for both"
            }
            Self::ShadowsOverlap => {
                "the shadows of two of a kernel's arguments overlap; give each argument its own"
            }
            Self::IdleAxis => {
                "this launch repeats its stores along an axis that the kernel never looks at; give that axis a size of 1"
            }
            Self::TapeFull => {
                "this loop's tape does not fit a thread's local memory; `--explain` says what it holds, and `--tape-budget` raises the limit"
            }
        }
    }
}
