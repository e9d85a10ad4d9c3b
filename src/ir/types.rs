//! The types of values.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Float {
    Half,
    Brain,
    Single,
    Double,
    X87,
    Quad,
}

impl Float {
    pub const ALL: [Self; 6] = [Self::Half, Self::Brain, Self::Single, Self::Double, Self::X87, Self::Quad];

    /// The width of the fraction, for the kinds that fit a word.
    pub fn mantissa_bits(self) -> Option<u32> {
        match self {
            Self::Half => Some(10),
            Self::Brain => Some(7),
            Self::Single => Some(23),
            Self::Double => Some(52),
            Self::X87 | Self::Quad => None,
        }
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Half | Self::Brain => 16,
            Self::Single => 32,
            Self::Double => 64,
            Self::X87 => 80,
            Self::Quad => 128,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Int(u32),
    Float(Float),
    /// A 64-bit pointer into the given address space.
    Ptr(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub scalar: Scalar,
    /// The length of a vector; `None` for a scalar.
    pub lanes: Option<u32>,
}

impl Type {
    pub const BOOL: Self = Self::int(1);
    pub const BYTE: Self = Self::int(8);
    pub const I32: Self = Self::int(32);
    pub const I64: Self = Self::int(64);
    pub const PTR: Self = Self { scalar: Scalar::Ptr(0), lanes: None };

    pub const fn int(bits: u32) -> Self {
        Self { scalar: Scalar::Int(bits), lanes: None }
    }

    pub const fn float(kind: Float) -> Self {
        Self { scalar: Scalar::Float(kind), lanes: None }
    }

    pub fn as_float(self) -> Option<Float> {
        match self.scalar {
            Scalar::Float(kind) => Some(kind),
            _ => None,
        }
    }

    pub fn is_float(self) -> bool {
        self.as_float().is_some()
    }

    pub fn is_ptr(self) -> bool {
        matches!(self.scalar, Scalar::Ptr(_))
    }

    pub fn is_int(self) -> bool {
        matches!(self.scalar, Scalar::Int(_))
    }

    pub fn element(self) -> Self {
        Self { lanes: None, ..self }
    }

    /// The same shape with other elements.
    pub fn of(self, scalar: Scalar) -> Self {
        Self { scalar, ..self }
    }

    /// The same shape with integer elements of the same width.
    pub fn as_ints(self) -> Self {
        self.of(Scalar::Int(self.element().bits()))
    }

    pub fn bits(self) -> u32 {
        let element = match self.scalar {
            Scalar::Int(bits) => bits,
            Scalar::Float(kind) => kind.bits(),
            Scalar::Ptr(_) => 64,
        };
        element * self.lanes.unwrap_or(1)
    }

    /// The bytes that a load or a store touches.
    pub fn size(self) -> u64 {
        u64::from(self.bits().div_ceil(8))
    }

    /// The bytes between neighbours in an array.
    pub fn stride(self) -> u64 {
        self.size().next_power_of_two()
    }

    /// The same bits as whole floats of one kind, if they divide so.
    pub fn as_lanes_of(self, kind: Float) -> Option<Self> {
        let count = self.bits() / kind.bits();
        let whole = Self { scalar: Scalar::Float(kind), lanes: (count > 1).then_some(count) };
        (whole.bits() == self.bits()).then_some(if self.as_float() == Some(kind) { self } else { whole })
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.scalar {
            Scalar::Int(bits) => write!(f, "i{bits}")?,
            Scalar::Float(Float::Brain) => write!(f, "bf16")?,
            Scalar::Float(kind) => write!(f, "f{}", kind.bits())?,
            Scalar::Ptr(0) => write!(f, "ptr")?,
            Scalar::Ptr(space) => write!(f, "ptr{space}")?,
        }
        self.lanes.map_or(Ok(()), |lanes| write!(f, "x{lanes}"))
    }
}
