//! Chooses the loops in which each iteration is reversed as soon as it has run.
//!
//! Their iterations meet only in sums whose adjoints are known beforehand, so the tape holds one
//! iteration at a time. The primal still runs once and in order: it may draw random numbers, or print.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::weight::{Prelude, Scales, Weight};
use super::{Obstacle, require};
use crate::analysis::effects::{Summaries, overwritten};
use crate::analysis::iterations::{Iterations, Loops};
use crate::ir::*;

#[derive(Default)]
pub struct Fusion {
    /// They are the root's, and in no other loop.
    pub loops: IndexMap<Inst, Fused>,
    /// The writes with which the root ends its use of the caller's shadows. Their seeds are taken
    /// before the first fused loop, which may add to the same bytes.
    pub taken: Vec<Inst>,
    /// The memory that fused loops write for good, so that no reverse may put its old contents back.
    pub state: Classes,
    /// What keeps each of the other outermost loops from being fused.
    pub obstacles: IndexMap<Inst, Obstacle>,
}

pub struct Fused {
    /// The next value of each sum's tangent, and its adjoint.
    pub weights: Vec<(Value, Weight)>,
    pub prelude: Prelude,
}

/// The classes that some code touches.
#[derive(Clone, Default)]
struct Touched {
    tangents_read: Classes,
    tangents_written: Classes,
    read: Classes,
    written: Classes,
}

impl Touched {
    /// For each outermost loop of the root: what it touches, and what the code after it does.
    fn by_loops(program: &Program, taken: &[Inst]) -> FxHashMap<Inst, [Self; 2]> {
        let root = &program.funcs[Program::ROOT];
        let mut found = FxHashMap::<Inst, [Self; 2]>::default();
        type Part = fn(&mut Touched) -> &mut Classes;
        let parts: [(_, _, Part); 4] = [
            (true, false, |touched| &mut touched.tangents_read),
            (true, true, |touched| &mut touched.tangents_written),
            (false, false, |touched| &mut touched.read),
            (false, true, |touched| &mut touched.written),
        ];
        for (linear, writes, part) in parts {
            let summaries = Summaries::new(program, |id, inst| {
                let data = &program.funcs[id][inst];
                let place = if writes { overwritten(data) } else { Some(&data.reads) };
                place.filter(|_| data.linear == linear && !(id == Program::ROOT && taken.contains(&inst)))
            });
            summaries.for_each_with_later(|id, inst, later| {
                if id == Program::ROOT && root.is_outermost_loop(inst) {
                    let [own, after] = found.entry(inst).or_default();
                    summaries.add(id, inst, part(own));
                    *part(after) = later.clone();
                }
            });
        }
        found
    }
}

impl Fusion {
    pub fn new(program: &Program, loops: &Loops) -> Self {
        let (root, mut this) = (&program.funcs[Program::ROOT], Self::default());
        if !root.walk().into_iter().any(|inst| root[inst].op.is_loop()) {
            return this;
        }
        let taken = last_visible_writes(program);
        let (touched, scales) =
            (Touched::by_loops(program, &taken), Scales::within(root, Func::BODY, &taken));
        let mut taken_classes = Classes::default();
        taken.iter().for_each(|&write| taken_classes.add(&root[write].writes));
        let last_throw = root[Func::BODY].insts.iter().rposition(|&statement| loops.may_throw(statement));
        for (position, &statement) in root[Func::BODY].insts.iter().enumerate() {
            for inst in root.nest(statement) {
                let Some([own, later]) = touched.get(&inst) else { continue };
                let fused = sums(root, inst, &scales, own, later).and_then(|fused| {
                    // A caller that catches the exception must find no part of the gradient.
                    require(last_throw.is_none_or(|last| last < position), Obstacle::Throws)?;
                    let names_budget =
                        |(id, inst): Site| program.funcs[id][inst].op == Op::Tape(Service::Budget);
                    require(
                        !program.insts_under(Program::ROOT, inst).any(names_budget),
                        Obstacle::NamesBudget,
                    )?;
                    let iterations = loops.iterations(Program::ROOT, inst);
                    require(!loops.needs_spaces(program, Program::ROOT, inst), Obstacle::SharedPlanes)?;
                    check_memory(program, &iterations, own, later, &taken_classes)?;
                    let is_dead = |class| {
                        iterations.local.contains(class)
                            || (iterations.scratch.contains(class) && !later.read.contains(class))
                    };
                    own.written
                        .iter()
                        .filter(|&class| !is_dead(class))
                        .for_each(|class| this.state.insert(class));
                    Ok(fused)
                });
                match fused {
                    Ok(fused) => _ = this.loops.insert(inst, fused),
                    Err(obstacle) => _ = this.obstacles.insert(inst, obstacle),
                }
            }
        }
        this.taken = if this.loops.is_empty() { Vec::new() } else { taken };
        this
    }

    pub fn has(&self, id: FuncId, inst: Inst) -> bool {
        id == Program::ROOT && self.loops.contains_key(&inst)
    }

    /// Whether a loop carries only sums, but cannot be reversed until the code after it has run.
    pub fn is_late_sum(&self, (id, inst): Site) -> bool {
        use Obstacle::*;
        id == Program::ROOT
            && matches!(self.obstacles.get(&inst), Some(UnknownWeight | InputsOverwritten | Throws))
    }

    /// The body of the fused loop that a region is in, or is.
    pub fn around(&self, id: FuncId, func: &Func, region: Region) -> Option<Region> {
        let outermost = func.loops_around(region).take_while(|_| !self.loops.is_empty()).last();
        outermost.filter(|&body| func[body].owner.is_some_and(|owner| self.has(id, owner)))
    }
}

fn sums(root: &Func, inst: Inst, scales: &Scales, own: &Touched, later: &Touched) -> Result<Fused, Obstacle> {
    let carried: Vec<_> = root.carried(inst).into_iter().filter(|one| root.is_linear(one.param)).collect();
    require(!carried.is_empty(), Obstacle::NoSum)?;
    require(carried.iter().all(|one| scales.is_sum(one)), Obstacle::CarriesValues)?;
    let weights: Option<Vec<_>> =
        carried.iter().map(|one| Some((one.next, scales.weight(one.result)?))).collect();
    let weights = weights.ok_or(Obstacle::UnknownWeight)?;
    let changes = |place: &Place| own.written.touches(place) || later.written.touches(place);
    let prelude =
        scales.prelude(inst, weights.iter().map(|pair| &pair.1), changes).ok_or(Obstacle::UnknownWeight)?;
    Ok(Fused { weights, prelude })
}

fn check_memory(
    program: &Program,
    iterations: &Iterations,
    own: &Touched,
    later: &Touched,
    taken: &Classes,
) -> Result<(), Obstacle> {
    let shared = |classes: &Classes| {
        classes.iter().filter(|&class| !iterations.local.contains(class)).collect::<Place>()
    };
    let (read, written) = (shared(&own.tangents_read), shared(&own.tangents_written));
    let is_scratch = |class| iterations.scratch.contains(class) && !program.visible.contains(class);
    require(
        written.classes().all(is_scratch) && !later.tangents_read.touches(&written),
        Obstacle::CarriesMemory,
    )?;
    require(
        ![&read, &written].iter().any(|place| later.tangents_written.touches(place)),
        Obstacle::InputsOverwritten,
    )?;
    require(iterations.lasting.iter().next().is_none(), Obstacle::LastingBlocks)?;
    // Links and adjoints may share bytes only while one sweep follows the other.
    let meets_links = |place: &Place| {
        [own, later].iter().any(|part| part.read.touches(place) || part.written.touches(place))
    };
    require(![read, written, shared(taken)].iter().any(meets_links), Obstacle::SharedPlanes)
}

/// The root's last accesses to the caller's tangents, as far back as they are writes that always
/// happen, at addresses that follow from the parameters.
fn last_visible_writes(program: &Program) -> Vec<Inst> {
    fn is_fixed(func: &Func, value: Value, depth: u32) -> bool {
        let from_fixed = |(op, args): (&Op, &[Value])| {
            depth > 0 && op.is_speculable() && args.iter().all(|&arg| is_fixed(func, arg, depth - 1))
        };
        func.made_by(value).is_none_or(from_fixed)
    }
    let root = &program.funcs[Program::ROOT];
    let touches = |&inst: &Inst| {
        let is_visible = |data: &InstData| {
            data.linear && [&data.reads, &data.writes].iter().any(|place| program.visible.touches(place))
        };
        program.insts_under(Program::ROOT, inst).any(|(id, inner)| is_visible(&program.funcs[id][inner]))
    };
    let is_plain = |&inst: &Inst| {
        matches!(root[inst].op, Op::Store(_) | Op::Accumulate(..)) && is_fixed(root, root[inst].args[0], 4)
    };
    /// More seeds than this would not stay in registers.
    const MOST: usize = 32;
    root[Func::BODY].insts.iter().rev().copied().filter(touches).take_while(is_plain).take(MOST).collect()
}
