//! Checks that a program is well formed:
//!
//! - each value is used where it is visible, and each instruction knows its region;
//! - regions, results and calls agree in the types and the linearity of what they pass;
//! - no linear value is a condition, an address, an index or the factor of another.

use rustc_hash::FxHashSet;

use super::*;

struct Verifier<'a> {
    program: &'a Program,
    func: &'a Func,
    visible: FxHashSet<Value>,
}

type Check = Result<(), String>;

fn require(holds: bool, problem: impl FnOnce() -> String) -> Check {
    if holds { Ok(()) } else { Err(problem()) }
}

fn shapes(func: &Func, values: &[Value]) -> Vec<(Type, bool)> {
    values.iter().map(|&value| (func.ty(value), func.is_linear(value))).collect()
}

impl Verifier<'_> {
    fn uses(&self, values: &[Value]) -> Check {
        values.iter().try_for_each(|value| {
            let visible = self.visible.contains(value) || self.func.as_const(*value).is_some();
            require(visible, || format!("{value} ({:?}) is not visible", self.func.made_by(*value)))
        })
    }

    fn region(&mut self, region: Region) -> Check {
        let data = &self.func[region];
        self.visible.extend(&data.params);
        for &inst in &data.insts {
            self.inst(inst, region).map_err(|problem| format!("{:?}: {problem}", self.func[inst].op))?;
            self.visible.extend(&self.func[inst].results);
        }
        self.uses(&data.yields)?;
        for value in data.params.iter().chain(data.insts.iter().flat_map(|&inst| &self.func[inst].results)) {
            self.visible.remove(value);
        }
        Ok(())
    }

    fn inst(&mut self, inst: Inst, region: Region) -> Check {
        let (func, data) = (self.func, &self.func[inst]);
        require(data.parent == region, || "wrong parent".into())?;
        self.uses(&data.args)?;
        for &inner in &data.regions {
            require(func[inner].owner == Some(inst), || "wrong owner".into())?;
            self.region(inner)?;
        }
        let agree = |a: Vec<_>, b: Vec<_>| require(a == b, || format!("passes {a:?} for {b:?}"));
        let primal = |k: usize| require(!func.is_linear(data.args[k]), || format!("argument {k} is linear"));
        let own = |values: &[Value]| shapes(func, values);
        match &data.op {
            Op::If => {
                data.regions
                    .iter()
                    .try_for_each(|&inner| agree(own(&func[inner].yields), own(&data.results)))?;
                primal(0)
            }
            Op::For | Op::While => func.carried(inst).iter().try_for_each(|carried| {
                agree(own(&[carried.initial, carried.next, carried.result]), own(&[carried.param; 3]))
            }),
            Op::Call { callee, .. } => {
                let callee = &self.program.funcs[*callee];
                agree(own(&data.args), shapes(callee, callee.params()))?;
                agree(own(&data.results), shapes(callee, callee.returns()))
            }
            Op::Select => primal(0).and(agree(own(&data.args[1..]), own(&[data.results[0]; 2]))),
            Op::Scale | Op::Load(_) | Op::Store(_) | Op::Accumulate(..) | Op::Fill(_) => primal(0),
            Op::Extract => primal(1),
            Op::Insert => primal(2),
            Op::Compare(_)
            | Op::Offset { .. }
            | Op::Opaque { .. }
            | Op::Alloc(_)
            | Op::Free(_)
            | Op::Exit { .. } => (0..data.args.len()).try_for_each(primal),
            _ => Ok(()),
        }
    }
}

/// Gives the first fault found.
pub fn verify(program: &Program) -> Check {
    program.reached().into_iter().try_for_each(|id| {
        let func = &program.funcs[id];
        let mut verifier = Verifier { program, func, visible: FxHashSet::default() };
        verifier.region(Func::BODY).map_err(|problem| format!("{id} {}: {problem}", func.name))
    })
}
