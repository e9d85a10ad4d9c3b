//! Decides whether a value of one type can stand for another, and how.

use super::Malformed;
use super::types::{Contents, Passed, Scalar, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fit {
    /// Each scalar of the new type is converted from the one at the same place in the order.
    Scalars,
    /// The bytes are reinterpreted.
    Bytes,
}

/// Whether C would convert one scalar to the other, in a way that needs no knowledge of its sign.
/// This undoes the promotions that `...` makes.
fn converts(from: Scalar, to: Scalar, literal: Option<u64>) -> bool {
    use Contents::*;
    match (from.kind, to.kind) {
        (Floats, Floats) | (Pointers, Pointers) => true,
        (Integers, Integers) => from.bytes >= to.bytes || literal.is_some(),
        (Integers, Floats) => literal.is_some(),
        (Integers, Pointers) => from.bytes == to.bytes || literal == Some(0),
        (Pointers, Integers) => from.bytes == to.bytes,
        _ => false,
    }
}

fn all_convert(from: &[Scalar], to: &[Scalar], literal: Option<u64>) -> bool {
    from.len() == to.len() && from.iter().zip(to).all(|(&from, &to)| converts(from, to, literal))
}

/// Reinterpreting one scalar as another would hide a mistake, such as a `long` for a `double`.
fn reinterprets(from: &Type, to: &Type) -> bool {
    from.bytes == to.bytes && from.scalars.len().max(to.scalars.len()) > 1
}

/// How an operand, which may be a `literal`, becomes a parameter.
pub(super) fn operand(from: &Type, literal: Option<u64>, to: &Type) -> Option<Fit> {
    if all_convert(&from.scalars, &to.scalars, literal) {
        Some(Fit::Scalars)
    } else {
        reinterprets(from, to).then_some(Fit::Bytes)
    }
}

/// How a derivative's `results` become the `declared` result of its request, if they are wanted.
pub(super) fn result(results: &[&Type], declared: &Passed) -> Result<Option<Fit>, Malformed> {
    let wanted = declared.ty();
    let Some(first) = results.first().filter(|_| wanted.contents() != Contents::Nothing) else {
        return Ok(None);
    };
    let all: Vec<_> = results.iter().flat_map(|ty| ty.scalars.iter().copied()).collect();
    if all_convert(&all, &wanted.scalars, None) || all_convert(&first.scalars, &wanted.scalars, None) {
        return Ok(Some(Fit::Scalars));
    }
    let bytes: u64 = results.iter().map(|ty| ty.bytes).sum();
    let holds_them = match declared {
        Passed::InMemory(_) => wanted.bytes >= bytes,
        // Some ABIs return small structs of floats in integer registers.
        Passed::Direct(_) => {
            wanted.bytes == bytes && all.len() > 1 && wanted.contents() == Contents::Integers
        }
    };
    if holds_them {
        return Ok(Some(Fit::Bytes));
    }
    let names: Vec<_> = results.iter().map(|ty| ty.name.as_str()).collect();
    Err(Malformed::new(
        format!("the request gives `{}`, but is declared to return `{}`", names.join(", "), wanted.name),
        "declare it to return a struct with those members",
    ))
}
