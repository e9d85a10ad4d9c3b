//! Copies instructions within a function.

use rustc_hash::FxHashMap;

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
        let data = b[inst].clone();
        let regions: Vec<_> = data.regions.iter().map(|&region| self.region(b, region)).collect();
        let copy = b.inst(data.op, &self.all(&data.args), &regions);
        let copied = &mut b[copy];
        (copied.reads, copied.writes, copied.linear, copied.loc) =
            (data.reads, data.writes, data.linear, data.loc);
        for result in data.results {
            let (ty, role) = (b.ty(result), b[result].role);
            self.0.insert(result, b.add_result(copy, ty, role));
        }
        copy
    }

    fn region(&mut self, b: &mut Builder, region: Region) -> Region {
        let (data, copy) = (b[region].clone(), b.new_region());
        for param in data.params {
            let (ty, role) = (b.ty(param), b[param].role);
            self.0.insert(param, b.add_param(copy, ty, role));
        }
        b.within(copy, |b| data.insts.iter().for_each(|&inst| _ = self.inst(b, inst)));
        b[copy].yields = self.all(&data.yields);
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
        let (condition, regions) = (self.likely(condition), [self.new_region(), self.new_region()]);
        let branch = self.inst(Op::If, &[condition], &regions);
        self.within(regions[0], |b| {
            let copy = Copier::default().inst(b, inst);
            b[regions[0]].yields = b[copy].results.to_vec();
            b.reopen(regions[0]);
            specialise(b, copy);
        });
        self.within(regions[1], |b| b.keep(inst));
        for result in std::mem::take(&mut self[inst].results) {
            let (ty, role) = (self.ty(result), self[result].role);
            let own = self.add_result(inst, ty, role);
            self[regions[1]].yields.push(own);
            self[result].def = Def::Result(branch);
            self[branch].results.push(result);
        }
    }
}
