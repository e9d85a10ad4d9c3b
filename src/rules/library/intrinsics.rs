//! LLVM's intrinsics that are one operation of ours, or that have no derivative.

use super::{FENCE, Known, Table, cuda, find, intrinsic_of};
use crate::ir::{Effect, Math};

const STEP: Known = Known::Other(Effect::Step);

const ROWS: Table = &[
    (Known::Copy { may_overlap: false }, "memcpy memcpy.inline"),
    (Known::Copy { may_overlap: true }, "memmove"),
    (Known::Fill, "memset memset.inline"),
    (
        Known::Identity,
        "expect expect.with.probability threadlocal.address ssa.copy arithmetic.fence canonicalize
        launder.invariant.group strip.invariant.group ptr.annotation",
    ),
    (
        Known::Hint,
        "lifetime.* assume experimental.noalias.scope.decl invariant.start invariant.end var.annotation
        sideeffect donothing prefetch fake.use instrprof.*",
    ),
    (Known::Other(Effect::Stack), "stacksave stackrestore"),
    (FENCE, "debugtrap readcyclecounter readsteadycounter get.rounding set.rounding"),
    (FENCE, "x86.sse2.pause x86.*fence x86.rdtsc x86.rdtscp x86.rdrand.* x86.rdseed.* x86.avx.vzero*"),
    (FENCE, "x86.sse2.clflush x86.xgetbv"),
    (super::OBSERVES, "x86.sse.ldmxcsr"),
    // An entry of a table of constants, into which LLVM has turned a switch.
    (super::FETCHES, "load.relative"),
    (super::writes(&[0]), "x86.sse.stmxcsr"),
    (STEP, "lround llround lrint llrint fptosi.sat fptoui.sat is.fpclass ctpop ctlz cttz scmp ucmp"),
];

/// x86's comparisons, masks and conversions to integers, after the name of their extension.
/// None passes on a lane of an argument.
const X86_STEPS: Table = &[(
    STEP,
    "cmp.ps* cmp.pd* mask.cmp.* comi* ucomi* vcomi.* movmsk.* pmovmskb* ptest* vtest* fpclass.* mask.fpclass.*
    round.ps* round.pd* cvt*2si cvt*2si64 cvt*2usi cvt*2usi64 vcvt*2si32 vcvt*2si64 vcvt*2usi32 vcvt*2usi64
    cvt*2dq cvt*2dq.256 mask.cvt*2dq.512 mask.cvt*2udq.512 mask.cvt*2qq.512",
)];

pub fn lookup(name: &str) -> Option<Known> {
    let math = Math::ALL.iter().find(|&&math| intrinsic_of(math) == Some(name));
    let x86 = || find(X86_STEPS, name.strip_prefix("x86.")?.split_once('.')?.1);
    math.map(|&math| Known::Math(math))
        .or_else(|| find(ROWS, name))
        .or_else(x86)
        .or_else(|| cuda::intrinsic(name.strip_prefix("nvvm.")?))
}
