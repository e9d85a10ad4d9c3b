//! Completes a plan once the arguments are read: the seed, and where each result goes.

use super::bind::bind;
use super::{Bound, Delivery, Destination, Place, Plan, Reader, Source};
use crate::refusal::Location;
use crate::request::types::{Contents, Passed, Type};
use crate::request::{Activity, Malformed, Mode, Request, fit};

impl<'a> Reader<'a> {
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

    pub(super) fn finish(mut self) -> Result<Plan, Malformed> {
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
            doubtful: self.doubtful.clone(),
            arrays: self.arrays.clone(),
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
        Ok(Plan {
            request,
            arguments,
            known: self.known,
            exclusive: self.exclusive,
            deliveries: deliveries.collect(),
            returned,
            lost_float: self.lost_float.clone(),
        })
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
