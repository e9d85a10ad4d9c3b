//! Memory that the caller marked constant, but in which the program keeps active values.
//!
//! Models have scratch members and caches. Such memory gets a side shadow, looked up by address.
//! Two constant pointers may be one, so a value that is stored through any may be read through all.

use rustc_hash::FxHashSet;

use super::graph::{Edge, Flow, Node};
use super::{Activity, Planes, Shadow};
use crate::analysis::boundary::Boundary;
use crate::analysis::points_to::{Object, Origin};
use crate::ir::{Op, Program, Runs, SymbolKind};

/// How an object without a shadow of the caller's may overlap others.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Overlap {
    #[default]
    Never,
    /// A variable whose address may be in any constant pointer.
    Variable,
    /// What a constant pointer points to.
    Pointee,
    /// The same, on a GPU that the host drives.
    OnGpu,
}

impl Activity<'_> {
    /// The nodes that hold all that is stored in pointees, in variables, and on a GPU.
    fn pools(&self) -> [Node; 3] {
        [0, 1, 2].map(|index| self.graph.spare(index))
    }

    pub(super) fn connect_constant_memory(&mut self, boundary: &Boundary) {
        for (object, data) in &self.memory.points_to.objects {
            self.overlaps[object] = match data.origin {
                _ if self.is_duplicated(object, boundary) => Overlap::Never,
                Origin::Argument(k) if !boundary.inputs[k].exclusive => Overlap::Pointee,
                Origin::Behind(..) => Overlap::Pointee,
                Origin::Global(symbol)
                    if let SymbolKind::Variable { exposed: true, .. } = self.program.symbols[symbol].kind =>
                {
                    Overlap::Variable
                }
                _ => Overlap::Never,
            };
        }
        for &object in self.on_gpu.iter().filter(|_| self.program.funcs[Program::ROOT].runs == Runs::Host) {
            if self.overlaps[object] == Overlap::Pointee {
                self.overlaps[object] = Overlap::OnGpu;
            }
        }
        let [pointees, variables, on_gpu] = self.pools();
        let mut edges = Vec::new();
        for (cell, &object) in self.memory.cells.owners.iter().enumerate() {
            let (into, from): (_, &[_]) = match self.overlaps[object] {
                Overlap::Never => continue,
                Overlap::Variable => (variables, &[pointees]),
                Overlap::Pointee => (pointees, &[pointees, variables]),
                Overlap::OnGpu => (on_gpu, &[on_gpu]),
            };
            let cell = self.graph.cell(cell);
            let moves = |edge: &&Edge| matches!(edge.flow, Flow::Move(_));
            let pooled = |edge: &Edge| {
                let (func, data) =
                    (&self.program.funcs[edge.site.0], &self.program.funcs[edge.site.0][edge.site.1]);
                let moved = data.results.first().or(data.args.get(1));
                let is_pointer = moved.is_some_and(|&value| func.ty(value).is_ptr())
                    && !matches!(data.op, Op::Copy { .. });
                Edge {
                    flow: Flow::Move(if is_pointer { Planes::FLOATS | Planes::LINK } else { Planes::FLOATS }),
                    ..*edge
                }
            };
            edges.extend(
                self.graph.arriving(cell).filter(moves).map(|edge| Edge { to: into, ..pooled(edge) }),
            );
            for read in self.graph.leaving(cell).filter(moves) {
                edges.extend(from.iter().map(|&from| Edge { from, to: cell, ..pooled(read) }));
            }
        }
        edges.into_iter().for_each(|edge| self.graph.add(edge));
    }

    /// The planes that are live in memory that may be the same as an object.
    pub(super) fn overlapping_planes(&self, object: Object) -> Planes {
        let pools = match self.overlaps[object] {
            Overlap::Never => 0..0,
            Overlap::Variable | Overlap::Pointee => 0..2,
            Overlap::OnGpu => 2..3,
        };
        self.pools()[pools].iter().map(|&pool| self.live(pool)).collect()
    }

    /// Gives a shadow of its own to each allocation that would otherwise be written by address, since
    /// what is left there would outlive it. Says whether any was new.
    pub(super) fn keep_allocations_off_side(&mut self) -> bool {
        let objects = &self.memory.points_to.objects;
        let sided: FxHashSet<_> = objects.keys().filter(|&object| self.has_side_shadow(object)).collect();
        let mut changed = false;
        for (id, func, inst) in self.program.insts().filter(|_| !sided.is_empty()) {
            let written = || self.memory.objects_of(id, func[inst].args[0]);
            if matches!(func[inst].op, Op::Store(_) | Op::Copy { .. })
                && written().any(|object| sided.contains(&object))
            {
                for object in
                    written().filter(|&object| matches!(objects[object].origin, Origin::Allocated(..)))
                {
                    if self.shadows[object] == Shadow::None {
                        (self.shadows[object], changed) = (Shadow::Private, true);
                    }
                }
            }
        }
        changed
    }

    /// Whether an object's shadow is found by address where a pointer to it has no link. That
    /// includes scratch memory for which the caller's shadow has a null pointer.
    pub fn has_side_shadow(&self, object: Object) -> bool {
        let is_scratch = |cell| {
            let node = self.graph.cell(cell);
            let carries = |node: Node| self.live(node).has_floats();
            self.graph.arriving(node).any(|edge| carries(edge.from))
                && self.graph.leaving(node).any(|edge| carries(edge.to))
        };
        match (self.shadows[object], self.memory.points_to.objects[object].origin) {
            (Shadow::Side, _) => true,
            (Shadow::Public, Origin::Behind(..)) => self.memory.cells.of(object).any(is_scratch),
            _ => false,
        }
    }
}
