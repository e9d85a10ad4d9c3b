//! Why a request cannot be met, where, and what the user can do about it.

use std::fmt;

/// A place in the user's program.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Location {
    /// The symbol of the enclosing function.
    pub function: String,
    /// Absent without debug information.
    pub source: Option<SourcePoint>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SourcePoint {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.source {
            Some(at) => write!(f, "{}:{}:{}", at.file, at.line, at.column),
            None => write!(f, "in `{}`", demangle(&self.function)),
        }
    }
}

/// The name that a user wrote, for a C++ or Rust symbol.
pub fn demangle(symbol: &str) -> String {
    if let Ok(name) = rustc_demangle::try_demangle(symbol) {
        return format!("{name:#}");
    }
    let cpp = symbol.starts_with("_Z").then(|| cpp_demangle::Symbol::new(symbol).ok()?.demangle().ok());
    cpp.flatten().unwrap_or_else(|| symbol.to_owned())
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{at}: {reason}")]
pub struct Refusal {
    pub reason: Reason,
    pub at: Location,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Reason {
    /// The request itself is malformed.
    #[error("{problem}")]
    BadRequest { problem: String, remedy: String },
    #[error("cannot differentiate `{}`, which has no body here", demangle(.callee))]
    NoBody { callee: String },
    #[error("cannot differentiate {0}")]
    Unsupported(String),
    #[error("cannot differentiate integer arithmetic on the bits of an active float")]
    FloatBits,
    #[error("cannot follow this pointer, because its address was computed from integers")]
    LostPointer,
    #[error("cannot tell which bytes of the caller's memory hold floats in this access")]
    UnknownLayout,
}

impl Reason {
    pub fn remedy(&self) -> &str {
        match self {
            Self::BadRequest { remedy, .. } => remedy,
            Self::NoBody { .. } => {
                "build the file that defines it with `llgrad cc` or `llgrad c++`, or pass it only constant data"
            }
            Self::Unsupported(_) => "keep active values away from it, or write it in plain code",
            Self::FloatBits => "use a function of the maths library, such as fabs, copysign, frexp or ldexp",
            Self::LostPointer => "keep it as a pointer, and add offsets to it",
            Self::UnknownLayout => "copy the fields one by one, each with its own type",
        }
    }
}
