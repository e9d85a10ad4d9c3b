//! What `llgrad ptx` writes as JSON beside its PTX: all that a program needs to launch the kernels.

use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
pub struct Description {
    /// The oldest that can run the PTX, such as `sm_75`.
    pub architecture: String,
    pub kernels: Vec<Kernel>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Kernel {
    /// Its symbol in the PTX.
    pub name: String,
    /// The name in the source of this kernel, or of the one that it is a derivative of.
    pub source: String,
    pub kind: Kind,
    pub parameters: Vec<Parameter>,
    /// Whether it needs room for a shadow of the primal's dynamic shared memory: see [`with_shadow`].
    pub doubles_dynamic_shared: bool,
    #[serde(flatten)]
    pub resources: Resources,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Primal,
    Reverse,
    Forward,
}

/// What `ptxas` allots to a kernel.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Resources {
    pub registers: u64,
    pub static_shared_bytes: u64,
    /// Each thread's local memory, which holds the tape. The driver allocates it.
    pub local_bytes: u64,
    /// What each thread's code stores there for lack of registers.
    pub spill_bytes: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parameter {
    /// The name in the source, which a parameter shares with its shadow, its tangent or its adjoint.
    pub name: String,
    pub role: Role,
    /// Whether it is a device pointer to what `type` names.
    pub pointer: bool,
    /// `f32`, `f64`, `bool`, `i8` to `i64`, `u8` to `u64`, or `bytes` for anything else.
    #[serde(rename = "type")]
    pub ty: String,
    /// The size of the parameter itself.
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// As in the source.
    Primal,
    /// Points to memory of the primal's layout, which holds tangents or adjoints.
    Shadow,
    /// That of a value, in forward mode.
    Tangent,
    /// Points to one number, to which reverse mode adds a value's adjoint, summed over the grid.
    Adjoint,
}

impl Kernel {
    /// The dynamic shared memory to launch with, given what the source's kernel needs.
    pub fn dynamic_shared(&self, primal: u32) -> u32 {
        if self.doubles_dynamic_shared { with_shadow(primal) } else { primal }
    }
}

/// The bytes for some dynamic shared memory and its shadow.
pub fn with_shadow(primal: u32) -> u32 {
    primal.div_ceil(16).saturating_mul(32)
}
