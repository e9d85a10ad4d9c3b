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

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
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

impl Location {
    /// A function as a whole.
    pub fn of(function: impl Into<String>) -> Self {
        Self { function: function.into(), source: None }
    }

    /// Whether this is code that the user did not write: a system library's, or llgrad's own.
    pub fn is_library(&self) -> bool {
        self.source.as_ref().is_some_and(|at| is_library_file(&at.file)) || is_library_symbol(&self.function)
    }
}

/// The innermost of some frames that the user wrote, with a line if any of those has one.
pub fn own_frame<'l>(frames: impl IntoIterator<Item = &'l Location>) -> Option<&'l Location> {
    frames.into_iter().min_by_key(|frame| (frame.is_library(), frame.source.is_none()))
}

fn is_library_file(path: &str) -> bool {
    const PARTS: [&str; 5] =
        ["/rustlib/src/", "/.cargo/registry/", "/llgrad/include-", "/llgrad.hpp", "/nvidia/cu"];
    (path.starts_with("/usr/") && path.contains("/include/"))
        || path.starts_with("/rustc/")
        || PARTS.iter().any(|part| path.contains(part))
}

/// Whether a symbol is of the standard library of C++ or Rust, or is one that llgrad made.
pub fn is_library_symbol(symbol: &str) -> bool {
    const NAMESPACES: [&str; 5] = ["St", "Sa", "Ss", "9__gnu_cxx", "6llgrad"];
    const CRATES: [&str; 5] = ["core", "alloc", "std", "hashbrown", "llgrad_api"];
    const OURS: [&str; 4] = ["llgrad_model_", ".known", ".call", ".nested"];
    if OURS.iter().any(|part| symbol.contains(part)) {
        return true;
    }
    if rustc_demangle::try_demangle(symbol).is_ok() {
        let name = demangle(symbol);
        let first_crate = name.split("::").next().and_then(|head| head.rsplit(['<', ' ', '&', '[']).next());
        return first_crate.is_some_and(|name| CRATES.contains(&name));
    }
    let name = symbol.strip_prefix("_Z").map(|name| name.trim_start_matches(['Z', 'N', 'K', 'V', 'R', 'O']));
    name.is_some_and(|name| NAMESPACES.iter().any(|namespace| name.starts_with(namespace)))
}

/// What tells a symbol of the device from the host's of the same name.
pub const DEVICE_SUFFIX: &str = ".device";
/// What the copy of a kernel that a derivative launches has after that.
pub const LAUNCH_SUFFIX: &str = ".launch";

/// The name that a user wrote, for a C++ or Rust symbol.
pub fn demangle(symbol: &str) -> String {
    let symbol = &symbol.replace(LAUNCH_SUFFIX, "").replace(DEVICE_SUFFIX, "");
    if let Ok(name) = rustc_demangle::try_demangle(symbol) {
        return format!("{name:#}");
    }
    let cpp = symbol.starts_with("_Z").then(|| cpp_demangle::Symbol::new(symbol).ok()?.demangle().ok());
    cpp.flatten().unwrap_or_else(|| symbol.to_owned())
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{}: {reason}", self.at())]
pub struct Refusal {
    pub reason: Reason,
    /// The obstacle, and then each call that leads to it. Never empty.
    pub frames: Vec<Location>,
    /// Where the derivative of the last frame was asked for, unless the obstacle is the request.
    pub request: Option<Box<Location>>,
}

impl Refusal {
    pub fn new(reason: Reason, at: Location) -> Self {
        Self { reason, frames: vec![at], request: None }
    }

    /// The place to show to the user.
    pub fn at(&self) -> &Location {
        own_frame(self.frames.iter().chain(self.request.as_deref())).expect("there is a frame")
    }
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
    #[error("cannot differentiate {0}")]
    OnGpu(GpuLimit),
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
            Self::OnGpu(limit) => limit.remedy(),
            Self::FloatBits => "use a function of the maths library, such as fabs, copysign, frexp or ldexp",
            Self::LostPointer => "keep it as a pointer, and add offsets to it",
            Self::UnknownLayout => "copy the fields one by one, each with its own type",
        }
    }
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum GpuLimit {
    #[error("an `atomicAdd` whose result is used")]
    UsedAtomic,
    #[error("an atomic update other than `atomicAdd`")]
    OtherAtomic,
    #[error("a kernel that orders its threads with {0}")]
    Ordering(String),
    #[error("a barrier that votes, where some threads may have returned")]
    LateVote,
    #[error("a kernel that keeps active values in memory from `malloc`")]
    Malloc,
    #[error("a launch whose derivative depends on a clock, or on what an atomic update found")]
    Unrepeatable,
    #[error("a launch that writes through a pointer which it finds in memory")]
    FoundPointer,
    #[error("a kernel that keeps active values in the variable `{0}`")]
    Variable(String),
    #[error("a device function with shared memory of its own, which is dynamic or has no barrier")]
    OwnShared,
    #[error("the mean or the deviation of cuRAND's generator")]
    Distribution,
    #[error("the derivative of code that launches kernels, or whose threads work together")]
    Nested,
}

impl GpuLimit {
    fn remedy(&self) -> &'static str {
        match self {
            Self::UsedAtomic | Self::OtherAtomic => {
                "use a plain `atomicAdd`, or write partial results and combine them in a second kernel"
            }
            Self::Ordering(_) => "use `__syncthreads`, or a second kernel",
            Self::LateVote => "keep all threads of the block until then",
            Self::Malloc => "use a local array, or pass a workspace",
            Self::Unrepeatable => "compute that before the request, and pass it as constant data",
            Self::FoundPointer => "pass that pointer as an argument, or in a struct by value",
            Self::Variable(_) => "make the request on the function that launches the kernel",
            Self::OwnShared => "pass that memory and its shadow as arguments",
            Self::Distribution => "draw standard numbers, and scale them",
            Self::Nested => "nest requests in device code",
        }
    }
}
