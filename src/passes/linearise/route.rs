//! Finds the shadow of an access, testing at run time what the analysis left open.
//!
//! ```text
//! if link == pointer { constant data, or its side shadow } else if is_planar(link) { .. } else { .. }
//! ```

use super::{Done, Lineariser};
use crate::activity::{Planes, Shadow};
use crate::analysis::points_to::Object;
use crate::ir::*;

pub type Yields = Done<Vec<Value>>;

/// How the planes of a shadow lie.
#[derive(Clone, Copy, PartialEq)]
pub enum Space {
    Plain,
    Planar,
}

/// An address in a shadow.
#[derive(Clone, Copy)]
pub struct Shade {
    pub at: Value,
    pub space: Space,
    /// Whether the host has found it to be a side shadow on a GPU. Those are always plain.
    pub is_on_gpu: bool,
}

impl Shade {
    pub fn new(at: Value, space: Space) -> Self {
        Self { at, space, is_on_gpu: false }
    }
}

impl Lineariser<'_, '_> {
    /// Whether an object's shadow may be of this kind.
    pub(super) fn lies_in(&self, object: Object, Shade { space, is_on_gpu, .. }: Shade) -> bool {
        let by_link = match self.activity.shadows[object] {
            Shadow::Private | Shadow::Public => Some(Space::Plain),
            Shadow::Planar => Some(Space::Planar),
            Shadow::Side | Shadow::None => None,
        };
        let is_on_gpu =
            (is_on_gpu || self.source.runs != Runs::Host) && self.activity.on_gpu.contains(&object);
        let by_side = self.side_space() == space || (is_on_gpu && space == Space::Plain);
        by_link == Some(space) || (self.storages.sided[object] && by_side)
    }

    /// The address of a layer's tangent, or else of the link, `start` bytes into a shadow.
    pub(super) fn plane(&mut self, shade: Shade, layer: Option<Planes>, start: Value) -> Value {
        let plane = self
            .activity
            .layers
            .iter()
            .position(|&known| Some(known) == layer && shade.space == Space::Planar);
        let at = plane.map_or(shade.at, |plane| self.b.value(Op::Plane(plane + 1), &[shade.at], Type::PTR));
        self.b.offset(at, start, true)
    }

    /// Emits an `If`, each side of which `side` builds from the truth of the condition.
    pub(super) fn branch(
        &mut self,
        condition: Value,
        mut side: impl FnMut(&mut Self, bool) -> Yields,
    ) -> Yields {
        let (outer, regions) = (self.b.region, [self.b.new_region(), self.b.new_region()]);
        for (region, truth) in regions.into_iter().zip([true, false]) {
            self.b.region = region;
            self.b[region].yields = side(self, truth)?;
        }
        self.b.region = outer;
        Ok(self.b.control(Op::If, &[condition], &regions).to_vec())
    }

    /// Runs `visit` on the shadow of some bytes, or on nothing where they are constant.
    pub(super) fn through(
        &mut self,
        pointer: Value,
        bytes: Value,
        writes: bool,
        mut visit: impl FnMut(&mut Self, Option<Shade>) -> Yields,
    ) -> Yields {
        let sided = || {
            self.activity.memory.objects_of(self.id, pointer).filter(|&object| self.storages.sided[object])
        };
        // A kernel gets its side shadows from the launch. A write that needs another stops, so no read does.
        let is_on_host = self.source.runs == Runs::Host;
        if sided().next().is_none() || !(is_on_host || writes) {
            return self.through_link(pointer, |this, link| this.by_space(pointer, link, false, &mut visit));
        }
        if is_on_host && sided().any(|object| self.activity.on_gpu.contains(&object)) {
            return self.through_link(pointer, |this, link| match link {
                Some(_) => this.by_space(pointer, link, false, &mut visit),
                None => this.through_either_side(pointer, bytes, writes, &mut visit),
            });
        }
        let link_or_side = |this: &mut Self, link: Option<Value>| {
            Ok(vec![match link {
                Some(link) => link,
                None if is_on_host => this.b.value(Op::Side, &[pointer, bytes], Type::PTR),
                None => {
                    this.b.inst(Op::Stop(Fault::ActiveInConstant), &[], &[]);
                    this.b.zero(Type::PTR)
                }
            }])
        };
        let at = self.through_link(pointer, link_or_side)?[0];
        self.by_space(pointer, Some(at), true, visit)
    }

    /// Runs `visit` on the side shadow of constant memory, which is on the GPU if that memory is CUDA's.
    fn through_either_side(
        &mut self,
        pointer: Value,
        bytes: Value,
        writes: bool,
        mut visit: impl FnMut(&mut Self, Option<Shade>) -> Yields,
    ) -> Yields {
        let at = self.side_on_gpu(pointer, writes);
        let is_on_gpu = self.b.compare(Predicate::NE, at, pointer);
        self.branch(is_on_gpu, |this, is_on_gpu| {
            let shade = match is_on_gpu {
                true => Shade { at, space: Space::Plain, is_on_gpu },
                false => Shade::new(this.b.value(Op::Side, &[pointer, bytes], Type::PTR), this.side_space()),
            };
            visit(this, Some(shade))
        })
    }

    fn side_on_gpu(&mut self, pointer: Value, writes: bool) -> Value {
        let writes = self.b.bool(writes);
        self.b.value(Op::Gpu(Gpu::Host(Host::Side)), &[pointer, writes], Type::PTR)
    }

    /// The link that a kernel gets with an argument, which for constant memory may lead to a side shadow.
    pub(super) fn link_for_kernel(&mut self, pointer: Value, link: Value) -> Value {
        let sided = Vec::from_iter(
            self.activity.memory.objects_of(self.id, pointer).filter(|&object| self.storages.sided[object]),
        );
        if sided.is_empty() || !self.source.ty(pointer).is_ptr() {
            return link;
        }
        let writes = sided.iter().any(|&object| self.storages.written_on_gpu[object]);
        let is_constant = self.b.compare(Predicate::EQ, link, pointer);
        let side = |this: &mut Self, is_constant| {
            Ok(vec![if is_constant { this.side_on_gpu(pointer, writes) } else { link }])
        };
        self.branch(is_constant, side).expect("neither side fails")[0]
    }

    pub(super) fn side_space(&self) -> Space {
        if self.activity.is_separated { Space::Planar } else { Space::Plain }
    }

    /// Runs `visit` on a pointer's shadow, which is at its link or, with `sided`, may be a side shadow.
    pub(super) fn by_space(
        &mut self,
        pointer: Value,
        at: Option<Value>,
        sided: bool,
        mut visit: impl FnMut(&mut Self, Option<Shade>) -> Yields,
    ) -> Yields {
        let Some(at) = at else { return visit(self, None) };
        let shade = |is_plain| Some(Shade::new(at, if is_plain { Space::Plain } else { Space::Planar }));
        let objects = || self.activity.memory.objects_of(self.id, pointer);
        let has = |shadow| objects().any(|object| self.activity.shadows[object] == shadow);
        let (plain, planar, side) = (
            has(Shadow::Private) || has(Shadow::Public),
            has(Shadow::Planar),
            sided && self.activity.is_separated,
        );
        if !(plain && (planar || side)) {
            return visit(self, shade(!(planar || side)));
        }
        let (base, mut tests) = (self.base(pointer), Vec::new());
        let link = self.link(base);
        tests.extend(side.then(|| self.b.compare(Predicate::NE, link, base)));
        let is_planar = planar.then(|| self.b.value(Op::IsPlanar, &[at], Type::BOOL));
        tests.extend(is_planar.map(|is_planar| self.b.not(is_planar)));
        let is_plain = self.b.all(tests);
        self.branch(is_plain, |this, is_plain| visit(this, shade(is_plain)))
    }

    /// Runs `visit` on a pointer's link, or on nothing where that shows it to be constant.
    pub(super) fn through_link(
        &mut self,
        pointer: Value,
        mut visit: impl FnMut(&mut Self, Option<Value>) -> Yields,
    ) -> Yields {
        let link = self.link(pointer);
        if link == pointer || !self.activity.may_be_constant(self.id, pointer) {
            return visit(self, (link != pointer).then_some(link));
        }
        let base = self.base(pointer);
        let base_link = self.link(base);
        let has_shadow = self.b.compare(Predicate::NE, base_link, base);
        let has_shadow = self.b.likely(has_shadow);
        self.branch(has_shadow, |this, has_shadow| visit(this, has_shadow.then_some(link)))
    }

    /// Offsets keep a pointer constant or not, and without them the test can leave a loop.
    fn base(&self, mut pointer: Value) -> Value {
        while let Some((Op::Offset { .. }, &[inner, _])) = self.source.made_by(pointer)
            && self.links.contains_key(&inner)
        {
            pointer = inner;
        }
        pointer
    }
}
