//! The state of a loop on a GPU, and the slots in local memory that hold snapshots of it.

use crate::analysis::affine::is_invariant;
use crate::analysis::effects::overwritten;
use crate::analysis::places::is_shared_class;
use crate::analysis::threads::Threads;
use crate::ir::*;
use crate::tbr::{Obstacle, require};

/// Memory that a thread saves and restores.
#[derive(Clone)]
pub struct Cell {
    pub address: Value,
    pub bytes: u64,
    pub place: Place,
    /// Whether the thread has it at all.
    pub exists: Value,
}

/// A block on the stack of the kernel.
pub fn blocks(b: &mut Builder) -> Vec<Cell> {
    let exists = b.bool(true);
    let block = |&inst: &Inst| {
        let data = Some(&b[inst])
            .filter(|data| matches!(data.op, Op::Alloc(Storage::Stack { .. })) && !data.writes.is_empty())?;
        let bytes = b.as_int(data.args[0]).filter(|_| !data.writes.classes().any(is_shared_class))? as u64;
        Some(Cell { address: data.results[0], bytes, place: data.writes.clone(), exists })
    };
    b[Func::BODY].insts.iter().take_while(|&&inst| b[inst].regions.is_empty()).filter_map(block).collect()
}

/// A store whose cell, outside the thread's own stack, is part of the state.
pub enum Owned {
    /// The thread makes it in every iteration, or in none.
    Always(Inst),
    /// It is to a variable of shared memory, which has its end at a distance or else at its shadow.
    Within(Inst, Value, u64),
}

/// What becomes of global memory that a replay overwrites.
#[derive(Clone, Copy, PartialEq)]
pub enum Outputs {
    /// The host puts it back.
    Restored,
    /// The derivative must leave it as the function did.
    Kept,
}

/// The memory that an iteration needs from the one before.
pub struct State {
    pub blocks: Vec<Cell>,
    pub stores: Vec<Owned>,
}

impl State {
    /// `needed` holds the loop with only what its reverse needs, and `later` what is written after it.
    pub fn of(
        needed: &Program,
        inst: Inst,
        blocks: &[Cell],
        later: &Classes,
        outputs: Outputs,
    ) -> Result<Self, Obstacle> {
        let (threads, func) = (Threads::new(needed), &needed.funcs[Program::ROOT]);
        let body = func[inst].regions[0];
        let primal: Vec<_> =
            func.walk_region(body).into_iter().filter(|&inner| !func[inner].linear).collect();
        let writers = |place: &Place| {
            Vec::from_iter(
                primal
                    .iter()
                    .copied()
                    .filter(|&inner| overwritten(&func[inner]).is_some_and(|own| own.overlaps(place))),
            )
        };
        let is_read = |place: &Place| primal.iter().any(|&inner| func[inner].reads.overlaps(place));
        let is_scratch = |block: &Cell| {
            let lives = func.lifetimes.get(&block.address);
            lives.is_some_and(|lives| lives.iter().all(|&life| func.is_within(life, body)))
        };
        let changes = |block: &&Cell| {
            is_read(&block.place) && (later.touches(&block.place) || !writers(&block.place).is_empty())
        };
        let mut this = Self {
            blocks: blocks.iter().filter(changes).filter(|block| !is_scratch(block)).cloned().collect(),
            stores: Vec::new(),
        };

        let read = primal.iter().flat_map(|&inner| func[inner].reads.classes());
        let others: Place =
            read.filter(|&class| !blocks.iter().any(|block| block.place.contains(class))).collect();
        require(!later.touches(&others), Obstacle::InputsOverwritten)?;
        for write in writers(&others) {
            let is_fixed = |value| is_fixed(func, value, body, 12);
            let around = || {
                func.ancestors(func[write].parent)
                    .take_while(|&region| region != body)
                    .filter_map(|region| func[region].owner)
            };
            let control = |owner: Inst| {
                if func[owner].op == Op::While {
                    func[func[owner].regions[0]].yields[0]
                } else {
                    func[owner].args[0]
                }
            };
            // A branch does not matter if both its sides store there.
            let stores_alike = |&other: &Inst| {
                let both = threads
                    .element(write)
                    .zip(threads.element(other).filter(|_| matches!(func[other].op, Op::Store(_))));
                both.is_some_and(|(a, b)| (a.base, a.size) == (b.base, b.size) && a.beyond(&b) == Some(0))
            };
            let is_certain = |owner: Inst| {
                is_fixed(control(owner)) || (func[owner].op == Op::If && always(func, owner, &stores_alike))
            };
            let is_repeated = matches!(func[write].op, Op::Store(_))
                && is_fixed(func[write].args[0])
                && around().all(is_certain);
            let comes_first = |&read: &Inst| {
                !func[read].reads.overlaps(&func[write].writes)
                    || apart(&threads, read, write)
                    || (threads.precedes(write, read) && threads.common_loops(read, write).len() == 1)
            };
            let may_stay = outputs == Outputs::Restored || threads.is_in_shared(write);
            if is_repeated && may_stay && primal.iter().all(comes_first) {
                continue;
            }
            let is_one_cell = matches!(func[write].op, Op::Store(_) | Op::Accumulate(..))
                && is_invariant(func, func[write].args[0], body);
            let base =
                threads.element(write).map(|element| element.base).filter(|&base| threads.is_shared(base));
            this.stores.push(match base.and_then(|base| Some((base, threads.variable(base)?))) {
                _ if !is_one_cell => return Err(Obstacle::CarriesMemory),
                _ if around().all(|owner| {
                    func[owner].op == Op::If && is_invariant(func, func[owner].args[0], body)
                }) =>
                {
                    Owned::Always(write)
                }
                Some((base, &SymbolKind::Variable { size, .. })) => Owned::Within(write, base, size),
                _ => return Err(Obstacle::CarriesMemory),
            });
        }
        Ok(this)
    }
}

/// Whether each way through an instruction passes one of some kind.
fn always(func: &Func, inst: Inst, is_wanted: &impl Fn(&Inst) -> bool) -> bool {
    let on_side = |&side: &Region| func[side].insts.iter().any(|&inner| always(func, inner, is_wanted));
    is_wanted(&inst) || (func[inst].op == Op::If && func[inst].regions.iter().all(on_side))
}

/// Whether two accesses are to different variables.
fn apart(threads: &Threads, a: Inst, b: Inst) -> bool {
    let bases = threads.element(a).zip(threads.element(b)).map(|(a, b)| [a.base, b.base]);
    bases.is_some_and(|[a, b]| a != b && [a, b].iter().all(|&base| threads.variable(base).is_some()))
}

/// Whether a value is the same in each iteration of a loop, at the same iteration of the loops inside.
fn is_fixed(func: &Func, value: Value, body: Region, depth: u32) -> bool {
    match func[value].def {
        _ if !func.is_inside(value, body) => true,
        Def::Param(inner) => inner != body && func[inner].params[0] == value,
        Def::Result(inst) => {
            depth > 0
                && func[inst].op.is_pure()
                && func[inst].args.iter().all(|&arg| is_fixed(func, arg, body, depth - 1))
        }
        Def::Const(_) => true,
    }
}

impl Owned {
    /// Computes the cell before its loop.
    pub fn cell(&self, b: &mut Builder, body: Region, symbols: &Program) -> Cell {
        let (Self::Always(store) | Self::Within(store, ..)) = *self;
        let (mut copier, place, bytes) =
            (Copier::default(), b[store].writes.clone(), b.ty(b[store].args[1]).size());
        let address = copier.outside(b, b[store].args[0], body);
        let address = b.cast(Cast::AddrSpace, address, Type::PTR);
        let tests = match *self {
            Self::Always(_) => {
                let sides: Vec<_> =
                    b.ancestors(b[store].parent).take_while(|&region| region != body).collect();
                let test = |side: Region| {
                    let branch = b[side].owner.expect("it is inside the loop");
                    let condition = copier.outside(b, b[branch].args[0], body);
                    let condition = b.value(Op::Freeze, &[condition], Type::BOOL);
                    if b[branch].regions[0] == side { condition } else { b.not(condition) }
                };
                sides.into_iter().map(test).collect()
            }
            Self::Within(_, start, size) => {
                let is_shadow = |data: &SymbolData| matches!(data.kind, SymbolKind::Shadow(primal) if Some(primal) == b.as_symbol(start));
                let end = match symbols.symbols.iter().find(|symbol| size == 0 && is_shadow(symbol.1)) {
                    Some((shadow, _)) => b.constant(Type::PTR, Const::Address(shadow), Role::Primal),
                    None => b.offset_by(start, size),
                };
                let address = b.value(Op::Freeze, &[address], Type::PTR);
                vec![b.compare(Predicate::LE, start, address), b.compare(Predicate::LT, address, end)]
            }
        };
        Cell { address, bytes, place, exists: b.all(tests) }
    }
}

/// An array of snapshots. Each has the number of its iteration, the carried values, and the cells.
pub struct Slots {
    pub start: Value,
    pub count: u64,
    pub carried: Vec<Type>,
    pub cells: Vec<Cell>,
    /// The barrier that keeps threads from one another's cells, with its arguments.
    pub barrier: Option<(Op, Vec<Value>)>,
    pub place: Place,
}

impl Slots {
    pub fn size(carried: &[Type], cells: &[Cell]) -> u64 {
        let sizes = carried.iter().map(|ty| ty.stride()).chain(cells.iter().map(|cell| cell.bytes));
        sizes.fold(8, |end, size| end + size.next_multiple_of(4)).next_multiple_of(8)
    }

    /// Gives the address of each part of a slot in turn, with its alignment.
    fn parts(
        &self,
        b: &mut Builder,
        slot: Value,
    ) -> impl FnMut(&mut Builder, u64) -> (Value, Access) + use<> {
        let distance = b.times(slot, Self::size(&self.carried, &self.cells));
        let (start, mut used) = (b.offset(self.start, distance, true), 0u64);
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
        mut next: impl FnMut(&mut Builder, u64) -> (Value, Access),
        saves: bool,
    ) {
        let fence = |b: &mut Builder| self.cells.iter().take(1).for_each(|_| self.wait(b));
        fence(b);
        for cell in &self.cells {
            let (own, bytes) = (next(b, cell.bytes).0, b.index(cell.bytes));
            let sides = [(own, &self.place), (cell.address, &cell.place)];
            let copy = Op::Copy {
                access: Access::aligned(1 << cell.bytes.trailing_zeros().min(2)),
                may_overlap: false,
            };
            b.when(cell.exists, |b| {
                _ = b.copy(copy, sides[usize::from(!saves)], sides[usize::from(saves)], bytes)
            });
        }
        fence(b);
    }

    pub fn save(&self, b: &mut Builder, slot: Value, position: Value, carried: &[Value]) {
        let mut next = self.parts(b, slot);
        for &value in [position].iter().chain(carried) {
            let (to, access) = next(b, b.ty(value).stride());
            b.store(to, value, access, &self.place);
        }
        self.copy_cells(b, next, true);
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
        let values: Vec<_> = [Type::I64].iter().chain(&self.carried).map(load).collect();
        self.copy_cells(b, next, false);
        values[1..].to_vec()
    }

    /// Where the next snapshot is due on the way from one at `position` to `target`, if there is a slot for it.
    pub fn due(&self, b: &mut Builder, top: Value, position: Value, target: Value) -> Value {
        let (count, one, never) = (b.index(self.count), b.index(1), b.int(Type::I64, -1));
        let (free, ahead) = (b.wrapping(IntOp::Sub, count, top), b.wrapping(IntOp::Sub, target, position));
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
