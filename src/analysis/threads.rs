//! Says how the values of a function on a GPU differ between threads, and where its addresses come from.

use bitflags::bitflags;
use cranelift_entity::{EntityRef, SecondaryMap};
use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::effects::overwritten;
use super::iterations::polynomial::{Polynomial, Unknown};
use super::places::{is_shared_class, primal_class};
use crate::ir::*;

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    pub struct Varies: u8 {
        /// Between the threads of a row, which are neighbours in a warp.
        const X = 1;
        /// One bit for each axis, as for the blocks.
        const THREADS = 0b111;
        const BLOCKS = 0b11_1000;
        const ITERATIONS = 1 << 6;
    }
}

impl Varies {
    pub fn along(id: Id, axis: u8) -> Self {
        match id {
            Id::Thread => Self::from_bits_retain(1 << axis),
            Id::Block => Self::from_bits_retain(8 << axis),
            Id::Threads | Id::Blocks => Self::empty(),
        }
    }
}

/// A load, a store or an accumulation, at a distance from a parameter or a variable.
#[derive(Clone)]
pub struct Element {
    pub inst: Inst,
    pub base: Value,
    pub distance: Polynomial,
    pub size: i64,
}

pub struct Threads<'a> {
    program: &'a Program,
    pub func: &'a Func,
    varies: SecondaryMap<Value, Varies>,
    /// The first value that reads each of the registers of [`Gpu::Id`].
    ids: FxHashMap<Gpu, Value>,
    positions: FxHashMap<Inst, usize>,
    /// The barriers, and the calls that may hold some.
    waits: Vec<Inst>,
    /// The primal classes on the threads' own stacks.
    private: Classes,
}

impl<'a> Threads<'a> {
    /// For the root of a program.
    pub fn new(program: &'a Program) -> Self {
        let (func, mut private, mut written) =
            (&program.funcs[Program::ROOT], Classes::default(), Classes::default());
        for data in program.insts().map(|(_, func, inst)| &func[inst]) {
            let is_stack = matches!(data.op, Op::Alloc(Storage::Stack { .. }));
            data.writes
                .classes()
                .filter(|&class| is_stack && !is_shared_class(class))
                .for_each(|class| private.insert(class));
            overwritten(data).into_iter().for_each(|place| written.add(place));
        }
        let (order, mut ids) = (func.walk(), FxHashMap::default());
        for data in order.iter().map(|&inst| &func[inst]) {
            if let Op::Gpu(id @ Gpu::Id(..)) = data.op {
                ids.entry(id).or_insert(data.results[0]);
            }
        }
        let positions = order.iter().copied().zip(0..).collect();
        let may_wait = |&inst: &Inst| {
            program
                .insts_under(Program::ROOT, inst)
                .any(|site| matches!(program[site].op, Op::Gpu(Gpu::Wait(_))))
        };
        let waits =
            order.iter().copied().filter(|&inst| func[inst].regions.is_empty()).filter(may_wait).collect();
        let mut this = Self { program, func, varies: SecondaryMap::new(), ids, positions, waits, private };
        if func.runs == Runs::Device {
            func.params().iter().for_each(|&param| this.varies[param] = Varies::THREADS | Varies::BLOCKS);
        }
        while order.iter().fold(false, |grew, &inst| this.spread(inst, &written) | grew) {}
        this
    }

    fn spread(&mut self, inst: Inst, written: &Classes) -> bool {
        let (func, data) = (self.func, &self.func[inst]);
        let of = |values: &[Value]| values.iter().map(|&value| self.varies[value]).collect::<Varies>();
        let all = |varies| data.results.iter().map(|&result| (result, varies)).collect();
        let found: Vec<_> = match data.op {
            Op::Gpu(Gpu::Id(id, axis)) => all(Varies::along(id, axis)),
            Op::If => {
                let yielded = |k: usize| {
                    data.regions.iter().map(|&side| self.varies[func[side].yields[k]]).collect::<Varies>()
                };
                data.results
                    .iter()
                    .zip(0..)
                    .map(|(&result, k)| (result, yielded(k) | of(&data.args)))
                    .collect()
            }
            Op::For | Op::While => {
                let (body, control) = (data.regions[0], self.control(inst));
                let each = func.carried(inst).into_iter().flat_map(|one| {
                    let varies = of(&[one.initial, one.next]) | Varies::ITERATIONS;
                    [(one.param, varies), (one.result, varies | control)]
                });
                each.chain([(func[body].params[0], Varies::ITERATIONS), (func.trips(inst), control)])
                    .collect()
            }
            Op::Load(_) if !data.reads.is_empty() && !written.touches(&data.reads) => all(of(&data.args)),
            // No thread is writing there, so all of the block find the same.
            Op::Load(access) if !access.is_pinned() && self.is_public(data) => {
                all(of(&data.args) | Varies::BLOCKS | Varies::ITERATIONS)
            }
            _ if is_vote_of_block(func, data) => all(Varies::BLOCKS | Varies::ITERATIONS),
            ref op if op.is_pure() && !data.args.is_empty() => all(of(&data.args)),
            _ => all(Varies::all()),
        };
        let grew = found.iter().any(|&(value, varies)| !self.varies[value].contains(varies));
        found.into_iter().for_each(|(value, varies)| self.varies[value] |= varies);
        grew
    }

    pub fn varies(&self, value: Value) -> Varies {
        self.varies[value]
    }

    /// How the way through a branch or a loop varies.
    pub fn control(&self, inst: Inst) -> Varies {
        self.varies[control(self.func, inst)]
    }

    /// Whether a place is on the stack of each thread, or is the shadow of such a place.
    pub fn is_private(&self, place: &Place) -> bool {
        place.classes().all(|class| self.private.contains(primal_class(class)))
    }

    pub fn may_be_private(&self, place: &Place) -> bool {
        place.classes().any(|class| self.private.contains(primal_class(class)))
    }

    /// Whether a load is known to be from memory that other threads reach.
    pub fn is_public(&self, load: &InstData) -> bool {
        !self.may_be_private(&load.reads) && self.bases(load.args[0]).is_some()
    }

    /// Whether an instruction stands before another.
    pub fn precedes(&self, first: Inst, second: Inst) -> bool {
        self.positions[&first] < self.positions[&second]
    }

    /// The bodies of the loops around both of two instructions.
    pub fn common_loops(&self, a: Inst, b: Inst) -> Vec<Region> {
        let around = |inst: Inst| self.func.loops_around(self.func[inst].parent);
        around(a).filter(|&body| around(b).any(|other| other == body)).collect()
    }

    /// Whether threads may wait for one another between two instructions.
    pub fn may_wait_between(&self, a: Inst, b: Inst) -> bool {
        self.may_cross(a, b)
            || self.waits.iter().any(|&wait| {
                self.precedes(a, wait) != self.precedes(b, wait)
                    || [a, b].into_iter().any(|inst| !self.common_loops(inst, wait).is_empty())
            })
    }

    /// The side of a branch on which `b` is, if `a` is on the other.
    pub fn opposite(&self, a: Inst, b: Inst) -> Option<Region> {
        let func = self.func;
        let faces = |side: Region, own: Region| side != own && func[side].owner == func[own].owner;
        func.ancestors(func[b].parent)
            .find(|&side| func.ancestors(func[a].parent).any(|own| faces(side, own)))
    }

    /// Whether two instructions are on opposite sides of a branch in which threads wait for one another.
    pub fn may_cross(&self, a: Inst, b: Inst) -> bool {
        let holds = |side: Region, wait: Inst| self.func.is_within(self.func[wait].parent, side);
        self.opposite(a, b).is_some_and(|side| self.waits.iter().any(|&wait| holds(side, wait)))
    }

    /// The axes of the grid along which the function tells threads apart.
    pub fn axes(&self) -> Varies {
        self.ids.values().map(|&id| self.varies[id]).collect()
    }

    /// The parameters and variables into which an address may point, unless it comes from elsewhere.
    pub fn bases(&self, address: Value) -> Option<Vec<Value>> {
        let (func, mut seen, mut bases) = (self.func, IndexSet::from([address]), Vec::new());
        for position in 0.. {
            let Some(&value) = seen.get_index(position) else { break };
            let owner = match func[value].def {
                Def::Const(_) | Def::Param(Func::BODY) => {
                    bases.extend((!func.is_zero(value)).then_some(value));
                    continue;
                }
                Def::Param(body) => func[body].owner?,
                Def::Result(inst) => inst,
            };
            let data = &func[owner];
            match data.op {
                Op::Offset { .. } | Op::Cast(Cast::AddrSpace) | Op::Freeze => seen.extend([data.args[0]]),
                Op::Select => seen.extend(&data.args[1..]),
                Op::If => {
                    let position = data.results.iter().position(|&result| result == value)?;
                    seen.extend(data.regions.iter().map(|&side| func[side].yields[position]));
                }
                Op::For | Op::While => {
                    let carried = func
                        .carried(owner)
                        .into_iter()
                        .find(|one| [one.param, one.result].contains(&value))?;
                    seen.extend([carried.initial, carried.next]);
                }
                _ => return None,
            }
        }
        Some(bases)
    }

    /// The variable that a base is, or is the shadow of.
    pub fn variable(&self, base: Value) -> Option<&'a SymbolKind> {
        let kind = |symbol: Symbol| &self.program.symbols[symbol].kind;
        self.func
            .as_symbol(base)
            .map(kind)
            .map(|own| if let &SymbolKind::Shadow(primal) = own { kind(primal) } else { own })
    }

    pub fn is_in_shared(&self, access: Inst) -> bool {
        self.bases(self.func[access].args[0])
            .is_some_and(|bases| bases.into_iter().all(|base| self.is_shared(base)))
    }

    pub fn is_shared(&self, base: Value) -> bool {
        matches!(self.variable(base), Some(SymbolKind::Variable { home: Home::Shared, .. }))
    }

    pub fn element(&self, inst: Inst) -> Option<Element> {
        let data = &self.func[inst];
        let value = match data.op {
            Op::Load(_) => data.results[0],
            Op::Store(_) | Op::Accumulate(..) => data.args[1],
            _ => return None,
        };
        self.element_at(inst, data.args[0], self.func.ty(value).size() as i64)
    }

    /// For any instruction that takes an address.
    pub fn element_at(&self, inst: Inst, address: Value, size: i64) -> Option<Element> {
        let [base] = self.bases(address)?[..] else { return None };
        let distance = &self.polynomial(address) - &Polynomial::unknown(base.index());
        Some(Element { inst, base, distance, size })
    }

    /// The value that an unknown of a distance stands for.
    pub fn meaning(&self, unknown: Unknown) -> Value {
        Value::new(unknown)
    }

    /// An unknown that no distance has, if the function does not read this register.
    pub fn id(&self, id: Id) -> Polynomial {
        Polynomial::unknown(
            self.ids.get(&Gpu::Id(id, 0)).map_or(usize::MAX - id as usize, |value| value.index()),
        )
    }

    /// Index arithmetic of 32 bits or more counts as that of whole numbers.
    pub fn polynomial(&self, value: Value) -> Polynomial {
        self.expand(value, 16)
    }

    fn expand(&self, value: Value, depth: u32) -> Polynomial {
        /// A longer polynomial becomes an unknown.
        const TERMS: usize = 16;
        let (func, part) = (self.func, |value| self.expand(value, depth - 1));
        let is_wide = |value: Value| func.ty(value).bits() >= 32 && func.ty(value).lanes.is_none();
        let made = func
            .made_by(value)
            .filter(|(_, args)| depth > 0 && is_wide(value) && args.iter().all(|&arg| is_wide(arg)));
        let known = match made {
            _ if let Some(number) = func.as_int(value) => Some(Polynomial::constant(number)),
            Some((Op::Gpu(id @ Gpu::Id(..)), _)) => Some(Polynomial::unknown(self.ids[id].index())),
            Some((
                Op::Offset { .. } | Op::Int(IntOp::Add, _) | Op::Int(IntOp::Or, Wrap::DISJOINT),
                &[a, b],
            )) => Some(&part(a) + &part(b)),
            Some((Op::Int(IntOp::Sub, _), &[a, b])) => Some(&part(a) - &part(b)),
            Some((Op::Int(IntOp::Mul, _), &[a, b])) => Some(&part(a) * &part(b)),
            Some((Op::Int(IntOp::Shl, _), &[a, b])) if let Some(bits @ 0..24) = func.as_int(b) => {
                Some(part(a).map(|factor| factor << bits))
            }
            Some((Op::Cast(Cast::SExt | Cast::ZExt | Cast::Trunc | Cast::AddrSpace), &[a])) => Some(part(a)),
            _ => None,
        };
        known
            .filter(|known| known.terms().count() <= TERMS)
            .unwrap_or_else(|| Polynomial::unknown(value.index()))
    }
}

/// The value that decides the way through a branch or a loop.
pub fn control(func: &Func, inst: Inst) -> Value {
    if func[inst].op == Op::While { func[func[inst].regions[0]].yields[0] } else { func[inst].args[0] }
}

/// Whether an instruction is a barrier that counts. It starts with its number, where a warp's vote has a mask.
pub fn is_vote_of_block(func: &Func, data: &InstData) -> bool {
    matches!(data.op, Op::Opaque { effect: Effect::Vote, .. })
        && data.args.first().is_some_and(|&arg| func.is_zero(arg))
}

/// Whether an instruction needs the lanes that its first argument names.
pub fn has_mask(func: &Func, data: &InstData) -> bool {
    let may = matches!(
        data.op,
        Op::Gpu(Gpu::Ballot | Gpu::Shuffle(_) | Gpu::Wait(Wait::Warp))
            | Op::Opaque { effect: Effect::Vote, .. }
    );
    may && !data.args.is_empty() && !is_vote_of_block(func, data)
}

impl Element {
    /// How much further this lies than another from their bases, if by a constant.
    pub fn beyond(&self, other: &Self) -> Option<i64> {
        (&self.distance - &other.distance).as_constant()
    }
}
