//! Moves out of loops the values that never change there, so that later passes can test them once.

use rustc_hash::FxHashMap;

use crate::ir::*;

pub fn hoist(func: &mut Func) {
    // A reverse loop carries the adjoint of each sum, unchanged, through any branches around it.
    let mut same = FxHashMap::default();
    let resolve = |same: &FxHashMap<Value, Value>, value| {
        *std::iter::successors(Some(&value), |value| same.get(value)).last().expect("one at least")
    };
    for inst in func.walk().into_iter().rev() {
        match func[inst].op {
            Op::If => {
                let [a, b] = [0, 1].map(|side| &func[func[inst].regions[side]].yields);
                for (k, &result) in func[inst].results.iter().enumerate() {
                    let yielded = resolve(&same, a[k]);
                    same.extend((yielded == resolve(&same, b[k])).then_some((result, yielded)));
                }
            }
            Op::For | Op::While => {
                for one in func.carried(inst) {
                    if resolve(&same, one.next) == one.param {
                        same.extend([(one.param, one.initial), (one.result, one.initial)]);
                    }
                }
                func.retain_carried(inst, |one| !same.contains_key(&one.param));
            }
            _ => {}
        }
    }
    // A value may pass through thousands of branches in a row. In this order, each is one step from its origin.
    for &result in func.walk().into_iter().flat_map(|inst| &func[inst].results) {
        let origin = resolve(&same, result);
        same.entry(result).and_modify(|known| *known = origin);
    }
    func.substitute(Func::BODY, &same);

    Builder::new(func).rewrite(Func::BODY, &mut |b, inst| {
        if b[inst].op.is_loop() {
            let (outer, body) = (b.region, b[inst].regions[0]);
            for inner in b.reopen(body) {
                let moves =
                    b[inner].op.is_speculable() && b[inner].args.iter().all(|&arg| b.home(arg) != Some(body));
                b.within(if moves { outer } else { body }, |b| b.keep(inner));
            }
            b.region = outer;
        }
        b.keep(inst);
    });
}
