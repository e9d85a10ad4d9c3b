//! Finds the memory that an iteration of a loop on a GPU needs from the one before, and who can save it.

use cranelift_entity::EntityRef;

use super::barriers::is_of_block;
use super::overlap::distance;
use super::snapshots::{Cell, Run};
use super::tiles::{self, Tile, Tiles};
use crate::analysis::affine::is_invariant;
use crate::analysis::effects::overwritten;
use crate::analysis::places::is_shared_class;
use crate::analysis::threads::{Threads, control, has_mask};
use crate::ir::*;
use crate::tbr::{Obstacle, require};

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
    /// It is to this variable of shared memory.
    Within(Inst, Symbol),
}

/// A store to shared memory that an inner loop makes at equal distances, alike in every iteration.
pub struct Swept {
    store: Inst,
    inner: Inst,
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
    pub sweeps: Vec<Swept>,
    pub tiles: Tiles,
}

impl State {
    /// `needed` holds the loop with only what its reverse needs, and `later` what is written after it.
    pub fn of(
        needed: &Program,
        inst: Inst,
        blocks: &[Cell],
        tiles: &[Tile],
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
            sweeps: Vec::new(),
            tiles: Tiles::default(),
        };
        let has_barrier = primal.iter().any(|&inner| is_of_block(&func[inner].op));
        let is_in_step = primal.iter().any(|&inner| has_mask(func, &func[inner])) || has_barrier;

        let read = primal.iter().flat_map(|&inner| func[inner].reads.classes());
        let others: Place =
            read.filter(|&class| !blocks.iter().any(|block| block.place.contains(class))).collect();
        for &inner in &primal {
            let is_lost = |&class: &Class| others.contains(class) && later.contains(class);
            let lost: Place = func[inner].reads.classes().filter(is_lost).collect();
            let held = tiles::at(tiles, &lost).filter(|_| has_barrier || lost.is_empty());
            this.tiles.add(held.ok_or(Obstacle::InputsOverwritten)?, needed, &func[inner]);
        }
        for write in writers(&others) {
            let is_fixed = |value| is_fixed(func, value, body, 12);
            let around = || {
                func.ancestors(func[write].parent)
                    .take_while(|&region| region != body)
                    .filter_map(|region| func[region].owner)
            };
            // A branch does not matter if both its sides store there.
            let stores_alike = |&other: &Inst| {
                let both = threads
                    .element(write)
                    .zip(threads.element(other).filter(|_| matches!(func[other].op, Op::Store(_))));
                both.is_some_and(|(a, b)| (a.base, a.size) == (b.base, b.size) && a.beyond(&b) == Some(0))
            };
            let is_certain = |owner: Inst| {
                is_fixed(control(func, owner))
                    || (func[owner].op == Op::If && always(func, owner, &stores_alike))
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
            let is_steady =
                |owner: Inst| func[owner].op == Op::If && is_invariant(func, func[owner].args[0], body);
            let base =
                threads.element(write).map(|element| element.base).filter(|&base| threads.is_shared(base));
            let (unsteady, reached) = (
                Vec::from_iter(around().filter(|&owner| !is_steady(owner))),
                tiles::written(tiles, &threads, write),
            );
            match (&unsteady[..], reached) {
                ([], _) if is_one_cell => this.stores.push(Owned::Always(write)),
                _ if is_one_cell && let Some(symbol) = base.and_then(|base| func.as_symbol(base)) => {
                    this.stores.push(Owned::Within(write, symbol))
                }
                (_, Some(reached)) if has_barrier => this.tiles.add(reached, needed, &func[write]),
                // Threads that keep step must have as many slots as each other.
                (&[inner], Some(_))
                    if !is_in_step
                        || (func[inner].op.is_loop() && func.as_int(func.trips(inner)).is_some()) =>
                {
                    this.sweeps.push(Swept::of(&threads, write, inner, body).ok_or(Obstacle::CarriesMemory)?)
                }
                _ => return Err(Obstacle::CarriesMemory),
            }
        }
        require(this.tiles.is_empty() || this.tiles.lender().is_some(), Obstacle::CarriesMemory)?;
        this.stores.retain(|&(Owned::Always(store) | Owned::Within(store, _))| {
            let reached = tiles::written(tiles, &threads, store);
            !reached.is_some_and(|reached| reached.into_iter().all(|tile| this.tiles.contains(tile)))
        });
        Ok(this)
    }

    /// Whether its size is only known at run time.
    pub fn has_runs(&self) -> bool {
        !(self.sweeps.is_empty() && self.tiles.is_empty())
    }

    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty() && self.stores.is_empty() && !self.has_runs()
    }

    /// Computes, before the loop, where the thread's part of it lies.
    pub fn locate(self, b: &mut Builder, body: Region, program: &Program) -> (Vec<Cell>, Vec<Run>) {
        let (mut cells, mut runs) = (self.blocks, self.tiles.shares(b, program));
        cells.iter_mut().for_each(|block| block.exists = b.bool(true));
        cells.extend(self.stores.iter().map(|store| store.cell(b, body, program)));
        runs.extend(self.sweeps.iter().map(|swept| swept.run(b, body)));
        (cells, runs)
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

/// Computes, before a loop, whether its branches lead to an instruction.
fn is_reached(b: &mut Builder, inst: Inst, body: Region) -> Value {
    let (mut copier, mut tests) = (Copier::default(), Vec::new());
    for side in Vec::from_iter(b.ancestors(b[inst].parent).take_while(|&region| region != body)) {
        let Some(branch) = b[side].owner.filter(|&owner| b[owner].op == Op::If) else { continue };
        let condition = copier.outside(b, b[branch].args[0], body);
        let condition = b.value(Op::Freeze, &[condition], Type::BOOL);
        tests.push(if b[branch].regions[0] == side { condition } else { b.not(condition) });
    }
    b.all(tests)
}

impl Owned {
    fn cell(&self, b: &mut Builder, body: Region, program: &Program) -> Cell {
        let (Self::Always(store) | Self::Within(store, _)) = *self;
        let (place, bytes) = (b[store].writes.clone(), b.ty(b[store].args[1]).size());
        let address = Copier::default().outside(b, b[store].args[0], body);
        let address = b.cast(Cast::AddrSpace, address, Type::PTR);
        let exists = match *self {
            Self::Always(_) => is_reached(b, store, body),
            Self::Within(_, symbol) => {
                let (start, size) = (tiles::address(b, symbol), tiles::size(b, program, symbol));
                let (address, end) =
                    (b.value(Op::Freeze, &[address], Type::PTR), b.offset(start, size, true));
                let tests =
                    [b.compare(Predicate::LE, start, address), b.compare(Predicate::LT, address, end)];
                b.all(tests)
            }
        };
        Cell { address, bytes, place, exists }
    }
}

impl Swept {
    fn of(threads: &Threads, store: Inst, inner: Inst, body: Region) -> Option<Self> {
        let (func, data) = (threads.func, &threads.func[inner]);
        let is_alike = matches!(func[store].op, Op::Store(_) | Op::Accumulate(..))
            && data.op.is_loop()
            && [func[store].args[0], control(func, inner)]
                .iter()
                .all(|&value| is_fixed(func, value, body, 12));
        let index = *func[data.regions[0]].params.first().filter(|_| is_alike)?;
        let (slope, rest) = threads.polynomial(func[store].args[0]).linear_in(index.index())?;
        let is_steady = |unknown| is_invariant(func, threads.meaning(unknown), body);
        slope.unknowns().chain(rest.unknowns()).all(is_steady).then_some(Self { store, inner })
    }

    fn run(&self, b: &mut Builder, body: Region) -> Run {
        let Self { store, inner } = *self;
        let (index, zero) = (b[b[inner].regions[0]].params[0], b.index(0));
        let at = |b: &mut Builder, value: Value, position: Value| {
            Copier([(index, position)].into_iter().collect()).outside(b, value, body)
        };
        let [start, second] = [zero, b.index(1)].map(|position| {
            let address = at(b, b[store].args[0], position);
            let address = b.cast(Cast::AddrSpace, address, Type::PTR);
            b.value(Op::Freeze, &[address], Type::PTR)
        });
        let trips = |b: &mut Builder| {
            let control = control(b, inner);
            if b[inner].op == Op::For {
                return vec![at(b, control, zero)];
            }
            let (empty, position) = b.new_body();
            b[empty].yields = b.within(empty, |b| vec![at(b, control, position)]);
            b.control(Op::While, &[], &[empty]).to_vec()
        };
        let is_reached = is_reached(b, store, body);
        let count = b.if_else(is_reached, trips, |_| vec![zero])[0];
        let most = Some(b.trips(inner)).filter(|&trips| b.as_int(trips).is_some()).unwrap_or(count);
        let (place, bytes) = (b[store].writes.clone(), b.ty(b[store].args[1]).size());
        Run { start, stride: distance(b, start, second), count, most, bytes, place }
    }
}
