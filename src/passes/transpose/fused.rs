//! Puts the reverse of a fused loop's body at the end of that body, in the root's forward half.
//!
//! ```text
//! s = for (i, s) { A }; ..; for (i) { reverse of A }   =>   w = adjoint of s; s = for (i, s) { A; reverse of A }
//! ```

use std::mem::take;

use super::reverse::Reverse;
use super::tape::Cursor;
use crate::ir::*;
use crate::tbr::{Early, Fused, Fusion, Weight};

/// The size of `struct mark` in the support code.
pub const MARK_BYTES: u64 = 56;

impl<'a> Reverse<'a, '_> {
    /// `seeds` has one for each of the root's linear results, and `records` one for each fused loop
    /// that saves anything.
    pub fn fuse(&mut self, seeds: &[Value], records: &[(Inst, Cursor<'a>)]) {
        let fusion = &self.context.plan.fusion;
        let Some((&first, _)) = fusion.loops.first() else { return };
        let outer = self.b.region;
        let rest = self.b.split_at(self.source.statement_of(first));
        fusion.taken.iter().for_each(|&write| self.take_seed(write));
        self.b.keep_all(rest);
        for (&inst, fused) in &fusion.loops {
            let others = (take(&mut self.adjoints), take(&mut self.fetched));
            let record = records.iter().find(|record| record.0 == inst).map(|record| record.1);
            self.fuse_loop(inst, fused, seeds, record);
            (self.adjoints, self.fetched, self.fusing) = (others.0, others.1, None);
        }
        self.b.region = outer;
    }

    fn take_seed(&mut self, write: Inst) {
        let data = &self.source[write];
        let at = Copier::default().outside(&mut self.b, data.args[0], Func::BODY);
        let seed = self.seed_of(data, at);
        self.done.insert(write, vec![(data.args[1], seed)]);
    }

    fn fuse_loop(&mut self, inst: Inst, fused: &Fused, seeds: &[Value], record: Option<Cursor<'a>>) {
        let (source, body, captured) = (self.source, self.source[inst].regions[0], self.captured(inst));
        (self.fusing, self.b.loc) = (Some(body), source[inst].loc);
        let rest = self.b.split_at(inst);
        for (&value, &early) in &fused.prelude {
            let known = match early {
                Early::Same(other) => self.fetch(other),
                Early::Repeat(producer) => self.again(producer, self.b.region)[0],
            };
            self.fetched.insert(value, known);
        }
        let mut weights = Vec::new();
        for &(next, ref weight) in &fused.weights {
            let (ty, role) = (source.ty(next), source[next].role);
            let none = self.b.zero_as(ty.element(), role);
            let weight = self.weigh(weight, none, seeds);
            weights.push((next, ty.lanes.map_or(weight, |lanes| self.b.splat(weight, lanes))));
        }
        self.b.keep_all(rest);

        self.b.region = body;
        weights.into_iter().for_each(|(next, weight)| self.add(next, weight));
        let mut sums = Vec::new();
        for &value in &captured {
            let zero = self.zero_for(value);
            let (so_far, total) = self.b.carry(inst, zero);
            self.add(value, so_far);
            sums.push((value, self.b.bring_out(total)));
        }
        self.region(body, record);
        let next = self.take_all(&captured);
        self.b[body].yields.extend(next);
        self.done.insert(inst, sums);
    }

    /// Computes a weight of the same type as `zero`.
    fn weigh(&mut self, weight: &Weight, zero: Value, seeds: &[Value]) -> Value {
        let source = self.source;
        match weight {
            Weight::Zero => zero,
            &Weight::Yielded(_, position) => {
                seeds[source.returns()[..position].iter().filter(|&&value| source.is_linear(value)).count()]
            }
            Weight::Written(write) => self.done[write][0].1,
            Weight::Through(inst, rest) => {
                let data = &source[*inst];
                let zero = self.zero_for(data.results[0]);
                let adjoint = self.weigh(rest, zero, seeds);
                self.add(data.results[0], adjoint);
                self.transpose(data);
                self.take_all(&data.args[data.args.len() - 1..])[0]
            }
            Weight::Either(condition, sides) => {
                let (condition, [a, b]) =
                    (self.fetch(*condition), [0, 1].map(|k| self.weigh(&sides[k], zero, seeds)));
                // It may be poison where the program would not have reached its test.
                let condition = self.b.value(Op::Freeze, &[condition], self.b.ty(condition));
                self.b.select(condition, a, b)
            }
            Weight::Sum(parts) => {
                let [a, b] = [0, 1].map(|k| self.weigh(&parts[k], zero, seeds));
                self.b.add(a, b, self.b[zero].role.lanes())
            }
        }
    }
}

/// Makes each iteration of a fused loop give back the tape that it took.
pub fn release_tape(program: &mut Program, fusion: &Fusion) {
    let takes_tape = |(id, inst): (FuncId, Inst)| {
        matches!(
            program.funcs[id][inst].op,
            Op::Alloc(Storage::Tape { .. } | Storage::Scoped)
                | Op::Free(Release::Deferred(_))
                | Op::Tape(Service::Reopen)
        )
    };
    let present =
        program.funcs[Program::ROOT].walk().into_iter().filter(|&inst| fusion.has(Program::ROOT, inst));
    let taking: Vec<_> =
        present.filter(|&inst| program.insts_under(Program::ROOT, inst).any(takes_tape)).collect();
    let mut b = Builder::new(&mut program.funcs[Program::ROOT]);
    for inst in taking {
        let (rest, size) = (b.split_at(inst), b.index(MARK_BYTES));
        let mark = b.alloc(Storage::Stack { align: 8 }, size);
        b.inst(Op::Tape(Service::Enter), &[mark], &[]);
        b.keep_all(rest);
        b.region = b[inst].regions[0];
        if b[b.region].insts.iter().any(|&inner| b[inner].op == Op::Tape(Service::Reopen)) {
            b.inst(Op::Tape(Service::Close), &[], &[]);
        }
        b.inst(Op::Tape(Service::Leave), &[mark], &[]);
    }
}
