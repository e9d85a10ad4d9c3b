//! Sorts the blocks of a loop into those that end with an iteration, and those that may outlast it.

use rustc_hash::FxHashSet;

use super::{Iterations, Loops};
use crate::analysis::points_to::Object;
use crate::ir::*;

impl Loops<'_> {
    /// Fills in `local` and `lasting`. `carries` says which classes may pass between iterations.
    pub(super) fn sort_blocks(&self, (id, inst): Site, carries: impl Fn(Class) -> bool) -> Iterations {
        let (program, memory, mut sorted) = (self.program, self.memory, Iterations::default());
        let objects = |site: Site| {
            let data = &program[site];
            let block = match data.op {
                Op::Alloc(_) => Some(data.results[0]),
                Op::Free(_) => Some(data.args[0]),
                _ => None,
            };
            block.into_iter().flat_map(move |block| memory.objects_of(site.0, block))
        };
        let declared = declared_in(&program.funcs[id], inst);
        let allocated: Vec<_> = program.insts_under(id, inst).flat_map(objects).collect();
        if declared.is_empty() && allocated.is_empty() {
            return sorted;
        }

        let is_outside = |site: Site| site != (id, inst) && !(site.0 == id && declared.contains(&site.1));
        let (outside, whole) = (self.touched_where(is_outside), |object: Object| memory.whole([object]));
        let is_own =
            |object: Object| memory.points_to.is_allocated(object) && !outside.touches(&whole(object));
        let holders = memory
            .points_to
            .objects
            .keys()
            .filter(|&object| !is_own(object) && whole(object).classes().any(&carries));
        let (func, uses) = (&program.funcs[id], program.funcs[id].use_counts(program[(id, inst)].regions[0]));
        let carried = func.carried(inst).into_iter().filter(|one| uses.contains_key(&one.param));
        let roots = carried.flat_map(|one| memory.objects_of(id, one.next)).chain(holders);
        let passed_on: FxHashSet<_> = memory.points_to.reachable(roots).into_iter().collect();

        let is_local = |&object: &Object| is_own(object) && !passed_on.contains(&object);
        let (local, lasting): (Vec<_>, Vec<_>) = allocated.into_iter().partition(is_local);
        let variables = declared.iter().flat_map(|&block| objects((id, block))).filter(is_local);
        sorted.local.add(&memory.with_shadows(&memory.whole(local.into_iter().chain(variables))));
        sorted.lasting.add(&memory.with_shadows(&memory.whole(lasting)));
        sorted
    }

    /// What the caller can see, and what the code that `enters` admits may touch on its way to a return.
    fn touched_where(&self, enters: impl Fn(Site) -> bool) -> Classes {
        let (program, mut touched) = (self.program, self.program.visible.clone());
        for site in program.insts_from(Program::ROOT, &program.funcs[Program::ROOT][Func::BODY].insts, enters)
        {
            if !matches!(program[site].op, Op::Exit { .. }) {
                [&program[site].reads, &program[site].writes]
                    .into_iter()
                    .for_each(|place| touched.add(place));
            }
        }
        touched
    }
}

/// The variables that are allocated before a loop, but start anew within each iteration.
fn declared_in(func: &Func, inst: Inst) -> FxHashSet<Inst> {
    let is_inside = |&region: &Region| func.is_within(region, func[inst].regions[0]);
    let declared = func.lifetimes.iter().filter(|(_, regions)| regions.iter().all(is_inside));
    declared.filter_map(|(&block, _)| func.producer(block)).collect()
}
