//! Numbers the values of a whole program, and lists how regions and calls pass them on.

use cranelift_entity::{EntityRef, SecondaryMap};

use crate::ir::{FuncId, Inst, Op, Program, Value};

/// A value's number among those of the whole program.
pub type Var = usize;

#[derive(Clone)]
pub struct Vars {
    first: SecondaryMap<FuncId, usize>,
    counts: SecondaryMap<FuncId, usize>,
    pub count: usize,
}

impl Vars {
    pub fn new(program: &Program) -> Self {
        let (mut first, mut counts, mut count) = (SecondaryMap::new(), SecondaryMap::new(), 0);
        for (id, func) in &program.funcs {
            (first[id], counts[id]) = (count, func.values.len());
            count += func.values.len();
        }
        Self { first, counts, count }
    }

    /// Whether a value was there when these were numbered.
    pub fn has(&self, id: FuncId, value: Value) -> bool {
        value.index() < self.counts[id]
    }

    pub fn of(&self, id: FuncId, value: Value) -> Var {
        self.first[id] + value.index()
    }

    /// The pairs `(from, to)` between which a branch, a loop or a call copies a value.
    pub fn passed(&self, program: &Program, id: FuncId, inst: Inst) -> Vec<(Var, Var)> {
        let (func, data) = (&program.funcs[id], &program.funcs[id][inst]);
        let pairs = |from: (FuncId, &[Value]), to: (FuncId, &[Value])| -> Vec<_> {
            from.1.iter().zip(to.1).map(|(&a, &b)| (self.of(from.0, a), self.of(to.0, b))).collect()
        };
        match data.op {
            Op::If => data
                .regions
                .iter()
                .flat_map(|&side| pairs((id, &func[side].yields), (id, &data.results)))
                .collect(),
            Op::For | Op::While => (func.carried(inst).into_iter())
                .flat_map(|c| {
                    pairs(
                        (id, &[c.initial, c.next, c.param, c.next]),
                        (id, &[c.param, c.param, c.result, c.result]),
                    )
                })
                .collect(),
            Op::Call { callee, .. } => {
                let inner = &program.funcs[callee];
                [
                    pairs((id, &data.args), (callee, inner.params())),
                    pairs((callee, inner.returns()), (id, &data.results)),
                ]
                .concat()
            }
            _ => Vec::new(),
        }
    }
}
