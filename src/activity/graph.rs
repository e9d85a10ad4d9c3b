//! How planes flow between the values and the cells of a program.

use super::Planes;
use crate::analysis::bytes::{moved_arguments, moves_bytes};
use crate::analysis::cells::{Cell, Touch};
use crate::analysis::float_tricks::multiplied_address;
use crate::analysis::places::Memory;
use crate::analysis::points_to::{PointsTo, is_distance};
use crate::ir::*;

/// A value's number, or a cell's after all of those.
pub type Node = usize;

/// The number of nodes, at the end, that stand for no value and no cell.
const SPARE: usize = 3;

#[derive(Clone, Copy)]
pub enum Flow {
    /// These planes pass as they are.
    Move(Planes),
    /// Any of the first planes gives all of the second.
    Convert(Planes, Planes),
}

#[derive(Clone, Copy)]
pub struct Edge {
    pub from: Node,
    pub to: Node,
    pub flow: Flow,
    pub site: (FuncId, Inst),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Forward,
    Backward,
}

pub struct Graph {
    edges: Vec<Edge>,
    first_cell: Node,
    leaving: Vec<Vec<u32>>,
    arriving: Vec<Vec<u32>>,
}

impl Graph {
    pub fn new(program: &Program, memory: &Memory) -> Self {
        let first_cell = memory.points_to.vars.count;
        let nodes = first_cell + memory.cells.owners.len() + SPARE;
        let mut graph = Self {
            edges: Vec::new(),
            first_cell,
            leaving: vec![Vec::new(); nodes],
            arriving: vec![Vec::new(); nodes],
        };
        program.insts().for_each(|(id, _, inst)| graph.add_inst(program, memory, id, inst));
        let is_unknown = |&(_, func, inst): &(_, &Func, Inst)| {
            matches!(func[inst].op, Op::Opaque { effect: Effect::Unknown, .. })
        };
        if let Some((id, _, inst)) = program.insts().find(is_unknown) {
            let escaped = memory.points_to.objects.iter().filter(|(_, data)| data.escaped);
            for cell in escaped.flat_map(|(object, _)| memory.cells.of(object)) {
                let (cell, world, any) =
                    (graph.cell(cell), graph.world(memory), Flow::Convert(Planes::FLOATS, Planes::FLOATS));
                graph.add(Edge { from: cell, to: world, flow: any, site: (id, inst) });
                graph.add(Edge { from: world, to: cell, flow: any, site: (id, inst) });
            }
        }
        graph
    }

    pub fn nodes(&self) -> usize {
        self.leaving.len()
    }

    pub fn cell(&self, cell: Cell) -> Node {
        self.first_cell + cell
    }

    pub fn as_cell(&self, node: Node) -> Option<Cell> {
        node.checked_sub(self.first_cell).filter(|_| node < self.spare(0))
    }

    pub fn spare(&self, index: usize) -> Node {
        self.nodes() - SPARE + index
    }

    /// Where derivatives go when they enter unknown code.
    pub fn world(&self, memory: &Memory) -> Node {
        self.cell(memory.cells.of(PointsTo::WORLD).start)
    }

    pub fn leaving(&self, node: Node) -> impl Iterator<Item = &Edge> {
        self.leaving[node].iter().map(|&edge| &self.edges[edge as usize])
    }

    pub fn arriving(&self, node: Node) -> impl Iterator<Item = &Edge> {
        self.arriving[node].iter().map(|&edge| &self.edges[edge as usize])
    }

    pub fn add(&mut self, edge: Edge) {
        self.leaving[edge.from].push(self.edges.len() as u32);
        self.arriving[edge.to].push(self.edges.len() as u32);
        self.edges.push(edge);
    }

    fn add_inst(&mut self, program: &Program, memory: &Memory, id: FuncId, inst: Inst) {
        let (func, vars) = (&program.funcs[id], &memory.points_to.vars);
        let (data, first_cell, world) = (&func[inst], self.first_cell, self.world(memory));
        let (arg, result) = (|k: usize| vars.of(id, data.args[k]), || vars.of(id, data.results[0]));
        let mut add = |from, to, flow| self.add(Edge { from, to, flow, site: (id, inst) });
        let (all, any_float) = (Flow::Move(Planes::all()), Flow::Convert(Planes::FLOATS, Planes::FLOATS));
        let touch = Touch::of(&memory.points_to, id, func, inst);
        let touched = || {
            touch
                .iter()
                .flat_map(|touch| memory.cells.touched(touch, &touch.at))
                .map(|cell| first_cell + cell)
        };
        let floats = |value: Value| Planes::declared(func.ty(value)) & Planes::FLOATS;
        match &data.op {
            op if moves_bytes(func, data) => moved_arguments(op).for_each(|k| add(arg(k), result(), all)),
            Op::If | Op::For | Op::While | Op::Call { .. } => {
                vars.passed(program, id, inst).into_iter().for_each(|(from, to)| add(from, to, all));
            }
            Op::Math(math, _) if math.is_step() => {}
            Op::Math(Math::Graft, _) => {
                add(arg(1), result(), Flow::Convert(floats(data.args[1]), floats(data.results[0])))
            }
            Op::Math(..) | Op::Scale | Op::Cast(Cast::FloatExt | Cast::FloatTrunc) => {
                (0..data.args.len()).for_each(|k| {
                    add(arg(k), result(), Flow::Convert(floats(data.args[k]), floats(data.results[0])))
                });
            }
            Op::Int(..) if is_distance(func, data) && memory.points_to.of(id, data.results[0]).is_empty() => {
            }
            Op::Int(IntOp::Add | IntOp::Sub | IntOp::And | IntOp::Or | IntOp::Xor, _) => {
                (0..2).for_each(|k| add(arg(k), result(), all))
            }
            Op::Int(IntOp::Shl | IntOp::LShr | IntOp::AShr, _) if func.as_int(data.args[1]).is_some() => {
                add(arg(0), result(), all)
            }
            Op::Int(..) if let Some(k) = multiplied_address(func, data) => add(arg(k), result(), all),
            Op::Int(..) | Op::Cast(Cast::SExt) => {
                (0..data.args.len()).for_each(|k| add(arg(k), result(), Flow::Move(Planes::FLOATS)))
            }
            Op::Offset { .. } => {
                add(arg(usize::from(func.is_zero(data.args[0]))), result(), Flow::Move(Planes::LINK))
            }
            Op::Load(_) => touched().for_each(|cell| add(cell, result(), all)),
            Op::Store(_) | Op::Accumulate(..) => touched().for_each(|cell| add(arg(1), cell, all)),
            Op::Copy { .. } => {
                let touch = touch.as_ref().expect("a copy touches memory");
                for piece in memory.cells.pieces(touch) {
                    let cell = |&pointer| first_cell + memory.cells.at(pointer, piece.start);
                    touch
                        .source
                        .iter()
                        .for_each(|from| touch.at.iter().for_each(|to| add(cell(from), cell(to), all)));
                }
            }
            Op::Opaque { effect: Effect::Pure, .. } => {
                let on_ints = data.args.iter().chain(&data.results).all(|&value| !func.ty(value).is_float());
                let flow = if on_ints { Flow::Move(Planes::FLOATS | Planes::LINK) } else { any_float };
                data.results.iter().for_each(|&value| {
                    (0..data.args.len()).for_each(|k| add(arg(k), vars.of(id, value), flow))
                });
            }
            Op::Opaque { effect: Effect::Unknown, .. } => {
                (0..data.args.len()).for_each(|k| add(arg(k), world, any_float));
                data.results.iter().for_each(|&value| add(world, vars.of(id, value), any_float));
            }
            Op::Opaque { effect: Effect::Fetch { .. }, .. } => {}
            // A search gives an address within its first argument.
            Op::Opaque { .. }
                if !data.args.is_empty()
                    && data.results.first().is_some_and(|&value| func.ty(value).is_ptr()) =>
            {
                add(arg(0), result(), Flow::Move(Planes::LINK));
            }
            Op::Cast(_)
            | Op::Compare(_)
            | Op::Opaque { .. }
            | Op::Fill(_)
            | Op::Alloc(_)
            | Op::Free(_)
            | Op::Capacity => {}
            Op::Exit { .. } | Op::Stop(_) | Op::Tape(_) | Op::Gpu(_) | Op::Prefetch => {}
            op => unreachable!("lifting makes no {op:?}"),
        }
    }

    /// Adds `seeds` to `planes`, and lets them flow. `flow` says what passes along each edge.
    pub fn spread(
        &self,
        planes: &mut [Planes],
        seeds: impl IntoIterator<Item = (Node, Planes)>,
        directions: &[Direction],
        flow: impl Fn(&Edge) -> Flow,
    ) {
        let mut pending: Vec<_> = seeds.into_iter().collect();
        while let Some((node, arrived)) = pending.pop() {
            let new = arrived - planes[node];
            if new.is_empty() {
                continue;
            }
            planes[node] |= new;
            for &direction in directions {
                let forward = direction == Direction::Forward;
                for edge in (if forward { &self.leaving } else { &self.arriving })[node]
                    .iter()
                    .map(|&edge| &self.edges[edge as usize])
                {
                    let passed = match flow(edge) {
                        Flow::Move(mask) => new & mask,
                        Flow::Convert(from, to) if forward && new.intersects(from) => to,
                        Flow::Convert(from, to) if !forward && new.intersects(to) => from,
                        Flow::Convert(..) => continue,
                    };
                    pending.push((if forward { edge.to } else { edge.from }, passed));
                }
            }
        }
    }
}
