//! Says what differs between the iterations of a loop, and so how each part of it runs in lanes.

use rustc_hash::FxHashSet;

use crate::analysis::sums::plain_sums;
use crate::ir::*;
use crate::tbr::Scales;

/// How an instruction with regions runs.
#[derive(Clone, Copy, PartialEq)]
pub enum Manner {
    /// The lanes take the same way through it.
    Together,
    /// Both sides run, and each lane selects its results.
    Blended,
    /// A search, which runs until its last lane ends. The others repeat their last iteration.
    InStep,
    /// Each lane has a scalar copy.
    Apart,
}

pub struct Shapes {
    varying: FxHashSet<Value>,
    used: FxHashSet<Value>,
    /// The parameters of the carried values that pass through the iterations in order. The others
    /// are sums, of which each lane has a part.
    pub ordered: FxHashSet<Value>,
    /// The instructions of the body that depend on those, and so run last, lane by lane.
    pub serial: FxHashSet<Inst>,
    /// The width of the widest floats.
    pub float_bits: u32,
    /// Whether it has inner loops, and in those only floats differ between the lanes.
    pub is_pure_chain: bool,
}

impl Shapes {
    /// Gives nothing for a loop that writes, acts, has vectors already, or has no tangents.
    pub fn new(func: &Func, inst: Inst, most: usize) -> Option<Self> {
        let body = func[inst].regions[0];
        let insts = func.walk_region(body);
        let is_harmless = |&inner: &Inst| match func[inner].op {
            Op::Exit { throws, .. } => !throws,
            Op::Opaque { .. } if !func[inner].regions.is_empty() => false,
            ref op => op.only_reads(),
        };
        let types = || {
            insts
                .iter()
                .flat_map(|&inner| func[inner].args.iter().chain(&func[inner].results))
                .map(|&value| func.ty(value))
        };
        let float_bits = types().filter_map(Type::as_float).map(Float::bits).max()?;
        let fits = insts.len() <= most
            && insts.iter().all(is_harmless)
            && insts.iter().any(|&inner| func[inner].linear);
        if !fits || types().any(|ty| ty.lanes.is_some()) || ![32, 64].contains(&float_bits) {
            return None;
        }
        let (varying, used) = (func[body].params.iter().copied().collect(), func.uses_in(body).collect());
        let mut this = Self {
            varying,
            used,
            ordered: FxHashSet::default(),
            serial: FxHashSet::default(),
            float_bits,
            is_pure_chain: false,
        };
        while insts.iter().fold(false, |grew, &inner| this.spread(func, inner) | grew) {}
        this.order(func, inst);
        let inner: Vec<_> = insts
            .iter()
            .filter(|&&inner| func.loops_around(func[inner].parent).next() != Some(body))
            .collect();
        let is_float = |&value: &Value| !this.varies(value) || func.ty(value).is_float();
        let is_arithmetic = |&&inner: &&Inst| {
            func[inner].args.iter().all(is_float)
                && !matches!(func[inner].op, Op::Math(math, _) if math.is_routine())
        };
        this.is_pure_chain = !inner.is_empty() && inner.iter().all(is_arithmetic);
        let leaves = |&inner: &Inst| func.nest(inner).any(|inner| matches!(func[inner].op, Op::Exit { .. }));
        (!this.serial.iter().any(leaves) && !insts.iter().any(|&inner| this.picks_among_loops(func, inner)))
            .then_some(this)
    }

    pub fn varies(&self, value: Value) -> bool {
        self.varying.contains(&value)
    }

    fn spread(&mut self, func: &Func, inst: Inst) -> bool {
        let (data, before) = (&func[inst], self.varying.len());
        let control = match data.op {
            Op::If | Op::For => &data.args[..1],
            Op::While => &func[data.regions[0]].yields[..1],
            _ => &data.args[..],
        };
        if control.iter().any(|&value| self.varies(value)) {
            let params = data.regions.iter().flat_map(|&region| &func[region].params);
            self.varying.extend(data.results.iter().chain(params));
        } else if data.op == Op::If {
            let yields = data.regions.iter().flat_map(|&side| func[side].yields.iter().zip(&data.results));
            self.varying
                .extend(Vec::from_iter(yields.filter(|pair| self.varies(*pair.0)).map(|pair| pair.1)));
        } else if data.op.is_loop() {
            for one in func.carried(inst) {
                if self.varies(one.initial) || self.varies(one.next) {
                    self.varying.extend([one.param, one.result]);
                }
            }
        }
        self.varying.len() > before
    }

    fn order(&mut self, func: &Func, inst: Inst) {
        let (body, sums, scales) =
            (func[inst].regions[0], plain_sums(func, inst), Scales::within(func, func[inst].regions[0], &[]));
        let may_reorder = |&addition: &Inst| match func[addition].op {
            Op::Math(_, flags) => flags.contains(FastMath::REASSOC),
            _ => false,
        };
        let slice = |params: &mut dyn Iterator<Item = Value>| {
            let mut reached = FxHashSet::from_iter(params);
            let mut depends = |&inner: &Inst| {
                let depends = func.uses_of(inner).any(|value| reached.contains(&value));
                reached.extend(func[inner].results.iter().filter(|_| depends));
                depends
            };
            FxHashSet::from_iter(func[body].insts.iter().copied().filter(|inner| depends(inner)))
        };
        let is_sum = |one: &Carried| match func.is_linear(one.param) {
            true => scales.is_sum(one),
            false => sums.get(&one.param).is_some_and(|additions| additions.iter().all(may_reorder)),
        };
        let carried = func.carried(inst);
        self.ordered = carried.iter().filter(|one| !is_sum(one)).map(|one| one.param).collect();
        // Taking a sum out of its lanes and putting it back would cost more than the order does.
        loop {
            self.serial = slice(&mut self.ordered.iter().copied());
            let is_scalar = |&inner: &Inst| {
                self.serial.contains(&inner)
                    || func.nest(inner).any(|inner| self.manner(func, inner) == Manner::Apart)
            };
            let mut sums = carried.iter().map(|one| one.param).filter(|param| !self.ordered.contains(param));
            let Some(param) = sums.find(|&param| slice(&mut [param].into_iter()).iter().any(is_scalar))
            else {
                return;
            };
            self.ordered.insert(param);
        }
    }

    /// Whether this selects a tangent that a loop gave. Alone, an iteration reverses only the winner.
    fn picks_among_loops(&self, func: &Func, inst: Inst) -> bool {
        let data = &func[inst];
        let from_loop = |&arg: &Value| {
            func.producer(arg).is_some_and(|made| func.nest(made).any(|inner| func[inner].op.is_loop()))
        };
        data.linear
            && data.op == Op::Select
            && func.loops_around(data.parent).count() > 1
            && data.args[1..].iter().any(from_loop)
    }

    pub fn manner(&self, func: &Func, inst: Inst) -> Manner {
        let data = &func[inst];
        match data.op {
            Op::If if self.varies(data.args[0]) && data.regions.iter().all(|&side| can_blend(func, side)) => {
                Manner::Blended
            }
            Op::If | Op::For if self.varies(data.args[0]) => Manner::Apart,
            Op::While if self.varies(data.results[0]) => {
                let body = data.regions[0];
                let counts =
                    [data.results[0], func[body].params[0]].iter().any(|value| self.used.contains(value));
                let is_plain = |&inner: &Inst| !func[inner].linear && func[inner].regions.is_empty();
                if !counts && func[body].insts.iter().all(is_plain) { Manner::InStep } else { Manner::Apart }
            }
            _ => Manner::Together,
        }
    }

    /// Whether a side loads from an address that a lane which did not take it may not use.
    pub fn gathers(&self, func: &Func, side: Region) -> bool {
        let has_loads = |inst| func.nest(inst).any(|inner| matches!(func[inner].op, Op::Load(_)));
        func.walk_region(side).into_iter().any(|inst| has_loads(inst) && self.varies(func[inst].args[0]))
    }
}

fn can_blend(func: &Func, side: Region) -> bool {
    let mut ops = func.walk_region(side).into_iter().map(|inst| &func[inst].op);
    ops.all(|op| op.is_speculable() || matches!(op, Op::Load(_) | Op::If))
}
