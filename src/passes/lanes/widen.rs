//! Gives values their wide forms. Floats become vectors, while integers and addresses stay scalar, one per lane.
//!
//! A value is computed in the form that is asked for, when it first is, in the copy of its own region.

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::shapes::Shapes;
use crate::analysis::affine::Affine;
use crate::ir::*;

pub struct Widener<'a, 'f> {
    pub b: &'a mut Builder<'f>,
    pub shapes: &'a Shapes,
    pub width: u32,
    /// The region around the wide loop, and the index of the narrow one.
    outside: Region,
    pub index: Option<Value>,
    /// Where the code of each region goes.
    pub targets: FxHashMap<Region, Region>,
    pub vectors: FxHashMap<Value, Value>,
    /// A value that does not vary has lane 0 alone.
    pub lanes: FxHashMap<(Value, u32), Value>,
    /// The values in which idle lanes imitate a busy one, and where their forms go.
    imitated: FxHashMap<Value, Region>,
}

impl<'a, 'f> Widener<'a, 'f> {
    pub fn new(b: &'a mut Builder<'f>, shapes: &'a Shapes, width: u32) -> Self {
        let (outside, (targets, vectors, lanes, index, imitated)) = (b.region, Default::default());
        Self { b, shapes, width, outside, index, targets, vectors, lanes, imitated }
    }

    fn target(&self, value: Value) -> Option<Region> {
        self.imitated.get(&value).or(self.targets.get(&self.b.home(value)?)).copied()
    }

    fn maker(&self, value: Value) -> Option<Inst> {
        self.b.producer(value).filter(|_| !self.imitated.contains_key(&value))
    }

    /// Builds a side that some lane takes. If it gathers, the other lanes enter it with such a lane's
    /// values, so that they load what it loads.
    pub fn imitating<T>(&mut self, side: Region, mask: Value, build: impl FnOnce(&mut Self) -> T) -> T {
        if !self.shapes.gathers(self.b, side) {
            return build(self);
        }
        let is_input = |&value: &Value| self.shapes.varies(value) && !self.b.is_inside(value, side);
        let inputs: IndexSet<_> = self.b.uses_in(side).filter(is_input).collect();
        let originals: Vec<_> = inputs.iter().map(|&value| self.vector(value)).collect();
        let outside = (self.vectors.clone(), self.lanes.clone(), self.imitated.clone());
        let idle = self.b.not(mask);
        let any_idle = self.b.any(idle);
        let all_busy = self.b.not(any_idle);
        let (all_busy, same) = (self.b.likely(all_busy), originals.clone());
        let filled = self.b.if_else(all_busy, |_| same, |b| b.fill_idle_lanes(mask, originals));
        self.vectors.extend(inputs.iter().copied().zip(filled));
        self.imitated.extend(inputs.iter().map(|&value| (value, self.b.region)));
        self.lanes.retain(|(value, _), _| !inputs.contains(value));
        let built = build(self);
        (self.vectors, self.lanes, self.imitated) = outside;
        built
    }

    pub fn within<T>(&mut self, region: Region, build: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.b.region, region);
        let built = build(self);
        self.b.region = outer;
        built
    }

    pub fn wide(&self, value: Value) -> Type {
        Type { lanes: Some(self.width), ..self.b.ty(value) }
    }

    /// Whether a varying value passes in and out of regions as a vector.
    pub fn is_packed(&self, value: Value) -> bool {
        self.shapes.varies(value) && self.b.ty(value).is_float()
    }

    /// Whether an instruction has a form on vectors.
    fn widens(&self, data: &InstData) -> bool {
        let no_pointers = data.args.iter().chain(&data.results).all(|&value| !self.b.ty(value).is_ptr());
        match data.op {
            Op::Math(..) => data.args.iter().all(|&arg| self.b.ty(arg).is_float()),
            Op::Int(..) => data.op.is_speculable(),
            Op::Scale | Op::Select | Op::Freeze | Op::Compare(_) | Op::Cast(_) => no_pointers,
            Op::Load(_) if self.imitated.is_empty() => {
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

    pub fn vector(&mut self, value: Value) -> Value {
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
        let maker = self.maker(value).filter(|&inst| self.widens(&self.b[inst]));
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

    pub fn all_lanes(&mut self, value: Value) -> Vec<Value> {
        (0..self.width).map(|lane| self.lane(value, lane)).collect()
    }

    pub fn lane(&mut self, value: Value, lane: u32) -> Value {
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
        self.within(target, |this| match this.maker(value) {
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
    pub fn copy(&mut self, inst: Inst, lane: u32) {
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
    pub fn pass(&mut self, values: &[Value], partners: &[Value]) -> Vec<Value> {
        let one = |(&value, &partner): (&Value, &Value)| match () {
            _ if self.is_packed(partner) => vec![self.vector(value)],
            _ if self.shapes.varies(partner) => self.all_lanes(value),
            _ => vec![self.lane(value, 0)],
        };
        values.iter().zip(partners).flat_map(one).collect()
    }

    pub fn receive(&mut self, values: &[Value], passed: &[Value]) {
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
