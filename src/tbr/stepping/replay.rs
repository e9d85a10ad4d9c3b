//! Finds the memory that a replay of a loop depends on, or what keeps the loop from being replayed.

use super::candidate::Candidate;
use crate::ir::*;
use crate::tbr::{Obstacle, require};

pub struct Replay {
    /// The memory that must last: `noted`, any other that a noted write may reach, and the frame.
    pub state: Place,
    /// The allocations on the stack that are noted whole.
    pub blocks: Vec<Inst>,
    /// The memory that a replay reads or writes.
    pub noted: Place,
    pub pooled: Classes,
}

/// Whether a replay must take the results of a call from a log, and not make it again.
pub fn is_logged(op: &Op) -> bool {
    use Effect::*;
    matches!(
        op,
        Op::Opaque { effect: Observe | Fetch { .. } | Write(_) | Construct | Build | Parse | Fence, .. }
    )
}

/// The allocation of the new shadow that an instruction clears.
pub fn cleared_shadow(func: &Func, inst: Inst) -> Option<Inst> {
    let is_clearing = matches!(func[inst].op, Op::Fill(_)) && !func[inst].linear;
    let shadow = is_clearing.then(|| func.producer(func[inst].args[0]))??;
    (matches!(func[shadow].op, Op::Alloc(Storage::Tape { .. })) && func[shadow].writes.is_empty())
        .then_some(shadow)
}

impl Replay {
    /// `later` holds the loop, and all that may run after it.
    pub fn of(candidate: &Candidate, later: &[Site]) -> Result<Self, Obstacle> {
        let Candidate { program, loops, id, inst, .. } = *candidate;
        let iterations = loops.iterations(id, inst);
        require(!loops.needs_spaces(program, id, inst), Obstacle::SharedPlanes)?;
        forbid(unpaired_with_stack(candidate))?;
        let used = used_by(candidate, &iterations.lasting)?;
        let state: Place = used.iter().filter(|&class| !iterations.local.contains(class)).collect();
        let all = || program.insts().map(|(_, func, inst)| &func[inst]);
        // Links and adjoints may share bytes only while one sweep follows the other.
        let is_mixed =
            |data: &InstData| data.linear && (data.reads.overlaps(&state) || data.writes.overlaps(&state));
        require(!all().any(is_mixed), Obstacle::SharedPlanes)?;

        let blocks = small_blocks(candidate, &state);
        let is_whole = |class| blocks.iter().any(|&block| candidate.func()[block].writes.contains(class));
        let in_parts: Place = state.classes().filter(|&class| !is_whole(class)).collect();
        let cannot_note = |data: &InstData| {
            matches!(data.op, Op::Opaque { .. } | Op::Store(Access { done: true, .. }))
                && data.writes.overlaps(&in_parts)
        };
        forbid(later.iter().map(|&site| &program[site]).find(|data| cannot_note(data)))?;

        // A write that may go to the state is noted wherever it goes, so that memory must last too.
        let writes = all()
            .filter(|data| !matches!(data.op, Op::Alloc(_) | Op::Free(_)) && data.writes.overlaps(&state));
        let others: Place =
            writes.flat_map(|data| data.writes.classes()).filter(|&class| !state.contains(class)).collect();
        require(others.is_empty() || !is_allocated_in_loop(program, &others), Obstacle::LastingBlocks)?;
        // A replay also writes the variables that are declared in the loop, and lie in the frame around it.
        let frame = candidate.func()[Func::BODY].insts.iter().map(|&inst| &candidate.func()[inst]);
        let variables = frame
            .filter(|data| matches!(data.op, Op::Alloc(Storage::Stack { .. })) && used.touches(&data.writes));
        Ok(Self {
            state: variables
                .flat_map(|data| data.writes.classes())
                .chain(state.classes())
                .chain(others.classes())
                .collect(),
            blocks,
            noted: state,
            pooled: iterations.lasting,
        })
    }
}

fn forbid(found: Option<&InstData>) -> Result<(), Obstacle> {
    found.map_or(Ok(()), |data| Err(Obstacle::UnknownEffects(data.loc)))
}

/// A step has a frame of its own, so it alone may go back to a top of the stack that it saved.
fn unpaired_with_stack<'a>(candidate: &Candidate<'a>) -> Option<&'a InstData> {
    let (func, body) = (candidate.func(), candidate.body());
    let inside = || func.walk_region(body).into_iter().map(|inst| &func[inst]);
    let is_stack = |op: &Op| matches!(op, Op::Opaque { effect: Effect::Stack, .. });
    let is_saved_here =
        |&top: &Value| func.is_inside(top, body) && func.made_by(top).is_some_and(|(op, _)| is_stack(op));
    let stays = |top: &Value| {
        let direct = inside()
            .filter(|data| is_stack(&data.op) || matches!(data.op, Op::Exit { .. }))
            .flat_map(|data| &data.args);
        direct.filter(|&arg| arg == top).count() == func.uses_in(body).filter(|used| used == top).count()
    };
    inside().find(|data| {
        is_stack(&data.op) && !(data.args.iter().all(is_saved_here) && data.results.iter().all(stays))
    })
}

/// The primal memory and the links that a replay touches.
fn used_by(candidate: &Candidate, lasting: &Classes) -> Result<Classes, Obstacle> {
    let (program, mut used, mut pooled_shadows) = (candidate.program, Classes::default(), Classes::default());
    let is_pooled = |class| lasting.contains(class) && !program.visible.contains(class);
    for &(id, inst) in &candidate.inside {
        let data = &program[(id, inst)];
        match data.op {
            Op::Load(access) | Op::Store(access) if access.is_pinned() => {
                return Err(Obstacle::UnknownEffects(data.loc));
            }
            Op::Opaque { effect: Effect::Unknown, .. } => return Err(Obstacle::UnknownEffects(data.loc)),
            Op::Alloc(_) | Op::Free(_) if lasting.touches(&data.writes) => {
                let is_heap = matches!(
                    data.op,
                    Op::Alloc(Storage::Heap { .. }) | Op::Free(Release::Now(_) | Release::Deferred(_))
                );
                require(is_heap && data.writes.classes().all(is_pooled), Obstacle::LastingBlocks)?;
                used.add(&data.writes);
            }
            _ if lasting.touches(&data.writes) && cleared_shadow(&program.funcs[id], inst).is_some() => {
                pooled_shadows.add(&data.writes)
            }
            Op::Exit { .. } => {}
            _ if data.linear || is_logged(&data.op) => {}
            _ => [&data.reads, &data.writes].into_iter().for_each(|place| used.add(place)),
        }
    }
    // The reverse sweep clears those shadows, which would take their links too.
    require(!pooled_shadows.iter().any(|class| used.contains(class)), Obstacle::LastingBlocks)?;
    forbid(candidate.insts().find(|data| is_logged(&data.op) && used.touches(&data.writes)))?;
    Ok(used)
}

fn is_allocated_in_loop(program: &Program, place: &Place) -> bool {
    let outermost = program.insts().filter(|&(_, func, inst)| func.is_outermost_loop(inst));
    let mut inside =
        outermost.flat_map(|(id, _, inst)| program.insts_under(id, inst)).map(|site| &program[site]);
    // A shadow's allocation names no class, but the fill that clears it does.
    inside.any(|data| matches!(data.op, Op::Alloc(_) | Op::Fill(_)) && data.writes.overlaps(place))
}

/// The small blocks of a loop's own function that hold some of its state, and share no class.
fn small_blocks(candidate: &Candidate, state: &Place) -> Vec<Inst> {
    const SMALL: i64 = 8 << 10;
    let (program, func) = (candidate.program, candidate.func());
    let is_alone = |block: Inst| {
        let allocations = program.insts().filter(|&(_, other, inst)| matches!(other[inst].op, Op::Alloc(_)));
        allocations.filter(|&(_, other, inst)| other[inst].writes.overlaps(&func[block].writes)).count() == 1
    };
    let is_small = |&block: &Inst| {
        matches!(func[block].op, Op::Alloc(Storage::Stack { .. }))
            && func.as_int(func[block].args[0]).is_some_and(|size| size <= SMALL)
            && func[block].writes.overlaps(state)
            && !program.visible.touches(&func[block].writes)
            && is_alone(block)
    };
    let statement = func.statement_of(candidate.inst);
    func[Func::BODY]
        .insts
        .iter()
        .copied()
        .take_while(|&earlier| earlier != statement)
        .filter(is_small)
        .collect()
}
