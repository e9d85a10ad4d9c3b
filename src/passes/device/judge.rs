//! Judges which threads of a kernel may have the same address.
//!
//! The primal is taken to be free of races. So where a thread stores at some index, no other has that
//! index, and the same thread may add there plainly in any array.

use cranelift_entity::EntityRef;
use num_integer::gcd;
use rustc_hash::FxHashSet;

use super::digits::told_apart;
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
    /// Those of them that it may make in different iterations.
    staggered: FxHashSet<(Inst, Inst)>,
}

pub fn is_public_tangent(threads: &Threads, data: &InstData) -> bool {
    data.linear && matches!(data.op, Op::Load(_)) && !threads.is_private(&data.reads)
}

impl<'a> Judge<'a> {
    pub fn new(program: &'a Program) -> Self {
        let (threads, func) = (Threads::new(program), &program.funcs[Program::ROOT]);
        let loads =
            func.walk().into_iter().filter(|&inst| is_public_tangent(&threads, &func[inst])).collect();
        let mut this = Self {
            threads,
            loads,
            stores: Vec::new(),
            unordered: FxHashSet::default(),
            staggered: FxHashSet::default(),
        };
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

    /// Whether a store is written as if for one thread: along each axis in use, its address tells
    /// the threads apart, or else a test for equality picks one.
    pub fn has_one_author(&self, store: Inst) -> bool {
        let (threads, func) = (&self.threads, self.threads.func);
        let picked = |side: Region| {
            let branch = &func[func[side].owner.filter(|&owner| func[owner].op == Op::If)?];
            Some(self.picked(branch.args[0], branch.regions[0] == side, threads.varies(func[store].args[0])))
        };
        let mut told = told_apart(threads, &threads.polynomial(func[store].args[0]));
        told.extend(func.ancestors(func[store].parent).filter_map(picked));
        told.contains((threads.axes() | Varies::X) & self.crowd(store))
    }

    /// The axes along which threads can reach the memory of an access.
    fn crowd(&self, access: Inst) -> Varies {
        if self.threads.is_in_shared(access) { Varies::THREADS } else { Varies::THREADS | Varies::BLOCKS }
    }

    /// The axes that the function never looks at, though it counts on one thread alone making a store.
    pub fn idle_axes(&self) -> Varies {
        let func = self.threads.func;
        let is_public = |&inst: &Inst| {
            matches!(func[inst].op, Op::Store(_)) && !self.threads.may_be_private(&func[inst].writes)
        };
        let stores = func.walk().into_iter().filter(is_public).filter(|&store| self.has_one_author(store));
        stores.map(|store| self.crowd(store)).collect::<Varies>() - self.threads.axes()
    }

    /// The axes along which an outcome of a test leaves one thread. A test of a part of the thread's
    /// number, such as its lane, counts only along the axes with which the `address` moves.
    fn picked(&self, test: Value, truth: bool, address: Varies) -> Varies {
        let (threads, func) = (&self.threads, self.threads.func);
        match func.made_by(test) {
            Some((&Op::Compare(how), &[a, b]))
                if func.ty(a).is_int() && how.less == how.greater && how.equal == truth =>
            {
                let along = |part: Value| match func.made_by(part) {
                    Some((Op::Gpu(Gpu::Id(..)), _)) => threads.varies(part),
                    Some((Op::Int(..), _)) => threads.varies(part) & address,
                    _ => Varies::empty(),
                };
                let difference = &threads.polynomial(a) - &threads.polynomial(b);
                difference.unknowns().map(|unknown| along(threads.meaning(unknown))).collect()
            }
            Some((Op::Int(IntOp::And, _) | Op::Select, args)) if truth => {
                args[..2].iter().map(|&part| self.picked(part, truth, address)).collect()
            }
            _ => Varies::empty(),
        }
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
                    let both = |&other: &Inst| [(inst, other), (other, inst)];
                    self.unordered.extend(open.iter().flat_map(both));
                    self.staggered.extend(
                        open.iter().filter(|&&other| !self.threads.precedes(other, inst)).flat_map(both),
                    );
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
        let is_known = func.runs == Runs::Kernel && self.threads.is_public(data);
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
        let func = self.threads.func;
        let may_change = |(id, other, inst): (FuncId, &Func, Inst)| {
            other[inst].linear
                && other[inst].writes.overlaps(&func[load].reads)
                && !(id == Program::ROOT && self.can_pass(load, inst))
        };
        is_early(func, func[load].args[0], 8)
            && !self.threads.is_in_shared(load)
            && !program.insts().any(may_change)
    }

    /// Whether a load cannot find what a write left. No thread writes what all of them are reading.
    fn can_pass(&self, load: Inst, write: Inst) -> bool {
        let (threads, func) = (&self.threads, self.threads.func);
        if func.runs != Runs::Kernel {
            return false;
        }
        let varies = |inst: Inst| threads.varies(func[inst].args[0]);
        let is_passed_over = |side: Region| {
            func[side].owner.is_some_and(|owner| {
                func[owner].op == Op::If && threads.control(owner).intersects(Varies::THREADS)
            }) && !func.is_within(func[write].parent, side)
        };
        let is_common = || {
            !varies(load).intersects(Varies::THREADS | Varies::BLOCKS)
                && !func.ancestors(func[load].parent).any(is_passed_over)
        };
        let is_another =
            || threads.element(load).zip(threads.element(write)).is_some_and(|(a, b)| a.base != b.base);
        (threads.precedes(load, write) && threads.common_loops(load, write).is_empty())
            || (is_another()
                && is_common()
                && varies(write).intersects(Varies::THREADS)
                && !threads.may_wait_between(load, write))
    }

    pub fn alone(&self, load: Inst, claims: &mut Vec<Claim>) -> Option<Alone> {
        let (threads, func) = (&self.threads, self.threads.func);
        let is_plain = func.runs == Runs::Kernel
            && func.walk().into_iter().all(|inst| !matches!(func[inst].op, Op::Call { .. }));
        let own = threads.element(load).filter(|_| is_plain)?;
        let is_shared = threads.is_shared(own.base);
        let mut verdict = self.share_no_index(&own, &own);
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
    pub fn index(&self, element: &Element, of: &Element) -> (i64, Polynomial) {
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
            func.is_within(around, func[store.inst].parent) && (is_shared || !threads.is_shared(store.base))
        })
    }

    /// Whether two threads would race if they made these stores at one address.
    fn would_race(&self, a: &Element, b: &Element) -> bool {
        a.base == b.base && (a.inst == b.inst || !self.threads.may_wait_between(a.inst, b.inst))
    }

    /// When two loads whose indices are spelt alike have the same index in the same thread only.
    fn share_no_index(&self, a: &Element, b: &Element) -> Alone {
        let proofs = |load| {
            let index = self.index(load, load).1;
            self.witnesses(load).filter(move |store| self.index(store, load).1 == index)
        };
        let clash = |first: &Element| {
            proofs(b).any(|second| self.would_race(first, second) && first.beyond(second) == Some(0))
        };
        match () {
            _ if [a, b].iter().any(|load| (1..load.size).contains(&self.index(load, load).0)) => Alone::Never,
            _ if proofs(a).any(clash) => Alone::Always,
            _ => self.is_numbered(a).max(self.is_numbered(b)),
        }
    }

    /// When the index of a load is the thread's number, perhaps in a loop that strides over all threads.
    pub fn is_numbered(&self, load: &Element) -> Alone {
        let index = self.index(load, load).1;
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
            firsts.any(|first| {
                self.witnesses(b).any(|second| is_like(b, second) && self.would_race(first, second))
            })
        };
        let moves = |unknown| self.threads.varies(self.threads.meaning(unknown)).contains(Varies::ITERATIONS);
        let is_out_of_step = self.staggered.contains(&(a.inst, b.inst))
            && [a, b].iter().any(|load| {
                !self.unordered.contains(&(load.inst, load.inst)) && load.distance.unknowns().any(moves)
            });
        match a.beyond(b) {
            _ if is_out_of_step => Alone::Never,
            Some(apart) if within_one_step(apart, [a.size, b.size], self.index(a, a).0) => {
                self.share_no_index(a, b)
            }
            _ if !self.threads.is_shared(a.base) && stored_alike() => Alone::Always,
            _ => Alone::Never,
        }
    }
}
