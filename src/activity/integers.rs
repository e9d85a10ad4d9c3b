//! Follows the derivatives that meet integer arithmetic, as a hash of a float's bits is.

use super::graph::{Direction, Edge, Flow, Node};
use super::{Activity, Planes};
use crate::analysis::bytes::moves_bytes;
use crate::ir::*;

impl Activity<'_> {
    /// The results of the integer operations that do more than move bytes.
    pub(super) fn integer_arithmetic(&self) -> impl Iterator<Item = Node> {
        let computes = |func: &Func, data: &InstData| {
            matches!(data.op, Op::Int(..) | Op::Cast(Cast::SExt) | Op::Opaque { effect: Effect::Pure, .. })
                && !moves_bytes(func, data)
        };
        (self.program.insts().filter(move |&(_, func, inst)| computes(func, &func[inst]))).flat_map(
            move |(id, func, inst)| func[inst].results.iter().map(move |&result| self.node(id, result)),
        )
    }

    pub(super) fn find_spoilt(&mut self) {
        let mut spoilt = vec![Planes::empty(); self.graph.nodes()];
        let sources = self.integer_arithmetic().map(|node| (node, self.live(node) & Planes::FLOATS));
        let only_moves =
            |edge: &Edge| if let Flow::Move(_) = edge.flow { edge.flow } else { Flow::Move(Planes::empty()) };
        self.graph.spread(&mut spoilt, sources, &[Direction::Forward], only_moves);
        self.spoilt = spoilt;
    }

    pub fn may_be_spoilt(&self, id: FuncId, value: Value) -> bool {
        self.spoilt.get(self.node(id, value)).is_some_and(|planes| !planes.is_empty())
    }

    /// Whether a value may come from an address, wanted or not.
    pub fn may_be_link(&self, id: FuncId, value: Value) -> bool {
        self.varied[self.node(id, value)].has_link()
    }
}
