//! Describes a function's parameters as its callers see them: names, and numbers or arrays of numbers.
//!
//! LLVM's pointers have no element type. Debug information tells it, or else the function's accesses do.

mod debug;
mod rust;
mod uses;

use super::raw::{Slot, Ty, TypeKind, Val};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    F32,
    F64,
    Bool,
    /// `signed` is unknown without debug information.
    Int {
        bytes: usize,
        signed: Option<bool>,
    },
}

/// How numbers reach a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    Value,
    /// A pointer or a reference to numbers that lie side by side.
    Pointer,
    /// A pointer to pointers, one for each row.
    Rows,
    /// A `std::vector`.
    Vector,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub scalar: Scalar,
    pub passing: Passing,
    /// Whether the source declares the numbers `const`.
    pub read_only: bool,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    /// Its index, where it has no name.
    pub name: String,
    pub ty: Type,
    /// Present if this is the length of the Rust slice before it: the numbers in each of its items.
    pub counts: Option<usize>,
}

#[derive(Clone, Debug)]
pub struct Prototype {
    pub params: Vec<Parameter>,
    pub result: Option<Scalar>,
}

#[derive(Debug, thiserror::Error)]
pub enum Unsupported {
    #[error("its parameter `{0}` is not a float, a double, an integer or an array of one of those")]
    Parameter(String),
    #[error("its result is not a float, a double, an integer or void")]
    Result,
}

impl Scalar {
    fn of(ty: Ty) -> Option<Self> {
        match ty.kind() {
            TypeKind::LLVMFloatTypeKind => Some(Self::F32),
            TypeKind::LLVMDoubleTypeKind => Some(Self::F64),
            TypeKind::LLVMIntegerTypeKind => match ty.int_bits() {
                1 => Some(Self::Bool),
                bits @ (8 | 16 | 32 | 64) => Some(Self::Int { bytes: bits as usize / 8, signed: None }),
                _ => None,
            },
            _ => None,
        }
    }

    pub fn bytes(self) -> usize {
        match self {
            Self::Bool => 1,
            Self::F32 => 4,
            Self::F64 => 8,
            Self::Int { bytes, .. } => bytes,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }
}

impl Type {
    pub fn new(scalar: Scalar, passing: Passing) -> Self {
        Self { scalar, passing, read_only: false }
    }
}

impl Parameter {
    /// Each parameter of a function, or why it cannot be described.
    pub fn all(function: Val) -> Vec<Result<Self, Unsupported>> {
        if let Some(source) =
            debug::Subprogram::declared(function).filter(|source| source.is_rust() && !function.is_kernel())
        {
            return rust::parameters(function, &source);
        }
        let source = debug::Subprogram::of(function);
        let params = function.params().enumerate().map(|(index, param)| {
            if function.has_attribute(Slot::Param(index), "sret") {
                return Err(Unsupported::Result);
            }
            if let Some(field) = field(function, param) {
                return field;
            }
            let name = Some(param.name()).filter(|name| !name.is_empty());
            let name = name.or_else(|| source.as_ref()?.name(index)).unwrap_or_else(|| index.to_string());
            let ty = match source.as_ref().and_then(|source| source.param(index)) {
                _ if function.is_kernel() && function.has_attribute(Slot::Param(index), "byval") => None,
                Some(declared) => declared.describe(),
                None if param.ty().is_pointer() => uses::pointee(param),
                None => Scalar::of(param.ty()).map(|scalar| Type::new(scalar, Passing::Value)),
            };
            match ty.filter(|ty| (ty.passing != Passing::Value) == param.ty().is_pointer()) {
                Some(ty) => Ok(Self { name, ty, counts: None }),
                None => Err(Unsupported::Parameter(name)),
            }
        });
        params.collect()
    }
}

impl Prototype {
    pub fn of(function: Val) -> Result<Self, Unsupported> {
        let params = Parameter::all(function).into_iter().collect::<Result<_, _>>()?;
        let result = function.value_type().result();
        let result =
            (!result.is_void()).then(|| Scalar::of(result).ok_or(Unsupported::Result)).transpose()?;
        Ok(Self { params, result })
    }
}

/// What a parameter stands for, if clang made it of a struct `p` passed by value and so named it
/// `p.coerce`, `p.coerce0` or `p.coerce1`. It can be called only if each register holds one field.
fn field(function: Val, param: Val) -> Option<Result<Parameter, Unsupported>> {
    let name = param.name();
    let (whole, register) = name.split_once(".coerce")?;
    let fields = debug::fields(function, whole)?;
    let (index, registers) = register.parse().map_or((0, 1), |index| (index, 2));
    let found = fields.get(index).filter(|_| fields.len() == registers).and_then(|(name, declared)| {
        Some(Parameter { name: format!("{whole}.{name}"), ty: declared.describe()?, counts: None })
    });
    Some(found.ok_or_else(|| Unsupported::Parameter(whole.into())))
}
