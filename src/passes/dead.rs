//! Removes all that the caller cannot observe: values, stores, loops, parameters and calls.

use cranelift_entity::SecondaryMap;

use crate::analysis::demand::Demand;
use crate::ir::*;

pub fn remove(program: &mut Program) {
    let before = program.clone();
    let demand = Demand::observable(&before);
    // Which parameters and results of each function stay. The root keeps its signature.
    let mut signatures = SecondaryMap::<FuncId, (Vec<bool>, Vec<bool>)>::new();
    for (id, func) in &before.funcs {
        let params = func.params().iter().map(|&param| id == Program::ROOT || demand.has(id, param));
        signatures[id] = (params.collect(), vec![id == Program::ROOT; func.returns().len()]);
    }
    for (id, func, inst) in before.insts() {
        if let Op::Call { callee, .. } = func[inst].op {
            signatures[callee]
                .1
                .iter_mut()
                .zip(&func[inst].results)
                .for_each(|(kept, &result)| *kept |= demand.has(id, result));
        }
    }
    for id in before.reached() {
        let (func, (params, results)) = (&mut program.funcs[id], &signatures[id]);
        func[Func::BODY].params = masked(func.params(), params);
        func[Func::BODY].yields = masked(func.returns(), results);
        Builder::new(func).rewrite(Func::BODY, &mut |b, inst| {
            match b[inst].op {
                _ if !demand.has_inst(id, inst) => return,
                Op::If => b.retain_results(inst, |result| demand.has(id, result)),
                Op::For | Op::While => b.retain_carried(inst, |carried| demand.has(id, carried.param)),
                Op::Call { callee, .. } => {
                    b[inst].args = masked(&b[inst].args, &signatures[callee].0);
                    b[inst].results = masked(&b[inst].results, &signatures[callee].1);
                }
                _ => {}
            }
            b.keep(inst);
        });
    }
}
