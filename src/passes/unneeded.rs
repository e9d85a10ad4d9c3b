//! Finds the primal stores that the caller has said it does not need, where nothing reads them later.

use rustc_hash::FxHashSet;

use crate::analysis::boundary::Boundary;
use crate::analysis::effects::Summaries;
use crate::analysis::places::Memory;
use crate::analysis::points_to::Origin;
use crate::ir::*;
use crate::request::Activity;

/// The stores of a program that has been analysed as `memory`.
pub fn stores(program: &Program, memory: &Memory, boundary: &Boundary) -> FxHashSet<(FuncId, Inst)> {
    let is_unneeded = |object| {
        let origin = memory.points_to.objects[object].origin;
        matches!(origin, Origin::Argument(k) if boundary.inputs[k].activity == Activity::DuplicatedNoNeed)
    };
    let mut found = FxHashSet::default();
    Summaries::new(program, |id, inst| Some(&program.funcs[id][inst].reads)).for_each_with_later(
        |id, inst, read_later| {
            let data = &program.funcs[id][inst];
            if let Op::Store(access) | Op::Copy { access, .. } | Op::Fill(access) = data.op
                && !access.is_pinned()
                && !read_later.touches(&data.writes)
                && memory.objects_of(id, data.args[0]).next().is_some()
                && memory.objects_of(id, data.args[0]).all(is_unneeded)
            {
                found.insert((id, inst));
            }
        },
    );
    found
}
