//! A request as its caller makes it, and its reading as markers and source-level arguments.

use std::collections::VecDeque;
use std::ops::Range;

use super::names::Marker;
use super::types::{Passed, Type};
use super::{Malformed, Mode};

#[derive(Clone, Debug)]
pub struct Call {
    pub mode: Mode,
    /// Those after the target.
    pub operands: Vec<Operand>,
    /// The declared result. `InMemory` stands for `sret` here.
    pub result: Passed,
}

#[derive(Clone, Debug)]
pub enum Operand {
    Marker(Marker),
    Value(Value),
}

#[derive(Clone, Debug)]
pub struct Value {
    pub passed: Passed,
    /// The number, if this is an integer constant that is not negative.
    pub literal: Option<u64>,
    pub second_half: Certainty,
}

/// Whether an operand and the one before it are one struct, which the C ABI put in two registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    No,
    /// The optimiser has removed the evidence.
    Maybe,
    Yes,
}

/// One argument in the source.
#[derive(Clone, Debug)]
pub(super) struct Argument<'a> {
    /// Its indices among the operands.
    pub operands: Range<usize>,
    pub pieces: Vec<&'a Value>,
}

impl Argument<'_> {
    /// Its type, for messages.
    pub fn type_name(&self) -> String {
        let names: Vec<_> = self.pieces.iter().map(|piece| piece.passed.ty().name.as_str()).collect();
        names.join(", ")
    }

    /// Its type, if it is one operand passed directly.
    pub fn direct(&self) -> Option<&Type> {
        match self.pieces[..] {
            [Value { passed: Passed::Direct(ty), .. }] => Some(ty),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub(super) enum Token<'a> {
    Marker(Marker),
    Argument(Argument<'a>),
}

/// The tokens that are still to be read.
pub(super) struct Tokens<'a>(VecDeque<Token<'a>>);

impl<'a> Tokens<'a> {
    /// Joins the halves of structs, where the evidence is at least `threshold`.
    pub fn of(call: &'a Call, threshold: Certainty) -> Self {
        let mut tokens = VecDeque::new();
        for (index, operand) in call.operands.iter().enumerate() {
            match (operand, tokens.back_mut()) {
                (Operand::Marker(marker), _) => tokens.push_back(Token::Marker(*marker)),
                (Operand::Value(value), Some(Token::Argument(first)))
                    if value.second_half >= threshold && first.pieces.len() == 1 =>
                {
                    first.operands.end += 1;
                    first.pieces.push(value);
                }
                (Operand::Value(value), _) => tokens
                    .push_back(Token::Argument(Argument { operands: index..index + 1, pieces: vec![value] })),
            }
        }
        Self(tokens)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes the next token if it is a marker.
    pub fn marker(&mut self) -> Option<Marker> {
        let &Token::Marker(marker) = self.0.front()? else { return None };
        self.0.pop_front();
        Some(marker)
    }

    /// Takes the next token if it is an argument.
    pub fn argument(&mut self) -> Option<Argument<'a>> {
        match self.0.pop_front_if(|token| matches!(token, Token::Argument(_)))? {
            Token::Argument(argument) => Some(argument),
            Token::Marker(_) => None,
        }
    }

    /// Rewrites `dup, const, x, n, dx, _` at the front as `dup, x, dx, const, n`.
    pub fn columns_to_rows(&mut self) -> Result<(), Malformed> {
        let markers: Vec<_> = std::iter::from_fn(|| self.marker()).collect();
        let cells: Vec<_> = std::iter::from_fn(|| self.argument()).collect();
        let (values, shadows) = cells.split_at_checked(markers.len()).ok_or_else(|| {
            Malformed::new("a marker has no value in its column", "make this request through llgrad.hpp")
        })?;
        for (row, (&marker, value)) in markers.iter().zip(values).enumerate().rev() {
            let has_shadow = matches!(
                marker,
                Marker::Activity(activity) | Marker::Array(activity, _) if activity.has_shadow()
            );
            if let Some(shadow) = shadows.get(row).filter(|_| has_shadow) {
                self.0.push_front(Token::Argument(shadow.clone()));
            }
            self.0.push_front(Token::Argument(value.clone()));
            self.0.push_front(Token::Marker(marker));
        }
        Ok(())
    }
}
