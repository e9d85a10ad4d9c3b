//! Decides which additions to adjoints must be atomic. Each is the reverse of a load of a tangent.
//!
//! Programs let several threads store the same value. Where a store looks as if it might be one of those,
//! only one thread takes its seed.

use indexmap::IndexMap;

use super::barriers::shared_shadows;
use super::callers::Private;
use super::judge::{Alone, Judge, is_public_tangent};
use super::overlap::Claim;
use crate::analysis::boundary::Argument;
use crate::analysis::threads::{Element, Varies};
use crate::ir::*;

/// How many sums may wait in registers until the end of a thread.
const SUMS: usize = 32;

/// Gives the pairs of arrays that it takes to lie apart. Where they may not, `crowded` must hold.
pub fn settle(program: &mut Program, crowded: Option<Value>, arguments: &[Argument]) -> Vec<Claim> {
    let (judge, mut claims, mut verdicts) = (Judge::new(program), Vec::new(), IndexMap::new());
    let private = Private::new(program, &judge, arguments);
    for &load in &judge.loads {
        let mut own = Vec::new();
        let alone = judge.alone(load, &mut own).or(private.alone(load)).unwrap_or(Alone::Never);
        verdicts.insert(load, (alone, judge.rivals(load), crowded.filter(|_| !own.is_empty())));
        claims.extend(own.into_iter().filter(|_| alone != Alone::Never));
    }
    let is_open = |&(id, func, inst): &(FuncId, &Func, Inst)| {
        id != Program::ROOT && is_public_tangent(&judge.threads, &func[inst])
    };
    let elsewhere: Vec<_> = program.insts().filter(is_open).map(|(id, _, inst)| (id, inst)).collect();
    let is_fixed = |&(&load, verdict): &(&Inst, &(Alone, Rivals, _))| {
        (verdict.0, verdict.1) == (Alone::Never, Rivals::Warp) && judge.is_fixed(program, load)
    };
    let fixed: Vec<_> =
        verdicts.iter().filter(is_fixed).map(|(&load, _)| (load, judge.threads.element(load))).collect();

    let is_doubtful = |&inst: &Inst| {
        let (func, data) = (judge.threads.func, &judge.threads.func[inst]);
        let is_whole = || [32, 64].contains(&func.ty(data.args[1]).element().bits());
        data.linear
            && matches!(data.op, Op::Store(_))
            && func.runs == Runs::Kernel
            && is_whole()
            && !judge.threads.may_be_private(&data.writes)
            && !judge.has_one_author(inst)
    };
    let doubtful: Vec<_> = judge.threads.func.walk().into_iter().filter(is_doubtful).collect();

    let idle = if judge.threads.func.runs == Runs::Kernel { judge.idle_axes() } else { Varies::empty() };
    let one_suffices = !does_more_than_store(program);

    doubtful.into_iter().for_each(|store| mark(&mut program.funcs[Program::ROOT], store, Rivals::Any));
    elsewhere.into_iter().for_each(|(id, load)| mark(&mut program.funcs[id], load, Rivals::Warp));
    let mut b = Builder::new(&mut program.funcs[Program::ROOT]);
    let tests = private.crowded(&mut b);
    for (load, (alone, rivals, crowded)) in verdicts {
        choose(&mut b, load, alone, rivals, crowded.or(tests.get(&load).copied()));
    }
    hoist(&mut b, fixed);
    part_twins(&mut b, idle, one_suffices);
    claims
}

fn mark(func: &mut Func, inst: Inst, rivals: Rivals) {
    if let Op::Load(access) | Op::Store(access) = &mut func[inst].op {
        access.rivals = rivals;
    }
}

/// Threads that differ only along these axes do the same, and would each take the seeds. If they do nothing
/// but store, the first one `suffices`. Otherwise the launch stops.
fn part_twins(b: &mut Builder, idle: Varies, suffices: bool) {
    let (insts, zero, mut tests) = (b.reopen(Func::BODY), b.int(Type::I32, 0), Vec::new());
    for id in [Id::Thread, Id::Block] {
        for axis in (0..3).filter(|&axis| idle.contains(Varies::along(id, axis))) {
            let number = b.value(Op::Gpu(Gpu::Id(id, axis)), &[], Type::I32);
            tests.push(b.compare(Predicate::EQ, number, zero));
        }
    }
    if !tests.is_empty() {
        let is_first = b.all(tests);
        let (is_twin, end) =
            (b.not(is_first), if suffices { Op::Gpu(Gpu::Quit) } else { Op::Stop(Fault::IdleAxis) });
        b.when(is_twin, |b| _ = b.inst(end, &[], &[]));
    }
    b.keep_all(insts);
}

/// Whether a thread shows itself by more than its stores to global memory.
fn does_more_than_store(program: &Program) -> bool {
    let does_more = |data: &InstData| match data.op {
        Op::Gpu(operation) => !operation.is_pure() && operation != Gpu::Configure,
        Op::Opaque { effect, .. } => !matches!(effect, Effect::Pure | Effect::Step),
        Op::Accumulate(access, _) => access.rivals != Rivals::None,
        _ => false,
    };
    program.insts().any(|(_, func, inst)| does_more(&func[inst])) || !shared_shadows(program).is_empty()
}

/// Where only run time can tell, the load gets a plain copy.
fn choose(b: &mut Builder, load: Inst, alone: Alone, rivals: Rivals, crowded: Option<Value>) {
    if alone == Alone::Never {
        return mark(b, load, rivals);
    }
    let sizes: &[Id] = match alone {
        Alone::InRows => &[Id::Threads],
        Alone::InLine => &[Id::Threads, Id::Blocks],
        _ if crowded.is_none() => return,
        _ => &[],
    };
    let (mut rest, one, mut tests) = (b.split_at(load), b.int(Type::I32, 1), Vec::new());
    b.loc = b[load].loc;
    for (&id, axis) in sizes.iter().flat_map(|id| [(id, 1), (id, 2)]) {
        let size = b.value(Op::Gpu(Gpu::Id(id, axis)), &[], Type::I32);
        tests.push(b.compare(Predicate::EQ, size, one));
    }
    tests.extend(crowded.map(|crowded| b.not(crowded)));
    let is_alone = b.all(tests);
    b.unless(rest.remove(0), is_alone, |b, _| {
        let copy = Copier::default().inst(b, load);
        b[copy].results.to_vec()
    });
    mark(b, load, rivals);
    b.keep_all(rest);
}

/// Moves loads to the start of the function, so that each thread sums their adjoints in a register,
/// and the warp is together again when it adds them.
fn hoist(b: &mut Builder, loads: Vec<(Inst, Option<Element>)>) {
    let (mut first, mut replaced) = (IndexMap::new(), rustc_hash::FxHashMap::default());
    let (insts, mut copier) = (b.reopen(Func::BODY), Copier::default());
    for (load, element) in loads {
        let (Some(element), result) = (element, b[load].results[0]) else { continue };
        let key = (element.base, element.distance, b.ty(result), b[result].role);
        if first.len() < SUMS || first.contains_key(&key) {
            let early = *first.entry(key).or_insert_with(|| copier.outside(b, result, Func::BODY));
            replaced.insert(result, early);
        }
    }
    b.keep_all(insts);
    b.substitute(Func::BODY, &replaced);
}
