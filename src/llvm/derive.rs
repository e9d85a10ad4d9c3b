//! Defines the derivatives that requests declare, the innermost first.

use indexmap::IndexSet;
use inkwell::module::Module;

use super::callers;
use super::doubts::hidden_float;
use super::gaps::{Attempt, Signatures};
use super::lift::{Lift, OpenCall, Stops, lift, stranger_obstacle};
use super::lower::lower;
use super::outline;
use super::raw::{Linkage, Mod, Slot, Ty, Val};
use super::reach::{Pointers, reachable, rule_out_users};
use super::unwieldy;
use super::workshop::Workshop;
use crate::analysis::boundary::{Argument, Boundary, Input};
use crate::ir::Program;
use crate::options::Options;
use crate::passes::{self, Purpose};
use crate::refusal::{Location, Reason, Refusal, demangle};
use crate::request::{Malformed, Request};
use crate::rules::library;

type Transform<'t> = dyn FnMut(Program, &Boundary, Purpose) -> Result<Program, Refusal> + 't;

/// Gives each request's declaration its body, optimised and with the support code that it needs.
pub fn define(module: &Module, requests: &[Request], options: &Options) -> Result<(), Refusal> {
    attempt(module, requests, options).outcome
}

/// As [`define`], for a caller that can bring more code and try again.
pub fn attempt(module: &Module, requests: &[Request], options: &Options) -> Attempt {
    let mut open_calls = Signatures::new();
    let derive = &mut |program, boundary: &_, purpose| passes::derive(program, boundary, purpose, options);
    let outcome = define_all(module, requests, options, derive, &mut open_calls);
    Attempt { outcome, open_calls }
}

/// As [`define`], with `transform` in place of differentiation: tests look at or skip that step.
pub fn define_with(
    module: &Module,
    requests: &[Request],
    options: &Options,
    transform: &mut Transform,
) -> Result<(), Refusal> {
    define_all(module, requests, options, transform, &mut Signatures::new())
}

fn define_all(
    module: &Module,
    requests: &[Request],
    options: &Options,
    transform: &mut Transform,
    open_calls: &mut Signatures,
) -> Result<(), Refusal> {
    let Some(first) = requests.first() else { return Ok(()) };
    let user = Mod::of(module);
    let unusable =
        |problem| Refusal::new(Reason::Unsupported(format!("this module: {problem}")), first.at.clone());
    let declared = |name: &str| user.function(name).ok_or_else(|| unusable(format!("`{name}` is missing")));
    let reaches = |target| reachable(user, [target], Pointers::Any).into_iter().map(Val::name).collect();
    let mut pending = Vec::new();
    for (request, arguments) in requests.iter().zip(callers::arguments(module, requests)) {
        let target = declared(&request.target)?;
        if target.is_declaration() && library::lookup(&request.target).is_none() {
            return Err(Refusal::new(Reason::NoBody { callee: request.target.clone() }, request.at.clone()));
        }
        pending.push(Job {
            request,
            arguments,
            ty: declared(&request.name)?.value_type(),
            reaches: reaches(target),
        });
    }
    // A call through a pointer may seem to lead back to a caller of the request, such as `main`.
    if pending.iter().any(|job| job.reaches.contains(&job.request.name)) {
        rule_out_users(requests.iter().filter_map(|request| user.function(&request.name)));
        for job in &mut pending {
            job.reaches = reaches(declared(&job.request.target)?);
        }
    }

    let reached =
        reachable(user, requests.iter().filter_map(|request| user.function(&request.target)), Pointers::Any);
    unwieldy::refuse(&reached)?;
    // The user's optimiser would spend longer on a huge target than on its derivative.
    let originals: Vec<_> =
        reached.iter().filter(|global| global.is_function() && options.optimiser_follows).collect();
    originals.iter().try_for_each(|&&function| outline::promote(user, function)).map_err(unusable)?;
    let originals: Vec<_> = originals.into_iter().map(|function| function.name()).collect();
    let mut workshop = Workshop::new(module, &reached).map_err(unusable)?;
    workshop.is_raw_rust = options.is_raw_rust;
    let targets: Vec<_> = pending.iter().map(|job| workshop.callable(&job.request.target)).collect();
    let mut pending: Vec<_> = pending.into_iter().zip(targets).collect();
    while !pending.is_empty() {
        let names: Vec<_> = pending.iter().map(|(job, _)| &job.request.name).collect();
        let (ready, waiting): (Vec<_>, Vec<_>) =
            pending.into_iter().partition(|(job, _)| !names.iter().any(|&name| job.reaches.contains(name)));
        if ready.is_empty() {
            let reason = Reason::Unsupported("a function that asks for its own derivative".into());
            return Err(Refusal::new(reason, waiting[0].0.request.at.clone()));
        }
        let roots: Vec<_> = ready.iter().chain(&waiting).map(|(_, target)| target.as_str()).collect();
        workshop.keep(&roots).map_err(unusable)?;
        let targets: Vec<_> = ready.iter().map(|(_, target)| target.as_str()).collect();
        workshop.clean(&targets, Pointers::Named);
        for (job, target) in &ready {
            let nested = waiting.iter().any(|(outer, _)| outer.reaches.contains(&job.request.name));
            job.run(&workshop, target, nested, transform, open_calls)
                .map_err(|refusal| Refusal { request: job.request.site(), ..refusal })?;
        }
        pending = waiting;
    }
    workshop.hand_back(options.optimiser_follows).map_err(unusable)?;
    let mut originals = originals.iter().filter_map(|name| user.function(name));
    originals.try_for_each(|function| outline::split(user, function)).map_err(unusable)?;
    for request in requests.iter().filter(|request| !request.exported) {
        let derivative = declared(&request.name)?;
        derivative.set_linkage(Linkage::LLVMInternalLinkage);
        if options.optimiser_follows {
            super::inlining::mark_few_calls(derivative);
        }
    }
    Ok(())
}

struct Job<'a> {
    request: &'a Request,
    arguments: Vec<Argument>,
    /// The type of the derivative.
    ty: Ty,
    /// The globals that its target can reach.
    reaches: IndexSet<String>,
}

impl Job<'_> {
    /// Builds the derivative. If another request's target calls it, that gets a version of its own.
    fn run(
        &self,
        workshop: &Workshop,
        target: &str,
        nested: bool,
        transform: &mut Transform,
        open_calls: &mut Signatures,
    ) -> Result<(), Refusal> {
        let (module, request) = (workshop.raw(), self.request);
        let (name, target) = (target, module.function(target).expect("targets are kept"));
        // An outer derivative is one more caller.
        let boundary = boundary(module, target, request, if nested { &[] } else { &self.arguments });
        let mut stops = Stops::At(Vec::new());
        let mut lifted = lift(workshop, target, &stops)?;
        let mut derivative = transform(lifted.program.clone(), &boundary, Purpose::Final);
        // A call that no derivative passes through must stay free to go anywhere, so stops come one by one.
        let mut cleaned = false;
        while derivative.is_err() && lifted.open_calls.iter().any(|call| call.could_stop) {
            let refused = lifted.open_calls.iter().find(|call| call.could_stop && blocks(call, &derivative));
            stops.widen(refused.map(|call| call.ty));
            if !std::mem::replace(&mut cleaned, true) {
                workshop.clean(&[name], Pointers::Any);
            }
            lifted = lift(workshop, target, &stops)?;
            derivative = transform(lifted.program.clone(), &boundary, Purpose::Final);
        }
        let is_blocked = lifted.open_calls.iter().any(|call| blocks(call, &derivative));
        let wanting = lifted.open_calls.iter().filter(|call| call.stops || is_blocked);
        open_calls.extend(wanting.map(|call| call.ty.to_string()));
        let (Lift { program, bridge, .. }, derivative) = (lifted, derivative?);
        if let Some(index) = hidden_float(&program, &boundary, &doubtful_leaves(module, target, request)) {
            let subject = format!("LLVM parameter {} of `{}`", index + 1, demangle(&request.target));
            return Err(Malformed::packed_float(&subject).at(&Location::of(&request.target)));
        }
        let entry = module.declare(&request.name, self.ty);
        if nested {
            let inner = module.add_function(&format!("{}.nested", request.name), self.ty);
            entry.replace_uses(inner);
            lower(
                &transform(program, &boundary, Purpose::Nested)?,
                &bridge,
                inner,
                &request.params,
                Purpose::Nested,
            )?;
            inner.set_linkage(Linkage::LLVMInternalLinkage);
        }
        lower(&derivative, &bridge, entry, &request.params, Purpose::Final)
    }
}

/// Whether a derivative was refused at a call of this one's type.
fn blocks(call: &OpenCall, derivative: &Result<Program, Refusal>) -> bool {
    derivative.as_ref().is_err_and(|refusal| refusal.reason == stranger_obstacle(call.ty))
}

/// The place among the root's leaves of each doubtful parameter, and its index.
fn doubtful_leaves(module: Mod, target: Val, request: &Request) -> Vec<(usize, usize)> {
    let leaves_before =
        |index| target.params().take(index).map(|param| module.leaves(param.ty()).len()).sum();
    request.doubtful.iter().map(|&index| (leaves_before(index), index)).collect()
}

fn boundary(module: Mod, target: Val, request: &Request, arguments: &[Argument]) -> Boundary {
    let inputs = target.params().zip(&request.params).enumerate().flat_map(|(index, (param, &activity))| {
        let exclusive =
            ["noalias", "byval"].iter().any(|name| target.has_attribute(Slot::Param(index), name));
        let elements = request.arrays.iter().find(|array| array.0 == index).map(|array| array.1);
        module.leaves(param.ty()).into_iter().map(move |_| Input { activity, exclusive, elements })
    });
    Boundary {
        mode: request.mode,
        inputs: inputs.collect(),
        active_result: request.active_result,
        primal_result: request.primal_result,
        arguments: arguments.to_vec(),
    }
}
