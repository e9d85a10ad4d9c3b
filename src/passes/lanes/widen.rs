//! Builds the wide loop. Floats become vectors, while integers and addresses stay scalar, one per lane.
//!
//! A value is computed in the form that is asked for, when it first is, in the copy of its own region.

use rustc_hash::FxHashMap;

use super::cost;
use super::shapes::{Manner, Shapes};
use crate::analysis::affine::Affine;
use crate::ir::*;

pub struct Widener<'a, 'f> {
    b: &'a mut Builder<'f>,
    shapes: &'a Shapes,
    width: u32,
    /// The region around the wide loop, and the index of the narrow one.
    outside: Region,
    index: Option<Value>,
    /// Where the code of each region goes.
    targets: FxHashMap<Region, Region>,
    vectors: FxHashMap<Value, Value>,
    /// A value that does not vary has lane 0 alone.
    lanes: FxHashMap<(Value, u32), Value>,
}

/// The forms of values.
impl<'a, 'f> Widener<'a, 'f> {
    pub fn new(b: &'a mut Builder<'f>, shapes: &'a Shapes, width: u32) -> Self {
        let (outside, (targets, vectors, lanes, index)) = (b.region, Default::default());
        Self { b, shapes, width, outside, index, targets, vectors, lanes }
    }

    fn target(&self, value: Value) -> Option<Region> {
        self.targets.get(&self.b.home(value)?).copied()
    }

    fn within<T>(&mut self, region: Region, build: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.b.region, region);
        let built = build(self);
        self.b.region = outer;
        built
    }

    fn wide(&self, value: Value) -> Type {
        Type { lanes: Some(self.width), ..self.b.ty(value) }
    }

    /// Whether a varying value passes in and out of regions as a vector.
    fn is_packed(&self, value: Value) -> bool {
        self.shapes.varies(value) && self.b.ty(value).is_float()
    }

    /// Whether an instruction has a form on vectors.
    fn widens(&self, data: &InstData) -> bool {
        let no_pointers = data.args.iter().chain(&data.results).all(|&value| !self.b.ty(value).is_ptr());
        match data.op {
            Op::Math(..) => data.args.iter().all(|&arg| self.b.ty(arg).is_float()),
            Op::Int(..) => data.op.is_speculable(),
            Op::Scale | Op::Select | Op::Freeze | Op::Compare(_) | Op::Cast(_) => no_pointers,
            Op::Load(_) => {
                let (address, ty) = (Affine::of(self.b, data.args[0]), self.b.ty(data.results[0]));
                let steps = |(&term, &factor): (&Value, &i64)| match Some(term) == self.index {
                    true => factor as u64 == ty.size(),
                    false => !self.shapes.varies(term),
                };
                !ty.is_ptr() && ty.bits() as u64 == 8 * ty.stride() && address.terms.iter().all(steps)
            }
            _ => false,
        }
    }

    fn vector(&mut self, value: Value) -> Value {
        let ty = self.wide(value);
        if let Some(constant) =
            self.b.as_const(value).filter(|constant| matches!(constant, Const::Int(_) | Const::Float(_)))
        {
            let role = self.b[value].role;
            return self.b.constant(ty, constant, role);
        }
        if let Some(&known) = self.vectors.get(&value) {
            return known;
        }
        let maker = self.b.producer(value).filter(|&inst| self.widens(&self.b[inst]));
        let vector = self.within(self.target(value).unwrap_or(self.outside), |this| match maker {
            _ if !this.shapes.varies(value) => {
                let scalar = this.lane(value, 0);
                this.b.splat(scalar, this.width)
            }
            Some(inst) => {
                let data = this.b[inst].clone();
                let stays_scalar = |this: &Self, k: usize| {
                    matches!(data.op, Op::Load(_))
                        || (data.op == Op::Select && k == 0 && !this.shapes.varies(data.args[0]))
                };
                let args = data.args.iter().enumerate();
                let args: Vec<_> = args
                    .map(|(k, &arg)| if stays_scalar(this, k) { this.lane(arg, 0) } else { this.vector(arg) })
                    .collect();
                let (copy, role) = (this.b.like(&data, &args, &[]), this.b[value].role);
                this.b[copy].linear = data.linear;
                this.b.add_result(copy, ty, role)
            }
            None => {
                let (lanes, role) = (this.all_lanes(value), this.b[value].role);
                let empty = this.b.zero_as(ty, role);
                (0..)
                    .zip(lanes)
                    .fold(empty, |vector, (lane, element)| this.b.with_lane(vector, element, lane))
            }
        });
        *self.vectors.entry(value).or_insert(vector)
    }

    fn all_lanes(&mut self, value: Value) -> Vec<Value> {
        (0..self.width).map(|lane| self.lane(value, lane)).collect()
    }

    fn lane(&mut self, value: Value, lane: u32) -> Value {
        let lane = if self.shapes.varies(value) { lane } else { 0 };
        let Some(target) = self.target(value) else { return value };
        if let Some(&known) = self.lanes.get(&(value, lane)) {
            return known;
        }
        let is_scalar = |this: &Self, data: &InstData| {
            let from_floats = matches!(data.op, Op::Cast(_)) && this.b.ty(data.args[0]).is_float();
            let is_vector = this.shapes.varies(value)
                && this.widens(data)
                && (this.b.ty(value).is_float() || from_floats);
            data.regions.is_empty() && !is_vector
        };
        self.within(target, |this| match this.b.producer(value) {
            Some(inst) if is_scalar(this, &this.b[inst]) => this.copy(inst, lane),
            _ => {
                let vector = this.vector(value);
                let element = this.b.lane(vector, lane);
                this.lanes.insert((value, lane), element);
            }
        });
        self.lanes[&(value, lane)]
    }

    /// Appends a scalar copy of an instruction, for one lane.
    fn copy(&mut self, inst: Inst, lane: u32) {
        let data = self.b[inst].clone();
        let inner = data.regions.iter().flat_map(|&region| {
            self.b.uses_in(region).filter(|&value| !self.b.is_inside(value, region)).collect::<Vec<_>>()
        });
        let used: Vec<_> = data.args.iter().copied().chain(inner).collect();
        let mut copier = Copier(used.into_iter().map(|value| (value, self.lane(value, lane))).collect());
        copier.inst(self.b, inst);
        for result in data.results {
            self.lanes
                .insert((result, if self.shapes.varies(result) { lane } else { 0 }), copier.get(result));
        }
    }

    /// What passes into or out of a region for some values, each in the form of its partner there.
    fn pass(&mut self, values: &[Value], partners: &[Value]) -> Vec<Value> {
        let one = |(&value, &partner): (&Value, &Value)| match () {
            _ if self.is_packed(partner) => vec![self.vector(value)],
            _ if self.shapes.varies(partner) => self.all_lanes(value),
            _ => vec![self.lane(value, 0)],
        };
        values.iter().zip(partners).flat_map(one).collect()
    }

    fn receive(&mut self, values: &[Value], passed: &[Value]) {
        let mut passed = passed.iter().copied();
        for &value in values {
            match self.is_packed(value) {
                true => self.vectors.extend([value].into_iter().zip(&mut passed)),
                false => self.lanes.extend(
                    (0..if self.shapes.varies(value) { self.width } else { 1 })
                        .map(|lane| (value, lane))
                        .zip(&mut passed),
                ),
            }
        }
    }
}

/// Regions.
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
            let (any, sides) =
                (self.b.any(own), [self.side(data.regions[k], &data.results), self.b.new_region()]);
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
