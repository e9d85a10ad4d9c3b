//! Copies instructions within a function, or into another.

use rustc_hash::FxHashMap;

use super::func::ValueData;
use super::*;

/// Maps each copied value to its copy. Any other value stands for itself.
#[derive(Clone, Default)]
pub struct Copier(pub FxHashMap<Value, Value>);

impl Copier {
    pub fn get(&self, value: Value) -> Value {
        self.0.get(&value).copied().unwrap_or(value)
    }

    pub fn all(&self, values: &[Value]) -> Vec<Value> {
        values.iter().map(|&value| self.get(value)).collect()
    }

    /// Appends a copy of an instruction, with its regions.
    pub fn inst(&mut self, b: &mut Builder, inst: Inst) -> Inst {
        self.copy(b, None, inst)
    }

    /// The same from another function. All that the copy uses from outside must be mapped.
    pub fn import(&mut self, b: &mut Builder, source: &Func, inst: Inst) -> Inst {
        self.copy(b, Some(source), inst)
    }

    fn copy(&mut self, b: &mut Builder, source: Option<&Func>, inst: Inst) -> Inst {
        let data = source.unwrap_or(b)[inst].clone();
        let regions: Vec<_> = data.regions.iter().map(|&region| self.region(b, source, region)).collect();
        let copy = b.inst(data.op, &self.all(&data.args), &regions);
        let copied = &mut b[copy];
        (copied.reads, copied.writes, copied.linear, copied.loc) =
            (data.reads, data.writes, data.linear, data.loc);
        for result in data.results {
            let ValueData { ty, role, .. } = source.unwrap_or(b)[result];
            self.0.insert(result, b.add_result(copy, ty, role));
        }
        copy
    }

    fn region(&mut self, b: &mut Builder, source: Option<&Func>, region: Region) -> Region {
        let (data, copy) = (source.unwrap_or(b)[region].clone(), b.new_region());
        for param in data.params {
            let ValueData { ty, role, .. } = source.unwrap_or(b)[param];
            self.0.insert(param, b.add_param(copy, ty, role));
        }
        b.within(copy, |b| data.insts.iter().for_each(|&inst| _ = self.copy(b, source, inst)));
        (b[copy].yields, b[copy].is_parallel) = (self.all(&data.yields), data.is_parallel);
        copy
    }

    /// Computes again, outside a region, a value that the region computes by pure operations.
    pub fn outside(&mut self, b: &mut Builder, value: Value, region: Region) -> Value {
        if let Some(inst) =
            b.producer(value).filter(|_| !self.0.contains_key(&value) && b.is_inside(value, region))
        {
            b[inst].args.clone().into_iter().for_each(|arg| _ = self.outside(b, arg, region));
            self.inst(b, inst);
        }
        self.get(value)
    }
}

impl Builder<'_> {
    /// Appends `if condition { a copy of inst } else { inst }`, and lets `specialise` change the copy,
    /// which it must `keep`. The `If` takes over the results.
    pub fn version(&mut self, inst: Inst, condition: Value, specialise: impl FnOnce(&mut Self, Inst)) {
        let condition = self.likely(condition);
        self.unless(inst, condition, |b, _| {
            let copy = Copier::default().inst(b, inst);
            let results = b[copy].results.to_vec();
            b.split_at(copy);
            specialise(b, copy);
            results
        });
    }

    /// Appends `if condition { instead } else { inst }`. `instead` is told the types that it must give.
    pub fn unless(
        &mut self,
        inst: Inst,
        condition: Value,
        instead: impl FnOnce(&mut Self, Vec<Type>) -> Vec<Value>,
    ) {
        let regions = [self.new_region(), self.new_region()];
        let branch = self.inst(Op::If, &[condition], &regions);
        let types = self[inst].results.iter().map(|&result| self.ty(result)).collect();
        self[regions[0]].yields = self.within(regions[0], |b| instead(b, types));
        self.within(regions[1], |b| b.keep(inst));
        for result in std::mem::take(&mut self[inst].results) {
            let own = self.result_like(inst, result);
            self[regions[1]].yields.push(own);
            self[result].def = Def::Result(branch);
            self[branch].results.push(result);
        }
    }
}
