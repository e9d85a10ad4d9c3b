//! Divides variables of shared memory among the threads of a block, which snapshot them between barriers.
//!
//! Of `n` threads, the one of rank `r` keeps the words `r`, `r + n`, and so on. Those that have returned keep none.

use indexmap::IndexMap;

use super::overlap::distance;
use super::snapshots::Run;
use crate::analysis::places::{Memory, is_shared_class};
use crate::analysis::points_to::Origin;
use crate::analysis::threads::Threads;
use crate::ir::*;

const WORD: u64 = 4;

/// A variable of shared memory.
#[derive(Clone)]
pub struct Tile {
    symbol: Symbol,
    place: Place,
}

pub fn all(program: &Program, memory: &Memory) -> Vec<Tile> {
    let tile = |(symbol, data): (Symbol, &SymbolData)| {
        let is_tile = matches!(data.kind, SymbolKind::Variable { home: Home::Shared, .. });
        let object = memory.points_to.object(Origin::Global(symbol)).filter(|_| is_tile)?;
        Some(Tile { symbol, place: memory.whole([object]) })
    };
    program.symbols.iter().filter_map(tile).collect()
}

/// The tiles that make up a place, if it holds nothing else.
pub fn at<'t>(tiles: &'t [Tile], place: &Place) -> Option<Vec<&'t Tile>> {
    let holder = |class| tiles.iter().find(|tile| !is_shared_class(class) && tile.place.contains(class));
    place.classes().map(holder).collect()
}

/// The tiles that an instruction may write, if it writes nothing else.
pub fn written<'t>(tiles: &'t [Tile], threads: &Threads, write: Inst) -> Option<Vec<&'t Tile>> {
    let data = &threads.func[write];
    let named = |base| tiles.iter().find(|tile| threads.func.as_symbol(base) == Some(tile.symbol));
    at(tiles, &data.writes).or_else(|| threads.bases(data.args[0])?.into_iter().map(named).collect())
}

/// The number of bytes in a variable of shared memory. One that the launch sizes ends at its shadow, if it has one.
pub fn size(b: &mut Builder, program: &Program, symbol: Symbol) -> Value {
    if let SymbolKind::Variable { size: size @ 1.., .. } = program.symbols[symbol].kind {
        return b.index(size);
    }
    let is_shadow = |data: &SymbolData| matches!(data.kind, SymbolKind::Shadow(primal) if primal == symbol);
    let Some((shadow, _)) = program.symbols.iter().find(|other| is_shadow(other.1)) else {
        return b.value(Op::Gpu(Gpu::Launched), &[], Type::I64);
    };
    let [start, end] = [symbol, shadow].map(|symbol| address(b, symbol));
    distance(b, start, end)
}

pub fn address(b: &mut Builder, symbol: Symbol) -> Value {
    b.constant(Type::PTR, Const::Address(symbol), Role::Primal)
}

/// The tiles in the state of a loop, each with the size of its words: a byte, unless it is known to be aligned.
#[derive(Default)]
pub struct Tiles(IndexMap<Symbol, (Place, u64)>);

impl Tiles {
    /// Adds those that an instruction may reach.
    pub fn add(&mut self, tiles: Vec<&Tile>, program: &Program, data: &InstData) {
        let align = match data.op {
            Op::Load(access) | Op::Store(access) | Op::Accumulate(access, _) => access.align,
            Op::Copy { access, .. } | Op::Fill(access) => access.align,
            _ => 1,
        };
        for tile in tiles {
            let kind = &program.symbols[tile.symbol].kind;
            let is_whole = matches!(kind, SymbolKind::Variable { size, .. } if size % WORD == 0);
            let (_, word) = self.0.entry(tile.symbol).or_insert((tile.place.clone(), 1));
            if is_whole && u64::from(align) >= WORD {
                *word = WORD;
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, tile: &Tile) -> bool {
        self.0.contains_key(&tile.symbol)
    }

    /// One that can lend the threads a word, in which to count themselves.
    pub fn lender(&self) -> Option<(Symbol, &Place)> {
        self.0.iter().find(|(_, (_, word))| *word == WORD).map(|(&symbol, (place, _))| (symbol, place))
    }

    /// Computes the thread's share of each. All threads that run the loop must come here.
    pub fn shares(&self, b: &mut Builder, program: &Program) -> Vec<Run> {
        let Some((lender, place)) = self.lender() else { return Vec::new() };
        let (threads, word) = (b.value(Op::Gpu(Gpu::Present), &[], Type::I64), address(b, lender));
        let numbering = b.write(Op::Gpu(Gpu::Rank), &[word, threads], place);
        b[numbering].reads = place.clone();
        let rank = b.add_result(numbering, Type::I64, Role::Primal);
        let share = |b: &mut Builder, start, words, bytes, place: &Place| {
            let (each, left) =
                (b.wrapping(IntOp::UDiv, words, threads), b.wrapping(IntOp::URem, words, threads));
            let [count, most] = [rank, b.index(0)].map(|rank| {
                let has_more = b.compare(Predicate::LT, rank, left);
                let more = b.cast(Cast::ZExt, has_more, Type::I64);
                b.wrapping(IntOp::Add, each, more)
            });
            let (first, stride) = (b.times(rank, bytes), b.times(threads, bytes));
            Run { start: b.offset(start, first, false), stride, count, most, bytes, place: place.clone() }
        };
        let mut runs = Vec::new();
        for (&symbol, &(ref place, bytes)) in &self.0 {
            let (size, word, start) = (size(b, program, symbol), b.index(bytes), address(b, symbol));
            let words = b.wrapping(IntOp::UDiv, size, word);
            runs.push(share(b, start, words, bytes, place));
            // A launch may ask for a size that ends within a word.
            if bytes > 1 && b.as_int(size).is_none() {
                let (whole, rest) = (b.times(words, bytes), b.wrapping(IntOp::URem, size, word));
                let start = b.offset(start, whole, false);
                runs.push(share(b, start, rest, 1, place));
            }
        }
        runs
    }
}
