//! Finds what the kernels around a request in device code pass to its derivative.
//!
//! They are cleaned and lifted in a workshop of their own. One that cannot be shows nothing.

use indexmap::IndexSet;
use inkwell::module::Module;

use super::lift::{Lift, Stops, lift};
use super::raw::{Mod, Val};
use super::reach::{Pointers, reachable};
use super::workshop::Workshop;
use super::{cuda, unwieldy};
use crate::analysis::boundary::Argument;
use crate::ir::Runs;
use crate::passes;
use crate::request::{Activity, Mode, Request};

/// For each request, as [`crate::analysis::boundary::Boundary::arguments`].
pub fn arguments(module: &Module, requests: &[Request]) -> Vec<Vec<Argument>> {
    let user = Mod::of(module);
    let callers = Vec::from_iter(requests.iter().map(|request| kernels(user, request).unwrap_or_default()));
    let all = IndexSet::from_iter(callers.iter().flatten().copied());
    let opened = open(module, &all);
    let describe = |(request, callers): (&Request, &Vec<Val>)| {
        let (workshop, names) = opened.as_ref()?;
        let mut each = callers.iter().map(|kernel| {
            let root = workshop.raw().function(&names[all.get_index_of(kernel)?])?;
            let Lift { program, bridge, .. } = lift(workshop, root, &Stops::At(Vec::new())).ok()?;
            passes::arguments(program, |handle| {
                let inst = bridge.value(handle);
                inst.is_call() && inst.callee().name() == request.name
            })
        });
        let first = each.next()??;
        each.all(|other| other.as_ref() == Some(&first)).then(|| shadows_last(user, request, first))?
    };
    requests.iter().zip(&callers).map(|pair| describe(pair).unwrap_or_default()).collect()
}

/// The kernels that call a derivative which adds to shadows, if nothing else can, here or in another file.
fn kernels(module: Mod, request: &Request) -> Option<Vec<Val>> {
    let adds = request.mode == Mode::Reverse && request.params.iter().any(|param| param.has_shadow());
    if !adds || request.exported || module.function(&request.target)?.runs() != Runs::Device {
        return None;
    }
    let (mut found, mut done) = (IndexSet::from([module.function(&request.name)?]), 0);
    while let Some(&callee) = found.get_index(done) {
        done += 1;
        for user in callee.users().filter(|_| !callee.is_kernel()) {
            let is_call = user.is_call() && user.arguments().all(|argument| argument != callee);
            let caller = is_call.then(|| user.block().function())?;
            found.insert(Some(caller).filter(|caller| caller.is_kernel() || caller.is_local())?);
        }
    }
    Some(found.into_iter().filter(|function| function.is_kernel()).collect())
}

/// Gives the name of each kernel's cleaned copy, which takes the members of structs one by one.
fn open<'u, 'c>(module: &'u Module<'c>, kernels: &IndexSet<Val>) -> Option<(Workshop<'u, 'c>, Vec<String>)> {
    kernels.first()?;
    let reached = reachable(Mod::of(module), kernels.iter().copied(), Pointers::Any);
    unwieldy::refuse(&reached).ok()?;
    let workshop = Workshop::new(module, &reached).ok()?;
    let copy = |kernel: &Val| {
        Some(cuda::with_leaves(workshop.raw(), workshop.raw().function(&kernel.name())?).name())
    };
    let names: Vec<_> = kernels.iter().map(copy).collect::<Option<_>>()?;
    let roots = Vec::from_iter(names.iter().map(String::as_str));
    workshop.keep(&roots).ok()?;
    workshop.clean(&roots, Pointers::Named);
    Some((workshop, names))
}

/// Takes the leaves of a call, in which each shadow follows its parameter.
fn shadows_last(module: Mod, request: &Request, leaves: Vec<Argument>) -> Option<Vec<Argument>> {
    let (mut leaves, mut primal, mut shadows) = (leaves.into_iter(), Vec::new(), Vec::new());
    for (param, &activity) in module.function(&request.target)?.params().zip(&request.params) {
        let count = module.leaves(param.ty()).len();
        primal.extend(leaves.by_ref().take(count));
        match activity {
            Activity::Const => {}
            Activity::Active => shadows.extend(vec![Argument::Unknown; count]),
            Activity::Duplicated | Activity::DuplicatedNoNeed => shadows.extend(leaves.by_ref().take(count)),
        }
    }
    Some([primal, shadows].concat())
}
