//! Judges which threads of a kernel may have the same address.
//!
//! The primal is taken to be free of races. So where a thread stores at some index, no other has that
//! index, and the same thread may add there plainly in any array.

use cranelift_entity::EntityRef;
use num_integer::gcd;
use rustc_hash::FxHashSet;

use super::overlap::Claim;
use crate::analysis::affine::within_one_step;
use crate::analysis::iterations::polynomial::Polynomial;
use crate::analysis::threads::{Element, Threads, Varies};
use crate::ir::*;

/// When no other thread has the address of a load.
#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
pub enum Alone {
    Always,
    /// Where the blocks have one dimension.
    InRows,
    /// Where the grid has one too.
    InLine,
    Never,
}

pub struct Judge<'a> {
    pub threads: Threads<'a>,
    /// Those of tangents that other threads can reach.
    pub loads: Vec<Inst>,
    stores: Vec<Element>,
    /// The pairs of loads between which a thread may pass no barrier.
    unordered: FxHashSet<(Inst, Inst)>,
}

pub fn is_public_tangent(threads: &Threads, data: &InstData) -> bool {
    data.linear && matches!(data.op, Op::Load(_)) && !threads.is_private(&data.reads)
}

impl<'a> Judge<'a> {
    pub fn new(program: &'a Program) -> Self {
        let (threads, func) = (Threads::new(program), &program.funcs[Program::ROOT]);
        let loads =
            func.walk().into_iter().filter(|&inst| is_public_tangent(&threads, &func[inst])).collect();
        let mut this = Self { threads, loads, stores: Vec::new(), unordered: FxHashSet::default() };
        let is_witness = |&inst: &Inst| {
            matches!(func[inst].op, Op::Store(access) if !access.is_pinned())
                && !func[inst].linear
                && this.has_one_author(inst)
        };
        this.stores = func
            .walk()
            .into_iter()
            .filter(is_witness)
            .filter_map(|inst| this.threads.element(inst))
            .collect();
        this.pass(Func::BODY, Vec::new());
        this
    }

    /// Whether a store is written as if for one thread: its address moves with the thread's number, or
    /// with several parts of that, or else a test for equality picks the thread.
    pub fn has_one_author(&self, store: Inst) -> bool {
        let (threads, func) = (&self.threads, self.threads.func);
        let is_spread = |value: Value| threads.varies(value).contains(Varies::X);
        let distance = threads.polynomial(func[store].args[0]);
        let parts: FxHashSet<_> = distance
            .unknowns()
            .map(|unknown| threads.meaning(unknown))
            .filter(|&part| is_spread(part))
            .collect();
        let is_number = |&part: &Value| matches!(func.made_by(part), Some((Op::Gpu(Gpu::Id(..)), _)));
        let is_computed = |&part: &Value| !matches!(func.made_by(part), Some((Op::Load(_), _)));
        fn picks(func: &Func, test: Value, truth: bool, is_spread: &impl Fn(Value) -> bool) -> bool {
            match func.made_by(test) {
                Some((&Op::Compare(how), &[a, _])) => {
                    is_spread(test) && func.ty(a).is_int() && how.less == how.greater && how.equal == truth
                }
                Some((Op::Int(IntOp::And, _) | Op::Select, args)) if truth => {
                    args[..2].iter().any(|&part| picks(func, part, truth, is_spread))
                }
                _ => false,
            }
        }
        let is_picked = |side: Region| {
            let branch = func[side].owner.map(|owner| &func[owner]).filter(|owner| owner.op == Op::If);
            branch.is_some_and(|branch| picks(func, branch.args[0], branch.regions[0] == side, &is_spread))
        };
        parts.iter().any(is_number)
            || (parts.len() > 1 && parts.iter().all(is_computed))
            || func.ancestors(func[store].parent).any(is_picked)
    }

    /// Takes and gives the loads of shared memory since the last barrier.
    fn pass(&mut self, region: Region, mut open: Vec<Inst>) -> Vec<Inst> {
        let func = self.threads.func;
        let merged = |a: Vec<Inst>, b: Vec<Inst>| {
            Vec::from_iter(indexmap::IndexSet::<Inst>::from_iter(a.into_iter().chain(b)))
        };
        for &inst in &func[region].insts {
            let data = &func[inst];
            open = match data.op {
                Op::Gpu(Gpu::Wait(Wait::Block | Wait::Stay)) => Vec::new(),
                // Other threads may be in the other side.
                Op::If => {
                    let first = self.pass(data.regions[0], open.clone());
                    let second = self.pass(data.regions[1], merged(open, first.clone()));
                    merged(first, second)
                }
                Op::For | Op::While => {
                    let once = self.pass(data.regions[0], open.clone());
                    let inside =
                        once.iter().filter(|&&load| func.is_inside(func[load].results[0], data.regions[0]));
                    let again = self.pass(data.regions[0], inside.copied().collect());
                    merged(open, merged(once, again))
                }
                _ if is_public_tangent(&self.threads, data) && self.threads.is_in_shared(inst) => {
                    self.unordered.extend(open.iter().flat_map(|&other| [(inst, other), (other, inst)]));
                    merged(open, vec![inst])
                }
                _ => open,
            };
        }
        open
    }

    pub fn rivals(&self, load: Inst) -> Rivals {
        let (func, data) = (self.threads.func, &self.threads.func[load]);
        let is_spread = self.threads.varies(data.args[0]).contains(Varies::X);
        let is_known = func.runs == Runs::Kernel && !self.threads.may_be_private(data.args[0], &data.reads);
        if is_spread && is_known { Rivals::Any } else { Rivals::Warp }
    }

    /// Whether a load gives the same at the start of the function, from an address that is known there.
    pub fn is_fixed(&self, program: &Program, load: Inst) -> bool {
        fn is_early(func: &Func, value: Value, depth: u32) -> bool {
            match func.made_by(value) {
                Some((op, args)) => {
                    depth > 0 && op.is_speculable() && args.iter().all(|&arg| is_early(func, arg, depth - 1))
                }
                None => func.home(value).is_none_or(|home| home == Func::BODY),
            }
        }
        let (func, own) = (self.threads.func, self.threads.element(load));
        // No thread writes what all of them read, unless a barrier stands between.
        let is_common = func.runs == Runs::Kernel
            && !self.threads.varies(func[load].args[0]).intersects(Varies::THREADS | Varies::BLOCKS);
        let may_change = |(id, other, inst): (FuncId, &Func, Inst)| {
            let is_another = || {
                id == Program::ROOT
                    && own.as_ref().zip(self.threads.element(inst)).is_some_and(|(a, b)| a.base != b.base)
            };
            other[inst].linear
                && other[inst].writes.overlaps(&func[load].reads)
                && !(is_common && is_another())
        };
        is_early(func, func[load].args[0], 8)
            && !self.threads.is_in_shared(load)
            && !program.insts().any(may_change)
    }

    pub fn alone(&self, load: Inst, claims: &mut Vec<Claim>) -> Option<Alone> {
        let (threads, func) = (&self.threads, self.threads.func);
        let is_plain = func.runs == Runs::Kernel
            && func.walk().into_iter().all(|inst| !matches!(func[inst].op, Op::Call { .. }));
        let own = threads.element(load).filter(|_| is_plain)?;
        let is_shared = threads.is_shared(own.base);
        let mut verdict = self.is_injective(&own);
        for &other in
            self.loads.iter().filter(|&&other| other != load && func[other].reads.overlaps(&func[load].reads))
        {
            if self.threads.is_in_shared(other) && !self.unordered.contains(&(load, other)) {
                continue;
            }
            let other = threads.element(other)?;
            let as_one = self.never_meet(&own, &other);
            let is_variable = |side: &Element| threads.variable(side.base).is_some();
            let is_exposed = |side: &Element| {
                matches!(threads.variable(side.base), Some(SymbolKind::Variable { exposed: true, .. }))
            };
            match () {
                _ if other.base == own.base => verdict = verdict.max(as_one),
                _ if is_exposed(&own) != is_exposed(&other) && !is_shared => return None,
                _ if is_variable(&own) || is_variable(&other) => {}
                _ => claims.push(Claim { may_be_one: as_one <= verdict, sides: [own.clone(), other] }),
            }
        }
        Some(verdict)
    }

    /// The part of a distance that differs between the threads that may meet, as a step times an index.
    fn index(&self, element: &Element, of: &Element) -> (i64, Polynomial) {
        let among = match self.threads.is_shared(of.base) {
            true if self.unordered.contains(&(of.inst, of.inst)) => Varies::THREADS | Varies::ITERATIONS,
            true => Varies::THREADS,
            false => Varies::all(),
        };
        let varying = element.distance.only(|product| {
            product
                .iter()
                .any(|&unknown| self.threads.varies(self.threads.meaning(unknown)).intersects(among))
        });
        let step = varying.terms().fold(0, |step, term| gcd(step, term.1));
        (step, varying.map(|coefficient| coefficient / step))
    }

    /// The stores that a thread makes whenever it makes a load, and that rule out the same rivals.
    fn witnesses(&self, load: &Element) -> impl Iterator<Item = &Element> {
        let (threads, func) = (&self.threads, self.threads.func);
        let (around, is_shared) = (func[load.inst].parent, threads.is_shared(load.base));
        self.stores.iter().filter(move |store| {
            func.ancestors(around).any(|region| region == func[store.inst].parent)
                && (is_shared || !threads.is_shared(store.base))
        })
    }

    fn is_injective(&self, load: &Element) -> Alone {
        let (step, index) = self.index(load, load);
        let proves = |store: &Element| self.index(store, load).1 == index;
        let [thread, block, threads, blocks] =
            [Id::Thread, Id::Block, Id::Threads, Id::Blocks].map(|id| self.threads.id(id));
        let strides = |first: Polynomial, stride: Polynomial| {
            let beyond = &index - &first;
            let is_index = |body: Region| {
                beyond == &Polynomial::unknown(self.threads.func[body].params[0].index()) * &stride
            };
            beyond.is_zero()
                || self.threads.func.loops_around(self.threads.func[load.inst].parent).any(is_index)
        };
        match () {
            _ if (1..load.size).contains(&step) => Alone::Never,
            _ if self.witnesses(load).any(proves) => Alone::Always,
            _ if self.threads.is_shared(load.base) && strides(thread.clone(), threads.clone()) => {
                Alone::InRows
            }
            _ if strides(&thread + &(&block * &threads), &blocks * &threads) => Alone::InLine,
            _ => Alone::Never,
        }
    }

    /// When two loads of different threads would not meet in one array.
    fn never_meet(&self, a: &Element, b: &Element) -> Alone {
        let is_like =
            |load: &Element, store: &Element| load.size == store.size && load.beyond(store) == Some(0);
        let stored_alike = || {
            let mut firsts = self.witnesses(a).filter(|store| is_like(a, store));
            firsts
                .any(|first| self.witnesses(b).any(|second| is_like(b, second) && second.base == first.base))
        };
        match a.beyond(b) {
            Some(apart) if within_one_step(apart, [a.size, b.size], self.index(a, a).0) => {
                self.is_injective(a).max(self.is_injective(b))
            }
            _ if !self.threads.is_shared(a.base) && stored_alike() => Alone::Always,
            _ => Alone::Never,
        }
    }
}
