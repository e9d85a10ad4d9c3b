//! The call graph's cycles.

use cranelift_entity::SecondaryMap;
use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;

use crate::ir::{FuncId, Program};

pub struct Cycles {
    /// Sets of functions that can all call one another, callees first. Most have one member.
    pub groups: Vec<Vec<FuncId>>,
    pub group_of: SecondaryMap<FuncId, usize>,
}

impl Cycles {
    pub fn new(program: &Program) -> Self {
        let mut graph = DiGraphMap::<FuncId, ()>::new();
        for id in program.reached() {
            graph.add_node(id);
            program.calls(id).for_each(|(_, callee)| _ = graph.add_edge(id, callee, ()));
        }
        let (groups, mut group_of) = (kosaraju_scc(&graph), SecondaryMap::new());
        for (index, group) in groups.iter().enumerate() {
            group.iter().for_each(|&id| group_of[id] = index);
        }
        Self { groups, group_of }
    }

    /// Whether a call can lead back to its caller.
    pub fn is_recursive(&self, caller: FuncId, callee: FuncId) -> bool {
        self.group_of[caller] == self.group_of[callee]
    }
}
