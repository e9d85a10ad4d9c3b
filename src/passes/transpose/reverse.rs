//! The reverse half: walks a linearised function backwards, region by region.

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::forward::Records;
use super::tape::Cursor;
use super::{Context, order};
use crate::analysis::bytes::are_apart;
use crate::ir::*;
use crate::tbr::{Key, is_at_hand};

pub struct Reverse<'a, 'f> {
    pub(super) context: &'a Context<'a>,
    id: FuncId,
    pub source: &'a Func,
    pub b: Builder<'f>,
    /// The sum so far of each linear value's adjoint. An absent one is zero.
    pub adjoints: FxHashMap<Value, Value>,
    /// The primal values that have been brought back.
    pub fetched: FxHashMap<Value, Value>,
    /// For each region being reversed: where its reverse goes, and its record.
    open: FxHashMap<Region, (Region, Option<Cursor<'a>>)>,
    /// The body of the fused loop that is being reversed in place.
    pub fusing: Option<Region>,
    /// The instructions that the forward sweep has reversed, with what they add to adjoints.
    pub done: FxHashMap<Inst, Vec<(Value, Value)>>,
}

/// Fills the reverse half of a function other than the root.
pub fn half(context: &Context, id: FuncId, func: &mut Func) {
    let mut this = Reverse::new(context, id, func);
    let record =
        context.layout.record(id, Func::BODY).map(|_| this.b.add_param(Func::BODY, Type::PTR, Role::Primal));
    for &position in &context.plan.funcs[id].params {
        let param = this.source.params()[position];
        let again = this.b.add_param(Func::BODY, this.source.ty(param), Role::Primal);
        this.fetched.insert(param, again);
    }
    this.function(&Records { own: record, of_fused: Vec::new() });
}

/// Appends the reverse sweep to the root's forward half.
pub fn after_root<'a>(context: &'a Context, func: &mut Func, records: &Records<'a>) {
    let mut this = Reverse::new(context, Program::ROOT, func);
    this.function(records);
    // The caller must find its memory as the function left it.
    let source = this.source;
    if source[Func::BODY].insts.iter().any(|&inst| source[inst].op == Op::Tape(Service::Open)) {
        this.b.inst(Op::Tape(Service::Close), &[], &[]);
    }
    for pair in source[Func::BODY].insts.windows(2) {
        let (store, undo) = (&source[pair[0]], &source[pair[1]]);
        if matches!(undo.op, Op::Undo(_)) && context.linear.visible.touches(&undo.writes) {
            this.b.like(store, &store.args, &[]);
        }
    }
}

impl<'a, 'f> Reverse<'a, 'f> {
    fn new(context: &'a Context<'a>, id: FuncId, func: &'f mut Func) -> Self {
        let (adjoints, fetched, open, fusing, done) = Default::default();
        Self {
            context,
            id,
            source: &context.linear.funcs[id],
            b: Builder::new(func),
            adjoints,
            fetched,
            open,
            fusing,
            done,
        }
    }

    fn linear(&self, values: &[Value]) -> Vec<Value> {
        values.iter().copied().filter(|&value| self.source.is_linear(value)).collect()
    }

    fn function(&mut self, records: &Records<'a>) {
        let mut seeds = Vec::new();
        for value in self.linear(self.source.returns()) {
            let seed = self.b.add_param(Func::BODY, self.source.ty(value), self.source[value].role);
            self.add(value, seed);
            seeds.push(seed);
        }
        if self.id == Program::ROOT {
            self.fuse(&seeds, &records.of_fused);
        }
        let cursor = self
            .context
            .layout
            .record(self.id, Func::BODY)
            .zip(records.own)
            .map(|(record, base)| Cursor::single(record, base));
        self.region(Func::BODY, cursor);
        let adjoints = self.take_all(&self.linear(self.source.params()));
        self.b[Func::BODY].yields.extend(adjoints);
    }

    /// Adds to the adjoint of a linear value.
    pub fn add(&mut self, value: Value, addend: Value) {
        if self.source.as_const(value).is_none() && !self.b.is_zero(addend) {
            let sum = match self.adjoints.get(&value) {
                None => addend,
                Some(&so_far) if are_apart(&self.b, so_far, addend) => {
                    self.b.wrapping(IntOp::Or, so_far, addend)
                }
                Some(&so_far) => self.b.add(so_far, addend, self.source[value].role.lanes()),
            };
            self.adjoints.insert(value, sum);
        }
    }

    pub fn take(&mut self, value: Value) -> Option<Value> {
        self.adjoints.remove(&value)
    }

    pub fn zero_for(&mut self, value: Value) -> Value {
        self.b.zero_as(self.source.ty(value), self.source[value].role)
    }

    pub fn take_all(&mut self, values: &[Value]) -> Vec<Value> {
        values.iter().map(|&value| self.take(value).unwrap_or_else(|| self.zero_for(value))).collect()
    }

    fn add_all(&mut self, values: &[Value], addends: &[Value]) {
        values.iter().zip(addends).for_each(|(&value, &addend)| self.add(value, addend));
    }

    /// Brings back a primal value, once, in the reverse of the region that defined it.
    pub fn fetch(&mut self, value: Value) -> Value {
        let ty = self.source.ty(value);
        let home = match self.source[value].def {
            Def::Const(constant) => return self.b.constant(ty, constant, self.source[value].role),
            _ if let Some(&fetched) = self.fetched.get(&value) => return fetched,
            _ => self.source.home(value).expect("it is no constant"),
        };
        if is_at_hand(self.id, self.source, value, self.fusing) {
            return value;
        }
        let (region, cursor) = self.open[&home];
        if let Some(cursor) = cursor.filter(|cursor| cursor.has(Key::Value(value))) {
            let saved = self.b.within(region, |b| cursor.read(b, Key::Value(value), ty));
            self.fetched.insert(value, saved);
            return saved;
        }
        self.again(self.source.producer(value).expect("the plan saves or passes all parameters"), region);
        self.fetched[&value]
    }

    /// Computes the results of a primal instruction once more, at the end of a region.
    pub fn again(&mut self, inst: Inst, region: Region) -> Values {
        let data = &self.source[inst];
        let args: Vec<_> = data.args.iter().map(|&arg| self.fetch(arg)).collect();
        let types: Vec<_> = data.results.iter().map(|&result| self.source.ty(result)).collect();
        let again = self.b.within(region, |b| b.like(data, &args, &types));
        self.fetched.extend(data.results.iter().copied().zip(self.b[again].results.clone()));
        self.b[again].results.clone()
    }

    /// Emits the reverse of a region where the builder stands.
    pub fn region(&mut self, region: Region, cursor: Option<Cursor<'a>>) {
        self.open.insert(region, (self.b.region, cursor));
        let reversed = &self.context.plan.funcs[self.id].reversed;
        for &inst in self.source[region].insts.iter().rev().filter(|&&inst| reversed.contains(inst)) {
            self.b.loc = self.source[inst].loc;
            match self.source[inst].op {
                _ if let Some(addends) = self.done.remove(&inst) => self.catch_up(inst, addends),
                Op::If | Op::For | Op::While if let Some(gate) = self.gate(inst) => {
                    self.gated(inst, gate, cursor)
                }
                Op::If => self.branch(inst, cursor),
                Op::For | Op::While => self.repeat(inst, cursor),
                Op::Call { callee, .. } => self.call(inst, callee, cursor),
                _ => self.transpose(&self.source[inst]),
            }
        }
    }

    /// Passes on the adjoints of an instruction that the forward sweep has reversed.
    fn catch_up(&mut self, inst: Inst, addends: Vec<(Value, Value)>) {
        addends.into_iter().for_each(|(value, addend)| self.add(value, addend));
        for sum in self.source[inst].op.is_loop().then(|| self.source.carried(inst)).into_iter().flatten() {
            self.take(sum.result).into_iter().for_each(|adjoint| self.add(sum.initial, adjoint));
        }
    }

    /// The linear values from outside that the regions of an instruction use.
    pub fn captured(&self, inst: Inst) -> Vec<Value> {
        let source = self.source;
        let outside = |region: Region| {
            let inner = source.walk_region(region).into_iter().flat_map(|inst| &source[inst].regions);
            let own: FxHashSet<Region> = inner.copied().chain([region]).collect();
            source.uses_in(region).filter(move |&value| {
                source.is_linear(value) && source.home(value).is_some_and(|home| !own.contains(&home))
            })
        };
        source[inst]
            .regions
            .iter()
            .flat_map(|&region| outside(region))
            .collect::<IndexSet<_>>()
            .into_iter()
            .collect()
    }

    /// A condition without which the reverse of an instruction would only add zeros, as it does for
    /// the loser of a minimum.
    fn gate(&mut self, inst: Inst) -> Option<Value> {
        let (source, data) = (self.source, &self.source[inst]);
        let mut gates = data.results.iter().filter_map(|result| self.adjoints.get(result)).map(|&adjoint| {
            match self.b.made_by(adjoint) {
                Some((Op::Select, &[condition, a, b]))
                    if self.b.ty(condition) == Type::BOOL && (self.b.is_zero(a) || self.b.is_zero(b)) =>
                {
                    Some((condition, self.b.is_zero(a)))
                }
                _ => None,
            }
        });
        let (condition, negated) = gates.next()?.filter(|&first| gates.all(|other| other == Some(first)))?;
        let inside: Vec<_> = source.nest(inst).collect();
        let has_own_adjoints = |&inner: &Inst| {
            matches!(source[inner].op, Op::Call { .. } | Op::Pullback(_) | Op::Gpu(_))
                || (source[inner].linear && source[inner].results.is_empty())
        };
        let worthwhile =
            inside.iter().any(|&inner| source[inner].op.is_loop()) && !inside.iter().any(has_own_adjoints);
        worthwhile.then(|| if negated { self.b.not(condition) } else { condition })
    }

    fn gated(&mut self, inst: Inst, gate: Value, cursor: Option<Cursor<'a>>) {
        let (data, outer) = (&self.source[inst], self.b.region);
        let receivers: Vec<_> = self
            .captured(inst)
            .into_iter()
            .chain(self.linear(&data.args))
            .collect::<IndexSet<_>>()
            .into_iter()
            .collect();
        let (so_far, regions) = (self.take_all(&receivers), [self.b.new_region(), self.b.new_region()]);
        self.b.region = regions[0];
        self.add_all(&receivers, &so_far);
        if data.op == Op::If {
            self.branch(inst, cursor)
        } else {
            self.repeat(inst, cursor)
        }
        self.b[regions[0]].yields = self.take_all(&receivers);
        self.b[regions[1]].yields = so_far;
        self.b.region = outer;
        let sums = self.b.control(Op::If, &[gate], &regions);
        self.add_all(&receivers, &sums);
    }

    fn branch(&mut self, inst: Inst, cursor: Option<Cursor<'a>>) {
        let (data, captured, outer) = (&self.source[inst], self.captured(inst), self.b.region);
        let condition = self.fetch(data.args[0]);
        let (incoming, so_far) = (self.take_all(&self.linear(&data.results)), self.take_all(&captured));
        let regions = [0, 1].map(|side| {
            let (side, reverse) = (data.regions[side], self.b.new_region());
            self.b.region = reverse;
            self.add_all(&captured, &so_far);
            self.add_all(&self.linear(&self.source[side].yields), &incoming);
            self.region(side, cursor);
            self.b[reverse].yields = self.take_all(&captured);
            reverse
        });
        self.b.region = outer;
        let sums = self.b.control(Op::If, &[condition], &regions);
        self.add_all(&captured, &sums);
    }

    fn repeat(&mut self, inst: Inst, cursor: Option<Cursor<'a>>) {
        let (source, body, captured) = (self.source, self.source[inst].regions[0], self.captured(inst));
        let carried: Vec<_> =
            source.carried(inst).into_iter().filter(|carried| source.is_linear(carried.param)).collect();
        let list = |part: fn(&Carried) -> Value| -> Vec<_> {
            carried.iter().map(part).chain(captured.iter().copied()).collect()
        };
        let (count, one) = (self.fetch(source.trips(inst)), self.b.index(1));
        let last = self.b.wrapping(IntOp::Sub, count, one);
        let record = self.context.layout.record(self.id, body).zip(cursor);
        let records =
            record.map(|(record, cursor)| (record, cursor.read(&mut self.b, Key::Address(inst), Type::PTR)));
        let mut args = [vec![count], self.take_all(&list(|one| one.result))].concat();

        let (outer, (reverse, step)) = (self.b.region, self.b.new_body());
        self.b.region = reverse;
        for value in list(|one| one.next) {
            let adjoint = self.b.add_param(reverse, source.ty(value), source[value].role);
            self.add(value, adjoint);
        }
        let index = if order::is_free(source, inst) {
            step
        } else {
            self.b.arith(IntOp::Sub, Wrap::NSW | Wrap::NUW, last, step)
        };
        self.fetched.insert(source[body].params[0], index);
        let mut previous = None;
        let own = records.map(|(record, records)| {
            if source[inst].op == Op::For {
                return Cursor::iteration(&mut self.b, record, records, index, count);
            }
            args.push(records);
            let own = Cursor::single(record, self.b.add_param(reverse, Type::PTR, Role::Primal));
            previous = Some(own.read(&mut self.b, Key::Previous, Type::PTR));
            own
        });
        self.region(body, own);
        self.b[reverse].yields = self.take_all(&list(|one| one.param)).into_iter().chain(previous).collect();
        self.b.region = outer;
        let sums = self.b.control(Op::For, &args, &[reverse]);
        self.add_all(&list(|one| one.initial), &sums);
    }

    fn call(&mut self, inst: Inst, callee: FuncId, cursor: Option<Cursor<'a>>) {
        let data = &self.source[inst];
        if self.context.linear.funcs[callee].is_step {
            self.b.inst(Op::Tape(Service::Recall), &[], &[]);
        }
        let record = cursor.filter(|_| self.context.layout.record(callee, Func::BODY).is_some());
        let mut args = Vec::from_iter(record.map(|cursor| match cursor.has(Key::Callee(inst)) {
            true => cursor.address(&mut self.b, Key::Callee(inst)),
            false => cursor.read(&mut self.b, Key::Address(inst), Type::PTR),
        }));
        args.extend(
            self.context.plan.funcs[callee].params.iter().map(|&position| self.fetch(data.args[position])),
        );
        args.extend(self.take_all(&self.linear(&data.results)));
        let callee = self.context.reverses[callee].expect("the plan reverses the callee");
        self.call_reverse(callee, &args, &self.linear(&data.args));
    }

    /// Calls a function that gives the adjoints of some values.
    pub fn call_reverse(&mut self, callee: FuncId, args: &[Value], values: &[Value]) {
        let call = self.b.inst(Op::Call { callee, site: None }, args, &[]);
        for &value in values {
            let adjoint = self.b.add_result(call, self.source.ty(value), self.source[value].role);
            self.add(value, adjoint);
        }
    }
}
