//! Reads a request from left to right, giving each of the target's parameters its activity.

use super::bind::{REGISTER_BYTES, bind};
use super::{Bound, Destination, Plan, Reader, Source};
use crate::refusal::demangle;
use crate::request::call::Argument;
use crate::request::names::Marker;
use crate::request::types::{Contents, Passed, Type};
use crate::request::{Activity, Malformed, Mode};

impl<'a> Reader<'a> {
    pub(super) fn read(mut self) -> Result<Plan, Malformed> {
        if self.signature.hidden_result.is_some() && self.call.mode == Mode::Reverse {
            self.seed = self.tokens.argument();
        }
        while !self.tokens.is_empty() {
            match self.tokens.marker() {
                marker @ (None
                | Some(
                    Marker::Activity(_) | Marker::Array(..) | Marker::ActiveInto | Marker::Known,
                )) => self.read_argument(marker)?,
                Some(Marker::PrimalReturn) => self.primal_return = true,
                Some(Marker::ValueInto) => self.value = Some(self.read_destination()?),
                Some(Marker::TangentInto) => self.tangent = Some(self.read_destination()?),
                Some(Marker::Seed) => self.seed = Some(self.expect("the seed")?),
                Some(Marker::Columns) => self.tokens.columns_to_rows()?,
                Some(Marker::Exclusive) => self.exclusive.push(self.position()),
                Some(Marker::Redundant) => {}
            }
        }
        if !self.unbound().is_empty() {
            return Err(self.missing(&self.next_param()));
        }
        self.finish()
    }

    /// The index of the first parameter that has no argument yet.
    fn position(&self) -> usize {
        usize::from(self.signature.hidden_result.is_some()) + self.bound.len()
    }

    fn unbound(&self) -> &'a [Passed] {
        &self.signature.params[self.position()..]
    }

    fn next_param(&self) -> String {
        format!("parameter {} of `{}`", self.bound.len() + 1, demangle(self.target))
    }

    fn missing(&self, what: &str) -> Malformed {
        Malformed::new(format!("the request lacks {what}"), self.shadow_rule())
    }

    fn shadow_rule(&self) -> &'static str {
        match self.call.mode {
            Mode::Reverse => "pass every argument, and a shadow after each pointer not marked constant",
            Mode::Forward => {
                "pass every argument, and a shadow after each pointer or float not marked constant"
            }
        }
    }

    fn expect(&mut self, what: &str) -> Result<Argument<'a>, Malformed> {
        self.tokens.argument().ok_or_else(|| self.missing(what))
    }

    fn read_destination(&mut self) -> Result<Destination, Malformed> {
        let pointer = self.tokens.argument().filter(|pointer| pointer.direct().is_some_and(Type::is_pointer));
        let bytes = self.tokens.argument().and_then(|size| size.pieces[0].literal);
        let (pointer, bytes) = pointer.zip(bytes).ok_or_else(|| {
            Malformed::new("a result has nowhere to go", "give the macro of llgrad.h a variable's address")
        })?;
        Ok(Destination { operand: pointer.operands.start, bytes })
    }

    /// Reads an argument and binds it to the leading `params`.
    fn read_bound(&mut self, params: &[Passed], what: &str) -> Result<Vec<Source>, Malformed> {
        let argument = self.expect(what)?;
        bind(&argument, params).ok_or_else(|| {
            Malformed::new(
                format!("{what} must be `{}`, but is `{}`", params[0].ty().name, argument.type_name()),
                format!("cast it to that type; {}", self.shadow_rule()),
            )
        })
    }

    /// Reads one argument in the source, with its shadow or the destination of its adjoint.
    fn read_argument(&mut self, marker: Option<Marker>) -> Result<(), Malformed> {
        if self.unbound().is_empty() {
            return Err(Malformed::new(
                format!("the request has too many arguments for `{}`", demangle(self.target)),
                "pass no shadow for integers or constants, nor for floats in reverse mode",
            ));
        }
        let subject = self.next_param();
        let primals = self.read_bound(self.unbound(), &subject)?;
        let params = &self.unbound()[..primals.len()];
        let is_constant = matches!(marker, Some(Marker::Activity(Activity::Const) | Marker::Known));
        let contents = params.iter().map(Passed::contents).max().unwrap_or(Contents::Nothing);
        let activity = match marker {
            Some(Marker::Activity(activity)) => activity,
            Some(Marker::Array(activity, kind)) => {
                self.arrays.push((self.position(), kind));
                activity
            }
            Some(Marker::ActiveInto) => Activity::Active,
            Some(_) => Activity::Const,
            None => default_activity(self.call.mode, contents),
        };
        let shadows = activity.has_shadow().then(|| self.read_shadow(params, &subject)).transpose()?;
        let into = (marker == Some(Marker::ActiveInto)).then(|| self.read_destination()).transpose()?;
        for (index, (primal, param)) in primals.into_iter().zip(params).enumerate() {
            if let (Some(Marker::Known), Source::Operand(operand, _)) = (marker, &primal) {
                self.known.push((self.position(), *operand));
            }
            let offset = index as u64 * REGISTER_BYTES;
            let is_piece = self.signature.pieces.contains(&self.position());
            let is_delivered = is_piece && into.is_some_and(|into| offset < into.bytes);
            if self.call.mode == Mode::Reverse && !is_constant && !is_delivered {
                let must_be_float =
                    is_piece && activity == Activity::Active && contents == Contents::Integers;
                if must_be_float || self.signature.packed_floats.contains(&self.position()) {
                    self.lost_float.get_or_insert_with(|| subject.clone());
                }
                self.doubtful.extend((is_piece && !activity.has_shadow()).then_some(self.position()));
            }
            let carries = is_delivered
                || param.contents() == contents
                || carries_derivative(self.call.mode, param.ty());
            let activity = if carries { activity } else { Activity::Const };
            let what = format!("the adjoint of {subject}");
            let adjoint_into =
                match into.filter(|_| is_delivered || (carries && contents == Contents::Floats)) {
                    Some(into) if params.len() == 1 => Some((into.exactly(param.ty(), &what)?, 0)),
                    Some(into) if offset + param.ty().extent() <= into.bytes => Some((into.operand, offset)),
                    Some(into) => return Err(into.unfit(param.ty(), &what)),
                    None => None,
                };
            let shadow = shadows.as_ref().filter(|_| carries).map(|shadows| shadows[index].clone());
            self.bound.push(Bound { activity, primal, shadow, adjoint_into });
        }
        Ok(())
    }

    fn read_shadow(&mut self, params: &[Passed], subject: &str) -> Result<Vec<Source>, Malformed> {
        let what = format!("the shadow of {subject}");
        let shadows = self.read_bound(params, &what)?;
        if shadows.len() != params.len() {
            return Err(self.missing(&format!("the second half of {what}")));
        }
        let is_copy = matches!(shadows[0], Source::Copy(_) | Source::Gather(_));
        if is_copy && self.call.mode == Mode::Reverse && params[0].ty().contents() == Contents::Floats {
            return Err(Malformed::new(
                format!("{what} is passed by value, so the gradient would go to a copy"),
                "pass the shadow's address",
            ));
        }
        Ok(shadows)
    }
}

/// The activity of an argument that has no marker.
pub fn default_activity(mode: Mode, contents: Contents) -> Activity {
    match (mode, contents) {
        (_, Contents::Nothing | Contents::Integers) => Activity::Const,
        (Mode::Reverse, Contents::Floats) => Activity::Active,
        (Mode::Forward, Contents::Floats) | (_, Contents::Pointers) => Activity::Duplicated,
    }
}

/// Whether the lesser half of a struct (the size beside a pointer, say) shares its activity. It can
/// hold a tangent if it is a float, or wide enough for a float and an integer.
fn carries_derivative(mode: Mode, half: &Type) -> bool {
    mode == Mode::Forward && (half.contents() == Contents::Floats || half.bytes == REGISTER_BYTES)
}
