//! The slots in local memory that hold snapshots of the state of a loop on a GPU.

use crate::ir::*;

/// Memory that a thread saves and restores.
#[derive(Clone)]
pub struct Cell {
    pub address: Value,
    pub bytes: u64,
    pub place: Place,
    /// Whether the thread has it at all.
    pub exists: Value,
}

/// Cells at equal distances.
#[derive(Clone)]
pub struct Run {
    pub start: Value,
    pub stride: Value,
    pub count: Value,
    /// No less than the count, and the same in all threads that keep step.
    pub most: Value,
    /// Of each cell.
    pub bytes: u64,
    pub place: Place,
}

/// How much local memory the snapshots of a loop get.
#[derive(Clone, Copy)]
pub enum Room {
    /// For a state with no runs.
    Slots(u64),
    Bytes(u64),
}

/// What a snapshot holds after the number of its iteration.
pub struct Contents {
    pub carried: Vec<Type>,
    pub cells: Vec<Cell>,
    pub runs: Vec<Run>,
}

/// An array of snapshots.
pub struct Slots {
    start: Value,
    /// One more holds the state that the loop ends with.
    pub count: Value,
    pub contents: Contents,
    /// The barrier that keeps threads from one another's cells, with its arguments.
    barrier: Option<(Op, Vec<Value>)>,
    place: Place,
}

impl Run {
    fn size(&self, b: &mut Builder) -> Value {
        let (bytes, spare, eight) = (b.times(self.most, self.bytes), b.index(7), b.index(8));
        let padded = b.wrapping(IntOp::Add, bytes, spare);
        let words = b.wrapping(IntOp::UDiv, padded, eight);
        b.times(words, 8)
    }
}

impl Contents {
    pub fn places(&self) -> impl Iterator<Item = &Place> {
        self.cells.iter().map(|cell| &cell.place).chain(self.runs.iter().map(|run| &run.place))
    }

    /// The bytes before the runs.
    pub fn fixed_size(&self) -> u64 {
        let sizes = self.carried.iter().map(|ty| ty.stride()).chain(self.cells.iter().map(|cell| cell.bytes));
        sizes.fold(8, |end, size| end + size.next_multiple_of(4)).next_multiple_of(8)
    }

    fn size(&self, b: &mut Builder) -> Value {
        self.runs.iter().fold(b.index(self.fixed_size()), |end, run| {
            let size = run.size(b);
            b.wrapping(IntOp::Add, end, size)
        })
    }
}

impl Slots {
    /// Stops the thread if the room holds no snapshot.
    pub fn new(
        b: &mut Builder,
        contents: Contents,
        room: Room,
        barrier: Option<(Op, Vec<Value>)>,
        place: Place,
    ) -> Self {
        let (count, bytes) = match room {
            Room::Slots(count) => (b.index(count), b.index((count + 1) * contents.fixed_size())),
            Room::Bytes(bytes) => {
                let (bytes, size, one) = (b.index(bytes), contents.size(b), b.index(1));
                let fitting = b.wrapping(IntOp::UDiv, bytes, size);
                let is_full = b.compare(Predicate::LE, fitting, one);
                b.when(is_full, |b| _ = b.inst(Op::Stop(Fault::TapeFull), &[], &[]));
                (b.wrapping(IntOp::Sub, fitting, one), bytes)
            }
        };
        Self { start: b.alloc(Storage::Tape { align: 8 }, bytes), count, contents, barrier, place }
    }

    /// All that it takes from the function that holds the loop.
    pub fn values(&mut self) -> impl Iterator<Item = &mut Value> {
        let Contents { cells, runs, .. } = &mut self.contents;
        let cells = cells.iter_mut().flat_map(|cell| [&mut cell.address, &mut cell.exists]);
        let runs =
            runs.iter_mut().flat_map(|run| [&mut run.start, &mut run.stride, &mut run.count, &mut run.most]);
        let barrier = self.barrier.iter_mut().flat_map(|barrier| &mut barrier.1);
        cells.chain(runs).chain([&mut self.start, &mut self.count]).chain(barrier)
    }

    fn slot(&self, b: &mut Builder, slot: Value) -> Value {
        let stride = self.contents.size(b);
        let distance = b.arith(IntOp::Mul, Wrap::NSW, slot, stride);
        b.offset(self.start, distance, true)
    }

    /// Gives the address of each part of a slot in turn, with its alignment.
    fn parts(
        &self,
        b: &mut Builder,
        slot: Value,
    ) -> impl FnMut(&mut Builder, u64) -> (Value, Access) + use<> {
        let (start, mut used) = (self.slot(b, slot), 0u64);
        move |b, size| {
            let offset = used;
            used += size.next_multiple_of(4);
            (b.offset_by(start, offset), Access::aligned(1 << offset.trailing_zeros().min(3)))
        }
    }

    pub fn wait(&self, b: &mut Builder) {
        self.barrier.iter().for_each(|(op, args)| _ = b.inst(op.clone(), args, &[]));
    }

    fn copy_cells(
        &self,
        b: &mut Builder,
        slot: Value,
        mut next: impl FnMut(&mut Builder, u64) -> (Value, Access),
        saves: bool,
    ) {
        let copy = |b: &mut Builder, own: Value, other: (Value, &Place), bytes: u64| {
            let (sides, access) =
                ([(own, &self.place), other], Access::aligned(1 << bytes.trailing_zeros().min(2)));
            let (op, bytes) = (Op::Copy { access, may_overlap: false }, b.index(bytes));
            b.copy(op, sides[usize::from(!saves)], sides[usize::from(saves)], bytes);
        };
        let fence = |b: &mut Builder| self.contents.places().take(1).for_each(|_| self.wait(b));
        fence(b);
        for cell in &self.contents.cells {
            let own = next(b, cell.bytes).0;
            b.when(cell.exists, |b| copy(b, own, (cell.address, &cell.place), cell.bytes));
        }
        let start = self.slot(b, slot);
        self.contents.runs.iter().fold(b.offset_by(start, self.contents.fixed_size()), |start, run| {
            b.repeat(run.count, |b, index| {
                let distances = [b.times(index, run.bytes), b.wrapping(IntOp::Mul, index, run.stride)];
                let [own, other] =
                    [b.offset(start, distances[0], true), b.offset(run.start, distances[1], true)];
                copy(b, own, (other, &run.place), run.bytes)
            });
            let size = run.size(b);
            b.offset(start, size, true)
        });
        fence(b);
    }

    pub fn save(&self, b: &mut Builder, slot: Value, position: Value, carried: &[Value]) {
        let mut next = self.parts(b, slot);
        for &value in [position].iter().chain(carried) {
            let (to, access) = next(b, b.ty(value).stride());
            b.store(to, value, access, &self.place);
        }
        self.copy_cells(b, slot, next, true);
    }

    pub fn position(&self, b: &mut Builder, slot: Value) -> Value {
        let (from, access) = self.parts(b, slot)(b, 8);
        b.load(from, Type::I64, Role::Primal, access, &self.place)
    }

    /// Gives the carried values.
    pub fn restore(&self, b: &mut Builder, slot: Value) -> Vec<Value> {
        let mut next = self.parts(b, slot);
        let load = |&ty: &Type| {
            let (from, access) = next(b, ty.stride());
            b.load(from, ty, Role::Primal, access, &self.place)
        };
        let values: Vec<_> = [Type::I64].iter().chain(&self.contents.carried).map(load).collect();
        self.copy_cells(b, slot, next, false);
        values[1..].to_vec()
    }

    /// Where the next snapshot is due on the way from one at `position` to `target`, if there is a slot for it.
    pub fn due(&self, b: &mut Builder, top: Value, position: Value, target: Value) -> Value {
        let (one, never) = (b.index(1), b.int(Type::I64, -1));
        let (free, ahead) =
            (b.wrapping(IntOp::Sub, self.count, top), b.wrapping(IntOp::Sub, target, position));
        let tests = [free, ahead].map(|number| b.compare(Predicate::GT.signed(), number, one));
        let (is_worthwhile, steps) = (b.all(tests), b.wrapping(IntOp::Add, ahead, one));
        let due = |b: &mut Builder| {
            let advance = b.value(Op::Gpu(Gpu::Advance), &[steps, free], Type::I64);
            vec![b.wrapping(IntOp::Add, position, advance)]
        };
        b.if_else(is_worthwhile, due, |_| vec![never])[0]
    }

    /// Ends an iteration with a snapshot if one is due. Takes and gives the top slot, and when that is.
    pub fn note(
        &self,
        b: &mut Builder,
        [top, due]: [Value; 2],
        index: Value,
        target: Value,
        carried: &[Value],
    ) -> Values {
        let one = b.index(1);
        let position = b.wrapping(IntOp::Add, index, one);
        let is_due = b.compare(Predicate::EQ, position, due);
        let take = |b: &mut Builder| {
            let top = b.wrapping(IntOp::Add, top, one);
            self.save(b, top, position, carried);
            vec![top, self.due(b, top, position, target)]
        };
        b.if_else(is_due, take, |_| vec![top, due])
    }
}
