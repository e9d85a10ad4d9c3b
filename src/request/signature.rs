//! A target's parameters and result, and the activities that suit them.

use super::types::{Contents, Passed, Type};
use super::{Activity, Malformed, Mode, Request};
use crate::refusal::demangle;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    pub params: Vec<Passed>,
    pub result: Type,
    /// The struct that the target returns through its first parameter (`sret`).
    pub hidden_result: Option<Type>,
    /// The integer parameters that may be pieces of a small struct, by index.
    pub pieces: Vec<usize>,
    /// The integer parameters that are seen to hold a float of a small struct, by index.
    pub packed_floats: Vec<usize>,
}

impl Request {
    /// Whether this request makes sense for a target with that signature.
    pub fn check(&self, signature: &Signature) -> Result<(), Malformed> {
        let target = demangle(&self.target);
        if self.params.len() != signature.params.len() {
            let types: Vec<_> = signature.params.iter().map(|param| param.ty().name.as_str()).collect();
            return Err(Malformed::new(
                format!(
                    "`{target}` takes {} parameters ({}), but the request has activities for {}",
                    types.len(),
                    types.join(", "),
                    self.params.len()
                ),
                "give one activity for each of its LLVM parameters",
            ));
        }
        for (index, (&activity, param)) in self.params.iter().zip(&signature.params).enumerate() {
            let is_active_piece = activity == Activity::Active && signature.pieces.contains(&index);
            let contents = if is_active_piece { Contents::Floats } else { param.contents() };
            if let Some((problem, remedy)) = mismatch(self.mode, activity, contents) {
                let subject = format!("parameter {} of `{target}` (`{}`)", index + 1, param.ty().name);
                return Err(Malformed::new(format!("{subject} {problem}"), remedy));
            }
        }
        let result = &signature.result;
        if self.active_result && !self.mode.differentiates(result.contents()) {
            return Err(Malformed::new(
                format!("`{target}` returns `{}`, which cannot be an active result", result.name),
                "return a float, or write the result through a pointer that has a shadow",
            ));
        }
        if self.primal_result && result.contents() == Contents::Nothing {
            return Err(Malformed::new(
                format!("the request asks for the value of `{target}`, which returns nothing"),
                "ask for the derivative alone",
            ));
        }
        Ok(())
    }
}

impl Mode {
    /// Whether a result with these contents can be active.
    pub fn differentiates(self, result: Contents) -> bool {
        matches!((self, result), (_, Contents::Floats) | (Self::Forward, Contents::Pointers))
    }
}

/// Why an activity does not suit a parameter, and the remedy.
fn mismatch(mode: Mode, activity: Activity, contents: Contents) -> Option<(&'static str, &'static str)> {
    use Activity::*;
    match (mode, activity, contents) {
        (Mode::Forward, Active, _) => {
            Some(("cannot have its adjoint returned in forward mode", "duplicate it, and pass its tangent"))
        }
        (Mode::Reverse, Active, Contents::Pointers) => Some((
            "is passed through memory, so its adjoint cannot be returned",
            "duplicate it: the gradient is added to its shadow",
        )),
        (Mode::Reverse, Active, Contents::Integers | Contents::Nothing) => {
            Some(("is not a float, so it has no adjoint", "mark it constant"))
        }
        (Mode::Reverse, Duplicated | DuplicatedNoNeed, Contents::Floats) => Some((
            "is a float passed by value, so it takes no shadow in reverse mode",
            "mark it active (`enzyme_out`, `LLGRAD_ACTIVE`) to get its adjoint",
        )),
        _ => None,
    }
}
