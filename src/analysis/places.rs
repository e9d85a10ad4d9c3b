//! Sorts memory into classes that do not overlap, and notes on each instruction which it touches.
//!
//! Memory that the request allocates and keeps to itself has a class per cell. The caller's may
//! overlap in any way, so it has three, for integers, pointers and floats, which only the source's
//! own type information tells apart. Each class has two more beside it, for its shadow.

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::boundary::Boundary;
use super::cells::{Cell, Cells, Touch};
use super::points_to::{Object, Origin, PointsTo};
use crate::ir::*;

/// Which of a class and its shadows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Half {
    Primal,
    Link,
    Tangent,
}

const HALVES: usize = 3;
const SHARED: usize = 3;

pub struct Memory {
    pub points_to: PointsTo,
    pub cells: Cells,
    /// The objects that other pointers of the caller, or unknown code, may reach.
    shared: SecondaryMap<Object, bool>,
    /// The cells that hold different types in turn, as a workspace may.
    reused: FxHashSet<Cell>,
    /// The exclusive arguments that are only read. Two may be one array, with one shadow.
    read_only: Classes,
}

/// The class of which another is a half.
pub fn primal_class(class: Class) -> Class {
    class - class % HALVES
}

/// Whether a class may hold several of the caller's objects.
pub fn is_shared_class(class: Class) -> bool {
    class < SHARED * HALVES
}

fn shared_classes(tag: Tag) -> std::ops::Range<usize> {
    match tag {
        Tag::Any => 0..SHARED,
        Tag::Int => 0..1,
        Tag::Pointer => 1..2,
        Tag::Float(_) => 2..3,
    }
}

fn reused_cells(program: &Program, points_to: &PointsTo, cells: &Cells) -> FxHashSet<Cell> {
    let (mut first_seen, mut reused) = (FxHashMap::default(), FxHashSet::default());
    for (id, func, inst) in program.insts() {
        if let Op::Load(Access { tag, .. }) | Op::Store(Access { tag, .. }) = func[inst].op
            && let Some(touch) = Touch::of(points_to, id, func, inst).filter(|_| tag != Tag::Any)
        {
            let touched = cells.touched(&touch, &touch.at).into_iter();
            reused.extend(touched.filter(|&cell| *first_seen.entry(cell).or_insert(tag) != tag));
        }
    }
    reused
}

impl Memory {
    /// Analyses a program, and fills in its `reads`, `writes` and `visible`.
    pub fn annotate(program: &mut Program, boundary: &Boundary) -> Self {
        let points_to = PointsTo::new(program, &boundary.inputs);
        let cells = Cells::new(program, &points_to);
        // A kernel's shared memory is its own, and goes with it.
        let outlasts = |symbol: Symbol| match program.symbols[symbol].kind {
            SymbolKind::Variable { home, exposed, .. } => home != Home::Shared || exposed,
            _ => false,
        };
        let is_root = |(object, data): (Object, &super::points_to::ObjectData)| match data.origin {
            Origin::Allocated(..) => None,
            Origin::Global(symbol) if !outlasts(symbol) => None,
            _ => Some(object),
        };
        let returned = program.funcs[Program::ROOT]
            .returns()
            .iter()
            .flat_map(|&value| points_to.of(Program::ROOT, value));
        let outside =
            points_to.objects.iter().filter_map(is_root).chain(returned.map(|pointer| pointer.object));
        let visible =
            points_to.reachable(outside.chain(points_to.objects.iter().filter(|o| o.1.escaped).map(|o| o.0)));
        let mut shared = SecondaryMap::new();
        for &object in &visible {
            shared[object] = match points_to.objects[object].origin {
                Origin::Argument(index) => {
                    !boundary.inputs[index].exclusive || points_to.objects[object].escaped
                }
                Origin::Global(symbol) => matches!(program.symbols[symbol].kind, SymbolKind::Variable { .. }),
                _ => true,
            };
        }
        let reused = reused_cells(program, &points_to, &cells);
        let mut this = Self { points_to, cells, shared, reused, read_only: Classes::default() };

        let places: Vec<_> =
            program.insts().map(|(id, func, inst)| (id, inst, this.touched_by(id, func, inst))).collect();
        let mut written = Classes::default();
        for (id, inst, (reads, writes)) in places {
            written.add(&writes);
            (program.funcs[id][inst].reads, program.funcs[id][inst].writes) = (reads, writes);
        }
        program.classes = (SHARED + this.cells.owners.len()) * HALVES;
        for class in this.whole(visible).classes() {
            (0..HALVES).for_each(|half| program.visible.insert(class + half));
            if class >= SHARED * HALVES && !written.contains(class) {
                this.read_only.insert(class);
            }
        }
        this
    }

    fn place(&self, cells: impl IntoIterator<Item = Cell>, tag: Tag) -> Place {
        let classes = |cell: Cell| {
            if self.shared[self.cells.owners[cell]] {
                shared_classes(if self.reused.contains(&cell) { Tag::Any } else { tag })
            } else {
                SHARED + cell..SHARED + cell + 1
            }
        };
        cells.into_iter().flat_map(classes).map(|class| class * HALVES).collect()
    }

    /// All of some objects.
    pub fn whole(&self, objects: impl IntoIterator<Item = Object>) -> Place {
        self.place(objects.into_iter().flat_map(|object| self.cells.of(object)), Tag::Any)
    }

    /// Halves of the shadow of a primal place.
    pub fn shadow(&self, primal: &Place, halves: &[Half]) -> Place {
        let classes = |class: Class| match self.read_only.contains(class) {
            true => 0..SHARED,
            false => class / HALVES..class / HALVES + 1,
        };
        primal
            .classes()
            .flat_map(classes)
            .flat_map(|class| halves.iter().map(move |&half| class * HALVES + half as usize))
            .collect()
    }

    /// A primal place with its shadow.
    pub fn with_shadows(&self, primal: &Place) -> Place {
        self.shadow(primal, &[Half::Primal, Half::Link, Half::Tangent])
    }

    pub fn objects_of(&self, id: FuncId, value: Value) -> impl Iterator<Item = Object> + '_ {
        self.points_to.of(id, value).iter().map(|pointer| pointer.object)
    }

    /// What an instruction reads and what it writes.
    fn touched_by(&self, id: FuncId, func: &Func, inst: Inst) -> (Place, Place) {
        let (data, none) = (&func[inst], Place::default());
        let reachable = || {
            self.points_to.reachable(
                data.args.iter().flat_map(|&arg| self.objects_of(id, arg)).chain([PointsTo::WORLD]),
            )
        };
        let touch = Touch::of(&self.points_to, id, func, inst);
        match (&data.op, touch) {
            (
                Op::Load(access)
                | Op::Store(access)
                | Op::Accumulate(access, _)
                | Op::Fill(access)
                | Op::Copy { access, .. },
                Some(touch),
            ) => {
                // An address that came from nowhere, such as a device's, may be any of the caller's.
                let side = |pointers: &[_]| match pointers.is_empty() {
                    true => self.place(self.cells.of(PointsTo::WORLD), access.tag),
                    false => self.place(self.cells.touched(&touch, pointers), access.tag),
                };
                match data.op {
                    Op::Load(_) => (side(&touch.at), none),
                    Op::Copy { .. } => (side(&touch.source), side(&touch.at)),
                    _ => (none, side(&touch.at)),
                }
            }
            (Op::Alloc(_), _) => (none, self.whole(self.objects_of(id, data.results[0]))),
            (Op::Free(_), _) => (none, self.whole(self.objects_of(id, data.args[0]))),
            (
                Op::Exit { reads_memory: true, .. }
                | Op::Opaque { effect: Effect::Observe | Effect::Fetch { refills: false }, .. },
                _,
            ) => (self.whole(reachable()), none),
            (Op::Opaque { effect: Effect::Write(mask), .. }, _) => {
                let written = data.args.iter().zip(0..64).filter(|(_, k)| mask >> k & 1 != 0);
                (self.whole(reachable()), self.whole(written.flat_map(|(&arg, _)| self.objects_of(id, arg))))
            }
            (Op::Opaque { effect: Effect::Construct, .. }, _) => {
                let written = data.args.iter().take(2).flat_map(|&arg| self.objects_of(id, arg));
                (self.whole(reachable()), self.whole(written))
            }
            (Op::Opaque { effect: Effect::Build, .. }, _) => {
                (self.whole(reachable()), self.whole(self.objects_of(id, data.args[0])))
            }
            (Op::Opaque { effect: Effect::Parse, .. }, _) => {
                (self.whole(reachable()), self.whole(self.objects_of(id, data.args[1])))
            }
            (Op::Opaque { effect: Effect::Unknown | Effect::Fetch { refills: true }, .. }, _) => {
                (self.whole(reachable()), self.whole([PointsTo::WORLD]))
            }
            _ => (none.clone(), none),
        }
    }
}
