//! Finds the caller's objects in which every write can be taken for one of floats. The program checks
//! that as it runs.

use rustc_hash::FxHashSet;

use super::Activity;
use crate::analysis::points_to::{Object, Origin};

impl Activity<'_> {
    /// The caller's objects that seem to get no new pointers: no store certainly puts one there, or
    /// else it does so where floats certainly are, or behind such a place, and so is dead code.
    pub(super) fn without_pointer_stores(&self) -> FxHashSet<Object> {
        let (points_to, cells) = (&self.memory.points_to, &self.memory.cells);
        let (mut pointers, mut floats) = (FxHashSet::default(), FxHashSet::default());
        for (id, func, inst) in self.program.insts() {
            match points_to.certain_access(id, func, inst) {
                Some((only, ty)) if ty.is_float() => floats.insert(cells.at(only, 0)),
                Some((only, ty)) if ty.is_ptr() && func[inst].results.is_empty() => {
                    pointers.insert(cells.at(only, 0))
                }
                _ => continue,
            };
        }
        let is_behind_floats = |object: Object| {
            let steps =
                std::iter::successors(points_to.step_to(object), |step| points_to.step_to(step.object));
            steps.into_iter().any(|step| floats.contains(&cells.at(step, 0)))
        };
        let is_sealed = |&object: &Object| {
            matches!(points_to.source(object).0, Origin::Argument(_))
                && (is_behind_floats(object)
                    || cells.of(object).all(|cell| floats.contains(&cell) || !pointers.contains(&cell)))
        };
        points_to.objects.keys().filter(is_sealed).collect()
    }
}
