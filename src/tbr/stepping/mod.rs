//! Chooses the loops that run in steps, whose tape may be dropped and made again by a replay.
//!
//! They are the outermost loops whose tape can outgrow the data, the sums that could not be fused, and
//! the loops that name a budget.

mod candidate;
mod replay;

use cranelift_entity::SecondaryMap;
use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use self::candidate::Candidate;
use self::replay::Replay;
pub use self::replay::{cleared_shadow, is_logged};
use super::{Obstacle, Plan};
use crate::analysis::iterations::Loops;
use crate::ir::*;

/// Under a budget of fewer bytes, no loop is too short for steps.
const TIGHT: u64 = 1 << 20;

/// A loop that is known to be no longer than this is not worth steps, though one within it may be.
const SHORT: i64 = 16;

/// In a program of more instructions, steps for its linear algebra would take too long to compile.
const LARGE: usize = 6_000;

#[derive(Default)]
pub struct Stepping {
    pub loops: IndexMap<Site, Stepped>,
    /// The memory that a replay depends on or writes, which must last until the request ends.
    pub state: Classes,
    /// The part of that whose writes are noted, other than in a step that notes it whole.
    pub noted: Classes,
    /// The blocks that outlast an iteration, with their shadows.
    pub pooled: Classes,
    /// The code that may run once a first step has.
    pub later: FxHashSet<Site>,
    /// The fused loops with steps inside. Each of their iterations has checkpoints of its own.
    pub within_fused: Vec<Inst>,
    pub obstacles: IndexMap<Site, Obstacle>,
}

pub struct Stepped {
    /// The blocks on the stack that each step notes whole.
    pub blocks: Vec<Value>,
    pub whole: Place,
    /// Whether its first iterations run as they did, so that it pays nothing for steps if it is short.
    pub has_head: bool,
    /// Whether a step whose tape is dropped may run a copy of the loop that makes none.
    pub sheds: bool,
    /// Whether a replay costs so little that only the tape which stays in the cache is kept.
    pub is_cheap: bool,
}

struct Chooser<'a> {
    program: &'a Program,
    loops: &'a Loops<'a>,
    plan: &'a Plan<'a>,
    /// How many calls each function has.
    calls: SecondaryMap<FuncId, usize>,
    /// Whether the user has set a budget for the whole request, and a tight one.
    has_budget: bool,
    is_tight: bool,
    is_large: bool,
    is_in_fused: bool,
    /// What follows the code that is being visited, at each level around it.
    following: Vec<(FuncId, &'a [Inst])>,
    chosen: Stepping,
}

impl Stepping {
    /// `program` has every callee in view, and `plan` is for it or for one with fewer.
    pub fn new(program: &Program, loops: &Loops, plan: &Plan, budget: Option<u64>) -> Self {
        let (is_tight, is_large) =
            (budget.is_some_and(|bytes| bytes < TIGHT), program.insts().count() > LARGE);
        let (mut calls, (is_in_fused, following, chosen)) = (SecondaryMap::new(), Default::default());
        for id in program.reached() {
            program.calls(id).for_each(|(_, callee)| calls[callee] += 1);
        }
        let has_budget = budget.is_some() || names_budget(program, Program::ROOT, Func::BODY);
        let mut chooser = Chooser {
            program,
            loops,
            plan,
            calls,
            has_budget,
            is_tight,
            is_large,
            is_in_fused,
            following,
            chosen,
        };
        chooser.region(Program::ROOT, Func::BODY);
        chooser.chosen
    }
}

/// Whether some code names a budget, other than in the loops that it holds.
fn names_budget(program: &Program, id: FuncId, region: Region) -> bool {
    let sites = program.insts_from(id, &program.funcs[id][region].insts, |site| !program[site].op.is_loop());
    sites.into_iter().any(|site| program[site].op == Op::Tape(Service::Budget))
}

impl Chooser<'_> {
    fn region(&mut self, id: FuncId, region: Region) {
        let func = &self.program.funcs[id];
        for (position, &inst) in func[region].insts.iter().enumerate() {
            // Within a loop, all of that loop follows too.
            self.following
                .push((id, &func[region].insts[position + usize::from(!func[inst].op.is_loop())..]));
            match func[inst].op {
                Op::If => func[inst].regions.iter().for_each(|&side| self.region(id, side)),
                Op::Call { callee, .. } if self.calls[callee] == 1 => self.region(callee, Func::BODY),
                Op::For | Op::While if self.plan.fusion.has(id, inst) => self.visit_fused(inst),
                // The loops that the source did not have only copy, or repeat one iteration of another.
                Op::For | Op::While if self.loops.program.funcs[id].insts.is_valid(inst) => {
                    self.visit(&Candidate::new(self.program, self.loops, (id, inst)))
                }
                _ => {}
            }
            self.following.pop();
        }
    }

    /// Each item of a sum may be a long simulation. Its writes then go to its own snapshots alone.
    fn visit_fused(&mut self, inst: Inst) {
        let fused = Candidate::new(self.program, self.loops, (Program::ROOT, inst));
        if fused.insts().any(|data| self.chosen.state.touches(&data.writes)) {
            return;
        }
        let (following, before) = (std::mem::take(&mut self.following), self.chosen.loops.len());
        self.is_in_fused = true;
        self.region(Program::ROOT, fused.body());
        (self.following, self.is_in_fused) = (following, false);
        self.chosen.within_fused.extend((self.chosen.loops.len() > before).then_some(inst));
    }

    fn visit(&mut self, candidate: &Candidate) {
        let (func, site) = (candidate.func(), (candidate.id, candidate.inst));
        let (is_named, is_innermost) =
            (names_budget(self.program, candidate.id, candidate.body()), func.is_innermost(candidate.inst));
        let is_forced = is_named || self.is_tight;
        let is_short =
            !is_forced && func.as_int(func.trips(candidate.inst)).is_some_and(|trips| trips <= SHORT);
        if is_short || (!is_named && candidate.insts().any(|data| data.op == Op::Tape(Service::Budget))) {
            return self.region(candidate.id, candidate.body());
        }
        let is_sum = self.plan.fusion.is_late_sum(site) && !candidate.evolves();
        let may_be_long = || match self.is_in_fused {
            true => !is_innermost && candidate.evolves(),
            false => self.has_budget || is_sum || candidate.can_outgrow_data(),
        };
        if !candidate.has_tape(self.plan) || !(is_forced || may_be_long()) {
            return;
        }
        if self.is_large && !is_forced && !self.has_budget && candidate.works_through_data() {
            self.chosen.obstacles.insert(site, Obstacle::EndsWithData);
            return;
        }
        let later: Vec<_> = self
            .following
            .iter()
            .flat_map(|&(id, insts)| self.program.insts_from(id, insts, |_| true))
            .collect();
        match Replay::of(candidate, &later) {
            Err(obstacle) => _ = self.chosen.obstacles.insert(site, obstacle),
            Ok(Replay { state, blocks, noted, pooled }) => {
                let whole = blocks.iter().flat_map(|&block| func[block].writes.classes()).collect();
                let blocks = blocks.into_iter().map(|block| func[block].results[0]).collect();
                let sheds = candidate.can_shed() && (is_sum || candidate.evolves());
                let has_head = is_innermost && !is_forced;
                let stepped = Stepped { blocks, whole, has_head, sheds, is_cheap: sheds || is_sum };
                self.chosen.loops.insert(site, stepped);
                self.chosen.state.add(&state);
                self.chosen.noted.add(&noted);
                self.chosen.pooled.absorb(&pooled);
                self.chosen.later.extend(later);
            }
        }
    }
}
