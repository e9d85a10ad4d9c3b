//! Calls through pointers, which become a choice among direct calls:
//!
//! ```text
//! p(x)   =>   if p == f { f(x) } else if p == g { g(x) } else { stop, or p(x) as unknown code }
//! ```

use std::fmt::Display;

use indexmap::{IndexMap, IndexSet};

use super::{Lifted, Lifter};
use crate::analysis::points_to::{Origin, PointsTo};
use crate::ir::*;
use crate::llvm::bridge::Bridge;
use crate::llvm::raw::{Ty, Val};
use crate::llvm::reach::fits;
use crate::refusal::Reason;

/// Which calls through pointers from outside the request are compared with each function that they
/// could be, and stop the program if they are none. The rest are of unknown code, which no derivative
/// may pass through.
pub enum Stops {
    At(Vec<Ty>),
    Everywhere,
}

impl Stops {
    fn at(&self, call: Val) -> bool {
        match self {
            Self::At(types) => types.contains(&call.called_type()),
            Self::Everywhere => true,
        }
    }

    /// Adds the calls of one type, or else all.
    pub fn widen(&mut self, ty: Option<Ty>) {
        match (&mut *self, ty) {
            (Self::At(types), Some(ty)) => types.push(ty),
            _ => *self = Self::Everywhere,
        }
    }
}

/// Why no derivative may pass through a call of unknown code.
pub fn stranger_obstacle(ty: impl Display) -> Reason {
    Reason::Unsupported(format!(
        "a call through a pointer to a function that is not in this module (its type is `{ty}`)"
    ))
}

/// A call through a pointer that may come from outside the request.
pub struct OpenCall {
    pub ty: Ty,
    /// Whether the program stops if the callee is not in the module.
    pub stops: bool,
    /// Whether it does not, but would under wider [`Stops`].
    pub could_stop: bool,
}

#[derive(Clone, Default)]
struct Choice {
    known: IndexSet<Val>,
    /// Whether the pointer may come from outside the request.
    open: bool,
}

impl Choice {
    fn may_call_stranger(&self, call: Val, stops: &Stops) -> bool {
        self.open && (!stops.at(call) || self.known.is_empty())
    }
}

/// What each indirect call is known to reach.
#[derive(Default)]
pub struct Callees(IndexMap<Val, Choice>);

/// An indirect call, and its pointer in the lifted program.
pub type Site = (Val, FuncId, Value);

impl Callees {
    /// Adds what the pointers of a lifted program may be. Says whether anything was new.
    /// `stored` holds the functions that a pointer from outside may be.
    pub fn extend(
        &mut self,
        program: &Program,
        bridge: &Bridge,
        sites: &[Site],
        stored: &[Val],
        stops: &Stops,
    ) -> bool {
        if sites.is_empty() {
            return false;
        }
        let (points_to, mut grew) = (PointsTo::new(program, &[]), false);
        for &(call, id, pointer) in sites {
            let choice = self.0.entry(call).or_default();
            let before = (choice.known.len(), choice.open);
            let fits = |function: &Val| fits(call, *function);
            for target in points_to.of(id, pointer) {
                match points_to.objects[target.object].origin {
                    Origin::Global(symbol) => choice.known.extend(Some(bridge.globals[symbol]).filter(fits)),
                    Origin::Allocated(..) => {}
                    Origin::Argument(_) | Origin::Behind(..) | Origin::World => choice.open = true,
                }
            }
            if choice.open && stops.at(call) {
                choice.known.extend(stored.iter().copied().filter(fits));
            }
            grew |= before != (choice.known.len(), choice.open);
        }
        grew
    }

    pub fn open_calls(&self, stored: &[Val], stops: &Stops) -> Vec<OpenCall> {
        let open = self.0.iter().filter(|(_, choice)| choice.open);
        open.map(|(&call, choice)| {
            let (ty, stops) = (call.called_type(), !choice.may_call_stranger(call, stops));
            let could_stop = !stops && stored.iter().any(|&function| fits(call, function));
            OpenCall { ty, stops, could_stop }
        })
        .collect()
    }
}

impl Lifter<'_, '_, '_> {
    pub(super) fn indirect_call(&mut self, call: Val) -> Lifted<Values> {
        let pointer = self.one(call.callee())?;
        self.shared.indirect.push((call, self.id, pointer));
        let choice = self.shared.callees.0.get(&call).cloned().unwrap_or_default();
        let may_call_stranger = choice.may_call_stranger(call, self.shared.stops);
        self.try_callees(call, pointer, &Vec::from_iter(choice.known), may_call_stranger)
    }

    fn try_callees(
        &mut self,
        call: Val,
        pointer: Value,
        callees: &[Val],
        may_call_stranger: bool,
    ) -> Lifted<Values> {
        let Some((&callee, others)) = callees.split_first() else {
            if may_call_stranger {
                return self.opaque(call, Effect::Unknown, Some(stranger_obstacle(call.called_type())));
            }
            self.b.inst(Op::Stop(Fault::UnknownCallee), &[], &[]);
            return Ok(self.types(call.ty())?.into_iter().map(|ty| self.b.zero(ty)).collect());
        };
        let address = self.one(callee)?;
        let is_callee = self.b.compare(Predicate::EQ, pointer, address);
        let (outer, regions) = (self.b.region, [self.b.new_region(), self.b.new_region()]);
        self.b.region = regions[0];
        self.b[regions[0]].yields = self.direct_call(call, callee)?.into_vec();
        self.b.region = regions[1];
        self.b[regions[1]].yields = self.try_callees(call, pointer, others, may_call_stranger)?.into_vec();
        self.b.region = outer;
        Ok(self.b.control(Op::If, &[is_callee], &regions))
    }
}
