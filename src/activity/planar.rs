//! Decides where the planes of a shadow are kept apart.
//!
//! A *plain* shadow has the layout of its primal, and all planes share it. That fails where adjoints
//! of two kinds of float meet in the same bytes, and where one access may reach a seed of the
//! caller's or a link of ours. The objects concerned get *planar* shadows, with a copy of the layout
//! for each plane. So an imprecise analysis costs time, and not the derivative.
//!
//! The caller's shadows are always plain. To read them as every plane that they may hold is right,
//! since only the true plane is ever used. A write must choose.

use super::{Activity, Planes, Shadow};
use crate::analysis::cells::{Cell, Touch};
use crate::analysis::points_to::{Object, Origin, Pointer};
use crate::ir::*;
use crate::request::Mode;

/// Bytes that an instruction treats alike, wherever they are.
struct Stretch {
    objects: Vec<Object>,
    planes: Planes,
    /// Whether they may be in a shadow of the caller's.
    public: bool,
    /// For a write, the planes that it may bring.
    written: Option<Planes>,
}

impl Activity<'_> {
    fn stretch(&self, (id, inst): (FuncId, Inst), cells: Vec<Cell>, written: Option<Planes>) -> Stretch {
        let mut objects: Vec<_> = cells.iter().map(|&cell| self.memory.cells.owners[cell]).collect();
        objects.dedup();
        let planes = cells.into_iter().map(|cell| self.held(cell, id, inst)).collect();
        let public = objects.iter().any(|&object| self.shadows[object] == Shadow::Public);
        Stretch { objects, planes, public, written }
    }

    /// Whether a copy or a fill can be mirrored field by field. One of unknown length is otherwise
    /// mirrored whole, which is faster, but which the caller's shadows may not allow.
    pub fn is_written_by_field(&self, touch: &Touch) -> bool {
        let is_public = |pointer: &Pointer| self.shadows[pointer.object] == Shadow::Public;
        touch.size.is_some() || (self.memory.cells.is_periodic(touch) && touch.at.iter().any(is_public))
    }

    fn stretches(&self) -> Vec<Stretch> {
        let (cells, mut all) = (&self.memory.cells, Vec::new());
        for (id, func, inst) in self.program.insts() {
            let Some(touch) = Touch::of(&self.memory.points_to, id, func, inst) else { continue };
            let (data, site) = (&func[inst], (id, inst));
            match data.op {
                Op::Load(_) if self.of(id, data.results[0]).is_empty() => {}
                Op::Load(_) | Op::Store(_) => {
                    let stored = data.args.get(1).map(|&value| self.of(id, value));
                    all.push(self.stretch(site, cells.touched(&touch, &touch.at), stored));
                }
                _ => {
                    let mut add = |cells_at: &dyn Fn(&[Pointer]) -> Vec<Cell>| {
                        let source = self.stretch(site, cells_at(&touch.source), None);
                        all.extend([self.stretch(site, cells_at(&touch.at), Some(source.planes)), source]);
                    };
                    if !self.is_written_by_field(&touch) {
                        add(&|pointers| cells.touched(&touch, pointers));
                        continue;
                    }
                    for piece in cells.pieces(&touch) {
                        add(&|pointers| {
                            pointers.iter().map(|&pointer| cells.at(pointer, piece.start)).collect()
                        });
                    }
                }
            }
        }
        all
    }

    /// Whether a write may be of a link or of a float, in a shadow that the caller can reach.
    pub(super) fn has_unclear_write(&self) -> bool {
        self.stretches()
            .iter()
            .any(|stretch| stretch.written.is_some() && stretch.public && stretch.planes.is_mixed())
    }

    /// The objects that share a free with a buffer of the caller's. To free that is a fault, so the
    /// program must be able to tell.
    fn freed_with_seeds(&self) -> Vec<Object> {
        let frees = self.program.insts().filter(|&(_, func, inst)| matches!(func[inst].op, Op::Free(_)));
        let freed =
            frees.map(|(id, func, inst)| Vec::from_iter(self.memory.objects_of(id, func[inst].args[0])));
        freed
            .filter(|freed| freed.iter().any(|&object| self.holds_callers_floats(object)))
            .flatten()
            .collect()
    }

    /// Gives planar shadows to the objects that need them and, in reverse mode, a tangent to each
    /// kind of float.
    pub(super) fn separate_planes(&mut self, mode: Mode) {
        let (stretches, reverse) = (self.stretches(), mode == Mode::Reverse);
        let is_torn =
            |stretch: &Stretch| reverse && stretch.written.is_some() && stretch.planes.has_several_floats();
        // One tangent for all kinds, with a test wherever two meet, is all that can be done there.
        let tears_callers = |stretch: &Stretch| {
            let brought = stretch.planes & stretch.written.unwrap_or_default();
            stretch.public && stretch.objects.len() == 1 && brought.has_several_floats()
        };
        if self.sealed.is_empty() && stretches.iter().any(|stretch| reverse && tears_callers(stretch)) {
            return;
        }
        // A seed may be read as a link, or arithmetic may change a link and a tangent differently.
        let confuses_links =
            stretches.iter().any(|stretch| reverse && stretch.public && stretch.planes.is_mixed())
                || self
                    .integer_arithmetic()
                    .any(|node| self.live(node).has_floats() && self.varied[node].has_link());
        let needs_planes = |stretch: &&Stretch| {
            is_torn(stretch) || (confuses_links && stretch.written.is_some() && stretch.planes.is_mixed())
        };
        let mut planar = if reverse { self.freed_with_seeds() } else { Vec::new() };
        planar.extend(stretches.iter().filter(needs_planes).flat_map(|stretch| &stretch.objects));
        planar.retain(|&object| {
            !matches!(self.shadows[object], Shadow::None | Shadow::Public) && !self.on_gpu.contains(&object)
        });
        let live = || (0..self.memory.points_to.vars.count).map(|node| self.live(node));
        if planar.is_empty() && !confuses_links && !(reverse && live().any(Planes::has_several_floats)) {
            return;
        }
        if reverse {
            let kinds = (0..u16::BITS).map(|bit| Planes::from_bits_retain(1 << bit) & Planes::FLOATS);
            let used: Planes = live().chain(stretches.iter().map(|stretch| stretch.planes)).collect();
            self.layers = kinds.filter(|&kind| used.intersects(kind)).collect();
        }
        self.is_separated = true;
        for object in planar {
            self.shadows[object] = match (self.shadows[object], self.memory.points_to.objects[object].origin)
            {
                (Shadow::Private, Origin::Global(_)) => Shadow::Side,
                (Shadow::Private, _) => Shadow::Planar,
                (other, _) => other,
            };
        }
    }
}
