//! LLVM's types, reduced to what a calling convention asks of them.

/// What the members of a type can carry. The greatest decides for a group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Contents {
    /// Void, or an empty struct.
    Nothing,
    /// Integers alone.
    Integers,
    /// Floats, and no pointer.
    Floats,
    /// At least one pointer.
    Pointers,
}

/// One integer, float or pointer in a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    pub kind: Contents,
    pub offset: u64,
    pub bytes: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Type {
    /// As LLVM prints it.
    pub name: String,
    /// With padding.
    pub bytes: u64,
    /// Through structs, arrays and vectors, in order.
    pub scalars: Vec<Scalar>,
}

impl Type {
    pub fn contents(&self) -> Contents {
        self.scalars.iter().map(|scalar| scalar.kind).max().unwrap_or(Contents::Nothing)
    }

    /// The size without trailing padding.
    pub fn extent(&self) -> u64 {
        self.scalars.last().map_or(0, |last| last.offset + last.bytes)
    }

    pub fn is_pointer(&self) -> bool {
        self.scalars.len() == 1 && self.contents() == Contents::Pointers
    }

    /// What the scalar that starts at this offset is.
    pub fn kind_at(&self, offset: u64) -> Option<Contents> {
        self.scalars.iter().find(|scalar| scalar.offset == offset).map(|scalar| scalar.kind)
    }
}

/// How a parameter or an operand is passed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Passed {
    Direct(Type),
    /// As a `byval` pointer to this struct.
    InMemory(Type),
}

impl Passed {
    /// The type of the value that the source passes.
    pub fn ty(&self) -> &Type {
        let (Self::Direct(ty) | Self::InMemory(ty)) = self;
        ty
    }

    /// What the LLVM value carries.
    pub fn contents(&self) -> Contents {
        match self {
            Self::Direct(ty) => ty.contents(),
            Self::InMemory(_) => Contents::Pointers,
        }
    }
}
