//! The functions of flang's runtime through which no derivative passes. The others have models.

use super::{FENCE, FETCHES, Known, OBSERVES, Table, find, writes};

const ROWS: Table = &[
    // Output. The text of an internal file counts as written when the statement begins.
    (FETCHES, "ioBeginExternal*Output ioBeginUnformattedOutput ioBeginFlush ioBeginOpenUnit ioBeginClose"),
    (writes(&[0]), "ioBeginInternalListOutput ioBeginInternalFormattedOutput"),
    (
        OBSERVES,
        "ioOutputAscii ioOutputCharacter ioOutputLogical ioOutputInteger* ioOutputReal* ioOutputComplex*
        ioOutputDescriptor ioSet* ioEnableHandlers ioEndIoStatement",
    ),
    // Inquiries, and reductions to integers and truths.
    (
        OBSERVES,
        "All Any Count Size SizeDim LboundDim SumInteger* ProductInteger* MaxvalInteger* MinvalInteger*
        DotProductInteger* PointerIsAssociated* LenTrim1 CharacterCompareScalar1 Index1 Scan1 Verify1",
    ),
    (FENCE, "CpuTime SystemClockCount* Exponent*"),
];

/// Looks up a name without the runtime's prefix.
pub fn lookup(name: &str) -> Option<Known> {
    find(ROWS, name)
}
