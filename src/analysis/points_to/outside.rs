//! The memory that the program did not make: the caller's, and that of unknown code.

use super::solver::{Solver, include};
use super::{Object, Origin, Pointer, PointsTo, Targets};
use crate::analysis::congruence::Congruence;
use crate::ir::SymbolKind;

/// Beyond this many links from an argument, the caller's memory is one object.
const DEPTH: u8 = 3;
/// Beyond this many objects of the caller's, new ones are no longer told apart by offset.
const CALLER_OBJECTS: usize = 200;

impl Solver<'_> {
    pub fn escape(&mut self, targets: &[Pointer]) {
        for pointer in targets {
            if !std::mem::replace(&mut self.result.objects[pointer.object].escaped, true) {
                self.tick();
            }
        }
    }

    /// Unknown code reaches whatever escaped objects point to, and may leave its own addresses there.
    pub fn spread_escapes(&mut self) {
        let escaped: Vec<_> =
            self.result.objects.iter().filter(|(_, data)| data.escaped).map(|(object, _)| object).collect();
        let world = Pointer { object: PointsTo::WORLD, at: Congruence::ANY };
        for object in self.result.reachable(escaped) {
            self.escape(&[Pointer { object, ..world }]);
            if self.is_mutable(object) {
                self.write(object, Congruence::ANY, &[world]);
            }
        }
    }

    /// Two constant objects may be one, or one a part of the other. So an address that the program
    /// stores in any may be wherever it reads an address from another.
    pub fn share_stored_addresses(&mut self) {
        let objects = &self.result.objects;
        let is_constant = |&object: &Object| matches!(self.result.source(object).0, Origin::Argument(k) if self.inputs.get(k).is_some_and(|input| !input.activity.has_shadow()));
        let is_stored = |pointer: &&Pointer| match objects[pointer.object].origin {
            Origin::Allocated(..) => true,
            Origin::Argument(_) | Origin::Behind(..) => !is_constant(&pointer.object),
            Origin::Global(symbol) => {
                matches!(self.program.symbols[symbol].kind, SymbolKind::Variable { .. })
            }
            Origin::World => false,
        };
        let (mut stored, mut fields) = (Targets::new(), Vec::new());
        for object in objects.keys().filter(is_constant) {
            for (&at, targets) in &objects[object].contents {
                include(&mut stored, &targets.iter().filter(is_stored).copied().collect::<Targets>());
                fields.push((object, at));
            }
        }
        fields.into_iter().for_each(|(object, at)| self.write(object, at, &stored));
    }

    pub fn is_mutable(&self, object: Object) -> bool {
        match self.result.objects[object].origin {
            Origin::Global(symbol) => {
                matches!(self.program.symbols[symbol].kind, SymbolKind::Variable { .. })
            }
            _ => true,
        }
    }

    /// Notes that memory from before the call may hold an address at `at`.
    pub fn reveal(&mut self, object: Object, at: Congruence, is_typed: bool) {
        if !is_typed && self.float_arrays.contains(&self.result.path(object)) {
            return;
        }
        let (origin, depth) = self.result.source(object);
        if matches!(origin, Origin::Allocated(..) | Origin::World) || !self.is_mutable(object) {
            return;
        }
        let precise = Origin::Behind(object, (at.stride == 0).then_some(at.offset));
        let behind = match self.result.object(precise) {
            Some(object) => Pointer { object, at: Congruence::ZERO },
            None if depth == DEPTH || (depth > 0 && self.behind >= CALLER_OBJECTS) => {
                self.generalise(object);
                Pointer { object, at: Congruence::ZERO }
            }
            None => {
                self.behind += 1;
                self.pointer_to(if self.behind > CALLER_OBJECTS {
                    Origin::Behind(object, None)
                } else {
                    precise
                })
            }
        };
        self.write(object, at, &[behind]);
    }

    /// Unknown code can name the globals that are not local, and reach any through a callback.
    pub fn expose_globals(&mut self) {
        let globals = |wanted: &dyn Fn(&SymbolKind) -> bool| -> Vec<Pointer> {
            let symbols = self.program.symbols.iter().filter(|(_, data)| wanted(&data.kind));
            let objects = symbols.filter_map(|(symbol, _)| self.result.object(Origin::Global(symbol)));
            objects.map(|object| Pointer { object, at: Congruence::ANY }).collect()
        };
        let functions = globals(&|kind| matches!(kind, SymbolKind::Function));
        let calls_back = functions.iter().any(|function| self.result.objects[function.object].escaped);
        let exposed =
            globals(&|kind| matches!(kind, SymbolKind::Variable { local, .. } if calls_back || !local));
        self.escape(&exposed);
    }
}
