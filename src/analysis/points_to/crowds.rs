//! Keeps the sets small. Where one value may point to a crowd of objects, they become one object.
//!
//! A load costs the square of a set's size, and so does all that is later derived from a copy.
//! Objects that meet so often are seldom told apart by anything else.

use std::mem::take;

use indexmap::IndexMap;

use super::solver::{Solver, include};
use super::{Object, Origin, Pointer, Targets};
use crate::ir::SymbolKind;

/// So many objects that are alike make a crowd.
const CROWD: usize = 12;
/// Beyond this many objects in a set, all allocations are alike.
const THRONG: usize = 48;

/// Objects of a family can be merged, and lose least by it.
#[derive(PartialEq, Eq, Hash)]
enum Family {
    /// Allocations of one size, which stands in for their type.
    Allocated(Option<i64>),
    /// What lies behind one argument or one variable.
    Behind(Origin),
    /// Constants that hold no address.
    Text,
}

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
            let mut families = IndexMap::<Family, Vec<Object>>::new();
            for &Pointer { object, .. } in targets {
                let family = match self.result.objects[object].origin {
                    Origin::Allocated(id, inst) => {
                        let func = &self.program.funcs[id];
                        Family::Allocated(func.as_int(func[inst].args[0]).filter(|_| targets.len() <= THRONG))
                    }
                    Origin::Behind(..) => Family::Behind(self.result.source(object).0),
                    Origin::Global(symbol) if matches!(&self.program.symbols[symbol].kind, SymbolKind::Constant { addresses } if addresses.is_empty()) => {
                        Family::Text
                    }
                    Origin::Global(_) | Origin::Argument(_) | Origin::World => continue,
                };
                families.entry(family).or_default().push(object);
            }
            families.values().filter(|crowd| crowd.len() > CROWD).for_each(|crowd| self.merge(crowd));
        }
    }

    /// Lets an object, and all behind it, stand for several.
    pub fn generalise(&mut self, object: Object) {
        if self.result.objects[object].is_single {
            for other in self.result.reachable([object]) {
                self.result.objects[other].is_single = false;
            }
            let now = self.tick();
            self.grown.fill(now);
        }
    }

    fn merge(&mut self, crowd: &[Object]) {
        let now = self.tick();
        self.generalise(crowd[0]);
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
