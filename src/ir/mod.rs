//! A small, structured SSA form. It knows nothing of LLVM or of how derivatives are chosen.
//!
//! A function is a tree of regions. A value is a scalar or a vector, and is visible in the rest of
//! its region and in the regions nested there. Aggregates do not exist: each member is a value.

mod builder;
mod copier;
mod func;
mod gpu;
mod math;
mod op;
mod place;
mod print;
mod program;
mod support;
mod types;
mod vectors;
mod verify;

pub use builder::Builder;
pub use copier::Copier;
pub use func::{Carried, Const, Def, Func, Inst, InstData, Region, Role, Value, Values, masked};
pub use gpu::{Gpu, Home, Host, Id, Rivals, Runs, Shuffle, Wait};
pub use math::Math;
pub use op::*;
pub use place::{Class, Classes, Place};
pub use program::{FuncId, Handle, Loc, Program, Site, Symbol, SymbolData, SymbolKind};
pub use support::{Fault, Service};
pub use types::{Float, Scalar, Type};
pub use verify::verify;
