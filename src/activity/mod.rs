//! Finds which values and which bytes of memory carry derivatives, plane by plane.
//!
//! A plane is live where it is both *varied*, reached from the inputs, and *useful*, reaching the
//! outputs. No byte needs a static type: moves carry every plane, and only arithmetic selects one.
//! An object has a shadow if any of its cells has a live plane. Emits no code.

mod constant;
mod graph;
mod integers;
mod kinds;
mod planar;
mod planes;
mod sealed;
mod unknown;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use self::constant::Overlap;
use self::graph::{Direction, Edge, Flow, Graph, Node};
use self::kinds::Kinds;
pub use self::planes::Planes;
use crate::analysis::boundary::Boundary;
use crate::analysis::cells::{Cell, Touch};
use crate::analysis::places::Memory;
use crate::analysis::points_to::{Object, Origin};
use crate::ir::*;
use crate::refusal::{Reason, Refusal};
use crate::request::{self, Mode};

type Seeds = Vec<(Node, Planes)>;

/// Who provides an object's shadow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Shadow {
    #[default]
    None,
    /// The derivative makes it, and nobody else sees it.
    Private,
    /// As `Private`, with a copy of the object's layout for each plane.
    Planar,
    /// The caller provides it, or can reach it afterwards.
    Public,
    /// It is looked up by address.
    Side,
}

pub struct Activity<'a> {
    program: &'a Program,
    pub memory: &'a Memory,
    graph: Graph,
    kinds: Kinds,
    varied: Vec<Planes>,
    useful: Vec<Planes>,
    /// Where a tangent may have come through integer arithmetic.
    spoilt: Vec<Planes>,
    overlaps: SecondaryMap<Object, Overlap>,
    pub shadows: SecondaryMap<Object, Shadow>,
    /// The caller's objects that are taken to receive no new links. The program checks that.
    pub sealed: FxHashSet<Object>,
    /// The sets of planes that have a tangent of their own.
    pub layers: Vec<Planes>,
    /// Whether side shadows are planar and, in reverse mode, each layer is one kind of float.
    pub is_separated: bool,
    /// The objects that a GPU may touch. Their shadows are plain.
    pub on_gpu: FxHashSet<Object>,
}

impl<'a> Activity<'a> {
    pub fn new(program: &'a Program, memory: &'a Memory, boundary: &Boundary) -> Result<Self, Refusal> {
        let graph = Graph::new(program, memory);
        let mut this = Self {
            program,
            memory,
            kinds: Kinds::new(program, memory, &graph, boundary),
            graph,
            varied: Vec::new(),
            useful: Vec::new(),
            spoilt: Vec::new(),
            shadows: SecondaryMap::new(),
            overlaps: SecondaryMap::new(),
            sealed: FxHashSet::default(),
            layers: vec![Planes::FLOATS],
            is_separated: false,
            on_gpu: objects_on_gpu(program, memory),
        };
        this.connect_constant_memory(boundary);
        this.connect_mantissas();
        this.solve(boundary);
        if let Some(refusal) = this.blame_unknown_code() {
            return Err(refusal);
        }
        if program.funcs[Program::ROOT].runs == Runs::Host {
            // A store that only may reach the caller's memory would make all that it stores public.
            if boundary.mode == Mode::Reverse && this.has_unclear_write() {
                this.sealed = &this.without_pointer_stores() - &this.on_gpu;
                this.solve(boundary);
            }
            this.separate_planes(boundary.mode);
        }
        if boundary.mode == Mode::Forward {
            this.find_spoilt();
        }
        Ok(this)
    }

    fn solve(&mut self, boundary: &Boundary) {
        let none = vec![Planes::empty(); self.graph.nodes()];
        (self.varied, self.useful, self.shadows) = (none.clone(), none, SecondaryMap::new());
        let (sources, sinks) = self.seed(boundary);
        self.spread(sources, sinks);
        // A shadow makes the links to it live, and a cell with a live link needs a shadow.
        loop {
            let (sources, sinks) = self.links();
            if !(self.spread(sources, sinks) | self.find_shadows() || self.keep_allocations_off_side()) {
                break;
            }
        }
    }

    fn node(&self, id: FuncId, value: Value) -> Node {
        self.memory.points_to.vars.of(id, value)
    }

    fn live(&self, node: Node) -> Planes {
        (self.varied[node] & self.useful[node]) - Planes::INT
    }

    pub fn of(&self, id: FuncId, value: Value) -> Planes {
        self.live(self.node(id, value))
    }

    /// The layers that hold any of some planes.
    pub fn layers_of(&self, planes: Planes) -> impl Iterator<Item = Planes> + use<'a, '_> {
        self.layers.iter().copied().filter(move |layer| layer.intersects(planes))
    }

    pub fn shadow_of(&self, cell: Cell) -> Shadow {
        self.shadows[self.memory.cells.owners[cell]]
    }

    /// The planes of a cell that an access must keep up to date.
    pub fn held(&self, cell: Cell, id: FuncId, inst: Inst) -> Planes {
        match self.shadow_of(cell) {
            Shadow::Public => self.public_planes(self.graph.cell(cell), (id, inst)),
            Shadow::Private | Shadow::Planar => self.live(self.graph.cell(cell)),
            Shadow::Side => {
                let (node, elsewhere) =
                    (self.graph.cell(cell), self.overlapping_planes(self.memory.cells.owners[cell]));
                self.live(node) | elsewhere & (self.varied[node] | Planes::FLOATS)
            }
            Shadow::None => Planes::empty(),
        }
    }

    /// What an access finds or leaves in a cell, by its types and its uses.
    pub fn accessed(&self, cell: Cell, site: (FuncId, Inst)) -> Planes {
        self.public_planes(self.graph.cell(cell), site)
    }

    fn public_planes(&self, cell: Node, (id, inst): (FuncId, Inst)) -> Planes {
        let (func, data) = (&self.program.funcs[id], &self.program.funcs[id][inst]);
        match data.op {
            Op::Load(_) | Op::Store(_) | Op::Accumulate(..) => {
                let value = *data.results.first().unwrap_or_else(|| &data.args[1]);
                self.kinds.accessed(cell, data, self.node(id, value), func.ty(value))
            }
            _ => self.kinds.of(cell),
        }
    }

    /// Marks the caller's shadows, and gives the planes that enter and leave the root.
    fn seed(&mut self, boundary: &Boundary) -> (Seeds, Seeds) {
        let (root, points_to) = (&self.program.funcs[Program::ROOT], &self.memory.points_to);
        let (mut sources, mut sinks, mut public) = (Vec::new(), Vec::new(), Vec::new());
        let by_value = |node: Node, ty: Type| match ty.scalar {
            Scalar::Float(kind) => (self.kinds.of(node) & Planes::of(kind))
                .or(self.kinds.of(node) & Planes::KNOWN_FLOATS)
                .or(Planes::of(kind)),
            _ => self.kinds.of(node) & Planes::FLOATS,
        };
        for (&param, input) in root.params().iter().zip(&boundary.inputs) {
            let (node, ty) = (self.node(Program::ROOT, param), root.ty(param));
            if is_shadow_pointer(ty, input.activity, boundary.mode) {
                public.extend(self.memory.objects_of(Program::ROOT, param));
                // A union of a pointer and a float is passed as the pointer.
                let floats =
                    if boundary.mode == Mode::Forward { Planes::KNOWN_FLOATS } else { Planes::empty() };
                sources.push((node, Planes::LINK | self.kinds.of(node) & floats));
            } else if is_differentiated(ty, input.activity, boundary.mode) {
                sources.push((node, by_value(node, ty)));
            }
        }
        for &value in root.returns().iter().filter(|_| boundary.active_result) {
            let node = self.node(Program::ROOT, value);
            if !root.ty(value).is_ptr() {
                sinks.push((node, by_value(node, root.ty(value))));
            } else if boundary.mode == Mode::Forward {
                let allocated = |&object: &Object| points_to.is_allocated(object);
                public.extend(self.memory.objects_of(Program::ROOT, value).filter(allocated));
                sinks.push((node, Planes::LINK));
            }
        }
        let is_allocated = |object: Object| points_to.is_allocated(object);
        let may_be_public = |object| self.is_duplicated(object, boundary) || is_allocated(object);
        let follows = |from, to| may_be_public(to) && !(self.sealed.contains(&from) && is_allocated(to));
        for object in points_to.reachable_by(public, follows) {
            self.shadows[object] = Shadow::Public;
            let cells = self.memory.cells.of(object).map(|cell| (self.graph.cell(cell), Planes::all()));
            sources.extend(cells.clone());
            sinks.extend(cells);
        }
        (sources, sinks)
    }

    /// Whether an object is the caller's, and comes with a shadow.
    fn is_duplicated(&self, object: Object, boundary: &Boundary) -> bool {
        matches!(self.memory.points_to.source(object).0, Origin::Argument(k) if boundary.inputs[k].activity.has_shadow())
    }

    /// What passes along an edge, given what the caller's memory is known to hold.
    fn flow(&self, edge: &Edge) -> Flow {
        let mask = |node: Node| match self.graph.as_cell(node) {
            Some(cell) if self.shadow_of(cell) == Shadow::Public => self.public_planes(node, edge.site),
            _ => Planes::all(),
        };
        match edge.flow {
            Flow::Move(planes) => Flow::Move(planes & mask(edge.from) & mask(edge.to)),
            Flow::Convert(from, to) => Flow::Convert(from & mask(edge.from), to & mask(edge.to)),
        }
    }

    /// Says whether anything was new.
    fn spread(&mut self, sources: Seeds, sinks: Seeds) -> bool {
        let adds = |seeds: &Seeds, known: &[Planes]| {
            seeds.iter().any(|&(node, planes)| !known[node].contains(planes))
        };
        let grows = adds(&sources, &self.varied) || adds(&sinks, &self.useful);
        let (mut varied, mut useful) = (std::mem::take(&mut self.varied), std::mem::take(&mut self.useful));
        self.graph.spread(&mut varied, sources, &[Direction::Forward], |edge| self.flow(edge));
        self.graph.spread(&mut useful, sinks, &[Direction::Backward], |edge| self.flow(edge));
        (self.varied, self.useful) = (varied, useful);
        grows
    }

    /// Gives shadows to the objects in which a plane is live. Says whether any was new.
    fn find_shadows(&mut self) -> bool {
        let mut changed = false;
        for (object, data) in &self.memory.points_to.objects {
            let is_live = |cell| !self.live(self.graph.cell(cell)).is_empty();
            let shadow = match data.origin {
                _ if self.shadows[object] == Shadow::Public => continue,
                _ if !self.overlapping_planes(object).is_empty() => Shadow::Side,
                _ if !self.memory.cells.of(object).any(is_live) => continue,
                Origin::Allocated(..) => Shadow::Private,
                Origin::Global(symbol) => match self.program.symbols[symbol].kind {
                    SymbolKind::Variable { size: 0, home: Home::Host, .. } => Shadow::Side,
                    // A constant table has no shadow in which to keep a link.
                    SymbolKind::Variable { .. }
                        if self.program.symbols.values().any(|table| table.lists(symbol)) =>
                    {
                        Shadow::Side
                    }
                    SymbolKind::Variable { .. } => Shadow::Private,
                    _ => continue,
                },
                Origin::Argument(_) | Origin::Behind(..) | Origin::World => Shadow::Side,
            };
            changed |= std::mem::replace(&mut self.shadows[object], shadow) != shadow;
        }
        changed
    }

    /// The values at which links to shadows arise, and the addresses whose links are needed.
    fn links(&self) -> (Seeds, Seeds) {
        let (mut sources, mut sinks) = (Vec::new(), Vec::new());
        for (id, func) in &self.program.funcs {
            let addresses =
                func.values.keys().filter(|&value| matches!(func.as_const(value), Some(Const::Address(_))));
            sources.extend(
                addresses.filter(|&value| self.is_shadowed(id, value)).map(|value| self.node(id, value)),
            );
        }
        // A launch looks up the side shadows of its arguments.
        for (id, func) in
            self.program.funcs.iter().filter(|&(id, func)| id != Program::ROOT && func.runs == Runs::Kernel)
        {
            let is_sided = |&&param: &&Value| {
                func.ty(param).is_ptr()
                    && self.memory.objects_of(id, param).any(|object| self.shadows[object] == Shadow::Side)
            };
            sources.extend(func.params().iter().filter(is_sided).map(|&param| self.node(id, param)));
        }
        for (id, func, inst) in self.program.insts() {
            let data = &func[inst];
            let touch = Touch::of(&self.memory.points_to, id, func, inst);
            let live = |touch: &Touch| {
                self.memory
                    .cells
                    .touched(touch, &touch.at)
                    .into_iter()
                    .any(|cell| !self.held(cell, id, inst).is_empty())
            };
            let needed = match data.op {
                Op::Alloc(_) if self.is_shadowed(id, data.results[0]) => {
                    sources.push(self.node(id, data.results[0]));
                    0
                }
                Op::Free(_) => usize::from(self.is_shadowed(id, data.args[0])),
                Op::Load(_) => usize::from(!self.of(id, data.results[0]).is_empty()),
                Op::Store(_) | Op::Accumulate(..) | Op::Fill(_) if touch.as_ref().is_some_and(live) => 1,
                Op::Copy { .. } if touch.as_ref().is_some_and(live) => 2,
                _ => 0,
            };
            sinks.extend(data.args[..needed].iter().map(|&address| self.node(id, address)));
        }
        let as_links = |nodes: Vec<Node>| nodes.into_iter().map(|node| (node, Planes::LINK)).collect();
        (as_links(sources), as_links(sinks))
    }

    /// Whether an object is one of the caller's, with a shadow in which they expect seeds or adjoints.
    pub fn holds_callers_floats(&self, object: Object) -> bool {
        let is_callers = !self.memory.points_to.is_allocated(object);
        let has_floats = |cell| self.kinds.of(self.graph.cell(cell)).has_floats();
        is_callers && self.shadows[object] == Shadow::Public && self.memory.cells.of(object).any(has_floats)
    }

    /// Whether pointers to an object have links.
    pub fn is_linked(&self, object: Object) -> bool {
        matches!(self.shadows[object], Shadow::Private | Shadow::Planar | Shadow::Public)
    }

    fn is_shadowed(&self, id: FuncId, value: Value) -> bool {
        self.memory.objects_of(id, value).any(|object| self.is_linked(object))
    }

    /// Whether a pointer that has a link may yet, at run time, point to constant data. The caller
    /// says so with a null or an equal pointer in a shadow.
    pub fn may_be_constant(&self, id: FuncId, value: Value) -> bool {
        let is_behind =
            |object: Object| matches!(self.memory.points_to.objects[object].origin, Origin::Behind(..));
        self.memory.objects_of(id, value).any(|object| !self.is_linked(object) || is_behind(object))
    }

    pub fn refuse(&self, reason: Reason, (id, inst): (FuncId, Inst)) -> Refusal {
        self.program.refuse(reason, id, self.program.funcs[id][inst].loc)
    }
}

fn objects_on_gpu(program: &Program, memory: &Memory) -> FxHashSet<Object> {
    let sites = program.insts().filter(|&(id, _, inst)| program.involves_gpu((id, inst)));
    let touches = sites.filter_map(|(id, func, inst)| Touch::of(&memory.points_to, id, func, inst));
    touches.flat_map(|touch| touch.at.into_iter().chain(touch.source)).map(|pointer| pointer.object).collect()
}

/// Whether the shadow that comes with a parameter of the root is a link.
pub fn is_shadow_pointer(ty: Type, activity: request::Activity, mode: Mode) -> bool {
    activity.has_shadow() && (ty.is_ptr() || (ty == Type::I64 && mode == Mode::Reverse))
}

/// Whether a parameter of the root has a tangent, or an adjoint.
pub fn is_differentiated(ty: Type, activity: request::Activity, mode: Mode) -> bool {
    activity == request::Activity::Active || (activity.has_shadow() && mode == Mode::Forward && !ty.is_ptr())
}
