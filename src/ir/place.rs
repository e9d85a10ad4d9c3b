//! Which memory an instruction may touch.

use std::rc::Rc;

use fixedbitset::FixedBitSet;

/// A part of memory that overlaps no other class.
pub type Class = usize;

/// A few classes, in order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Place(Option<Rc<[Class]>>);

impl Place {
    pub fn classes(&self) -> impl Iterator<Item = Class> + '_ {
        self.0.iter().flat_map(|classes| classes.iter().copied())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn contains(&self, class: Class) -> bool {
        self.classes().any(|own| own == class)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        other.0.as_ref().is_some_and(|other| self.classes().any(|class| other.binary_search(&class).is_ok()))
    }
}

impl FromIterator<Class> for Place {
    fn from_iter<I: IntoIterator<Item = Class>>(classes: I) -> Self {
        let mut classes: Vec<_> = classes.into_iter().collect();
        classes.sort_unstable();
        classes.dedup();
        Self((!classes.is_empty()).then(|| classes.into()))
    }
}

/// A growing set of classes.
#[derive(Clone, Debug, Default)]
pub struct Classes(FixedBitSet);

impl Classes {
    pub fn insert(&mut self, class: Class) {
        self.0.grow_and_insert(class);
    }

    pub fn add(&mut self, place: &Place) {
        place.classes().for_each(|class| self.insert(class));
    }

    /// Adds another set, and says whether that added anything.
    pub fn absorb(&mut self, other: &Self) -> bool {
        let grows = !other.0.is_subset(&self.0);
        self.0.union_with(&other.0);
        grows
    }

    pub fn contains(&self, class: Class) -> bool {
        self.0.contains(class)
    }

    pub fn touches(&self, place: &Place) -> bool {
        place.classes().any(|class| self.contains(class))
    }

    pub fn iter(&self) -> impl Iterator<Item = Class> + '_ {
        self.0.ones()
    }
}
