//! Emits the reverse of a replayed loop, which goes down its iterations and finds the state of each.

use super::parts;
use super::snapshots::Slots;
use crate::ir::*;

/// What the reverse of a loop is made of. Its values are those of the function that holds the loop.
pub struct Schedule {
    /// Each takes the index, the carried values and the captured ones. The first also takes the adjoints
    /// of the next values, and gives those of the carried and the captured tangents.
    pub reverse: FuncId,
    pub step: Option<FuncId>,
    pub slots: Option<Slots>,
    pub barrier: Option<(Op, Vec<Value>)>,
    pub trips: Value,
    pub top: Value,
    pub captured: Vec<Value>,
}

impl Schedule {
    /// Gives the function, and the primal values that it takes before the adjoints of `results`.
    pub fn function(mut self, program: &Program, source: &Func, results: &[Value]) -> (Func, Vec<Value>) {
        let (mut func, mut args) = (source.sibling("replay"), Vec::new());
        func.runs = Runs::Device;
        let mut b = Builder::new(&mut func);
        let of_slots = self.slots.iter_mut().flat_map(Slots::values);
        let of_barrier = self.barrier.iter_mut().flat_map(|barrier| &mut barrier.1);
        for value in [&mut self.trips, &mut self.top]
            .into_iter()
            .chain(&mut self.captured)
            .chain(of_slots)
            .chain(of_barrier)
        {
            args.push(*value);
            *value = b.add_param(Func::BODY, source.ty(*value), Role::Primal);
        }
        let seeds = parts::params_like(&mut b, source, results);
        let reverse = &program.funcs[self.reverse];
        let sums =
            reverse.returns()[seeds.len()..].iter().map(|&sum| b.zero_as(reverse.ty(sum), reverse[sum].role));
        let initial: Vec<_> = [self.top].into_iter().chain(seeds.iter().copied()).chain(sums).collect();

        let ends = self.slots.as_ref().filter(|slots| slots.contents.places().next().is_some());
        ends.inspect(|slots| {
            let nothing = Vec::from_iter(slots.contents.carried.iter().map(|&ty| b.zero(ty)));
            slots.save(&mut b, slots.count, slots.count, &nothing)
        });
        let (body, step) = b.new_body();
        let params: Vec<_> = initial.iter().map(|&value| b.param_like(body, value)).collect();
        b[body].yields = b.within(body, |b| {
            let index = b.counted_down(step, self.trips);
            let (top, carried) = self.go_to(b, program, index, params[0]);
            let (seeds, sums) = params[1..].split_at(seeds.len());
            let mut adjoints = parts::call(
                b,
                program,
                self.reverse,
                &[&[index], &carried[..], &self.captured, seeds].concat(),
            );
            for (adjoint, &sum) in adjoints[seeds.len()..].iter_mut().zip(sums) {
                *adjoint = b.add(sum, *adjoint, b[sum].role.lanes());
            }
            [vec![top], adjoints].concat()
        });
        let adjoints = b.control(Op::For, &[&[self.trips], &initial[..]].concat(), &[body]);
        ends.inspect(|slots| drop(slots.restore(&mut b, slots.count)));
        b[Func::BODY].yields = adjoints[1..].to_vec();
        (func, args)
    }

    /// Brings the state to the start of an iteration. Gives the top slot, and the carried values.
    fn go_to(&self, b: &mut Builder, program: &Program, index: Value, top: Value) -> (Value, Vec<Value>) {
        let wait =
            |b: &mut Builder| self.barrier.iter().for_each(|(op, args)| _ = b.inst(op.clone(), args, &[]));
        wait(b);
        let Some((slots, step)) = self.slots.as_ref().zip(self.step) else { return (top, Vec::new()) };
        let newest = slots.position(b, top);
        let is_spent = b.compare(Predicate::GT, newest, index);
        let spent = b.cast(Cast::ZExt, is_spent, Type::I64);
        let top = b.wrapping(IntOp::Sub, top, spent);
        let start = slots.position(b, top);
        let (count, due) = (b.wrapping(IntOp::Sub, index, start), slots.due(b, top, start, index));
        let (initial, (body, done)) = ([vec![top, due], slots.restore(b, top)].concat(), b.new_body());
        let params: Vec<_> = initial.iter().map(|&value| b.param_like(body, value)).collect();
        b[body].yields = b.within(body, |b| {
            let own = b.wrapping(IntOp::Add, start, done);
            let next = parts::call(b, program, step, &[&[own], &params[2..], &self.captured].concat());
            [slots.note(b, [params[0], params[1]], own, index, &next).to_vec(), next].concat()
        });
        let results = b.control(Op::For, &[&[count], &initial[..]].concat(), &[body]);
        (results[0], results[2..].to_vec())
    }
}
