//! The kinds of derivative that some bits may carry.

use crate::ir::{Float, Scalar, Tag, Type};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Planes: u16 {
        /// One for each kind of float, in the order of [`Float::ALL`].
        const KNOWN_FLOATS = 0b11_1111;
        /// Bytes of the caller's of which nothing is known, and which may be floats.
        const RAW = 1 << 6;
        /// A shadow pointer.
        const LINK = 1 << 7;
        /// Integers. They have no derivative, but the caller's shadow mirrors them.
        const INT = 1 << 8;
        const FLOATS = Self::KNOWN_FLOATS.bits() | Self::RAW.bits();
    }
}

impl Planes {
    pub fn of(kind: Float) -> Self {
        Self::from_bits_retain(1 << kind as u16)
    }

    /// What a value holds if its type tells the truth. That of an integer tells nothing.
    pub fn declared(ty: Type) -> Self {
        match ty.scalar {
            Scalar::Float(kind) => Self::of(kind),
            Scalar::Ptr(_) => Self::LINK,
            Scalar::Int(_) => Self::empty(),
        }
    }

    pub fn tagged(tag: Tag) -> Self {
        match tag {
            Tag::Any => Self::empty(),
            Tag::Int => Self::INT,
            Tag::Pointer => Self::LINK,
            Tag::Float(kind) => Self::of(kind),
        }
    }

    pub fn has_floats(self) -> bool {
        self.intersects(Self::FLOATS)
    }

    pub fn has_link(self) -> bool {
        self.contains(Self::LINK)
    }

    pub fn has_several_floats(self) -> bool {
        (self & Self::FLOATS).bits().count_ones() > 1
    }

    /// Whether the bytes may be a link or a float.
    pub fn is_mixed(self) -> bool {
        self.has_link() && self.has_floats()
    }

    /// The kind of the floats, if there is just one.
    pub fn lanes(self) -> Option<Float> {
        Float::ALL.into_iter().find(|&kind| self & Self::KNOWN_FLOATS == Self::of(kind))
    }

    /// These planes, or others if there are none.
    pub fn or(self, otherwise: Self) -> Self {
        if self.is_empty() { otherwise } else { self }
    }
}
