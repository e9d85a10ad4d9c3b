//! Turns a grammar and a seed into a program.
//!
//! Every grammar keeps these invariants, which leave no behaviour undefined or unspecified:
//!
//! - Everything in scope is initialised, and every array there has at least `n + 2` elements.
//! - Expressions have no side effects, and give maths functions only operands inside their domains.
//! - A statement declares nothing outside its own braces, so it can be dropped or jumped over.
//! - Every loop and recursion counts towards a bound that its body cannot change.

mod expand;
mod grammar;

use expand::Expander;
pub use grammar::Grammar;

#[derive(Clone)]
pub struct Program {
    pub seed: u64,
    /// The source, with its optional parts marked.
    pub text: String,
    /// Where `out` starts in `x`. They overlap if this is under `LEN`. A grammar publishes it as `offset`.
    pub offset: usize,
    /// Whether some values pass through single precision. A grammar then publishes `floats`.
    pub has_floats: bool,
}

impl Program {
    pub fn new(grammar: &Grammar, seed: u64, most_statements: i32) -> Self {
        let mut expander = Expander::new(grammar, seed, most_statements);
        let text = expander.program();
        let offset = expander.members("offset").concat().parse().expect("a program has one offset");
        Self { seed, text, offset, has_floats: !expander.members("floats").is_empty() }
    }
}
