//! Mirrors copies and fills in the shadow, divided into runs by what their bytes hold.

use std::ops::Range;

use super::access::Held;
use super::float_copy::FloatCopy;
use super::route::{Shade, Space};
use super::{Done, Lineariser};
use crate::activity::Planes;
use crate::analysis::cells::{Phase, Touch};
use crate::analysis::places::Half;
use crate::analysis::points_to::Pointer;
use crate::ir::*;
use crate::request::Mode;

/// Bytes that are all treated alike.
#[derive(Clone)]
struct Run {
    range: Range<i64>,
    to: Held,
    from: Held,
}

impl Run {
    fn goes_on_in(&self, next: &Self) -> bool {
        let moved = |run: &Self| run.from.planes & (run.to.planes | Planes::RAW);
        (self.range.end, self.to, moved(self)) == (next.range.start, next.to, moved(next))
    }

    /// The run from the start of this one to the end of a later one.
    fn and(&self, later: &Self) -> Self {
        Self {
            range: self.range.start..later.range.end,
            to: self.to.and(later.to),
            from: self.from.and(later.from),
        }
    }
}

/// One copy or fill, between known spaces. A fill, or a copy of constant data, has no `from`.
#[derive(Clone, Copy)]
struct Bulk<'a> {
    data: &'a InstData,
    touch: &'a Touch,
    to: Shade,
    from: Option<Shade>,
}

impl Bulk<'_> {
    fn may_overlap(&self) -> bool {
        matches!(self.data.op, Op::Copy { may_overlap: true, .. })
    }
}

impl Lineariser<'_, '_> {
    pub(super) fn write_in_bulk(&mut self, inst: Inst, touch: &Touch, to: Shade) -> Done {
        let data = &self.source[inst];
        let write = |this: &mut Self, from: Option<Shade>| {
            let runs = this.runs(inst, touch, to, from);
            this.write_runs(Bulk { data, touch, to, from }, &runs).map(|()| Vec::new())
        };
        let carries = |run: &Run| {
            [None, Some(Planes::FLOATS)].into_iter().any(|layer| self.carried(run, to.space, layer))
        };
        let has_source = [(Space::Plain, true), (Space::Planar, false)]
            .into_iter()
            .map(|(space, is_on_gpu)| Shade { space, is_on_gpu, ..to })
            .any(|from| self.runs(inst, touch, to, Some(from)).iter().any(carries));
        if has_source { self.through(data.args[1], data.args[2], false, write) } else { write(self, None) }
            .map(drop)
    }

    fn runs(&self, inst: Inst, touch: &Touch, to: Shade, from: Option<Shade>) -> Vec<Run> {
        let (cells, mut runs) = (&self.activity.memory.cells, Vec::<Run>::new());
        for range in cells.pieces(touch) {
            let side = |pointers: &[Pointer], shade| {
                self.held(inst, shade, pointers.iter().map(|&at| cells.at(at, range.start)))
            };
            let from = from.map_or_else(Held::default, |from| side(&touch.source, from));
            let run = Run { to: side(&touch.at, to), from, range };
            match runs.last_mut() {
                _ if run.to.planes.is_empty() => {}
                // Each plane of a planar shadow is written whole.
                Some(last) if to.space == Space::Planar || last.goes_on_in(&run) => *last = last.and(&run),
                _ => runs.push(run),
            }
        }
        runs
    }

    /// Whether the source of a run has anything for a layer, or else for the link.
    fn carried(&self, run: &Run, to: Space, layer: Option<Planes>) -> bool {
        let wanted = match self.mode {
            Mode::Forward if to == Space::Plain => run.to.planes | Planes::FLOATS,
            _ => layer.unwrap_or(Planes::LINK),
        };
        run.from.planes.intersects(wanted - Planes::INT)
    }

    fn write_runs(&mut self, bulk: Bulk, runs: &[Run]) -> Done {
        let Some(whole) = runs.iter().cloned().reduce(|all, run| all.and(&run)) else { return Ok(()) };
        let is_muddled = |held: Held| held.planes.is_mixed() || held.planes.has_several_floats();
        let by_field = self.mode == Mode::Reverse
            && bulk.to.space == Space::Plain
            && runs.len() > 1
            && (is_muddled(whole.to) || is_muddled(whole.from))
            && self.activity.is_written_by_field(bulk.touch);
        if bulk.touch.size.is_none() && !by_field {
            let (start, whole) = (self.b.index(0), Run { range: 0..0, ..whole });
            return self.write_run(bulk, &whole, 0, start, bulk.data.args[2]);
        }
        if !(runs.len() > 1
            && bulk.may_overlap()
            && bulk.from.is_some()
            && bulk.data.reads.overlaps(&bulk.data.writes))
        {
            return self.write_elements(bulk, runs, false);
        }
        let upwards = self.b.compare(Predicate::GT, bulk.data.args[0], bulk.data.args[1]);
        self.branch(upwards, |this, upwards| this.write_elements(bulk, runs, upwards).map(|()| Vec::new()))
            .map(drop)
    }

    /// Writes the runs once or, where the length is unknown, for each element of an array.
    fn write_elements(&mut self, bulk: Bulk, runs: &[Run], descending: bool) -> Done {
        let mut runs = Vec::from_iter(runs);
        if descending {
            runs.reverse();
        }
        let place = |b: &mut Builder, run: &Run| {
            (b.index(run.range.start as u64), b.index((run.range.end - run.range.start) as u64))
        };
        if bulk.touch.size.is_some() {
            return runs.into_iter().try_for_each(|run| {
                let (start, bytes) = place(&mut self.b, run);
                self.write_run(bulk, run, 0, start, bytes)
            });
        }
        let period = self.activity.memory.cells.pieces(bulk.touch).last().expect("it has runs").end as u64;
        let (length, size, spare) = (bulk.data.args[2], self.b.index(period), self.b.index(period - 1));
        let is_whole = self.activity.memory.points_to.number(self.id, length).divisor() % period as i64 == 0;
        let padded = self.b.wrapping(IntOp::Add, length, spare);
        let count = self.b.wrapping(IntOp::UDiv, padded, size);
        let (outer, (body, index)) = (self.b.region, self.b.new_body());
        self.b.region = body;
        let index = if descending { self.b.counted_down(index, count) } else { index };
        let element = self.b.times(index, period);
        for run in runs {
            let (start, mut bytes) = place(&mut self.b, run);
            let start = self.b.wrapping(IntOp::Add, element, start);
            if !is_whole {
                let first = self.b.least(start, length);
                let left = self.b.wrapping(IntOp::Sub, length, first);
                bytes = self.b.least(bytes, left);
            }
            self.write_run(bulk, run, period as i64, start, bytes)?;
        }
        self.b.region = outer;
        self.b.control(Op::For, &[count], &[body]);
        Ok(())
    }

    /// `period` is the distance between the repeats of the run, or zero.
    fn write_run(&mut self, bulk: Bulk, run: &Run, period: i64, start: Value, bytes: Value) -> Done {
        let (Op::Copy { access, .. } | Op::Fill(access)) = bulk.data.op else {
            unreachable!("only copies and fills have runs")
        };
        let known = if self.b.is_zero(start) { 0 } else { run.range.start | run.range.end | period };
        let align = u64::from(access.align).min(1 << known.trailing_zeros().min(3));
        let access = Access { anywhere: access.anywhere, ..Access::aligned(align) };
        self.check_read(Held { planes: run.from.planes & run.to.planes, ..run.from })?;
        if let Some(from) = bulk.from.filter(|_| run.to.is_sealed() && run.from.planes.has_link()) {
            let links = self.plane(from, None, start);
            self.for_each_link(bulk, links, bytes, |this, link, _| this.forbid_addresses(link));
        }
        let run =
            &Run { to: self.settle(bulk.touch, run.to, bulk.to.space, run.from.planes)?, ..run.clone() };
        let layers: Vec<_> = self.activity.layers_of(run.to.planes).map(Some).collect();
        // In forward mode one copy moves every plane of a plain shadow.
        let at_once = self.mode == Mode::Forward && bulk.to.space == Space::Plain;
        let link = run.to.sets_link() && (layers.is_empty() || !at_once);
        for layer in link.then_some(None).into_iter().chain(layers) {
            let place = self.shadow_place(&bulk.data.writes, run.to, layer.is_none());
            let to = (self.plane(bulk.to, layer, start), &place);
            let copy = Op::Copy { access, may_overlap: bulk.may_overlap() };
            let Some(from) = bulk.from.filter(|_| self.carried(run, bulk.to.space, layer)) else {
                let role = layer.map_or(Role::Primal, |_| Role::Linear(None));
                match bulk.data.op {
                    _ if !run.to.mirrors() => self.b.clear(to.0, bytes, role, access, &place),
                    Op::Fill(_) => {
                        _ = self.b.write(Op::Fill(access), &[to.0, bulk.data.args[1], bytes], &place)
                    }
                    _ => {
                        let from = self.b.offset(bulk.data.args[1], start, true);
                        self.b.copy(copy, to, (from, &bulk.data.reads), bytes);
                    }
                }
                continue;
            };
            let from_place = match self.mode {
                Mode::Forward => self.activity.memory.shadow(&bulk.data.reads, &[Half::Link, Half::Tangent]),
                Mode::Reverse => self.shadow_place(&bulk.data.reads, run.from, layer.is_none()),
            };
            let from = (self.plane(from, layer, start), &from_place);
            match layer.filter(|_| self.mode == Mode::Reverse) {
                Some(layer) => self.copy_floats(
                    bulk,
                    run,
                    layer,
                    FloatCopy { to, from, access, lanes: None, typed: false },
                    bytes,
                ),
                None => _ = self.b.copy(copy, to, from, bytes),
            }
            if let Some(from) =
                bulk.from.filter(|from| at_once && from.space == Space::Planar && run.to.planes.is_mixed())
            {
                self.overlay_links(bulk, from, start, bytes);
            }
        }
        Ok(())
    }

    /// Works out the lanes of a copy of tangents, and emits it.
    fn copy_floats(&mut self, bulk: Bulk, run: &Run, layer: Planes, copy: FloatCopy, bytes: Value) {
        let memory = self.activity.memory;
        let from = run.from.planes & layer;
        // Cells end where floats do, unless floats of several sizes share them.
        let is_cut = bulk.touch.size.is_some() && !(run.from.planes | run.to.planes).has_several_floats();
        let kind = (from & run.to.planes).or(from).lanes();
        if copy.access.anywhere {
            let moved = self.b.copy(Op::Gpu(Gpu::Move(kind)), copy.to, copy.from, bytes);
            return self.b[moved].linear = true;
        }
        let stride = kind.map_or(1, |kind| Type::float(kind).stride());
        let phase = memory.cells.phase(bulk.touch, run.range.start, stride);
        if let (Some(size), Phase::At(head)) = (self.b.as_int(bytes).map(|size| size as u64), phase)
            && (head != 0 || !size.is_multiple_of(stride))
            && size >= head + stride
            && !bulk.may_overlap()
        {
            return FloatCopy { lanes: kind, ..copy }.emit_from(&mut self.b, head, size);
        }
        let lanes = kind.filter(|_| is_cut || matches!(phase, Phase::Unknown | Phase::At(0)));
        let typed =
            [run.to, run.from].iter().all(|side| lanes.is_some_and(|kind| side.planes == Planes::of(kind)));
        let is_whole = match self.b.as_int(bytes) {
            Some(_) => is_cut || u64::from(copy.access.align) >= stride,
            // A copy between typed pointers is one of whole elements.
            None if typed && copy.access.align >= 4 => true,
            None => {
                let length = memory.points_to.number(self.id, bulk.data.args[2]).divisor();
                u64::from(copy.access.align) >= stride || (typed && length % stride as i64 == 0)
            }
        };
        FloatCopy { lanes, typed, ..copy }.emit(&mut self.b, bytes, is_whole, bulk.may_overlap());
    }

    /// Shows `visit` each word of the links of a copy's source, with its distance from their start.
    fn for_each_link(
        &mut self,
        bulk: Bulk,
        from: Value,
        bytes: Value,
        visit: impl FnOnce(&mut Self, Value, Value),
    ) {
        let (place, word) =
            (self.activity.memory.shadow(&bulk.data.reads, &[Half::Link, Half::Tangent]), self.b.index(8));
        let count = self.b.wrapping(IntOp::UDiv, bytes, word);
        let (outer, (body, index)) = (self.b.region, self.b.new_body());
        self.b.region = body;
        let offset = self.b.times(index, 8);
        let at = self.b.offset(from, offset, true);
        let link = self.b.load(at, Type::I64, Role::Primal, Access::aligned(1), &place);
        visit(self, link, offset);
        self.b.region = outer;
        self.b.control(Op::For, &[count], &[body]);
    }

    /// Adds the links of a planar shadow to the tangents that have been copied from it.
    fn overlay_links(&mut self, bulk: Bulk, from: Shade, start: Value, bytes: Value) {
        let place = self.activity.memory.shadow(&bulk.data.writes, &[Half::Link, Half::Tangent]);
        let [from, to] = [from, bulk.to].map(|shade| self.plane(shade, None, start));
        self.for_each_link(bulk, from, bytes, |this, link, offset| {
            let (to, zero) = (this.b.offset(to, offset, true), this.b.index(0));
            let exists = this.b.compare(Predicate::NE, link, zero);
            this.b.when(exists, |b| b.store(to, link, Access::aligned(1), &place));
        });
    }
}
