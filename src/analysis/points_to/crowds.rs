//! Keeps the sets small. Where one value may point to a crowd of objects, they become one object.
//!
//! A load costs the square of a set's size, and so does all that is later derived from a copy.
//! Objects that meet so often are seldom told apart by anything else.

use std::mem::take;

use indexmap::IndexMap;

use super::solver::{Solver, include};
use super::{Object, Origin, Pointer, Targets};

const CROWD: usize = 16;

/// Replaces some objects, which are in order, by the first of them. Says whether any was there.
fn rename(targets: &mut Targets, crowd: &[Object]) -> bool {
    let is_renamed = |pointer: &Pointer| crowd[1..].binary_search(&pointer.object).is_ok();
    let renamed: Targets = targets
        .iter()
        .filter(|p| is_renamed(p))
        .map(|&pointer| Pointer { object: crowd[0], ..pointer })
        .collect();
    targets.retain(|pointer| !is_renamed(pointer));
    include(targets, &renamed);
    !renamed.is_empty()
}

impl Solver<'_> {
    pub fn merge_crowds(&mut self) {
        while let Some(var) = self.crowded.pop() {
            let targets = &self.result.targets[var];
            if targets.len() <= CROWD {
                continue;
            }
            // Allocations are alike, and so is all that lies behind one argument or one variable.
            let mut families = IndexMap::<Option<Origin>, Vec<Object>>::new();
            for &Pointer { object, .. } in targets {
                match self.result.objects[object].origin {
                    Origin::Allocated(..) => families.entry(None).or_default().push(object),
                    Origin::Behind(..) => {
                        families.entry(Some(self.result.source(object).0)).or_default().push(object)
                    }
                    Origin::Global(_) | Origin::Argument(_) | Origin::World => {}
                }
            }
            families.values().filter(|crowd| crowd.len() > CROWD).for_each(|crowd| self.merge(crowd));
        }
    }

    fn merge(&mut self, crowd: &[Object]) {
        let now = self.tick();
        for &object in &crowd[1..] {
            self.result.objects[crowd[0]].escaped |= self.result.objects[object].escaped;
            for (at, targets) in take(&mut self.result.objects[object].contents) {
                self.write(crowd[0], at, &targets);
            }
        }
        for (targets, grown) in self.result.targets.iter_mut().zip(&mut self.grown) {
            if rename(targets, crowd) {
                *grown = now;
            }
        }
        for data in self.result.objects.values_mut() {
            if data.contents.values_mut().fold(false, |any, targets| rename(targets, crowd) | any) {
                data.grown = now;
            }
        }
        for object in self.result.by_origin.values_mut().filter(|object| crowd.contains(object)) {
            *object = crowd[0];
        }
    }
}
