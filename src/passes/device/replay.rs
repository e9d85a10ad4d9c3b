//! Reverses the loops of a kernel without a tape: each iteration runs again just before its reverse.
//!
//! ```text
//! for n (i, c) { A }   =>   for n (i, c) { primal of A; snapshots };  pullback of:
//!                           for i from n - 1 down { c = state at i, from a snapshot;  A;  reverse of A }
//! ```
//!
//! A body is reversed as a function of its own, and so are the loops in it in their turn.

use super::schedule::Schedule;
use super::snapshots::{Cell, Contents, Room, Slots};
use super::state::{self, Outputs, State};
use super::tiles::{self, Tile};
use super::{local_tape, parts};
use crate::analysis::effects::{Summaries, overwritten};
use crate::analysis::places::Memory;
use crate::analysis::threads::{Threads, Varies, has_mask};
use crate::ir::*;
use crate::options::Options;
use crate::passes::{Purpose, dead, transpose};
use crate::refusal::Location;
use crate::tbr::{Explanation, Fusion, Obstacle, Plan, Sites, Stepping, require};

/// About as many threads as the largest GPU runs at once. They divide a budget among them.
const RESIDENT: u64 = 1 << 18;
/// By default: the bytes of each thread for the snapshots of a loop, and for loops that cannot be replayed.
const SNAPSHOT_BYTES: u64 = 2816;
const TAPE_BYTES: u64 = 8 << 10;
/// A loop whose whole tape is no larger keeps that.
const SMALL: u64 = 256;
const FEWEST_SLOTS: u64 = 4;

pub struct Replayer<'a> {
    options: &'a Options,
    /// The bytes of each thread, if the user has set a budget.
    budget: Option<u64>,
    outputs: Outputs,
    blocks: Vec<Cell>,
    tiles: Vec<Tile>,
    depth: u32,
    facts: Vec<(Location, String)>,
}

/// A loop that can be replayed.
struct Replay {
    /// The loop alone, with just what its reverse needs.
    needed: Program,
    state: State,
    barrier: Option<(Op, Vec<Value>)>,
}

impl<'a> Replayer<'a> {
    /// Takes the calls that name a budget out of the program.
    pub fn new(linear: &mut Program, memory: &Memory, options: &'a Options, outputs: Outputs) -> Self {
        let named = linear.insts().filter(|&(_, func, inst)| func[inst].op == Op::Tape(Service::Budget));
        let named = named.filter_map(|(_, func, inst)| func.as_int(func[inst].args[0])).last();
        let budget = named.map(|bytes| bytes as u64).or(options.tape_budget).map(|bytes| bytes / RESIDENT);
        crate::passes::checkpoint::ignore_budgets(linear);
        let blocks = state::blocks(&mut Builder::new(&mut linear.funcs[Program::ROOT]));
        Self {
            options,
            budget,
            outputs,
            blocks,
            tiles: tiles::all(linear, memory),
            depth: 0,
            facts: Vec::new(),
        }
    }

    fn tape_bytes(&self) -> u64 {
        self.budget.map_or(TAPE_BYTES, |bytes| bytes.max(SMALL))
    }

    pub fn with_local_tape(&self, mut program: Program) -> Program {
        local_tape::confine(&mut program, self.tape_bytes());
        program
    }

    pub fn reverse(&mut self, mut linear: Program) -> Program {
        let (fusion, saves_all) = (Fusion::default(), self.options.save_everything);
        dead::remove(&mut linear);
        if !saves_all {
            let (plan, before) = (Plan::new(&linear, &fusion, &Sites::default(), false), linear.clone());
            self.region(&mut linear, &before, &plan, Func::BODY);
        }
        let plan = Plan::new(&linear, &fusion, &Sites::default(), saves_all);
        if self.options.explain && self.depth == 0 {
            let mut explanation = Explanation::of_loops(&linear, &fusion, &Stepping::default());
            self.facts.drain(..).for_each(|(at, fact)| explanation.add_fact(&at, fact));
            explanation.add_tape(&linear, &plan, &[]);
            self.options.tell(explanation.remarks());
        }
        let mut program = transpose::transpose(linear, &plan, Purpose::Nested);
        dead::remove(&mut program);
        self.with_local_tape(program)
    }

    /// `before` is the program with none of its loops rewritten, and `plan` is for that.
    fn region(&mut self, program: &mut Program, before: &Program, plan: &Plan, region: Region) {
        let func = &before.funcs[Program::ROOT];
        for &inst in &func[region].insts {
            if func[inst].op.is_loop() && !keeps_little(func, inst, plan) {
                let at = before.location(func[inst].loc).clone();
                match Replay::of(before, inst, &self.blocks, &self.tiles, self.outputs) {
                    Ok(replay) => {
                        let fact = self.rewrite(program, inst, replay);
                        self.facts.push((at, fact));
                        continue;
                    }
                    Err(obstacle) => {
                        self.facts.push((at, format!("not replayed, because {}", obstacle.text(before))))
                    }
                }
            }
            func[inst].regions.iter().for_each(|&inner| self.region(program, before, plan, inner));
        }
    }

    /// Gives what there is to say of the loop.
    fn rewrite(
        &mut self,
        program: &mut Program,
        inst: Inst,
        Replay { needed, state, barrier }: Replay,
    ) -> String {
        let source = &needed.funcs[Program::ROOT];
        let (body, (tangents, carried)) = (
            source[inst].regions[0],
            source.carried(inst).into_iter().partition::<Vec<_>, _>(|one| source.is_linear(one.param)),
        );
        let list =
            |carried: &[Carried], part: fn(&Carried) -> Value| Vec::from_iter(carried.iter().map(part));
        let blocks = Vec::from_iter(self.blocks.iter().map(|block| block.address));
        let own = [
            &source[body].params[..1],
            &list(&carried, |one| one.param),
            &blocks,
            &list(&tangents, |one| one.param),
        ]
        .concat();
        let nexts = [list(&carried, |one| one.next), list(&tangents, |one| one.next)].concat();
        let mut iteration = parts::excerpt(&needed, &source[body].insts, &own, &nexts);
        iteration.classes = program.classes;
        let (linear_params, primal_params): (Vec<_>, Vec<_>) =
            iteration.funcs[Program::ROOT].params().iter().partition(|&&param| source.is_linear(param));
        let (captured, captured_tangents) =
            (&primal_params[1 + carried.len()..], &linear_params[tangents.len()..]);

        self.depth += 1;
        let reverse = self.reverse(parts::without(&iteration, &Sites::default()));
        self.depth -= 1;
        let reverse = program.adopt(reverse);

        let mut root = program.funcs[Program::ROOT].clone();
        let mut b = Builder::new(&mut root);
        let mut rest = b.split_at(inst).split_off(1);
        b.loc = b[inst].loc;
        let (mut fact, mut slots) = ("each iteration runs again before its reverse".into(), None);
        iteration.visible = Classes::default();
        if !carried.is_empty() || !state.is_empty() {
            let (cells, runs) = state.locate(&mut b, body, program);
            let contents =
                Contents { carried: carried.iter().map(|one| source.ty(one.param)).collect(), cells, runs };
            let (size, place) = (contents.fixed_size(), Place::from_iter([program.new_class()]));
            let room = if contents.runs.is_empty() {
                Room::Slots(self.slots(&b, inst, size))
            } else {
                Room::Bytes(self.tape_bytes())
            };
            fact = match room {
                Room::Slots(count) => {
                    format!("replayed from {count} snapshots of {size} bytes in each thread")
                }
                Room::Bytes(bytes) => format!(
                    "replayed from as many snapshots of shared memory as fit {bytes} bytes in each thread"
                ),
            };
            contents.places().for_each(|place| iteration.visible.add(place));
            slots = Some(Slots::new(&mut b, contents, room, barrier.clone(), place));
        }
        let all_tangents: Vec<_> = b.carried(inst).into_iter().filter(|one| b.is_linear(one.param)).collect();
        let top = first_pass(&mut b, inst, slots.as_ref(), &carried);

        let step = slots.is_some().then(|| program.adopt(parts::without_tangents(iteration)));
        let schedule = Schedule {
            reverse,
            step,
            slots,
            barrier,
            trips: b.trips(inst),
            top,
            captured: captured.to_vec(),
        };
        let (pullback, args) = schedule.function(program, &b, &list(&tangents, |one| one.result));
        let pullback = Op::Pullback(program.funcs.push(pullback));
        let pullback =
            b.inst(pullback, &[&args, &list(&tangents, |one| one.initial), captured_tangents].concat(), &[]);
        b[pullback].linear = true;
        assert_eq!(all_tangents.len(), tangents.len(), "each tangent of a loop is needed");
        for one in tangents {
            let result = b.result_like(pullback, one.result);
            b.rename(result, one.result);
        }
        b.keep_all(std::mem::take(&mut rest));
        program.funcs[Program::ROOT] = root;
        fact
    }

    fn slots(&self, func: &Func, inst: Inst, size: u64) -> u64 {
        let is_taped_within = func.loops_around(func[inst].parent).next().is_some();
        let bytes = if is_taped_within {
            0
        } else {
            self.budget.map_or(SNAPSHOT_BYTES, |bytes| bytes * 3 / 4) >> (2 * self.depth)
        };
        (bytes / size)
            .saturating_sub(1)
            .max(FEWEST_SLOTS)
            .min(func.as_int(func.trips(inst)).map_or(u64::MAX, |trips| trips.max(1) as u64))
    }
}

/// Whether the tape of a loop is known to be small.
fn keeps_little(func: &Func, inst: Inst, plan: &Plan) -> bool {
    let saved =
        plan.funcs[Program::ROOT].saved.iter().filter(|&&value| func.is_inside(value, func[inst].regions[0]));
    let bytes =
        |&value: &Value| local_tape::most_runs(func, func.home(value)?)?.checked_mul(func.ty(value).stride());
    saved
        .map(bytes)
        .try_fold(0, |sum: u64, bytes| sum.checked_add(bytes?))
        .is_some_and(|bytes| bytes <= SMALL)
}

impl Replay {
    fn of(
        linear: &Program,
        inst: Inst,
        blocks: &[Cell],
        tiles: &[Tile],
        outputs: Outputs,
    ) -> Result<Self, Obstacle> {
        let source = &linear.funcs[Program::ROOT];
        let tangents =
            Vec::from_iter(source[inst].results.iter().copied().filter(|&result| source.is_linear(result)));
        let params = Vec::from_iter(blocks.iter().map(|block| block.address));
        let needed = parts::without(
            &parts::excerpt(linear, &[inst], &params, &tangents),
            &unread_updates(source, inst),
        );
        let (func, body) = (&needed.funcs[Program::ROOT], source[inst].regions[0]);
        let inside = || func.walk_region(body).into_iter().map(|inner| &func[inner]);
        let happens_once = |data: &&InstData| match data.op {
            Op::Opaque { effect, .. } => !matches!(effect, Effect::Pure | Effect::Step | Effect::Vote),
            Op::Load(access) | Op::Store(access) => access.ordering != 0,
            Op::Call { .. } | Op::Alloc(_) | Op::Free(_) => true,
            _ => false,
        };
        inside().find(happens_once).map_or(Ok(()), |data| Err(Obstacle::UnknownEffects(data.loc)))?;

        let mut later = Classes::default();
        let writes = Summaries::new(linear, |id, inst| {
            overwritten(&linear.funcs[id][inst]).filter(|_| !linear.funcs[id][inst].linear)
        });
        writes.for_each_with_later(|id, other, after| {
            if (id, other) == (Program::ROOT, inst) {
                later = after.clone();
            }
        });
        let state = State::of(&needed, inst, blocks, tiles, &later, outputs)?;
        // Its snapshots would fill the tape of the loop around it at once.
        require(!state.has_runs() || source.is_outermost_loop(inst), Obstacle::CarriesMemory)?;
        // Lanes that leave the loop at different times would follow different schedules.
        let has_state = func.carried(inst).iter().any(|one| !func.is_linear(one.param)) || !state.is_empty();
        if has_state
            && let Some(data) = inside().find(|data| has_mask(func, data))
            && Threads::new(linear).control(inst).intersects(Varies::THREADS)
        {
            return Err(Obstacle::UnknownEffects(data.loc));
        }

        let is_own = |place: &Place| {
            place.classes().all(|class| blocks.iter().any(|block| block.place.contains(class)))
        };
        let waits = || inside().filter(|data| matches!(data.op, Op::Gpu(Gpu::Wait(_))));
        let rank = |data: &&InstData| {
            [Wait::Meet, Wait::Stay, Wait::Block]
                .iter()
                .position(|&wait| data.op == Op::Gpu(Gpu::Wait(wait)))
                .unwrap_or(3)
        };
        let shares_state = state.has_runs() || inside().any(|data| !data.linear && !is_own(&data.writes));
        let barrier = waits().min_by_key(rank).filter(|_| shares_state);
        require(
            barrier.is_none_or(|data| data.args.iter().all(|&arg| !func.is_inside(arg, body))),
            Obstacle::CarriesMemory,
        )?;
        let barrier = barrier.map(|data| match data.op {
            Op::Gpu(Gpu::Wait(Wait::Meet)) => (Op::Gpu(Gpu::Wait(Wait::Stay)), data.args[..1].to_vec()),
            _ => (data.op.clone(), data.args.to_vec()),
        });
        Ok(Self { needed, state, barrier })
    }
}

/// The atomic updates in a loop of which it uses nothing, such as those of a counter.
fn unread_updates(func: &Func, inst: Inst) -> Sites {
    let uses = func.use_counts(func[inst].regions[0]);
    let is_read = |place: &Place| {
        func.nest(inst)
            .any(|inner| matches!(func[inner].op, Op::Load(_)) && func[inner].reads.overlaps(place))
    };
    let is_unread = |&inner: &Inst| {
        let data = &func[inner];
        matches!(data.op, Op::Opaque { effect: Effect::Write(_), .. })
            && data.results.iter().all(|result| !uses.contains_key(result))
            && !is_read(&data.writes)
    };
    func.nest(inst).filter(is_unread).map(|inner| (Program::ROOT, inner)).collect()
}

/// Appends the loop without its tangents, taking the first snapshots. Gives the last slot in use.
fn first_pass(b: &mut Builder, inst: Inst, slots: Option<&Slots>, carried: &[Carried]) -> Value {
    let (body, zero) = (b[inst].regions[0], b.index(0));
    let drop_tangents = |b: &mut Builder, inst: Inst| {
        let linear: Vec<_> = b[inst].results.iter().copied().filter(|&result| b.is_linear(result)).collect();
        match b[inst].op {
            Op::If => b.retain_results(inst, |result| !linear.contains(&result)),
            Op::For | Op::While => b.retain_carried(inst, |one| !linear.contains(&one.result)),
            _ => {}
        }
    };
    drop_tangents(b, inst);
    b.rewrite(body, &mut |b, inner| {
        if !b[inner].linear {
            drop_tangents(b, inner);
            b.keep(inner);
        }
    });
    b.loc = b[inst].loc;
    slots.inspect(|slots| slots.save(b, zero, zero, &Vec::from_iter(carried.iter().map(|one| one.initial))));
    let Some(slots) = slots.filter(|_| b[inst].op == Op::For) else {
        b.keep(inst);
        return zero;
    };
    let last = b.counted_down(zero, b.trips(inst));
    let due = slots.due(b, zero, zero, last);
    b.keep(inst);
    let ([top, due], index) = ([zero, due].map(|initial| b.carry(inst, initial)), b[body].params[0]);
    let next = b.within(body, |b| {
        slots.note(b, [top.0, due.0], index, last, &Vec::from_iter(carried.iter().map(|one| one.next)))
    });
    b[body].yields.extend(next);
    top.1
}
