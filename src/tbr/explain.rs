//! Tells the user, by source line, what the tape holds and why.

use std::fmt;

use indexmap::{IndexMap, IndexSet};

use super::{Fusion, Obstacle, Plan, Stepping, cut};
use crate::analysis::effects::overwritten;
use crate::ir::*;
use crate::refusal::Location;
use crate::remarks::Remarks;

pub struct Explanation {
    function: String,
    loops: IndexMap<Location, Loop>,
    remarks: IndexSet<(Location, String)>,
}

/// What is said of a loop of the source, which may have several copies.
#[derive(Default)]
struct Loop {
    bytes: u64,
    facts: IndexSet<String>,
}

impl fmt::Display for Loop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = (self.bytes > 0).then(|| format!("saves {} per iteration", bytes(self.bytes)));
        write!(f, "loop: {}", Vec::from_iter(size.into_iter().chain(self.facts.iter().cloned())).join("; "))
    }
}

fn bytes(count: u64) -> String {
    format!("{count} {}", if count == 1 { "byte" } else { "bytes" })
}

impl Obstacle {
    pub fn text(self, program: &Program) -> String {
        let text = match self {
            Self::NoSum => "it computes no sum",
            Self::CarriesValues => "each iteration needs values of the one before",
            Self::CarriesMemory => {
                "what it writes may be read by a later iteration, by later code or by the caller"
            }
            Self::UnknownWeight => "the adjoint of its sum is not known until after it",
            Self::InputsOverwritten => "later code may overwrite what it reads",
            Self::LastingBlocks => "of memory that it allocates or frees, and that outlasts an iteration",
            Self::SharedPlanes => {
                "its memory holds floats and addresses in turn, or is constant and holds active values"
            }
            Self::Throws => "an exception may be thrown in it or after it",
            Self::EndsWithData => {
                "it looks like linear algebra in a large program; setting a budget overrules that"
            }
            Self::NamesBudget => "it names a budget",
            Self::UnknownEffects(at) => {
                return format!(
                    "a replay could not repeat the call or the access at {}",
                    program.location(at)
                );
            }
        };
        text.into()
    }
}

impl Explanation {
    /// Notes how each outermost loop is reversed.
    pub fn of_loops(program: &Program, fusion: &Fusion, stepping: &Stepping) -> Self {
        let function = program.funcs[Program::ROOT].name.clone();
        let mut this = Self { function, loops: IndexMap::new(), remarks: IndexSet::new() };
        let fused = fusion
            .loops
            .keys()
            .map(|&inst| ((Program::ROOT, inst), "fused, so the tape holds one iteration".into()));
        let sums = fusion
            .obstacles
            .iter()
            .filter(|pair| !matches!(pair.1, Obstacle::NoSum | Obstacle::CarriesValues));
        let unfused = sums.map(|(&inst, obstacle)| {
            ((Program::ROOT, inst), format!("not fused, because {}", obstacle.text(program)))
        });
        let stepped =
            stepping.loops.keys().map(|&site| (site, "checkpointed once the tape passes its budget".into()));
        let unstepped = stepping
            .obstacles
            .iter()
            .map(|(&site, obstacle)| (site, format!("not checkpointed, because {}", obstacle.text(program))));
        for ((id, inst), text) in fused.chain(unfused).chain(stepped).chain(unstepped) {
            this.add_fact(program.location(program.funcs[id][inst].loc), text);
        }
        this
    }

    pub fn remarks(&self) -> Remarks {
        let loops = self.loops.iter().map(|(at, said)| (at.clone(), said.to_string()));
        let mut lines: Vec<_> = loops.chain(self.remarks.iter().cloned()).collect();
        lines.sort_by(|(a, _), (b, _)| a.source.cmp(&b.source));
        Remarks { function: self.function.clone(), saves_values: !self.remarks.is_empty(), lines }
    }

    pub fn add_fact(&mut self, of_loop: &Location, text: String) {
        self.loops.entry(of_loop.clone()).or_default().facts.insert(text);
    }

    /// Adds what a plan saves. A wide loop is told of by the narrow one that follows it.
    pub fn add_tape(&mut self, program: &Program, plan: &Plan, widened: &[(Site, u32)]) {
        let mut sizes = IndexMap::<(FuncId, Region), u64>::new();
        for id in program.reached() {
            let func = &program.funcs[id];
            let is_wide = |body: Region| {
                widened.iter().any(|&(site, _)| Some(site) == func[body].owner.map(|owner| (id, owner)))
            };
            for &value in &plan.funcs[id].saved {
                let home = func.home(value).expect("constants are not saved");
                let scope = func.loops_around(home).next().unwrap_or(Func::BODY);
                let calls_step = |&inst: &Inst| matches!(func[inst].op, Op::Call { callee, .. } if program.funcs[callee].is_step);
                let runs_steps = |body: Region| func[body].insts.iter().any(calls_step);
                let counts_steps = func.producer(value).is_some_and(|made| {
                    func[made].op == Op::While
                        && runs_steps(func[made].regions[0])
                        && value == func.trips(made)
                });
                let is_ours = runs_steps(scope) || counts_steps || (func.is_step && scope == Func::BODY);
                if !is_ours && !func.loops_around(home).any(is_wide) {
                    *sizes.entry((id, scope)).or_default() += func.ty(value).stride();
                    let (loc, reason) = why_saved(program, plan, id, value);
                    let text = format!(
                        "saves {} ({}): {reason}",
                        noun(func.ty(value)),
                        bytes(func.ty(value).stride())
                    );
                    self.remarks.insert((program.location(loc).clone(), text));
                }
            }
        }
        for (_, func, inst) in program.insts() {
            let text = match func[inst].op {
                Op::Undo(_) if func[inst].args.len() == 3 => {
                    "saves all the bytes that this overwrites, so that earlier loads can be repeated"
                }
                Op::Alloc(Storage::Tape { .. })
                    if func[inst].writes.is_empty()
                        && func.loops_around(func[inst].parent).next().is_some() =>
                {
                    "takes as much of the tape as this writes or allocates, in each iteration"
                }
                _ => continue,
            };
            self.remarks.insert((program.location(func[inst].loc).clone(), text.into()));
        }
        for ((id, scope), size) in sizes {
            let func = &program.funcs[id];
            match func[scope].owner {
                Some(owner) => {
                    let most =
                        &mut self.loops.entry(program.location(func[owner].loc).clone()).or_default().bytes;
                    *most = size.max(*most);
                }
                None if id == Program::ROOT => {}
                None => {
                    _ = self
                        .remarks
                        .insert((Location::of(&func.name), format!("each call saves {}", bytes(size))))
                }
            }
        }
        for &((id, inst), width) in widened {
            let at = program.location(program.funcs[id][inst].loc);
            self.loops
                .entry(at.clone())
                .or_default()
                .facts
                .insert(format!("runs {width} iterations at a time"));
        }
    }
}

fn noun(ty: Type) -> &'static str {
    match ty.scalar {
        _ if ty.lanes.is_some() => "a vector",
        Scalar::Int(1) => "a condition",
        Scalar::Int(_) => "an integer",
        Scalar::Float(_) => "a float",
        Scalar::Ptr(_) => "an address",
    }
}

/// Where a saved value comes from, and why it is not computed again.
fn why_saved(program: &Program, plan: &Plan, id: FuncId, value: Value) -> (Loc, String) {
    let func = &program.funcs[id];
    let Some(inst) = func.producer(value) else {
        let Some(owner) = func.home(value).and_then(|home| func[home].owner) else {
            return (Loc::default(), "it is an argument".into());
        };
        let next = func
            .carried(owner)
            .into_iter()
            .find(|one| one.param == value)
            .and_then(|one| func.producer(one.next));
        return (func[next.unwrap_or(owner)].loc, "each iteration replaces it".into());
    };
    let data = &func[inst];
    let reason = match data.op {
        Op::Load(_) if plan.funcs[id].overwritten.contains(&inst) => {
            let is_undone =
                |&other: &Inst| matches!(func[other].op, Op::Undo(_)) && func[other].args[1] == value;
            let writers = program.insts().filter(|&(_, func, other)| {
                !func[other].linear
                    && overwritten(&func[other]).is_some_and(|place| place.overlaps(&data.reads))
            });
            let in_same_loop = |&(other_id, _, other): &(FuncId, &Func, Inst)| {
                other_id == id
                    && func.loops_around(func[other].parent).last() == func.loops_around(data.parent).last()
            };
            match writers.max_by_key(in_same_loop) {
                _ if func[data.parent].insts.iter().any(is_undone) => {
                    "this overwrites it, and earlier loads are repeated".into()
                }
                Some((_, func, writer)) => {
                    format!("its memory may be overwritten, as at {}", program.location(func[writer].loc))
                }
                None => "its memory may change".into(),
            }
        }
        Op::If => "it comes out of a branch".into(),
        Op::For | Op::While => "it comes out of a loop".into(),
        Op::Call { .. } | Op::Opaque { .. } => "it comes out of a call".into(),
        Op::Alloc(_) => "it is that of new memory".into(),
        Op::Math(math, _) if math.is_routine() => format!("`{}` costs more than the tape does", math.name()),
        _ if cut::cost_of_repeating(func, data).is_none() => {
            "a second rounding must not change the decision".into()
        }
        _ => "that costs less than computing it again, with all that it needs".into(),
    };
    (data.loc, reason)
}
