//! Tests once, before a loop, the likely conditions that it would test again and again: above all,
//! that pointers have shadows. The loop gets a second copy, for when they all hold.

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use crate::ir::*;

pub fn on_likely_conditions(func: &mut Func) {
    region(&mut Builder::new(func), Func::BODY);
}

fn region(b: &mut Builder, at: Region) {
    let outer = b.region;
    for inst in b.reopen(at) {
        b.loc = b[inst].loc;
        let conditions =
            if b[inst].op.is_loop() { conditions(b, b[inst].regions[0]) } else { IndexSet::new() };
        if conditions.is_empty() {
            b[inst].regions.clone().into_iter().for_each(|inner| region(b, inner));
            b.keep(inst);
            continue;
        }
        // A condition may be poison where the loop would not have reached its test.
        let frozen: Vec<_> =
            conditions.iter().map(|&condition| b.value(Op::Freeze, &[condition], Type::BOOL)).collect();
        let all = b.all(frozen);
        b.version(inst, all, |b, copy| {
            let (body, mut replaced) = (b[copy].regions[0], FxHashMap::default());
            b.rewrite(body, &mut |b, inner| {
                if b[inner].op != Op::If
                    || !likely(b, b[inner].args[0]).is_some_and(|condition| conditions.contains(&condition))
                {
                    return b.keep(inner);
                }
                let taken = b[b[inner].regions[0]].clone();
                taken.insts.into_iter().for_each(|inst| b.keep(inst));
                replaced.extend(b[inner].results.iter().copied().zip(taken.yields));
            });
            b.keep(copy);
            b.substitute(body, &replaced);
            region(b, body);
        });
    }
    b.region = outer;
}

fn likely(func: &Func, value: Value) -> Option<Value> {
    match func.made_by(value) {
        Some((Op::Likely, &[condition])) => Some(condition),
        _ => None,
    }
}

/// The likely conditions from outside on which a loop branches.
fn conditions(func: &Func, body: Region) -> IndexSet<Value> {
    let branches = func.walk_region(body).into_iter().filter(|&inst| func[inst].op == Op::If);
    branches
        .filter_map(|inst| likely(func, func[inst].args[0]))
        .filter(|&condition| !func.is_inside(condition, body))
        .collect()
}
