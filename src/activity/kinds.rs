//! Works out what the bytes of the caller's memory hold, from how the program makes and uses them.
//!
//! Our own shadows need no such knowledge. The caller's hold seeds, real pointers and integers side
//! by side, so each access to them must choose its plane.

use rustc_hash::FxHashMap;

use super::Planes;
use super::graph::{Direction, Edge, Flow, Graph, Node};
use crate::analysis::boundary::{Boundary, Input};
use crate::analysis::bytes::moves_bytes;
use crate::analysis::cells::Touch;
use crate::analysis::places::Memory;
use crate::analysis::points_to::{Object, Origin};
use crate::ir::*;

pub struct Kinds {
    /// What the arithmetic that gives each node's bits takes them for.
    made: Vec<Planes>,
    /// What the arithmetic and the accesses that consume them take them for.
    used: Vec<Planes>,
    /// Both of those, and what types and tags say, for all that a node is ever copied from or to.
    hinted: Vec<Planes>,
    /// What the types and the tags of the accesses to each cell say.
    declared: Vec<Planes>,
    /// What the tags alone say, where a cell is certainly one field. The members of a union have none.
    tagged: Vec<Planes>,
    /// The cells of the arrays that the request declares, unless an access says otherwise.
    elements: FxHashMap<Node, Planes>,
}

fn declared_arrays(program: &Program, memory: &Memory, boundary: &Boundary) -> FxHashMap<Object, Planes> {
    let array = |(k, input): (usize, &Input)| {
        Some((memory.points_to.object(Origin::Argument(k))?, Planes::of(input.elements?)))
    };
    let mut arrays: FxHashMap<_, _> = boundary.inputs.iter().enumerate().filter_map(array).collect();
    for (id, func, inst) in program.insts() {
        let data = &func[inst];
        let (access, value) = match data.op {
            Op::Load(access) => (access, data.results[0]),
            Op::Store(access) => (access, data.args[1]),
            _ => continue,
        };
        // An untagged pointer that only may be there is mostly a blur in the analysis.
        let is_certain = memory.points_to.certain_access(id, func, inst).is_some();
        let blur = if is_certain { Planes::empty() } else { Planes::LINK };
        let said = (Planes::declared(func.ty(value)) - blur) | (Planes::tagged(access.tag) - Planes::INT);
        for object in memory.objects_of(id, data.args[0]) {
            if arrays.get(&object).is_some_and(|kind| !kind.contains(said)) {
                arrays.remove(&object);
            }
        }
    }
    arrays
}

impl Kinds {
    pub fn new(program: &Program, memory: &Memory, graph: &Graph, boundary: &Boundary) -> Self {
        let (mut made, mut used, mut hinted) = (Vec::new(), Vec::new(), Vec::new());
        let mut tagged = vec![Planes::empty(); graph.nodes()];
        for (id, func, inst) in program.insts() {
            let data = &func[inst];
            let node = |value: Value| memory.points_to.vars.of(id, value);
            let computed = |&value: &Value| (node(value), Planes::declared(func.ty(value)).or(Planes::INT));
            match data.op {
                _ if moves_bytes(func, data) => {}
                Op::Load(access)
                | Op::Store(access)
                | Op::Accumulate(access, _)
                | Op::Copy { access, .. }
                | Op::Fill(access) => {
                    let pointers =
                        if matches!(data.op, Op::Copy { .. } | Op::Accumulate(..)) { 2 } else { 1 };
                    used.extend(data.args[..pointers].iter().map(computed));
                    let moved = data.results.first().or(data
                        .args
                        .get(1)
                        .filter(|_| matches!(data.op, Op::Store(_) | Op::Accumulate(..))));
                    let hint = Planes::tagged(access.tag)
                        | moved.map_or(Planes::empty(), |&value| Planes::declared(func.ty(value)));
                    let touch =
                        Touch::of(&memory.points_to, id, func, inst).expect("an access touches memory");
                    for cell in memory.cells.touched(&touch, &touch.at) {
                        hinted.push((graph.cell(cell), hint));
                        if let [only] = touch.at[..]
                            && !memory.cells.repeats(only.object)
                        {
                            tagged[graph.cell(cell)] |= Planes::tagged(access.tag);
                        }
                    }
                }
                Op::If | Op::For => used.push(computed(&data.args[0])),
                Op::While
                | Op::Call { .. }
                | Op::Exit { .. }
                | Op::Opaque { effect: Effect::Observe | Effect::Fetch { .. } | Effect::Write(_), .. } => {}
                _ => {
                    used.extend(data.args.iter().map(computed));
                    made.extend(data.results.iter().map(computed));
                }
            }
        }
        // One constant serves unrelated purposes, so it tells nothing of any of them.
        let mut constant = vec![false; graph.nodes()];
        for (id, func) in &program.funcs {
            func.values.keys().for_each(|value| {
                constant[memory.points_to.vars.of(id, value)] = func.as_const(value).is_some()
            });
        }
        let spread = |seeds: Vec<(Node, Planes)>, directions: &[Direction]| {
            let only_moves = |edge: &Edge| match edge.flow {
                Flow::Move(mask) if !constant[edge.from] => Flow::Move(mask),
                _ => Flow::Move(Planes::empty()),
            };
            let mut planes = vec![Planes::empty(); graph.nodes()];
            graph.spread(&mut planes, seeds, directions, only_moves);
            planes
        };
        let mut declared = vec![Planes::empty(); graph.nodes()];
        hinted.iter().for_each(|&(cell, hint)| declared[cell] |= hint);
        let hinted = spread([&hinted[..], &made, &used].concat(), &[Direction::Forward, Direction::Backward]);
        let cells = |(object, kind)| memory.cells.of(object).map(move |cell| (graph.cell(cell), kind));
        Self {
            elements: declared_arrays(program, memory, boundary).into_iter().flat_map(cells).collect(),
            made: spread(made, &[Direction::Forward]),
            used: spread(used, &[Direction::Backward]),
            hinted,
            declared,
            tagged,
        }
    }

    /// Whether a value's bits may be an integer's, as in a union.
    pub fn may_be_integer(&self, node: Node) -> bool {
        self.made[node].contains(Planes::INT)
    }

    /// What a cell or a parameter holds. Integers show only where nothing else does.
    pub fn of(&self, node: Node) -> Planes {
        if let Some(&kind) = self.elements.get(&node) {
            return kind;
        }
        let kinds = (self.made[node] | self.used[node]).or(self.hinted[node]).or(Planes::RAW);
        // Where the bits pass through memory that holds both floats and pointers, the tags decide.
        let family =
            |family: Planes| if self.tagged[node].intersects(family) { family } else { Planes::empty() };
        (kinds & (family(Planes::FLOATS) | family(Planes::LINK))).or(kinds - Planes::INT).or(kinds)
    }

    /// What a load or a store finds or leaves in a cell. `value` is the node that it moves.
    pub fn accessed(&self, cell: Node, data: &InstData, value: Node, ty: Type) -> Planes {
        let (direct, access) = match data.op {
            Op::Load(access) => (self.used[value], access),
            Op::Store(access) => (self.made[value], access),
            Op::Accumulate(..) => return Planes::declared(ty),
            _ => return self.of(cell),
        };
        let seen = (direct & self.of(cell)).or(direct).difference(Planes::INT).or(self.of(cell));
        let too_wide =
            Float::ALL.into_iter().filter(|kind| kind.bits() > ty.bits()).map(Planes::of).collect::<Planes>();
        let is_punned = self.declared[cell].lanes().is_some_and(|kind| kind.bits() == ty.bits());
        match ty.scalar {
            _ if let Some(&kind) = self.elements.get(&cell) => kind,
            _ if access.tag == Tag::Int && !direct.has_floats() && !is_punned => Planes::INT,
            _ if access.tag == Tag::Pointer => Planes::LINK,
            _ if let Tag::Float(kind) = access.tag => Planes::of(kind),
            // A union travels as any one of its members.
            Scalar::Float(kind) => (seen & Planes::KNOWN_FLOATS).or(Planes::of(kind)) | direct & Planes::LINK,
            Scalar::Ptr(_) => {
                (direct & Planes::KNOWN_FLOATS)
                    | (seen & Planes::LINK).or(seen & Planes::KNOWN_FLOATS).or(Planes::LINK)
            }
            // A narrow integer that the program counts with lies beside the floats and the pointers.
            Scalar::Int(_) if direct.contains(Planes::INT) && ty.bits() < 64 => {
                (seen - too_wide - Planes::LINK).or(Planes::INT)
            }
            Scalar::Int(_) => seen,
        }
    }
}
