//! Says whether steps are worth their cost for a loop.

use rustc_hash::FxHashSet;

use crate::analysis::affine::Affine;
use crate::analysis::iterations::Loops;
use crate::ir::*;
use crate::tbr::Plan;

pub struct Candidate<'a> {
    pub program: &'a Program,
    pub loops: &'a Loops<'a>,
    pub id: FuncId,
    pub inst: Inst,
    /// The loop, and all under it.
    pub inside: Vec<Site>,
}

impl<'a> Candidate<'a> {
    pub fn new(program: &'a Program, loops: &'a Loops<'a>, (id, inst): Site) -> Self {
        Self { program, loops, id, inst, inside: program.insts_under(id, inst).collect() }
    }

    pub fn func(&self) -> &'a Func {
        &self.program.funcs[self.id]
    }

    pub fn body(&self) -> Region {
        self.func()[self.inst].regions[0]
    }

    pub fn insts(&self) -> impl Iterator<Item = &'a InstData> {
        self.inside.iter().map(|&site| &self.program[site])
    }

    pub fn has_tape(&self, plan: &Plan) -> bool {
        self.inside.iter().any(|&(id, inst)| {
            let func = &self.program.funcs[id];
            let params = func[inst].regions.iter().flat_map(|&region| &func[region].params);
            let results = func[inst].results.iter().filter(|_| (id, inst) != (self.id, self.inst));
            params.chain(results).any(|value| plan.funcs[id].saved.contains(value))
        })
    }

    /// Whether each iteration reads tangents that the one before wrote to memory.
    pub fn evolves(&self) -> bool {
        let (mut read, mut written) = (Classes::default(), Classes::default());
        for data in self.insts().filter(|data| data.linear) {
            read.add(&data.reads);
            written.add(&data.writes);
        }
        let both: Vec<_> = written.iter().filter(|&class| read.contains(class)).collect();
        !both.is_empty() && {
            let iterations = self.loops.iterations(self.id, self.inst);
            both.into_iter()
                .any(|class| !iterations.scratch.contains(class) && !iterations.local.contains(class))
        }
    }

    /// An innermost loop that walks through memory saves no more than a few times what it touches.
    pub fn can_outgrow_data(&self) -> bool {
        let walks = |data: &InstData| {
            let step = || Affine::of(self.func(), data.args[0]).step(self.func(), self.body());
            matches!(data.op, Op::Load(_) | Op::Store(_) | Op::Accumulate(..))
                && step().is_some_and(|step| step != 0)
        };
        !self.func().is_innermost(self.inst) || !self.insts().any(walks)
    }

    /// Whether the lengths of its inner loops follow its counters, as in a factorisation or a blocked
    /// product. It then ends with its data, where a simulation may go on.
    pub fn works_through_data(&self) -> bool {
        let params = self.func()[self.body()].params.iter().filter(|&&param| self.func().ty(param).is_int());
        let (mut follows, mut known) = (FxHashSet::from_iter(params.map(|&param| (self.id, param))), 0);
        while known < follows.len() {
            known = follows.len();
            for &(id, inst) in &self.inside {
                let data = &self.program[(id, inst)];
                let passes = |position: usize| follows.contains(&(id, data.args[position]));
                let reached: Vec<_> = match data.op {
                    Op::For if (id, inst) != (self.id, self.inst) && passes(0) => return true,
                    Op::Call { callee, .. } => {
                        let params = self.program.funcs[callee].params().iter().enumerate();
                        params
                            .filter(|&(position, _)| passes(position))
                            .map(|(_, &param)| (callee, param))
                            .collect()
                    }
                    Op::Int(..) | Op::Select | Op::Freeze | Op::Cast(_)
                        if (0..data.args.len()).any(passes) =>
                    {
                        vec![(id, data.results[0])]
                    }
                    _ => continue,
                };
                follows.extend(reached);
            }
        }
        false
    }

    /// Whether a copy of it without a tape reaches the same state, and is worth compiling.
    pub fn can_shed(&self) -> bool {
        const LONG: usize = 1_500;
        let (source, ours) = (self.loops.program, FastMath::REASSOC | FastMath::VECTOR);
        let is_exact = |site: Site| !matches!(source[site].op, Op::Math(_, flags) if !ours.contains(flags));
        self.inside.len() <= LONG
            && !self.insts().any(|data| matches!(data.op, Op::Call { .. }))
            && source.insts_under(self.id, self.inst).all(is_exact)
    }
}
