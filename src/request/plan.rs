//! Reads a request's markers and arguments against its target.
//! Gives the activities, and the way from operands to the derivative and back. Emits no code.

use super::bind::{REGISTER_BYTES, bind};
use super::call::{Argument, Call, Certainty, Tokens};
use super::fit::{self, Fit};
use super::names::Marker;
use super::signature::Signature;
use super::types::{Contents, Passed, Type};
use super::{Activity, Malformed, Mode, Request};
use crate::refusal::{Location, demangle};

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
    pub deliveries: Vec<Delivery>,
    /// How the derivative's results become the request's, unless they are dropped.
    pub returned: Option<Fit>,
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

struct Reader<'a> {
    call: &'a Call,
    target: &'a str,
    signature: &'a Signature,
    tokens: Tokens<'a>,
    /// The parameters after the `sret` one.
    bound: Vec<Bound>,
    known: Vec<(usize, usize)>,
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
            primal_return: false,
            value: None,
            tangent: None,
            seed: None,
        }
    }

    fn read(mut self) -> Result<Plan, Malformed> {
        if self.signature.hidden_result.is_some() && self.call.mode == Mode::Reverse {
            self.seed = self.tokens.argument();
        }
        while !self.tokens.is_empty() {
            match self.tokens.marker() {
                marker @ (None | Some(Marker::Activity(_) | Marker::ActiveInto | Marker::Known)) => {
                    self.read_argument(marker)?
                }
                Some(Marker::PrimalReturn) => self.primal_return = true,
                Some(Marker::ValueInto) => self.value = Some(self.read_destination()?),
                Some(Marker::TangentInto) => self.tangent = Some(self.read_destination()?),
                Some(Marker::Seed) => self.seed = Some(self.expect("the seed")?),
                Some(Marker::Columns) => self.tokens.columns_to_rows()?,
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
        let contents = params.iter().map(Passed::contents).max().unwrap_or(Contents::Nothing);
        let activity = match marker {
            Some(Marker::Activity(activity)) => activity,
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
            let carries = param.contents() == contents || carries_derivative(self.call.mode, param.ty());
            let activity = if carries { activity } else { Activity::Const };
            let offset = index as u64 * REGISTER_BYTES;
            let what = format!("the adjoint of {subject}");
            let adjoint_into = match into.filter(|_| carries && contents == Contents::Floats) {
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

    /// Binds the `sret` parameter, through which the target returns a `record`.
    fn bind_hidden_result(&mut self, record: &Type) -> Result<Bound, Malformed> {
        let mut used = 0;
        let mut place = |into: Option<Destination>, returned: bool| match (into, &self.call.result) {
            (Some(into), _) => into.exactly(record, "the result").map(Source::pointer),
            (None, declared) if !returned || declared.ty().contents() == Contents::Nothing => {
                Ok(Source::Scratch)
            }
            (None, Passed::InMemory(buffer))
                if self.call.mode == Mode::Forward && used + record.bytes <= buffer.bytes =>
            {
                used += record.bytes;
                Ok(Source::ResultBuffer { offset: used - record.bytes })
            }
            (None, declared) => Err(Malformed::new(
                format!(
                    "the request cannot return the function's `{}` in `{}`",
                    record.name,
                    declared.ty().name
                ),
                "make the function write its result through a pointer that has a shadow",
            )),
        };
        let primal = place(self.value.take(), std::mem::take(&mut self.primal_return))?;
        let shadow = match self.call.mode {
            Mode::Forward => place(self.tangent.take(), true)?,
            Mode::Reverse => {
                let seed =
                    self.seed.take().and_then(|seed| bind(&seed, &[Passed::InMemory(record.clone())])?.pop());
                seed.ok_or_else(|| {
                    Malformed::new(
                        format!("the request lacks a seed for the result `{}`", record.name),
                        "pass the address of one right after the function",
                    )
                })?
            }
        };
        Ok(Bound { activity: Activity::Duplicated, primal, shadow: Some(shadow), adjoint_into: None })
    }

    fn finish(mut self) -> Result<Plan, Malformed> {
        let (mode, signature) = (self.call.mode, self.signature);
        if let Some(record) = &signature.hidden_result {
            let hidden = self.bind_hidden_result(record)?;
            self.bound.insert(0, hidden);
        }
        if (mode == Mode::Forward && self.seed.is_some()) || (mode == Mode::Reverse && self.tangent.is_some())
        {
            return Err(Malformed::new(
                "a seed belongs to reverse mode, and a result's tangent to forward mode",
                "remove it, or change the mode",
            ));
        }
        let result = &signature.result;
        let has_result = result.contents() != Contents::Nothing;
        let wants_result = mode == Mode::Reverse || self.call.result.ty().contents() != Contents::Nothing;
        let request = Request {
            name: String::new(),
            target: self.target.to_owned(),
            mode,
            params: self.bound.iter().map(|bound| bound.activity).collect(),
            active_result: self.seed.is_some()
                || self.tangent.is_some()
                || (wants_result && mode.differentiates(result.contents())),
            primal_result: self.value.is_some()
                || (self.primal_return && (has_result || mode == Mode::Forward)),
            exported: false,
            at: Location::default(),
        };
        request.check(signature)?;

        let sources = |bound: &Bound| [Some(bound.primal.clone()), bound.shadow.clone()];
        let mut arguments: Vec<_> = self.bound.iter().flat_map(sources).flatten().collect();
        if request.active_result && mode == Mode::Reverse {
            arguments.push(self.seed_source()?);
        }
        let results = self.results(&request)?;
        let deliveries = results.iter().enumerate().filter_map(|(result, (_, into))| {
            into.map(|(operand, offset)| Delivery { result, operand, offset })
        });
        let types: Vec<_> = results.iter().map(|&(ty, _)| ty).collect();
        let returned = fit::result(&types, &self.call.result)?;
        Ok(Plan { request, arguments, known: self.known, deliveries: deliveries.collect(), returned })
    }

    fn seed_source(&self) -> Result<Source, Malformed> {
        let Some(seed) = &self.seed else { return Ok(Source::Ones) };
        let result = &self.signature.result;
        bind(seed, &[Passed::Direct(result.clone())]).and_then(|mut sources| sources.pop()).ok_or_else(|| {
            Malformed::new(
                format!("the seed must be `{}`, but is `{}`", result.name, seed.type_name()),
                "give it the type of the function's result",
            )
        })
    }

    /// The derivative's results in order, each with the place that the caller gave it.
    fn results(&self, request: &Request) -> Result<Vec<(&'a Type, Option<Place>)>, Malformed> {
        let result = &self.signature.result;
        let place = |into: Option<Destination>, what| into.map(|into| Ok((into.exactly(result, what)?, 0)));
        let mut results = Vec::new();
        if request.primal_result {
            results.push((result, place(self.value, "the result").transpose()?));
        }
        if request.active_result && request.mode == Mode::Forward {
            results.push((result, place(self.tangent, "the result's tangent").transpose()?));
        }
        for (bound, param) in self.bound.iter().zip(&self.signature.params) {
            results.extend((bound.activity == Activity::Active).then_some((param.ty(), bound.adjoint_into)));
        }
        Ok(results)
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
/// hold a tangent if it is a float, or wide enough for a float and an integer, but never an adjoint.
fn carries_derivative(mode: Mode, half: &Type) -> bool {
    mode == Mode::Forward && (half.contents() == Contents::Floats || half.bytes == REGISTER_BYTES)
}
