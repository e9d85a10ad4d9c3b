//! Refuses the derivatives that would have to pass through unknown code.

use super::Activity;
use super::graph::Node;
use crate::ir::{Effect, Op};
use crate::refusal::Refusal;

impl Activity<'_> {
    /// If derivatives pass through unknown code, finds the call that is given them or else the first.
    pub(super) fn blame_unknown_code(&self) -> Option<Refusal> {
        if !self.live(self.graph.world(self.memory)).has_floats() {
            return None;
        }
        let is_varied = |node: Node| self.varied[node].has_floats();
        let mut calls: Vec<_> = (self.program.insts())
            .filter_map(|(id, func, inst)| match func[inst].op {
                Op::Opaque { handle, effect: Effect::Unknown } => Some((id, inst, handle)),
                _ => None,
            })
            .collect();
        calls.sort_by_cached_key(|&(id, inst, _)| {
            let (data, points_to) = (&self.program.funcs[id][inst], &self.memory.points_to);
            let reached =
                points_to.reachable(data.args.iter().flat_map(|&arg| self.memory.objects_of(id, arg)));
            let gives = data.results.iter().any(|&value| self.useful[self.node(id, value)].has_floats());
            let takes = data.args.iter().any(|&arg| is_varied(self.node(id, arg)));
            let reaches = reached.into_iter().any(|object| self.is_linked(object));
            (!(takes || reaches), !gives)
        });
        let (id, inst, handle) = *calls.first()?;
        Some(self.refuse(self.program.obstacles[&handle].clone(), (id, inst)))
    }
}
