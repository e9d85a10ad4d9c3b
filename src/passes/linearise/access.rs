//! Mirrors loads, stores, copies and fills in the shadow.
//!
//! All planes share one shadow, with the primal's layout. Going forward a write sets the link, which
//! clears the bytes of a float. Going backward it takes the adjoint, and clears the bytes of a link.
//! So in a private shadow a cell may hold each in turn; the caller's holds seeds from the start,
//! and there an access must choose.

use super::float_copy::FloatCopy;
use super::{Done, Lineariser};
use crate::activity::{Planes, Shadow};
use crate::analysis::cells::{Cell, Touch};
use crate::analysis::places::Half;
use crate::analysis::points_to::Pointer;
use crate::ir::*;
use crate::refusal::Reason;
use crate::request::Mode;

/// What some cells hold.
#[derive(Clone, Copy, Default, PartialEq)]
struct Held {
    planes: Planes,
    public: bool,
}

impl Held {
    fn and(self, other: Self) -> Self {
        Self { planes: self.planes | other.planes, public: self.public || other.public }
    }

    /// Whether a write sets the shadow going forward. Integers give way to floats.
    fn is_linked(self) -> bool {
        self.planes.has_link() || self.planes == Planes::INT
    }

    /// Whether constants are written as they are, to keep the caller's structures whole.
    fn mirrors(self) -> bool {
        self.public && !self.planes.has_floats()
    }
}

/// Bytes of a copy or a fill that are all treated alike.
struct Run {
    start: u64,
    bytes: Value,
    to: Held,
    from: Held,
    /// The kind of the floats that are moved, if there is one, and they line up with the run.
    lanes: Option<Float>,
}

/// A shadow may be aligned less than its primal.
fn loosened(access: Access) -> Access {
    Access::aligned(access.align.min(8).into())
}

impl Lineariser<'_, '_> {
    fn held(&self, inst: Inst, cells: impl IntoIterator<Item = Cell>) -> Held {
        let one = |cell| Held {
            planes: self.activity.held(cell, self.id, inst),
            public: self.activity.shadow_of(cell) == Shadow::Public,
        };
        cells.into_iter().map(one).fold(Held::default(), Held::and)
    }

    fn touch(&self, inst: Inst) -> Result<Touch, Reason> {
        let touch =
            Touch::of(&self.activity.memory.points_to, self.id, self.source, inst).expect("an access");
        let mut base = self.source[inst].args[0];
        while let Some((Op::Offset { .. }, args)) = self.source.made_by(base) {
            base = args[0];
        }
        let from_integer = matches!(self.source.made_by(base), Some((Op::Cast(Cast::IntToPtr), &[bits])) if self.source.as_const(bits).is_none());
        if touch.at.is_empty() && from_integer { Err(Reason::LostPointer) } else { Ok(touch) }
    }

    /// The part of the shadow of a place that an access to the link, or else to the floats, touches.
    fn shadow_place(&self, primal: &Place, held: Held, link: bool) -> Place {
        let halves: &[Half] = match link {
            _ if held.is_linked() && held.planes.has_floats() => &[Half::Link, Half::Tangent],
            true => &[Half::Link],
            false => &[Half::Tangent],
        };
        self.activity.memory.shadow(primal, halves)
    }

    fn require_one_plane(&self, held: Held) -> Done {
        let ambiguous =
            self.mode == Mode::Reverse && held.public && held.planes.has_link() && held.planes.has_floats();
        if ambiguous { Err(Reason::UnknownLayout) } else { Ok(()) }
    }

    /// Runs `shadowed` on the address of a pointer's shadow or, where it has none, `constant`.
    fn through(
        &mut self,
        pointer: Value,
        shadowed: impl FnOnce(&mut Self, Value) -> Vec<Value>,
        constant: impl FnOnce(&mut Self) -> Vec<Value>,
    ) -> Vec<Value> {
        if !self.activity.memory.objects_of(self.id, pointer).any(|object| self.storages.sided[object]) {
            return self.through_link(pointer, shadowed, constant);
        }
        let side = |this: &mut Self| vec![this.b.value(Op::Side, &[pointer], Type::PTR)];
        let shadow = self.through_link(pointer, |_, link| vec![link], side)[0];
        shadowed(self, shadow)
    }

    /// Runs `shadowed` on a pointer's link or, where that shows it to be constant, `constant`.
    pub(super) fn through_link(
        &mut self,
        pointer: Value,
        shadowed: impl FnOnce(&mut Self, Value) -> Vec<Value>,
        constant: impl FnOnce(&mut Self) -> Vec<Value>,
    ) -> Vec<Value> {
        let link = self.link(pointer);
        if link == pointer {
            return constant(self);
        }
        if !self.activity.may_be_constant(self.id, pointer) {
            return shadowed(self, link);
        }
        // Offsets keep the answer, and without them the test can leave a loop.
        let mut base = pointer;
        while let Some((Op::Offset { .. }, &[inner, _])) = self.source.made_by(base)
            && self.links.contains_key(&inner)
        {
            base = inner;
        }
        let base_link = self.link(base);
        let has_shadow = self.b.compare(Predicate::NE, base_link, base);
        let has_shadow = self.b.likely(has_shadow);
        let (outer, regions) = (self.b.region, [self.b.new_region(), self.b.new_region()]);
        self.b.region = regions[0];
        self.b[regions[0]].yields = shadowed(self, link);
        self.b.region = regions[1];
        self.b[regions[1]].yields = constant(self);
        self.b.region = outer;
        self.b.control(Op::If, &[has_shadow], &regions).to_vec()
    }

    pub(super) fn load(&mut self, inst: Inst, access: Access) -> Done {
        let (data, touch) = (&self.source[inst], self.touch(inst)?);
        let (from, value) = (data.args[0], data.results[0]);
        let planes = self.activity.of(self.id, value);
        let held = self.held(inst, self.activity.memory.cells.touched(&touch, &touch.at));
        self.require_one_plane(Held { planes, ..held })?;
        let load = |this: &mut Self, (ty, role), link: bool| {
            let place = this.shadow_place(&data.reads, held, link);
            this.through(
                from,
                |this, at| vec![this.b.load(at, ty, role, loosened(access), &place)],
                |this| vec![this.b.zero_as(ty, role)],
            )[0]
        };
        if planes.has_link() {
            let ty = self.source.ty(value);
            let mut link = load(self, (ty, Role::Primal), true);
            if ty.is_ptr() && self.activity.may_be_constant(self.id, value) {
                link = self.as_address(link, value);
            }
            self.links.insert(value, link);
        }
        if planes.has_floats() {
            let tangent = load(self, self.tangent_shape(value), false);
            self.set_tangent(value, tangent);
        }
        Ok(())
    }

    pub(super) fn write(&mut self, inst: Inst) -> Done {
        let (data, touch) = (&self.source[inst], self.touch(inst)?);
        let held = self.held(inst, self.activity.memory.cells.touched(&touch, &touch.at));
        if held.planes.is_empty() {
            return Ok(());
        }
        let runs = match data.op {
            Op::Store(_) => self.require_one_plane(held).map(|()| Vec::new())?,
            _ => self.runs(inst, &touch)?,
        };
        let shadowed = |this: &mut Self, to: Value| {
            match data.op {
                Op::Store(access) => this.store(data, to, loosened(access), held),
                _ => runs.iter().for_each(|run| this.write_run(data, to, run)),
            }
            Vec::new()
        };
        self.through(data.args[0], shadowed, |_| Vec::new());
        Ok(())
    }

    fn store(&mut self, data: &InstData, to: Value, access: Access, held: Held) {
        let (value, ty) = (data.args[1], self.source.ty(data.args[1]));
        let link = held.is_linked().then(|| match self.link(value) {
            link if held.mirrors() && !ty.is_ptr() && ty.is_int() => self.as_address(link, value),
            link if ty.is_ptr() && held.planes.has_floats() => self.as_bits(link, value),
            link if ty.is_ptr() && !held.public && self.activity.may_be_constant(self.id, value) => {
                self.as_bits(link, value)
            }
            link => link,
        });
        let mut tangent = held.planes.has_floats().then(|| self.tangent_or_zero(value));
        match (link, tangent) {
            // At most one of the two is other than zero, or else they are the same bits.
            (Some(link), Some(floats)) if self.mode == Mode::Forward => {
                let ints = ty.as_ints();
                let link = self.b.cast(if ty.is_ptr() { Cast::PtrToInt } else { Cast::Bits }, link, ints);
                let floats = self.b.cast(Cast::Bits, floats, ints);
                tangent = Some(self.b.wrapping(IntOp::Or, floats, link));
            }
            (Some(link), _) => self.b.store(to, link, access, &self.shadow_place(&data.writes, held, true)),
            _ => {}
        }
        if let Some(tangent) = tangent {
            self.b.store(to, tangent, access, &self.shadow_place(&data.writes, held, false));
        }
    }

    /// Divides a copy or a fill by what its bytes hold. One of unknown length is a single run.
    fn runs(&mut self, inst: Inst, touch: &Touch) -> Result<Vec<Run>, Reason> {
        let mut runs: Vec<(std::ops::Range<i64>, Held, Held)> = Vec::new();
        for piece in self.activity.memory.cells.pieces(touch) {
            let side = |pointers: &[Pointer]| {
                self.held(inst, pointers.iter().map(|&at| self.activity.memory.cells.at(at, piece.start)))
            };
            let (to, from) = (side(&touch.at), side(&touch.source));
            match runs.last_mut() {
                _ if to.planes.is_empty() => {}
                Some(last) if touch.size.is_none() => (last.1, last.2) = (last.1.and(to), last.2.and(from)),
                Some(last) if (last.0.end, last.1, last.2) == (piece.start, to, from) => {
                    last.0.end = piece.end
                }
                _ => runs.push((piece, to, from)),
            }
        }
        let run = |(range, to, from): (std::ops::Range<i64>, Held, Held)| {
            self.require_one_plane(to)?;
            self.require_one_plane(Held { planes: from.planes & to.planes, ..from })?;
            let lines_up = |kind: &Float| {
                touch.size.is_some()
                    || !self.activity.memory.cells.is_skewed(touch, Type::float(*kind).stride())
            };
            let lanes = (from.planes & to.planes).or(from.planes).lanes().filter(lines_up);
            let (start, bytes) = match touch.size {
                Some(_) => (range.start as u64, self.b.index((range.end - range.start) as u64)),
                None => (0, self.source[inst].args[2]),
            };
            Ok(Run { start, bytes, to, from, lanes })
        };
        runs.into_iter().map(run).collect()
    }

    fn write_run(&mut self, data: &InstData, to: Value, run: &Run) {
        let (Op::Copy { access, .. } | Op::Fill(access)) = data.op else {
            unreachable!("only copies and fills have runs")
        };
        let access =
            Access::aligned(u64::from(access.align.min(8)).min(1 << run.start.trailing_zeros().min(3)));
        let to = self.b.offset_by(to, run.start);
        let may_overlap = matches!(data.op, Op::Copy { may_overlap: true, .. });
        let (copy, floats) = (Op::Copy { access, may_overlap }, run.to.planes.has_floats());
        // In forward mode one copy moves every plane.
        let halves = [(true, run.to.is_linked() && !(floats && self.mode == Mode::Forward)), (false, floats)];
        for (link, _) in halves.into_iter().filter(|half| half.1) {
            let place = self.shadow_place(&data.writes, run.to, link);
            let from_place = match self.mode {
                Mode::Forward => self.activity.memory.shadow(&data.reads, &[Half::Link, Half::Tangent]),
                Mode::Reverse => self.shadow_place(&data.reads, run.from, link),
            };
            let constant = |this: &mut Self| {
                match data.op {
                    Op::Copy { .. } if run.to.mirrors() => {
                        let from = this.b.offset_by(data.args[1], run.start);
                        this.b.copy(copy.clone(), (to, &place), (from, &data.reads), run.bytes);
                    }
                    _ if run.to.mirrors() => {
                        _ = this.b.write(Op::Fill(access), &[to, data.args[1], run.bytes], &place)
                    }
                    _ => this.b.clear(
                        to,
                        run.bytes,
                        if link { Role::Primal } else { Role::Linear(None) },
                        access,
                        &place,
                    ),
                }
                Vec::new()
            };
            let shadowed = |this: &mut Self, from: Value| {
                let from = this.b.offset_by(from, run.start);
                if link || this.mode == Mode::Forward {
                    this.b.copy(copy.clone(), (to, &place), (from, &from_place), run.bytes);
                } else {
                    let lanes = run.lanes;
                    let typed = [run.to, run.from]
                        .iter()
                        .all(|side| lanes.is_some_and(|kind| side.planes == Planes::of(kind)));
                    let copy =
                        FloatCopy { to: (to, &place), from: (from, &from_place), access, lanes, typed };
                    let length = this.activity.memory.points_to.number(this.id, data.args[2]).divisor();
                    // A copy between typed pointers is one of whole elements.
                    copy.emit(
                        &mut this.b,
                        run.bytes,
                        if access.align >= 4 { 0 } else { length },
                        may_overlap,
                    );
                }
                Vec::new()
            };
            let carried = match self.mode {
                Mode::Forward => run.to.planes | Planes::FLOATS,
                Mode::Reverse if link => Planes::LINK,
                Mode::Reverse => Planes::FLOATS,
            };
            match run.from.planes.intersects(carried - Planes::INT) {
                true => self.through(data.args[1], shadowed, constant),
                false => constant(self),
            };
        }
    }
}
