//! What the functions of C's, C++'s, Rust's and Fortran's libraries do, by name.
//!
//! Passes never test names. A row must tell of every derivative, write and address that passes
//! through its function; one that cannot gets a body in `runtime/models`, or is left unknown.

mod cuda;
mod cxx;
mod fortran;
mod intrinsics;
mod libc;
mod libm;
mod rust;

pub use self::cuda::has_fast_version;
pub use self::cxx::{is_closed_by_model, is_standard_output, throws_own_exception};
pub use self::libc::{Scanned, scanned, system_call};
pub use self::libm::{SIGN_OF_GAMMA, has_vector_version, intrinsic_of};
pub use self::rust::WRITE as RUST_WRITE;
use crate::ir::{Allocator, Effect, Gpu, Math};
use crate::refusal::DEVICE_SUFFIX;

/// In a model, this before a function's name calls the library's own.
pub const REAL_PREFIX: &str = "llgrad_real_";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Known {
    Math(Math),
    Alloc(Allocator),
    Free,
    Capacity,
    Copy {
        may_overlap: bool,
    },
    Fill,
    /// Gives its first argument.
    Identity,
    /// A hint to the optimiser, which a derivative does without.
    Hint,
    /// Sets the budget of the tape.
    Budget,
    /// As `Math`, by an approximation that a GPU has.
    Fast(Math),
    Gpu(Gpu),
    /// Orders the threads of a GPU in a way that has no reverse.
    Coordinates,
    /// `pointer, float`: an atomic addition on a GPU, in some scope.
    AtomicAdd,
    /// Gives zero, and has no derivative.
    Constant,
    /// Gives the address of `errno`, which any library call may change.
    Errno,
    /// Does what [`system_call`] says of its first argument.
    SystemCall,
    /// Keeps its second argument for later, which is harmless if that is no address.
    Keep,
    /// Writes through the arguments after its format, which is at this position.
    Scan(usize),
    /// Prints to the C++ stream that is its first argument, and gives that if it gives an address.
    Print,
    /// Gives a Rust `String`, through its first argument.
    Format,
    /// Part of a class whose members are best left to the library, even where they are inline.
    Closed(Effect),
    /// The library's own function, for a model: it gives constants, and writes through any argument.
    Real,
    Other(Effect),
}

impl Known {
    /// Whether the row holds even where the program defines the function, as it may an allocator.
    /// Any other definition is the user's own function of that name.
    pub fn replaces_body(self) -> bool {
        matches!(
            self,
            Self::Alloc(_) | Self::Free | Self::Print | Self::Format | Self::Closed(_) | Self::Budget
        )
    }
}

/// A symbol without the hash that Rust's allocator gets in each release.
fn plain_name(name: &str) -> &str {
    name.rfind("__rust_").filter(|_| name.starts_with("_R")).map_or(name, |start| &name[start..])
}

/// The name under which a function would have a model.
pub fn usual_name(name: &str) -> String {
    libm::usual_name(plain_name(name))
}

/// Whether a function is one of Rust's that turn floats into text, through which no derivative passes.
pub fn formats_floats(name: &str) -> bool {
    name.contains("4core3fmt5float")
}

/// Whether a function belongs to Rust's standard library, or to a crate inside that.
pub fn is_rusts_own(symbol: &str) -> bool {
    const CRATES: &str = "std core alloc addr2line gimli miniz_oxide object panic_unwind rustc_demangle";
    rustc_demangle::try_demangle(symbol).is_ok_and(|name| {
        let path = format!("{name:#}");
        // The implementation of a trait for a primitive type belongs with the trait.
        let owner = path.split_once("::").map_or("", |(first, _)| first);
        lists(CRATES, owner.rsplit(['<', '&', ' ', '[', '(']).next().unwrap_or(owner))
    })
}

/// Looks up a function's symbol. An intrinsic's is given without its types.
pub fn lookup(name: &str) -> Option<Known> {
    let name = name.trim_end_matches(DEVICE_SUFFIX);
    match name {
        _ if let Some(intrinsic) = name.strip_prefix("llvm.") => intrinsics::lookup(intrinsic),
        _ if let Some(entry) = name.strip_prefix("_FortranA") => fortran::lookup(entry),
        _ if let Some(function) = name.strip_prefix("__nv_") => cuda::libdevice(function),
        _ if name.starts_with(REAL_PREFIX) && name.contains("__nv_") => Some(Known::Other(Effect::Step)),
        _ if name.starts_with(REAL_PREFIX) => Some(Known::Real),
        _ if let Some(scalar) = libm::scalar_version(name) => libm::lookup(scalar),
        _ if let Some(known) = rust::lookup(name) => Some(known),
        _ if name.starts_with("_Z") => cxx::lookup(name),
        _ => libm::lookup(name).or_else(|| libc::lookup(plain_name(name))).or_else(|| cuda::host(name)),
    }
}

/// Each row lists names, in which a `*` stands for any text. The first row that matches holds.
type Table = &'static [(Known, &'static str)];

fn find(table: Table, name: &str) -> Option<Known> {
    table.iter().find(|(_, patterns)| lists(patterns, name)).map(|row| row.0)
}

fn lists(patterns: &str, name: &str) -> bool {
    patterns.split_ascii_whitespace().any(|pattern| match pattern.split_once('*') {
        Some((start, end)) => name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => name == pattern,
    })
}

const OBSERVES: Known = Known::Other(Effect::Observe);
const FENCE: Known = Known::Other(Effect::Fence);
const FETCHES: Known = Known::Other(Effect::Fetch { refills: false });

/// Overwrites what the arguments at these positions point to.
const fn write(positions: &[u32]) -> Effect {
    let (mut mask, mut rest) = (0, positions);
    while let [position, others @ ..] = rest {
        (mask, rest) = (mask | 1 << *position, others);
    }
    Effect::Write(mask)
}

const fn writes(positions: &[u32]) -> Known {
    Known::Other(write(positions))
}

const fn allocates(size: &'static [usize], zeroed: bool) -> Known {
    Known::Alloc(Allocator { size, zeroed, on_device: false })
}
