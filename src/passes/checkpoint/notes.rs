//! Tells the support code of each write to a checkpointed loop's state, before it happens.
//!
//! Writes that step through memory are noted once before their loop. An innermost loop with any other
//! gets a second copy, without notes, for as long as no snapshot has been taken.

use rustc_hash::FxHashMap;

use crate::analysis::affine::Affine;
use crate::ir::*;

pub fn insert(func: &mut Func, is_noted: impl Fn(&InstData, Inst) -> bool) {
    let is_write =
        |data: &InstData| matches!(data.op, Op::Store(_) | Op::Copy { .. } | Op::Fill(_)) && !data.linear;
    let writes: Vec<_> = func
        .walk()
        .into_iter()
        .filter(|&inst| is_write(&func[inst]) && is_noted(&func[inst], inst))
        .collect();
    if !writes.is_empty() {
        let strides = writes.into_iter().map(|write| (write, stride(func, write))).collect();
        region(&mut Builder::new(func), Func::BODY, &strides);
    }
}

/// For each write that is noted: how far it moves in each iteration, if it can be noted before its loop.
type Strides = FxHashMap<Inst, Option<i64>>;

fn stride(func: &Func, write: Inst) -> Option<i64> {
    let (data, body) = (&func[write], func[write].parent);
    let owner = func[body].owner.filter(|&owner| func[owner].op.is_loop())?;
    let has_fixed_size = data.args.get(2).is_none_or(|&bytes| !func.is_inside(bytes, body));
    // A loop that ends by a throw may count far beyond its array.
    let throws = || {
        func.walk_region(body).into_iter().any(|inst| matches!(func[inst].op, Op::Exit { throws: true, .. }))
    };
    Affine::of(func, data.args[0])
        .step(func, body)
        .filter(|&step| has_fixed_size && (step == 0 || (func[owner].op == Op::For && !throws())))
}

fn region(b: &mut Builder, at: Region, strides: &Strides) {
    let outer = b.region;
    for inst in b.reopen(at) {
        b.loc = b[inst].loc;
        if b[inst].op.is_loop() {
            before_loop(b, inst, strides);
        }
        let is_irregular = |inner: &Inst| strides.get(inner) == Some(&None);
        when_noting(b, is_irregular(&inst), |b| {
            let size = size(b, inst);
            note_once(b, b[inst].args[0], size);
        });
        if b[inst].op.is_loop()
            && b.is_innermost(inst)
            && b.walk_region(b[inst].regions[0]).iter().any(is_irregular)
        {
            let is_quiet = is_quiet(b);
            b.version(inst, is_quiet, |b, copy| b.keep(copy));
        } else {
            b.keep(inst);
        }
        b[inst].regions.clone().into_iter().for_each(|inner| region(b, inner, strides));
    }
    b.region = outer;
}

fn before_loop(b: &mut Builder, inst: Inst, strides: &Strides) {
    let body = b[inst].regions[0];
    let regular: Vec<_> =
        b[body].insts.iter().filter_map(|&write| Some((write, (*strides.get(&write)?)?))).collect();
    let count = if b[inst].op == Op::For { b.trips(inst) } else { b.index(1) };
    when_noting(b, !regular.is_empty(), |b| {
        let none = b.index(0);
        let (runs, mut at_start) = (
            b.compare(Predicate::NE, count, none),
            Copier([(b[body].params[0], none)].into_iter().collect()),
        );
        b.when(runs, |b| {
            for (write, stride) in regular {
                let (start, size, stride) =
                    (at_start.outside(b, b[write].args[0], body), size(b, write), b.index(stride as u64));
                b.inst(Op::Tape(Service::Note), &[start, size, stride, count], &[]);
            }
        });
    });
}

fn size(b: &mut Builder, write: Inst) -> Value {
    b[write].args.get(2).copied().unwrap_or_else(|| b.index(b.ty(b[write].args[1]).size()))
}

fn is_quiet(b: &mut Builder) -> Value {
    let is_noting = b.value(Op::Tape(Service::Noting), &[], Type::BOOL);
    b.not(is_noting)
}

/// Appends notes, if there are any, that run once a snapshot has been taken.
pub fn when_noting(b: &mut Builder, any: bool, notes: impl FnOnce(&mut Builder)) {
    if any {
        let is_noting = b.value(Op::Tape(Service::Noting), &[], Type::BOOL);
        b.when(is_noting, |b| notes(b));
    }
}

pub fn note_once(b: &mut Builder, start: Value, size: Value) {
    let (stride, count) = (b.index(0), b.index(1));
    b.inst(Op::Tape(Service::Note), &[start, size, stride, count], &[]);
}
