//! How planes flow between the values and the cells of a program.

use indexmap::IndexSet;

use super::Planes;
use crate::analysis::cells::{Cell, Touch};
use crate::analysis::places::Memory;
use crate::analysis::points_to::{PointsTo, is_distance};
use crate::ir::*;

/// A value's number, or a cell's after all of those.
pub type Node = usize;

/// The number of nodes, at the end, that stand for no value and no cell.
const SPARE: usize = 2;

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

/// Whether an operation only moves whole bytes about, and so moves their derivatives likewise.
pub fn moves_bytes(func: &Func, data: &InstData) -> bool {
    /// The bytes that may be other than zero, one bit each.
    fn occupied(func: &Func, value: Value, depth: u32) -> u64 {
        let occupied = |func, value| occupied(func, value, depth - 1);
        let all = |value| u64::MAX >> 64u64.saturating_sub(func.ty(value).element().size());
        let bytes = |bits: Value| {
            func.as_int(bits).filter(|bits| (0..512).contains(bits) && bits % 8 == 0).map(|bits| bits / 8)
        };
        let known = match (func.as_int(value), func.made_by(value).filter(|_| depth > 0)) {
            (Some(number), _) => Some(
                (0..64)
                    .filter(|byte| number >> (byte * 8).min(63) & 0xff != 0)
                    .fold(0, |set, byte| set | 1 << byte),
            ),
            (_, Some((Op::Cast(Cast::ZExt), &[narrow]))) => Some(all(narrow)),
            (_, Some((Op::Int(IntOp::Shl, _), &[a, by]))) => bytes(by).map(|by| occupied(func, a) << by),
            (_, Some((Op::Int(IntOp::LShr, _), &[a, by]))) => bytes(by).map(|by| all(a) >> by),
            (_, Some((Op::Int(IntOp::And, _), &[_, mask]))) if func.as_int(mask).is_some() => {
                Some(occupied(func, mask))
            }
            (_, Some((Op::Int(IntOp::Or, _), &[a, b]))) => Some(occupied(func, a) | occupied(func, b)),
            (_, Some((Op::Select, &[_, a, b]))) => Some(occupied(func, a) | occupied(func, b)),
            _ => None,
        };
        known.unwrap_or(u64::MAX) & all(value)
    }
    let constant = || func.as_int(data.args[1]);
    match data.op {
        Op::Cast(cast) => matches!(
            cast,
            Cast::Trunc | Cast::ZExt | Cast::PtrToInt | Cast::IntToPtr | Cast::Bits | Cast::AddrSpace
        ),
        Op::Int(IntOp::Shl | IntOp::LShr, _) => constant().is_some_and(|bits| bits % 8 == 0),
        Op::Int(IntOp::And, _) => {
            matches!(constant(), Some(0xffff_ffff | -0x1_0000_0000))
        }
        Op::Int(IntOp::Or, wrap) => {
            let sides = [0, 1].map(|k| occupied(func, data.args[k], 10));
            // Half a word that is put in beside the other, wherever that came from.
            let is_low_half = |k: usize| {
                sides[k] == 0xf && func.ty(data.args[k]) == Type::I64 && func.as_const(data.args[k]).is_none()
            };
            sides[0] & sides[1] == 0 || (wrap.contains(Wrap::DISJOINT) && (0..2).any(is_low_half))
        }
        Op::Select | Op::Freeze | Op::Extract | Op::Insert | Op::Shuffle(_) => true,
        _ => false,
    }
}

/// Whether an integer is the bits of a float.
pub fn is_float_bits(func: &Func, value: Value) -> bool {
    matches!(func.made_by(value), Some((Op::Cast(Cast::Bits), &[from])) if func.ty(from).is_float())
}

/// Whether an integer is computed from a float's mantissa, other than by dropping it at once.
fn has_mantissa(func: &Func, value: Value) -> bool {
    let (mut found, mut done) = (IndexSet::from([value]), 0);
    while let Some(&value) = found.get_index(done) {
        done += 1;
        match func.made_by(value) {
            Some((Op::Cast(Cast::Bits), &[from])) if func.ty(from).is_float() => return true,
            Some((Op::Int(IntOp::LShr | IntOp::AShr, _), &[_, by]))
                if func.as_int(by).is_some_and(|by| [20, 23, 31, 52, 63].contains(&by)) => {}
            Some((Op::Int(IntOp::And, _), &[_, mask]))
                if func.as_int(mask).is_some_and(|mask| mask.trailing_zeros() >= 20) => {}
            Some((Op::Int(..) | Op::Cast(Cast::Trunc | Cast::ZExt | Cast::SExt), args)) => found.extend(args),
            _ => {}
        }
    }
    false
}

/// The positions of the arguments whose bytes such an operation moves.
pub fn moved_arguments(op: &Op) -> std::ops::Range<usize> {
    match op {
        Op::Select => 1..3,
        Op::Insert | Op::Shuffle(_) | Op::Int(IntOp::Or, _) => 0..2,
        _ => 0..1,
    }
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
        // The source's own types, where it gives them, spare the planes that cannot be there.
        let tagged = |access: &Access| match access.tag {
            // Programs do read floats as integers.
            Tag::Any | Tag::Int => all,
            tag => Flow::Move(Planes::tagged(tag)),
        };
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
            // As in a fast logarithm. Only the exponent would be constant between jumps.
            Op::Cast(Cast::SIntToFloat | Cast::UIntToFloat) if has_mantissa(func, data.args[0]) => {
                add(arg(0), result(), Flow::Convert(Planes::FLOATS, floats(data.results[0])));
            }
            Op::Int(..) if is_distance(func, data) && memory.points_to.of(id, data.results[0]).is_empty() => {
            }
            Op::Int(IntOp::Add | IntOp::Sub | IntOp::And | IntOp::Or | IntOp::Xor, _) => {
                (0..2).for_each(|k| add(arg(k), result(), all))
            }
            Op::Int(..) | Op::Cast(Cast::SExt) => {
                (0..data.args.len()).for_each(|k| add(arg(k), result(), Flow::Move(Planes::FLOATS)))
            }
            Op::Offset { .. } => {
                add(arg(usize::from(func.is_zero(data.args[0]))), result(), Flow::Move(Planes::LINK))
            }
            Op::Load(access) => touched().for_each(|cell| add(cell, result(), tagged(access))),
            Op::Store(access) => touched().for_each(|cell| add(arg(1), cell, tagged(access))),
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
            Op::Opaque { effect: Effect::Fetch, .. } => {}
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
            Op::Exit { .. } | Op::Stop(_) => {}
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
