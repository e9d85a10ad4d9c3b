//! Builds the wide loop, with the branches and the loops in it.

use super::cost;
use super::shapes::Manner;
use super::widen::Widener;
use crate::ir::*;

impl Widener<'_, '_> {
    /// Appends the wide loop. Gives it, and what the narrow loop carries after those iterations.
    pub fn whole_loop(mut self, inst: Inst) -> (Inst, Vec<Value>) {
        let (body, carried, width) =
            (self.b[inst].regions[0], self.b.carried(inst), self.b.index(self.width.into()));
        let (groups, (wide, group)) =
            (self.b.wrapping(IntOp::UDiv, self.b.trips(inst), width), self.b.new_body());
        let is_ordered = |one: &Carried| self.shapes.ordered.contains(&one.param);
        let start = |one: &Carried| {
            let (ty, role) = (self.wide(one.param), self.b[one.param].role);
            if is_ordered(one) { one.initial } else { self.b.zero_as(ty, role) }
        };
        let initial: Vec<_> = carried.iter().map(start).collect();
        let mut current: Vec<_> = initial.iter().map(|&value| self.b.param_like(wide, value)).collect();
        self.vectors.extend(
            carried
                .iter()
                .zip(&current)
                .filter(|(one, _)| !is_ordered(one))
                .map(|(one, &param)| (one.param, param)),
        );
        let index = *self.index.insert(self.b[body].params[0]);
        self.within(wide, |this| {
            let first = this.b.times(group, this.width.into());
            for lane in 0..this.width {
                let distance = this.b.index(lane.into());
                this.lanes
                    .insert((index, lane), this.b.arith(IntOp::Add, Wrap::NSW | Wrap::NUW, first, distance));
            }
            let firsts = this.b.splat(first, this.width);
            let distances = (0..this.width).fold(this.b.zero_like(firsts), |vector, lane| {
                let distance = this.b.index(lane.into());
                this.b.with_lane(vector, distance, lane)
            });
            this.vectors.insert(index, this.b.wrapping(IntOp::Add, firsts, distances));
            this.region(body);
            let serial: Vec<_> =
                this.b[body].insts.iter().copied().filter(|inst| this.shapes.serial.contains(inst)).collect();
            for lane in 0..this.width {
                this.lanes.extend(
                    carried
                        .iter()
                        .zip(&current)
                        .filter(|(one, _)| is_ordered(one))
                        .map(|(one, &value)| ((one.param, lane), value)),
                );
                serial.iter().for_each(|&inst| this.copy(inst, lane));
                for (one, current) in carried.iter().zip(&mut current).filter(|(one, _)| is_ordered(one)) {
                    *current = this.lane(one.next, lane);
                }
            }
            let next = |(one, current): (&Carried, Value)| {
                if is_ordered(one) { current } else { this.vector(one.next) }
            };
            this.b[wide].yields = carried.iter().zip(current).map(next).collect();
        });
        self.b.loc = self.b[inst].loc;
        let results = self.b.control(Op::For, &[&[groups], &initial[..]].concat(), &[wide]);
        let total = |(one, result): (&Carried, Value)| match is_ordered(one) {
            true => result,
            false => {
                let sum = self.b.sum_of_lanes(result);
                self.b.math(Math::Add, &[one.initial, sum])
            }
        };
        let totals = carried.iter().zip(results).map(total).collect();
        (self.b[wide].owner.expect("it was appended"), totals)
    }

    /// Emits the branches and loops of a region where the builder stands. All else waits to be asked for.
    fn region(&mut self, region: Region) {
        self.targets.insert(region, self.b.region);
        for inst in self.b[region].insts.clone().into_iter().filter(|inst| !self.shapes.serial.contains(inst))
        {
            let data = self.b[inst].clone();
            self.b.loc = data.loc;
            match (&data.op, self.shapes.manner(self.b, inst)) {
                (_, Manner::Apart) => (0..self.width).for_each(|lane| self.copy(inst, lane)),
                (_, Manner::Blended) => self.blend(&data),
                (Op::For | Op::While, manner) => self.repeat(inst, manner),
                (Op::If, _) => {
                    let (condition, sides) = (
                        self.lane(data.args[0], 0),
                        [0, 1].map(|k| self.side(data.regions[k], &data.results)),
                    );
                    let results = self.b.control(Op::If, &[condition], &sides);
                    self.receive(&data.results, &results);
                }
                (Op::Exit { .. }, _) => self.copy(inst, 0),
                _ => {}
            }
        }
    }

    /// Emits a side of a branch where the builder stands, and gives what it yields.
    fn inline(&mut self, side: Region, results: &[Value]) -> Vec<Value> {
        self.region(side);
        self.pass(&self.b[side].yields.clone(), results)
    }

    fn side(&mut self, side: Region, results: &[Value]) -> Region {
        let copy = self.b.new_region();
        self.b[copy].yields = self.within(copy, |this| this.inline(side, results));
        copy
    }

    fn blend(&mut self, data: &InstData) {
        let mask = self.vector(data.args[0]);
        let [taken, other] = [0, 1].map(|k| {
            if !cost::is_heavy(self.b, data.regions[k]) {
                return self.inline(data.regions[k], &data.results);
            }
            let own = if k == 0 { mask } else { self.b.not(mask) };
            let (any, sides) = (self.b.any(own), [self.b.new_region(), self.b.new_region()]);
            self.b[sides[0]].yields = self.within(sides[0], |this| {
                this.imitating(data.regions[k], own, |this| this.inline(data.regions[k], &data.results))
            });
            self.b[sides[1]].yields =
                self.b[sides[0]].yields.clone().into_iter().map(|value| self.b.zero_like(value)).collect();
            self.b.control(Op::If, &[any], &sides).to_vec()
        });
        let conditions = self.conditions(data.args[0], &data.results);
        let results = self.select(&conditions, &taken, &other);
        self.receive(&data.results, &results);
    }

    /// A condition in the form of each part that passes for some varying values.
    fn conditions(&mut self, condition: Value, values: &[Value]) -> Vec<Value> {
        let one = |&value: &Value| {
            if self.is_packed(value) { vec![self.vector(condition)] } else { self.all_lanes(condition) }
        };
        values.iter().flat_map(one).collect()
    }

    fn select(&mut self, conditions: &[Value], a: &[Value], b: &[Value]) -> Vec<Value> {
        conditions.iter().zip(a).zip(b).map(|((&condition, &a), &b)| self.b.select(condition, a, b)).collect()
    }

    fn repeat(&mut self, inst: Inst, manner: Manner) {
        let (data, carried) = (self.b[inst].clone(), self.b.carried(inst));
        let list = |part: fn(&Carried) -> Value| Vec::from_iter(carried.iter().map(part));
        let (body, params, (copy, index)) = (data.regions[0], list(|one| one.param), self.b.new_body());
        let mut initial = self.pass(&list(|one| one.initial), &params);
        let own: Vec<_> = initial.iter().map(|&value| self.b.param_like(copy, value)).collect();
        self.lanes.insert((self.b[body].params[0], 0), index);
        self.receive(&params, &own);
        let count = (data.op == Op::For).then(|| self.lane(data.args[0], 0));
        self.b[copy].yields = self.within(copy, |this| {
            this.region(body);
            let (next, again) =
                (this.pass(&list(|one| one.next), &params), this.b[body].yields.first().copied());
            match (again.filter(|_| count.is_none()), manner) {
                (Some(again), Manner::InStep) => {
                    let (conditions, each) = (this.conditions(again, &params), this.all_lanes(again));
                    let any = each.into_iter().reduce(|any, one| this.b.wrapping(IntOp::Or, any, one));
                    own.iter().for_each(|&value| _ = this.b.param_like(copy, value));
                    initial.extend_from_within(..);
                    any.into_iter().chain(this.select(&conditions, &next, &own)).chain(next).collect()
                }
                (again, _) => again.map(|again| this.lane(again, 0)).into_iter().chain(next).collect(),
            }
        });
        let results =
            self.b.control(data.op.clone(), &Vec::from_iter(count.into_iter().chain(initial)), &[copy]);
        self.lanes.extend(count.is_none().then(|| ((data.results[0], 0), results[0])));
        self.receive(&list(|one| one.result), &results[results.len() - own.len()..]);
    }
}
