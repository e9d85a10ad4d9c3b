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
}

impl Lineariser<'_, '_> {
    /// Whether an object's shadow may be in a space.
    pub(super) fn lies_in(&self, object: Object, space: Space) -> bool {
        let by_link = match self.activity.shadows[object] {
            Shadow::Private | Shadow::Public => Some(Space::Plain),
            Shadow::Planar => Some(Space::Planar),
            Shadow::Side | Shadow::None => None,
        };
        let side = if self.activity.is_separated { Space::Planar } else { Space::Plain };
        by_link == Some(space) || (self.storages.sided[object] && side == space)
    }

    /// The address of a layer's tangent, or else of the link, `start` bytes into a shadow.
    pub(super) fn plane(&mut self, shade: Shade, layer: Option<Planes>, start: Value) -> Value {
        let at = self.b.offset(shade.at, start, true);
        let position = self.activity.layers.iter().position(|&known| Some(known) == layer);
        let plane = position.filter(|_| shade.space == Space::Planar).map_or(0, |position| position + 1);
        let apart = self.b.index(plane as u64 * PLANE_STRIDE);
        self.b.offset(at, apart, false)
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
        mut visit: impl FnMut(&mut Self, Option<Shade>) -> Yields,
    ) -> Yields {
        let objects: Vec<_> = self.activity.memory.objects_of(self.id, pointer).collect();
        let sided = objects.iter().any(|&object| self.storages.sided[object]);
        let mut by_space = |this: &mut Self, at: Option<Value>| {
            let Some(at) = at else { return visit(this, None) };
            let shade =
                |is_plain| Some(Shade { at, space: if is_plain { Space::Plain } else { Space::Planar } });
            let [plain, planar] = [Space::Plain, Space::Planar]
                .map(|space| objects.iter().any(|&object| this.lies_in(object, space)));
            if !(plain && planar) {
                return visit(this, shade(!planar));
            }
            let is_plain = this.is_plain(pointer, sided);
            this.branch(is_plain, |this, is_plain| visit(this, shade(is_plain)))
        };
        if !sided {
            return self.through_link(pointer, by_space);
        }
        let link_or_side = |this: &mut Self, link: Option<Value>| {
            Ok(vec![link.unwrap_or_else(|| this.b.value(Op::Side, &[pointer, bytes], Type::PTR))])
        };
        let at = self.through_link(pointer, link_or_side)?[0];
        by_space(self, Some(at))
    }

    /// Whether a pointer's link leads to a plain shadow. With `may_be_absent`, it may lead nowhere.
    pub(super) fn is_plain(&mut self, pointer: Value, may_be_absent: bool) -> Value {
        let (base, mut tests) = (self.base(pointer), Vec::new());
        let link = self.link(base);
        tests.extend(may_be_absent.then(|| self.b.compare(Predicate::NE, link, base)));
        let is_planar = |object| self.activity.shadows[object] == Shadow::Planar;
        if self.activity.memory.objects_of(self.id, pointer).any(is_planar) {
            let link = self.link(pointer);
            let is_planar = self.b.value(Op::IsPlanar, &[link], Type::BOOL);
            tests.push(self.b.not(is_planar));
        }
        self.b.all(tests)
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
