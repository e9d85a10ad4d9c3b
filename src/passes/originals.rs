//! Calls the user's own function wherever a call has nothing to do with derivatives.

use cranelift_entity::EntitySet;
use indexmap::IndexMap;

use crate::analysis::demand::acts;
use crate::analysis::effects::Summaries;
use crate::ir::*;

/// The calls that go to the user's functions, each as it was before.
pub struct Originals(IndexMap<Site, Op>);

impl Originals {
    /// A copy of a program that calls our copies of those functions again.
    pub fn opened(&self, program: &Program) -> Program {
        let mut open = program.clone();
        for (&(id, inst), call) in &self.0 {
            let Op::Call { callee, .. } = *call else { continue };
            // Other calls of the copy may have cost it its unused parameters.
            let (data, func) = (&mut open.funcs[id][inst], &program.funcs[callee]);
            if (data.args.len(), data.results.len()) == (func.params().len(), func.returns().len()) {
                (data.op, data.reads, data.writes) = (call.clone(), Place::default(), Place::default());
            }
        }
        open
    }

    /// Does the same in place, for the calls that lead to code which `matters`.
    pub fn open_where(&self, program: &mut Program, open: &Program, matters: impl Fn(Site) -> bool) {
        for &(id, inst) in self.0.keys().filter(|&&(id, inst)| open.insts_under(id, inst).any(&matters)) {
            let (data, call) = (&mut program.funcs[id][inst], &open.funcs[id][inst]);
            (data.op, data.reads, data.writes) = (call.op.clone(), call.reads.clone(), call.writes.clone());
        }
    }
}

/// `touched` holds the functions that linearising changed.
pub fn call_untouched(program: &mut Program, touched: &EntitySet<FuncId>) -> Originals {
    let (mut changed, mut originals) = (program.clone(), IndexMap::new());
    let with_callers = |has: &dyn Fn(FuncId) -> bool| {
        let (mut found, callees_first) = (EntitySet::new(), program.reached().into_iter().rev());
        let mut update =
            |id| (has(id) || program.calls(id).any(|(_, callee)| found.contains(callee))) && found.insert(id);
        while callees_first.clone().fold(false, |grew, id| update(id) | grew) {}
        found
    };
    // The reverse sweep must know of every barrier, and of all that happens to a device's memory.
    let uses_gpu =
        |id: FuncId| program.funcs[id].walk().into_iter().any(|inst| program.involves_gpu((id, inst)));
    let touched = with_callers(&|id| touched.contains(id) || uses_gpu(id));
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
            originals.insert((id, inst), func[inst].op.clone());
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
    Originals(originals)
}
