//! Mirrors loads and stores in the shadow.
//!
//! In a plain shadow all planes share the same bytes. Going forward a write sets the link, which
//! clears the bytes of a float. Going backward it takes the adjoint, and clears the bytes of a link.
//! So in a private shadow a cell may hold each in turn; the caller's holds seeds from the start,
//! and there a write must choose.

use num_integer::gcd;

use super::route::{Shade, Space, Yields};
use super::{Done, Lineariser};
use crate::activity::{Planes, Shadow};
use crate::analysis::cells::{Cell, Touch};
use crate::analysis::places::Half;
use crate::analysis::points_to::Pointer;
use crate::ir::*;
use crate::refusal::Reason;
use crate::request::Mode;

/// What some cells hold, in one space.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Held {
    pub planes: Planes,
    /// Whether any is in a shadow that the caller can reach.
    pub public: bool,
    /// Whether any of those may receive new links.
    pub open: bool,
}

impl Held {
    pub fn and(self, other: Self) -> Self {
        Self {
            planes: self.planes | other.planes,
            public: self.public || other.public,
            open: self.open || other.open,
        }
    }

    /// Whether a write sets the shadow going forward. Integers give way to floats.
    pub fn sets_link(self) -> bool {
        self.planes.has_link() || self.planes == Planes::INT
    }

    /// Whether constants are written as they are, to keep the caller's structures whole.
    pub fn mirrors(self) -> bool {
        self.public && !self.planes.has_floats()
    }

    /// Whether a write must check that it brings no link.
    pub fn is_sealed(self) -> bool {
        self.public && !self.open && self.planes.has_link()
    }
}

/// A shadow may be aligned less than its primal.
fn loosened(access: Access) -> Access {
    Access::aligned(access.align.min(8).into())
}

impl Lineariser<'_, '_> {
    pub(super) fn held(&self, inst: Inst, shade: Shade, cells: impl IntoIterator<Item = Cell>) -> Held {
        let (owner, space) = (|cell: Cell| self.activity.memory.cells.owners[cell], shade.space);
        let one = |cell| {
            let public = space == Space::Plain && self.activity.shadow_of(cell) == Shadow::Public;
            let open = public && !self.activity.sealed.contains(&owner(cell));
            let mut planes = self.activity.held(cell, self.id, inst);
            // A GPU's side shadow has no room for each plane, so an access must choose as in the caller's.
            if self.activity.shadow_of(cell) == Shadow::Side && space != self.side_space() {
                planes &= self.activity.accessed(cell, (self.id, inst));
            }
            Held { planes, public, open }
        };
        cells
            .into_iter()
            .filter(|&cell| self.lies_in(owner(cell), shade))
            .map(one)
            .fold(Held::default(), Held::and)
    }

    fn bytes(&mut self, access: Inst) -> Value {
        let data = &self.source[access];
        match (&data.results[..], &data.args[..]) {
            (&[value], _) | (_, &[_, value]) => self.b.index(self.source.ty(value).size()),
            _ => data.args[2],
        }
    }

    /// The memory of an access. One through an integer that is not known as an address may be dead
    /// code for another variant of a union, so the program stops only on getting there.
    pub(super) fn touch(&mut self, inst: Inst) -> Done<Touch> {
        let touch =
            Touch::of(&self.activity.memory.points_to, self.id, self.source, inst).expect("an access");
        let mut base = self.source[inst].args[0];
        while let Some((Op::Offset { .. }, args)) = self.source.made_by(base) {
            base = args[0];
        }
        if let Some((Op::Cast(Cast::IntToPtr), &[bits])) = self.source.made_by(base)
            && touch.at.is_empty()
            && self.source.as_const(bits).is_none()
        {
            if let Some((Op::Int(IntOp::Mul | IntOp::UDiv | IntOp::SDiv, _), _)) = self.source.made_by(bits) {
                return Err(Reason::LostPointer);
            }
            let (bytes, zero) = (self.bytes(inst), self.b.index(0));
            let touches = self.b.compare(Predicate::NE, bytes, zero);
            self.b.when(touches, |b| _ = b.inst(Op::Stop(Fault::LostPointer), &[], &[]));
        }
        Ok(touch)
    }

    /// The part of the shadow of a place that an access to the link, or else to the floats, touches.
    pub(super) fn shadow_place(&self, primal: &Place, held: Held, link: bool) -> Place {
        let halves: &[Half] = match link {
            _ if held.planes.is_mixed() => &[Half::Link, Half::Tangent],
            true => &[Half::Link],
            false => &[Half::Tangent],
        };
        self.activity.memory.shadow(primal, halves)
    }

    /// Refuses to take a seed for a link, unless links have planes of their own.
    pub(super) fn check_read(&self, held: Held) -> Done {
        let unclear = self.mode == Mode::Reverse && held.public && held.planes.is_mixed();
        if unclear && !self.activity.is_separated { Err(Reason::UnknownLayout) } else { Ok(()) }
    }

    /// Whether the tangents of several layers would be written to the same bytes.
    fn is_torn(&self, held: Held, space: Space) -> bool {
        space == Space::Plain && self.activity.layers_of(held.planes).count() > 1
    }

    /// Whether a write cannot tell which plane it overwrites.
    fn is_unclear(&self, held: Held, space: Space) -> bool {
        self.is_torn(held, space) || (self.mode == Mode::Reverse && held.public && held.planes.is_mixed())
    }

    /// Chooses the planes that a write overwrites. If it cannot, the program stops on getting there.
    pub(super) fn settle(
        &mut self,
        touch: &Touch,
        mut held: Held,
        space: Space,
        brought: Planes,
    ) -> Done<Held> {
        // To clear the floats of one kind is to clear those of any.
        if self.is_torn(held, space) {
            let first = self.activity.layers_of(held.planes).next().unwrap_or_default();
            held.planes = (held.planes - Planes::FLOATS) | (held.planes & brought & Planes::FLOATS).or(first);
        }
        let floats = Held { planes: held.planes - Planes::LINK, ..held };
        let is_new = |at: &Pointer| self.activity.memory.points_to.is_allocated(at.object);
        match self.is_unclear(held, space) {
            false => Ok(held),
            // What the function has allocated holds no seeds, though the caller may get it.
            true if touch.at.iter().all(is_new) => Ok(Held { public: false, open: false, ..held }),
            true if held.is_sealed() && !self.is_unclear(floats, space) => Ok(floats),
            true if (self.id == Program::ROOT && touch.at.len() == 1) || !self.activity.is_separated => {
                Err(Reason::UnknownLayout)
            }
            true => {
                self.b.inst(Op::Stop(Fault::UnknownLayout), &[], &[]);
                Ok(Held::default())
            }
        }
    }

    /// Stops the program if a word of a link is an address. A seed that was read as a link is none.
    pub(super) fn forbid_addresses(&mut self, link: Value) {
        let ty = self.b.ty(link);
        let words = Type { lanes: Some(ty.bits() / 64), ..Type::I64 };
        if words.bits() != ty.bits() {
            return;
        }
        let link = self.b.cast(if ty.is_ptr() { Cast::PtrToInt } else { Cast::Bits }, link, ty.as_ints());
        let (link, one, limit) =
            (self.b.cast(Cast::Bits, link, words), self.b.index(1), self.b.index(1 << 47));
        for lane in 0..ty.bits() / 64 {
            let lane = self.b.index(lane.into());
            let word = self.b.value(Op::Extract, &[link, lane], Type::I64);
            let below = self.b.wrapping(IntOp::Sub, word, one);
            let is_address = self.b.compare(Predicate::LT, below, limit);
            self.b.when(is_address, |b| _ = b.inst(Op::Stop(Fault::UnknownLayout), &[], &[]));
        }
    }

    pub(super) fn load(&mut self, inst: Inst, access: Access) -> Done {
        let (data, touch) = (&self.source[inst], self.touch(inst)?);
        let (from, value) = (data.args[0], data.results[0]);
        let (ty, planes) = (self.source.ty(value), self.activity.of(self.id, value));
        let (cells, bytes) = (self.activity.memory.cells.touched(&touch, &touch.at), self.bytes(inst));
        for (_, part) in self.parts(self.id, &[value]) {
            let (shape, layer) = (self.shape(value, part), part.layer());
            let load = |this: &mut Self, shade: Option<Shade>| -> Yields {
                let held =
                    shade.map_or_else(Held::default, |shade| this.held(inst, shade, cells.iter().copied()));
                this.check_read(Held { planes, ..held })?;
                let Some(shade) = shade.filter(|_| held.planes.intersects(layer.unwrap_or(Planes::LINK)))
                else {
                    return Ok(vec![this.b.zero_as(shape.0, shape.1)]);
                };
                let (start, place) = (this.b.index(0), this.shadow_place(&data.reads, held, layer.is_none()));
                let at = this.plane(shade, layer, start);
                Ok(vec![this.b.load(at, shape.0, shape.1, loosened(access), &place)])
            };
            let mut loaded = self.through(from, bytes, false, load)?[0];
            if layer.is_none() && ty.is_ptr() && self.activity.may_be_constant(self.id, value) {
                loaded = self.as_address(loaded, value);
            }
            self.set(value, part, loaded);
        }
        Ok(())
    }

    /// Mirrors a store, an atomic addition, a copy or a fill.
    pub(super) fn write(&mut self, inst: Inst) -> Done {
        let (data, touch) = (&self.source[inst], self.touch(inst)?);
        let cells = self.activity.memory.cells.touched(&touch, &touch.at);
        if cells.iter().all(|&cell| self.activity.held(cell, self.id, inst).is_empty()) {
            return Ok(());
        }
        let bytes = self.bytes(inst);
        let write = |this: &mut Self, to: Option<Shade>| {
            match (to, &data.op) {
                (None, _) => {}
                (Some(to), &Op::Store(access)) => {
                    let held = this.held(inst, to, cells.iter().copied());
                    this.store(data, &touch, to, loosened(access), held)?
                }
                (Some(to), &Op::Accumulate(access, _)) => {
                    let held = this.held(inst, to, cells.iter().copied());
                    let (addend, place) =
                        (this.whole_tangent(data.args[1]), this.shadow_place(&data.writes, held, false));
                    if !this.b.is_zero(addend) {
                        let add = Op::Accumulate(
                            Access { rivals: access.rivals, ..loosened(access) },
                            this.b[addend].role.lanes(),
                        );
                        this.b.write(add, &[to.at, addend], &place);
                    }
                }
                (Some(to), _) => this.write_in_bulk(inst, &touch, to)?,
            }
            Ok(Vec::new())
        };
        self.through(data.args[0], bytes, true, write).map(drop)
    }

    fn store(&mut self, data: &InstData, touch: &Touch, to: Shade, access: Access, held: Held) -> Done {
        let (value, ty, start) = (data.args[1], self.source.ty(data.args[1]), self.b.index(0));
        let link = self.link(value);
        let as_bits = |this: &mut Self| if ty.is_ptr() { this.as_bits(link, value) } else { link };
        if held.is_sealed() {
            let bits = as_bits(self);
            self.forbid_addresses(bits);
        }
        let held = self.settle(touch, held, to.space, self.activity.of(self.id, value))?;
        let mut link = held.sets_link().then(|| match () {
            _ if held.mirrors() && ty.is_int() => self.as_address(link, value),
            _ if held.planes.has_floats() => as_bits(self),
            _ if !held.public && self.activity.may_be_constant(self.id, value) => as_bits(self),
            _ => link,
        });
        let layers = self.activity.layers_of(held.planes);
        let mut tangents: Vec<_> = layers.map(|layer| (layer, self.tangent_or_zero(value, layer))).collect();
        if held.public {
            tangents.iter_mut().for_each(|(_, tangent)| *tangent = self.checked(value, *tangent));
        }
        if let (Mode::Forward, Space::Plain, [(_, floats)]) = (self.mode, to.space, &mut tangents[..])
            && let Some(link) = link.take()
        {
            *floats = self.overlay(link, *floats, held.planes);
        }
        let tangents = tangents.into_iter().map(|(layer, tangent)| (Some(layer), tangent));
        for (layer, stored) in link.map(|link| (None, link)).into_iter().chain(tangents) {
            let at = self.plane(to, layer, start);
            self.b.store(at, stored, access, &self.shadow_place(&data.writes, held, layer.is_none()));
        }
        Ok(())
    }

    /// A link and a tangent in one word. In each lane one is zero, or else they are the same bits.
    /// To an outer derivative an `or` of those would be a sum.
    fn overlay(&mut self, link: Value, tangent: Value, planes: Planes) -> Value {
        let ty = self.b.ty(link);
        let widths =
            Float::ALL.into_iter().filter(|&kind| planes.contains(Planes::of(kind))).map(Float::bits);
        let width = widths.fold(gcd(ty.bits(), 64), gcd);
        let lanes = Type { lanes: Some(ty.bits() / width).filter(|&count| count > 1), ..Type::int(width) };
        let link = self.b.cast(if ty.is_ptr() { Cast::PtrToInt } else { Cast::Bits }, link, ty.as_ints());
        if self.b.is_zero(link) {
            return tangent;
        }
        let [link, tangent] = [link, tangent].map(|side| self.b.cast(Cast::Bits, side, lanes));
        let zero = self.b.zero(lanes);
        let is_absent = self.b.compare(Predicate::EQ, link, zero);
        let link = self.b.value(Op::Freeze, &[link], lanes);
        self.b[link].role = self.b[tangent].role;
        self.b.value(Op::Select, &[is_absent, tangent, link], lanes)
    }
}
