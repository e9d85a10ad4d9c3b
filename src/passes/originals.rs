//! Calls the user's own function wherever a call has nothing to do with derivatives.

use cranelift_entity::EntitySet;

use crate::analysis::demand::acts;
use crate::analysis::effects::Summaries;
use crate::ir::*;

/// `touched` holds the functions that linearising changed.
pub fn call_untouched(program: &mut Program, touched: &EntitySet<FuncId>) {
    let mut changed = program.clone();
    let with_callers = |has: &dyn Fn(FuncId) -> bool| {
        let (mut found, callees_first) = (EntitySet::new(), program.reached().into_iter().rev());
        let mut update =
            |id| (has(id) || program.calls(id).any(|(_, callee)| found.contains(callee))) && found.insert(id);
        while callees_first.clone().fold(false, |grew, id| update(id) | grew) {}
        found
    };
    let touched = with_callers(&|id| touched.contains(id));
    let acting = with_callers(&|id| {
        let func = &program.funcs[id];
        func.walk().into_iter().any(|inst| {
            acts(program, &func[inst]) || matches!(func[inst].op, Op::Alloc(Storage::Heap { .. }))
        })
    });
    let reads = Summaries::new(program, |id, inst| Some(&program.funcs[id][inst].reads));
    // What such a function frees, nothing can keep for the reverse sweep: it counts as overwritten.
    let writes = Summaries::new(program, |id, inst| Some(&program.funcs[id][inst].writes));
    for (id, func, inst) in program.insts() {
        if let Op::Call { callee, site: Some(handle) } = func[inst].op
            && !touched.contains(callee)
        {
            let data = &mut changed.funcs[id][inst];
            data.op = Op::Opaque {
                handle,
                effect: if acting.contains(callee) { Effect::Unknown } else { Effect::Confined },
            };
            (data.reads, data.writes) =
                (reads.of(callee).iter().collect(), writes.of(callee).iter().collect());
        }
    }
    drop((reads, writes));
    *program = changed;
}
