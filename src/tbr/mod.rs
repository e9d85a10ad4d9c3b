//! Chooses how the reverse sweep gets each primal value that it needs.
//!
//! Needs a linearised program, and emits no code. A value that is not saved is recomputed or, if it
//! was loaded, reloaded. The choice is a minimum cut, weighted by the depth of loops.

mod cut;
mod explain;
mod fusion;
mod layout;
mod reloads;
mod stepping;
mod undone;
mod weight;

use cranelift_entity::{EntitySet, SecondaryMap};
use indexmap::IndexSet;
use rustc_hash::FxHashSet;

pub use self::explain::Explanation;
pub use self::fusion::{Fused, Fusion};
pub use self::layout::{Key, Layout, Record};
pub use self::stepping::{Stepped, Stepping, cleared_shadow, is_logged};
pub use self::undone::choose_undone;
pub use self::weight::{Early, Scales, Weight};
use crate::analysis::calls::Cycles;
use crate::ir::*;

pub type Sites = FxHashSet<Site>;

#[derive(Clone, Default)]
pub struct FuncPlan {
    /// The instructions that have a reverse, or hold one that has.
    pub reversed: EntitySet<Inst>,
    /// The values that go on the tape.
    pub saved: IndexSet<Value>,
    /// The positions of the parameters that the caller passes again.
    pub params: IndexSet<usize>,
    /// The loads that are needed, but whose memory will have changed.
    overwritten: Vec<Inst>,
    reloaded: Vec<Inst>,
    cost: u64,
}

pub struct Plan<'a> {
    pub fusion: &'a Fusion,
    pub funcs: SecondaryMap<FuncId, FuncPlan>,
    /// The functions that have a reverse.
    pub reversed: EntitySet<FuncId>,
    /// The memory that must last until the reverse sweep is over.
    pub kept: Classes,
}

/// Why a loop is not fused, or not checkpointed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    NoSum,
    CarriesValues,
    CarriesMemory,
    UnknownWeight,
    InputsOverwritten,
    LastingBlocks,
    SharedPlanes,
    Throws,
    NamesBudget,
    UnknownEffects(Loc),
    EndsWithData,
}

pub fn require(holds: bool, obstacle: Obstacle) -> Result<(), Obstacle> {
    if holds { Ok(()) } else { Err(obstacle) }
}

/// How often code runs, roughly.
struct Weights {
    depths: SecondaryMap<FuncId, usize>,
}

impl Weights {
    fn new(program: &Program, cycles: &Cycles) -> Self {
        let mut depths = SecondaryMap::<FuncId, usize>::new();
        for group in cycles.groups.iter().rev() {
            let recursive = program.calls(group[0]).any(|(_, callee)| group.contains(&callee));
            let depth = group.iter().map(|&id| depths[id]).max().unwrap_or(0) + usize::from(recursive);
            group.iter().for_each(|&id| depths[id] = depth);
            for &id in group {
                for (inst, callee) in program.calls(id).filter(|(_, callee)| !group.contains(callee)) {
                    let func = &program.funcs[id];
                    depths[callee] = depths[callee].max(depth + func.loops_around(func[inst].parent).count());
                }
            }
        }
        Self { depths }
    }

    fn of(&self, id: FuncId, func: &Func, region: Region) -> u64 {
        8u64.pow((self.depths[id] + func.loops_around(region).count()).min(10) as u32)
    }
}

/// The cost of putting a value on the tape and taking it off, where an addition costs 2.
fn cost_of_saving(ty: Type) -> u64 {
    16 + 2 * ty.size()
}

impl<'a> Plan<'a> {
    /// `undone` holds the writes whose reverse restores the memory.
    pub fn new(program: &Program, fusion: &'a Fusion, undone: &Sites, save_everything: bool) -> Self {
        let cycles = Cycles::new(program);
        let (weights, reloads) =
            (Weights::new(program, &cycles), reloads::Reloads::new(program, fusion, undone));
        let mut plan =
            Self { fusion, funcs: SecondaryMap::new(), reversed: EntitySet::new(), kept: Classes::default() };
        for group in &cycles.groups {
            // What a function needs of its caller may grow when it is its own caller.
            let mut update = |id: FuncId| {
                let (reversed, needs) = plan.needs(program, id);
                let has_linear_signature =
                    program.funcs[id].returns().iter().any(|&value| program.funcs[id].is_linear(value));
                let newly_reversed =
                    (has_linear_signature || !reversed.is_empty()) && plan.reversed.insert(id);
                let mut new = cut::choose(program, fusion, id, &needs, &weights, &reloads, save_everything);
                let known = &plan.funcs[id].params;
                new.params = known.union(&new.params).copied().collect();
                let grew = newly_reversed || new.params.len() > known.len();
                plan.funcs[id] = FuncPlan { reversed, ..new };
                grew && program.calls(id).any(|(_, callee)| cycles.is_recursive(id, callee))
            };
            while group.iter().fold(false, |changed, &id| update(id) | changed) {}
        }
        let undos = program.insts().filter(|&(_, func, inst)| matches!(func[inst].op, Op::Undo(_)));
        undos.for_each(|(_, func, inst)| plan.kept.add(&func[inst].writes));
        for id in program.reached() {
            plan.funcs[id].reloaded.iter().for_each(|&load| plan.kept.add(&program.funcs[id][load].reads));
        }
        plan
    }

    /// The instructions of a function that have a reverse, and the primal values that each needs.
    fn needs(&self, program: &Program, id: FuncId) -> (EntitySet<Inst>, Vec<(Inst, Value)>) {
        let (func, mut reversed, mut needs) = (&program.funcs[id], EntitySet::new(), Vec::new());
        for inst in func.walk().into_iter().rev() {
            let data = &func[inst];
            let passes_linear = data.results.iter().any(|&result| func.is_linear(result));
            let needed: Vec<Value> = match data.op {
                Op::Call { callee, .. } if self.reversed.contains(callee) => {
                    self.funcs[callee].params.iter().map(|&k| data.args[k]).collect()
                }
                _ if self.fusion.has(id, inst) => Vec::new(),
                Op::If if passes_linear || reversed.contains(inst) => vec![data.args[0]],
                Op::For | Op::While if passes_linear || reversed.contains(inst) => vec![func.trips(inst)],
                _ if data.linear => data.args.iter().copied().filter(|&arg| !func.is_linear(arg)).collect(),
                _ => continue,
            };
            reversed.extend([inst].into_iter().chain(func[data.parent].owner));
            needs.extend(needed.into_iter().map(|value| (inst, value)));
        }
        (reversed, needs)
    }

    fn cost(&self) -> u64 {
        self.funcs.values().map(|func| func.cost).sum()
    }
}

/// Whether the reverse of some code has a value at hand without saving or recomputing it: a constant,
/// a loop's index, or what the root computes outside all its regions. In the body of a fused loop,
/// so is all that the end of that body can see.
pub fn is_at_hand(id: FuncId, func: &Func, value: Value, fused: Option<Region>) -> bool {
    match func.home(value) {
        None => true,
        Some(home) if fused.is_some_and(|body| home == body || !func.is_inside(value, body)) => true,
        Some(Func::BODY) => id == Program::ROOT,
        Some(body) => func[body].params.first() == Some(&value),
    }
}
