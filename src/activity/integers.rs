//! Follows the derivatives that meet integer arithmetic, as a hash of a float's bits is.

use super::graph::{Direction, Edge, Flow, Node};
use super::{Activity, Planes};
use crate::analysis::bytes::moves_bytes;
use crate::analysis::float_tricks::rebuilt_from;
use crate::ir::*;

impl Activity<'_> {
    /// Lets derivatives into the floats that are rebuilt from the bits of others, which have no rule.
    /// Any other conversion of an integer is constant between jumps.
    pub(super) fn connect_mantissas(&mut self) {
        for (id, func, inst) in self.program.insts() {
            let data = &func[inst];
            if rebuilt_from(func, data).is_some_and(|bits| !self.kinds.may_be_integer(self.node(id, bits))) {
                let (from, to) = (self.node(id, data.args[0]), self.node(id, data.results[0]));
                let flow = Flow::Convert(Planes::FLOATS, Planes::declared(func.ty(data.results[0])));
                self.graph.add(Edge { from, to, flow, site: (id, inst) });
            }
        }
    }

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
