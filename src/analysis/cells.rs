//! Cuts each object into cells: runs of bytes that no access divides.
//!
//! An object that is indexed at run time has a period, and a cell stands for the same bytes of
//! every period: one field of all the elements of an array.

use std::collections::BTreeSet;
use std::ops::Range;

use cranelift_entity::SecondaryMap;

use super::congruence::{Congruence, gcd, lcm};
use super::points_to::{Object, Pointer, PointsTo, Targets};
use crate::ir::{Func, FuncId, Inst, Op, Program};

pub type Cell = usize;

/// A copy or a fill of more bytes than this is taken as one of unknown length.
const LONG: i64 = 4096;

#[derive(Clone, Default)]
struct Layout {
    /// Zero where every offset is known.
    period: i64,
    /// Where each cell but the first starts.
    cuts: Vec<i64>,
    first: Cell,
    /// Where loads and stores of floats start, by their size.
    floats: Vec<(u64, Congruence)>,
}

/// Where floats start in the bytes of a copy.
#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    Unknown,
    At(u64),
    Varies,
}

pub struct Cells {
    layouts: SecondaryMap<Object, Layout>,
    pub owners: Vec<Object>,
}

/// The memory that one instruction reads or writes.
pub struct Touch {
    /// Where its first argument may point.
    pub at: Targets,
    /// Where the source of a copy may be.
    pub source: Targets,
    /// Absent where it is long or unknown.
    pub size: Option<i64>,
}

impl Touch {
    pub fn of(points_to: &PointsTo, id: FuncId, func: &Func, inst: Inst) -> Option<Self> {
        let data = &func[inst];
        let length = || func.as_int(data.args[2]).filter(|size| (0..=LONG).contains(size));
        let (access, size) = match data.op {
            Op::Load(access) => (access, Some(func.ty(data.results[0]).size() as i64)),
            Op::Store(access) | Op::Accumulate(access, _) => {
                (access, Some(func.ty(data.args[1]).size() as i64))
            }
            Op::Copy { access, .. } | Op::Fill(access) => (access, length()),
            _ => return None,
        };
        let targets = |k: usize| points_to.accessed(id, data.args[k], access);
        let source = if matches!(data.op, Op::Copy { .. }) { targets(1) } else { Targets::new() };
        Some(Self { at: targets(0), source, size })
    }

    fn pointers(&self) -> impl Iterator<Item = Pointer> + '_ {
        self.at.iter().chain(&self.source).copied()
    }
}

impl Cells {
    pub fn new(program: &Program, points_to: &PointsTo) -> Self {
        let mut this = Self { layouts: SecondaryMap::new(), owners: Vec::new() };
        let mut touches = Vec::new();
        for (id, func, inst) in program.insts() {
            let Some(touch) = Touch::of(points_to, id, func, inst) else { continue };
            touch.pointers().for_each(|pointer| _ = this.fold(pointer.object, pointer.at.stride));
            let moved = func[inst]
                .results
                .iter()
                .chain(func[inst].args.get(1))
                .map(|&value| func.ty(value).element())
                .find(|ty| ty.is_float());
            for (ty, pointer) in
                moved.into_iter().flat_map(|ty| touch.at.iter().map(move |pointer| (ty, pointer)))
            {
                let floats = &mut this.layouts[pointer.object].floats;
                match floats.iter_mut().find(|known| known.0 == ty.stride()) {
                    Some(known) => known.1 = known.1.join(pointer.at),
                    None => floats.push((ty.stride(), pointer.at)),
                }
            }
            let element = match func[inst].op {
                Op::Copy { access, .. } => {
                    points_to.number(id, func[inst].args[2]).divisor().max(access.align.min(8).into())
                }
                _ => 0,
            };
            touches.push((touch, if element > LONG { gcd(element, 8) } else { element }));
        }
        let arrays = || touches.iter().filter(|(touch, _)| touch.size.is_none() && !touch.source.is_empty());
        while arrays().fold(false, |changed, (touch, element)| this.align_periods(touch, *element) | changed)
        {
        }
        this.cut(&touches.into_iter().map(|(touch, _)| touch).collect::<Vec<_>>());
        for object in points_to.objects.keys() {
            this.layouts[object].first = this.owners.len();
            this.owners.extend(std::iter::repeat_n(object, this.layouts[object].cuts.len() + 1));
        }
        this
    }

    /// Makes an object repeat after `stride` bytes too.
    fn fold(&mut self, object: Object, stride: i64) -> bool {
        let period = &mut self.layouts[object].period;
        std::mem::replace(period, gcd(*period, stride)) != *period
    }

    /// Gives both sides of a copy of unknown length periods with a small common multiple.
    fn align_periods(&mut self, touch: &Touch, element: i64) -> bool {
        let periods: Vec<_> = touch
            .pointers()
            .map(|pointer| self.layouts[pointer.object].period)
            .filter(|&period| period != 0)
            .collect();
        let common = periods
            .iter()
            .try_fold(1, |common, &period| Some(lcm(common, period)).filter(|&common| common <= LONG));
        let stride = match common {
            _ if periods.is_empty() => element,
            Some(common) => common,
            None => periods.iter().fold(element, |all, &period| gcd(all, period)),
        };
        touch.pointers().fold(false, |changed, pointer| self.fold(pointer.object, stride) | changed)
    }

    /// Cuts at both ends of each access, and on each side of a copy where the other side is cut.
    fn cut(&mut self, touches: &[Touch]) {
        let mut cuts: SecondaryMap<Object, BTreeSet<i64>> = SecondaryMap::new();
        let mut add = |this: &mut Self, wanted: Vec<(Pointer, i64)>| {
            let mut changed = BTreeSet::new();
            for (pointer, by) in wanted {
                let (period, at) = (this.layouts[pointer.object].period, pointer.at.offset + by);
                let at = if period == 0 { at } else { at.rem_euclid(period) };
                if (period == 0 || at != 0) && cuts[pointer.object].insert(at) {
                    changed.insert(pointer.object);
                }
            }
            changed
                .iter()
                .for_each(|&object| this.layouts[object].cuts = cuts[object].iter().copied().collect());
            !changed.is_empty()
        };
        let ends = |touch: &Touch| -> Vec<_> {
            touch.pointers().flat_map(|p| [(p, 0), (p, touch.size.unwrap_or(0))]).collect()
        };
        add(self, touches.iter().flat_map(ends).collect());
        loop {
            let mut wanted = Vec::new();
            for touch in touches.iter().filter(|touch| !touch.source.is_empty()) {
                wanted.extend(
                    self.pieces(touch)
                        .into_iter()
                        .flat_map(|piece| touch.pointers().map(move |p| (p, piece.start))),
                );
            }
            if !add(self, wanted) {
                break;
            }
        }
    }

    /// The cell that holds the byte `by` bytes after a pointer, and the number of its bytes from there.
    fn locate(&self, pointer: Pointer, by: i64) -> (Cell, i64) {
        let layout = &self.layouts[pointer.object];
        let (at, end) = match layout.period {
            0 => (pointer.at.offset + by, i64::MAX / 2),
            period => ((pointer.at.offset + by).rem_euclid(period), period),
        };
        let index = layout.cuts.partition_point(|&cut| cut <= at);
        let run =
            if layout.cuts.is_empty() { i64::MAX / 2 } else { layout.cuts.get(index).unwrap_or(&end) - at };
        (layout.first + index, run)
    }

    /// How far after a byte of a copy the next float of some size starts.
    pub fn phase(&self, touch: &Touch, byte: i64, size: u64) -> Phase {
        let (size, mut phases) = (size as i64, BTreeSet::new());
        for pointer in touch.pointers() {
            let starts = self.layouts[pointer.object].floats.iter().filter(|known| known.0 == size as u64);
            for apart in starts.map(|known| known.1.minus(pointer.at.plus(Congruence::exactly(byte)))) {
                match apart.stride % size {
                    _ if apart == Congruence::ANY => {}
                    0 => _ = phases.insert(apart.offset.rem_euclid(size) as u64),
                    _ => return Phase::Varies,
                }
            }
        }
        if phases.len() > 1 { Phase::Varies } else { phases.pop_first().map_or(Phase::Unknown, Phase::At) }
    }

    /// Whether each cell of an object stands for many places in it.
    pub fn repeats(&self, object: Object) -> bool {
        self.layouts[object].period != 0
    }

    /// Whether a copy or a fill of unknown length repeats its pieces.
    pub fn is_periodic(&self, touch: &Touch) -> bool {
        touch.size.is_none() && touch.pointers().all(|pointer| self.repeats(pointer.object))
    }

    pub fn at(&self, pointer: Pointer, by: i64) -> Cell {
        self.locate(pointer, by).0
    }

    /// Divides the bytes that are touched into runs that lie in one cell wherever the pointers point.
    /// Where the size is unknown, later bytes repeat these.
    pub fn pieces(&self, touch: &Touch) -> Vec<Range<i64>> {
        let reach = |pointer: Pointer| {
            let layout = &self.layouts[pointer.object];
            if layout.period == 0 {
                layout.cuts.last().map_or(1, |last| last - pointer.at.offset + 1)
            } else {
                layout.period
            }
        };
        let size = touch.size.unwrap_or_else(|| match touch.source.is_empty() {
            true => touch.pointers().map(reach).max().unwrap_or(0),
            false => touch.pointers().map(reach).fold(1, lcm),
        });
        let (mut pieces, mut start) = (Vec::new(), 0);
        while start < size {
            let end =
                touch.pointers().map(|pointer| start + self.locate(pointer, start).1).fold(size, i64::min);
            pieces.push(start..end);
            start = end;
        }
        pieces
    }

    /// The cells that an instruction touches at some of its pointers.
    pub fn touched(&self, touch: &Touch, pointers: &[Pointer]) -> Vec<Cell> {
        let mut cells: Vec<_> = self
            .pieces(touch)
            .iter()
            .flat_map(|piece| pointers.iter().map(|&p| self.at(p, piece.start)))
            .collect();
        cells.sort_unstable();
        cells.dedup();
        cells
    }

    pub fn of(&self, object: Object) -> Range<Cell> {
        let layout = &self.layouts[object];
        layout.first..layout.first + layout.cuts.len() + 1
    }
}
