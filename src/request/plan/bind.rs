//! Matches one argument to the parameters that it fills.
//!
//! Markers and shadows use up registers, so the C ABI may put a small struct in memory for the
//! request and in registers for the target, or the other way round.

use super::Source;
use crate::request::call::Argument;
use crate::request::fit;
use crate::request::types::{Contents, Passed, Type};

/// The distance between the pieces of a struct that travels in registers.
pub(super) const REGISTER_BYTES: u64 = 8;

/// One source for each of the leading `params` that the argument fills, unless their types differ.
pub(super) fn bind(argument: &Argument, params: &[Passed]) -> Option<Vec<Source>> {
    let operand = argument.operands.start;
    match (&argument.pieces[0].passed, params.first()?) {
        (Passed::InMemory(given), Passed::InMemory(wanted)) => {
            (given.bytes == wanted.bytes).then(|| vec![Source::Copy(operand)])
        }
        // A GPU returns a struct of any size directly, and so takes its seed that way.
        (Passed::InMemory(record), Passed::Direct(param)) if record == param => {
            Some(vec![Source::Piece { operand, offset: 0 }])
        }
        (Passed::InMemory(record), Passed::Direct(param)) => {
            split(operand, record, params).or_else(|| param.is_pointer().then(|| vec![Source::Copy(operand)]))
        }
        (Passed::Direct(_), Passed::InMemory(record)) => gather(argument, record)
            .or_else(|| argument.direct()?.is_pointer().then_some(Source::pointer(operand)))
            .map(|source| vec![source]),
        (Passed::Direct(_), Passed::Direct(_)) => {
            (argument.operands.clone().zip(&argument.pieces).enumerate())
                .map(|(index, (operand, piece))| {
                    let Passed::Direct(param) = params.get(index)? else { return None };
                    Some(Source::Operand(operand, fit::operand(piece.passed.ty(), piece.literal, param)?))
                })
                .collect()
        }
    }
}

/// Whether the ABI could have made `piece` from the register's worth of `record` at `offset`.
fn is_piece(record: &Type, offset: u64, piece: &Type) -> bool {
    record.bytes <= 2 * REGISTER_BYTES
        && offset + piece.extent() <= record.bytes
        && (piece.contents() == Contents::Integers || record.kind_at(offset) == Some(piece.contents()))
}

fn split(operand: usize, record: &Type, params: &[Passed]) -> Option<Vec<Source>> {
    let (mut sources, mut offset) = (Vec::new(), 0);
    while offset < record.extent() {
        let Passed::Direct(piece) = params.get(sources.len())? else { return None };
        sources.push(is_piece(record, offset, piece).then_some(Source::Piece { operand, offset })?);
        offset += piece.bytes.max(REGISTER_BYTES);
    }
    (!sources.is_empty()).then_some(sources)
}

fn gather(argument: &Argument, record: &Type) -> Option<Source> {
    let (mut pieces, mut offset) = (Vec::new(), 0);
    for (operand, piece) in argument.operands.clone().zip(&argument.pieces) {
        pieces.push(is_piece(record, offset, piece.passed.ty()).then_some((operand, offset))?);
        offset += piece.passed.ty().bytes.max(REGISTER_BYTES);
    }
    (offset >= record.extent()).then_some(Source::Gather(pieces))
}
