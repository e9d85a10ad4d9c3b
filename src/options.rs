//! The settings of a run.

use std::sync::mpsc::Sender;

use crate::remarks::Remarks;

/// What users and tests can choose about differentiation.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Options {
    /// Computes every primal value exactly as the source says: no vector math, no reordered sums.
    pub strict_fp: bool,
    /// Saves every value that the reverse sweep needs. This plan is the oracle for the clever one.
    pub save_everything: bool,
    /// The bytes that the tape and the snapshots of a request's long loops may take, if not the default.
    pub tape_budget: Option<u64>,
    /// Says on standard error what each gradient saves, and why.
    #[serde(default)]
    pub explain: bool,
    /// Prints the program to standard error after each pass.
    pub print_after_all: bool,
    /// Builds device code for the CPU emulator.
    #[serde(default)]
    pub emulate: bool,
    /// Keeps the bodies of a shared library in it, for the derivatives of the programs that link it.
    #[serde(skip)]
    pub export: bool,
    /// Whether the whole module goes on to LLVM's optimiser, at `-O2` or more.
    #[serde(skip)]
    pub optimiser_follows: bool,
    /// Whether the module is Rust that nothing has optimised.
    #[serde(skip)]
    pub is_raw_rust: bool,
    /// Takes the explanations, in place of standard error.
    #[serde(skip)]
    pub listener: Option<Sender<Remarks>>,
}

impl Options {
    pub fn tell(&self, remarks: Remarks) {
        match &self.listener {
            Some(listener) => drop(listener.send(remarks)),
            None => eprint!("{remarks}"),
        }
    }
}
