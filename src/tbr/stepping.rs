//! Chooses the loops that run in steps, whose tape may be dropped and made again by a replay.
//!
//! They are the outermost loops whose tape can outgrow the data, and those that name a budget.

use cranelift_entity::SecondaryMap;
use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use super::{Obstacle, Plan, require};
use crate::analysis::affine::is_invariant;
use crate::analysis::iterations::Loops;
use crate::ir::*;

/// Under a budget of fewer bytes, no loop is too short for steps.
const TIGHT: u64 = 1 << 20;

/// A loop that is known to be no longer than this is not worth steps, though one within it may be.
const SHORT: i64 = 16;

#[derive(Default)]
pub struct Stepping {
    pub loops: IndexMap<Site, Stepped>,
    /// The memory that a replay depends on or writes, which must last until the request ends.
    pub state: Classes,
    /// The part of that whose writes are noted one by one.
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
    /// Whether its first iterations run as they did, so that it pays nothing for steps if it is short.
    pub has_head: bool,
    /// Whether a step whose tape is dropped may run a copy of the loop that makes none.
    pub sheds: bool,
}

struct Chooser<'a> {
    is_tight: bool,
    is_in_fused: bool,
    program: &'a Program,
    loops: &'a Loops<'a>,
    plan: &'a Plan<'a>,
    calls: SecondaryMap<FuncId, usize>,
    /// What follows the code that is being visited, at each level around it.
    following: Vec<(FuncId, &'a [Inst])>,
    chosen: Stepping,
}

impl Stepping {
    /// `program` has every callee in view, and `plan` is for it or for one with fewer.
    pub fn new(program: &Program, loops: &Loops, plan: &Plan, budget: Option<u64>) -> Self {
        let is_tight = budget.is_some_and(|bytes| bytes < TIGHT);
        let mut calls = SecondaryMap::new();
        program
            .reached()
            .into_iter()
            .flat_map(|id| program.calls(id))
            .for_each(|(_, callee)| calls[callee] += 1);
        let mut chooser = Chooser {
            is_tight,
            is_in_fused: false,
            program,
            loops,
            plan,
            calls,
            following: Vec::new(),
            chosen: Self::default(),
        };
        chooser.region(Program::ROOT, Func::BODY);
        chooser.chosen
    }
}

/// Whether a loop holds no other, and no call.
pub fn is_innermost(func: &Func, inst: Inst) -> bool {
    func.walk_region(func[inst].regions[0])
        .into_iter()
        .all(|inner| !matches!(func[inner].op, Op::For | Op::While | Op::Call { .. }))
}

/// Whether a replay must take the results of a call from a log, and not make it again.
pub fn is_logged(op: &Op) -> bool {
    use Effect::*;
    matches!(op, Op::Opaque { effect: Observe | Fetch | Write(_) | Construct | Parse | Fence, .. })
}

/// The allocation of the new shadow that an instruction clears.
pub fn cleared_shadow(func: &Func, inst: Inst) -> Option<Inst> {
    let shadow = func
        .producer(*func[inst].args.first()?)
        .filter(|_| matches!(func[inst].op, Op::Fill(_)) && !func[inst].linear)?;
    (matches!(func[shadow].op, Op::Alloc(Storage::Tape { .. })) && func[shadow].writes.is_empty())
        .then_some(shadow)
}

/// Whether some code names a budget, other than in the loops that it holds.
fn names_budget(program: &Program, id: FuncId, region: Region) -> bool {
    let is_outside_loops = |(id, inst): Site| !program.funcs[id][inst].op.is_loop();
    let sites = program.insts_from(id, &program.funcs[id][region].insts, is_outside_loops);
    sites.into_iter().any(|(id, inst)| program.funcs[id][inst].op == Op::Tape(Service::Budget))
}

impl<'a> Chooser<'a> {
    fn at(&self, (id, inst): Site) -> &'a InstData {
        &self.program.funcs[id][inst]
    }

    fn region(&mut self, id: FuncId, region: Region) {
        let insts = &self.program.funcs[id][region].insts;
        for (position, &inst) in insts.iter().enumerate() {
            let data = self.at((id, inst));
            // Within a loop, all of that loop follows too.
            self.following.push((id, &insts[position + usize::from(!data.op.is_loop())..]));
            match data.op {
                Op::If => data.regions.iter().for_each(|&side| self.region(id, side)),
                Op::Call { callee, .. } if self.calls[callee] == 1 => self.region(callee, Func::BODY),
                Op::For | Op::While if self.plan.fusion.has(id, inst) => self.visit_fused(inst),
                Op::For | Op::While => self.visit_loop(id, inst),
                _ => {}
            }
            self.following.pop();
        }
    }

    /// Each item of a sum may be a long simulation. Its writes then go to its own snapshots alone.
    fn visit_fused(&mut self, inst: Inst) {
        if self
            .program
            .insts_under(Program::ROOT, inst)
            .any(|site| self.chosen.state.touches(&self.at(site).writes))
        {
            return;
        }
        let (following, before) = (std::mem::take(&mut self.following), self.chosen.loops.len());
        self.is_in_fused = true;
        self.region(Program::ROOT, self.at((Program::ROOT, inst)).regions[0]);
        (self.following, self.is_in_fused) = (following, false);
        self.chosen.within_fused.extend((self.chosen.loops.len() > before).then_some(inst));
    }

    /// Whether each iteration of a loop reads tangents that the one before wrote to memory.
    fn evolves(&self, id: FuncId, inst: Inst, inside: &[Site]) -> bool {
        let (mut read, mut written) = (Classes::default(), Classes::default());
        for data in inside.iter().map(|&site| self.at(site)).filter(|data| data.linear) {
            read.add(&data.reads);
            written.add(&data.writes);
        }
        let both: Vec<_> = written.iter().filter(|&class| read.contains(class)).collect();
        !both.is_empty() && {
            let iterations = self.loops.iterations(id, inst);
            both.into_iter()
                .any(|class| !iterations.scratch.contains(class) && !iterations.local.contains(class))
        }
    }

    fn visit_loop(&mut self, id: FuncId, inst: Inst) {
        let (func, body) = (&self.program.funcs[id], self.at((id, inst)).regions[0]);
        let inside: Vec<_> = self.program.insts_under(id, inst).collect();
        let is_named = names_budget(self.program, id, body);
        let holds_named = inside.iter().any(|&site| self.at(site).op == Op::Tape(Service::Budget));
        let is_forced = is_named || self.is_tight;
        let is_short = !is_forced && func.as_int(func.trips(inst)).is_some_and(|trips| trips <= SHORT);
        // Loops that linearising made only copy.
        if !self.loops.program.funcs[id].insts.is_valid(inst) {
            return;
        }
        if !is_named && (holds_named || is_short) {
            return self.region(id, body);
        }
        let saves_within = |&(other, inner): &Site| {
            let (func, saved) = (&self.program.funcs[other], &self.plan.funcs[other].saved);
            let params = func[inner].regions.iter().flat_map(|&region| &func[region].params);
            let results = func[inner].results.iter().filter(|_| (other, inner) != (id, inst));
            params.chain(results).any(|value| saved.contains(value))
        };
        if inside.iter().any(saves_within)
            && (is_forced
                || if self.is_in_fused {
                    !is_innermost(func, inst) && self.evolves(id, inst, &inside)
                } else {
                    self.can_outgrow_data(func, inst)
                })
            && let Err(obstacle) = self.choose(id, inst, &inside, !is_forced && is_innermost(func, inst))
        {
            self.chosen.obstacles.insert((id, inst), obstacle);
        }
    }

    /// An innermost loop that walks through memory saves no more than a few times what it touches.
    fn can_outgrow_data(&self, func: &Func, inst: Inst) -> bool {
        let body = func[inst].regions[0];
        let walks = |inner: Inst| {
            matches!(func[inner].op, Op::Load(_) | Op::Store(_) | Op::Accumulate(..))
                && !is_invariant(func, func[inner].args[0], body)
        };
        !is_innermost(func, inst) || !func.walk_region(body).into_iter().any(walks)
    }

    fn choose(&mut self, id: FuncId, inst: Inst, inside: &[Site], has_head: bool) -> Result<(), Obstacle> {
        let iterations = self.loops.iterations(id, inst);
        let lasting = &iterations.lasting;
        require(inside.iter().all(|&site| self.suits_pool(site, lasting)), Obstacle::LastingBlocks)?;
        require(!self.loops.needs_spaces(self.program, id, inst), Obstacle::SharedPlanes)?;
        let (mut used, mut pooled_shadows) = (Classes::default(), Classes::default());
        for &(id, inst) in inside {
            let data = self.at((id, inst));
            let is_pinned = matches!(data.op, Op::Load(access) | Op::Store(access) if access.is_pinned());
            require(
                !is_pinned && !matches!(data.op, Op::Opaque { effect: Effect::Unknown, .. }),
                Obstacle::UnknownEffects,
            )?;
            if cleared_shadow(&self.program.funcs[id], inst).is_some() && lasting.touches(&data.writes) {
                pooled_shadows.add(&data.writes);
            } else if !data.linear && !is_logged(&data.op) && !matches!(data.op, Op::Exit { .. }) {
                [&data.reads, &data.writes].into_iter().for_each(|place| used.add(place));
            }
        }
        let state: Place = used.iter().filter(|&class| !iterations.local.contains(class)).collect();
        // The reverse sweep clears those shadows, which would take their links too.
        require(!pooled_shadows.touches(&state), Obstacle::LastingBlocks)?;
        let later: Vec<_> = self
            .following
            .iter()
            .flat_map(|&(id, insts)| self.program.insts_from(id, insts, |_| true))
            .collect();
        let blocks = self.small_blocks(id, inst, &state);
        let is_whole =
            |class| blocks.iter().any(|&block| self.at((id, block)).writes.classes().any(|own| own == class));
        let noted: Place = state.classes().filter(|&class| !is_whole(class)).collect();
        for data in later.iter().map(|&site| self.at(site)) {
            let is_opaque = matches!(data.op, Op::Opaque { .. } | Op::Store(Access { done: true, .. }));
            require(!(is_opaque && data.writes.overlaps(&noted)), Obstacle::UnknownEffects)?;
        }
        let misses_write = |&site: &Site| is_logged(&self.at(site).op) && used.touches(&self.at(site).writes);
        require(!inside.iter().any(misses_write), Obstacle::UnknownEffects)?;
        // Links and adjoints may share bytes only while one sweep follows the other.
        let is_mixed = |(_, func, inst): (_, &Func, Inst)| {
            func[inst].linear
                && [&func[inst].reads, &func[inst].writes].iter().any(|place| place.overlaps(&state))
        };
        require(!self.program.insts().any(is_mixed), Obstacle::SharedPlanes)?;

        // A write that may go to the state is noted wherever it goes, so that memory must last too.
        let writes = self
            .program
            .insts()
            .map(|(_, func, inst)| &func[inst])
            .filter(|data| !matches!(data.op, Op::Alloc(_) | Op::Free(_)));
        let reached =
            writes.filter(|data| data.writes.overlaps(&noted)).flat_map(|data| data.writes.classes());
        let others: Place = reached.filter(|&class| !state.classes().any(|own| own == class)).collect();
        require(others.is_empty() || !self.is_allocated_in_loop(&others), Obstacle::LastingBlocks)?;

        /// A longer loop is not worth the time to compile it again.
        const LONG: usize = 1_500;
        let is_exact = |(id, inst): Site| !matches!(self.loops.program.funcs[id][inst].op, Op::Math(_, flags) if !(FastMath::REASSOC | FastMath::VECTOR).contains(flags));
        let has_calls = inside.iter().any(|&site| matches!(self.at(site).op, Op::Call { .. }));
        let sheds = inside.len() <= LONG
            && !has_calls
            && self.loops.program.insts_under(id, inst).all(is_exact)
            && self.evolves(id, inst, inside);
        let blocks = blocks.iter().map(|&block| self.at((id, block)).results[0]).collect();
        self.chosen.loops.insert((id, inst), Stepped { blocks, has_head, sheds });
        [&state, &others].into_iter().for_each(|place| self.chosen.state.add(place));
        self.chosen.noted.add(&noted);
        self.chosen.pooled.absorb(lasting);
        self.chosen.later.extend(later);
        Ok(())
    }

    /// Whether an instruction that makes or frees lasting blocks is on the heap, and touches no others.
    fn suits_pool(&self, site: Site, lasting: &Classes) -> bool {
        let data = self.at(site);
        let is_heap = matches!(
            data.op,
            Op::Alloc(Storage::Heap { .. }) | Op::Free(Release::Now(_) | Release::Deferred(_))
        );
        let is_private = |class| lasting.contains(class) && !self.program.visible.contains(class);
        !(matches!(data.op, Op::Alloc(_) | Op::Free(_)) && lasting.touches(&data.writes))
            || (is_heap && data.writes.classes().all(is_private))
    }

    fn is_allocated_in_loop(&self, place: &Place) -> bool {
        let outermost = |&(_, func, inst): &(FuncId, &Func, Inst)| {
            func[inst].op.is_loop() && func.loops_around(func[inst].parent).next().is_none()
        };
        let mut inside = self
            .program
            .insts()
            .filter(outermost)
            .flat_map(|(id, _, inst)| self.program.insts_under(id, inst));
        // A shadow's allocation names no class, but the fill that clears it does.
        inside.any(|site| {
            matches!(self.at(site).op, Op::Alloc(_) | Op::Fill(_)) && self.at(site).writes.overlaps(place)
        })
    }

    /// The small blocks of a loop's own function that hold some of its state, and share no class.
    fn small_blocks(&self, id: FuncId, inst: Inst, state: &Place) -> Vec<Inst> {
        const SMALL: i64 = 8 << 10;
        let func = &self.program.funcs[id];
        let statement =
            func.ancestors(func[inst].parent).filter_map(|region| func[region].owner).last().unwrap_or(inst);
        let is_alone = |block: Inst| {
            let is_rival = |(other, func, inner): (_, &Func, Inst)| {
                matches!(func[inner].op, Op::Alloc(_))
                    && (other, inner) != (id, block)
                    && func[inner].writes.overlaps(&self.at((id, block)).writes)
            };
            !self.program.visible.touches(&func[block].writes) && !self.program.insts().any(is_rival)
        };
        let is_small = |&block: &Inst| {
            matches!(func[block].op, Op::Alloc(Storage::Stack { .. }))
                && func.as_int(func[block].args[0]).is_some_and(|size| size <= SMALL)
                && func[block].writes.overlaps(state)
                && is_alone(block)
        };
        func[Func::BODY]
            .insts
            .iter()
            .copied()
            .take_while(|&earlier| earlier != statement)
            .filter(is_small)
            .collect()
    }
}
