//! Turns a seed into `real f_SEED(real *x, real *out, const real *c, long n)`, valid as C and as C++.
//!
//! These invariants keep it free of undefined and unspecified behaviour:
//!
//! - Everything in a [`Scope`] is initialised, and every array there has at least `n + 2` elements.
//! - Expressions have no side effects, and give libm only operands inside its domains.
//! - A statement declares nothing outside its own braces, so it can be dropped or jumped over.
//! - Every loop and recursion counts towards a bound that its body cannot change.

mod calls;
mod control;
mod expressions;
mod memory;

use fastrand::Rng;

use crate::text::optional;

/// `LEN` in `c/program.h`.
const LEN: usize = 8;

#[derive(Clone)]
pub struct Program {
    pub seed: u64,
    /// The source, with its optional parts marked.
    pub text: String,
    /// Where `out` starts in `x`. They overlap if this is under `LEN`.
    pub offset: usize,
    /// Whether some values pass through `float`.
    pub has_floats: bool,
}

impl Program {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let (has_floats, budget) = (rng.u32(..5) == 0, rng.i32(5..24));
        let mut g = Generator { rng, seed, budget, names: 0, definitions: String::new(), helpers: vec![] };
        let offset = g.pick(&[0, 3, LEN, LEN, LEN, LEN]);
        let narrow = if has_floats { "single" } else { "real" };
        let types = format!(
            "typedef struct {{ int k; {narrow} w; real v; }} Small_{seed};
             typedef struct {{ char flag; real *p; Small_{seed} s; real a[LEN]; }} Large_{seed};\n"
        );

        let mut scope = Scope::of_function(&["x", "out"], "c");
        let fixed_size = if g.one_in(5) { format!("n = {};\n", g.rng.usize(2..LEN - 1)) } else { "".into() };
        let body = g.body(&mut scope, usize::MAX);
        let only = if offset == LEN { g.pick(&["", "__restrict "]) } else { "" };
        let head =
            format!("EXPORT real f_{seed}(real *{only}x, real *{only}out, const real *{only}c, long n)");
        let text = format!("{types}{}{head} {{\n{fixed_size}{body}}}\n", g.definitions);
        Self { seed, text, offset, has_floats }
    }
}

/// What a statement may use.
#[derive(Clone, Default)]
struct Scope {
    /// Assignable numbers.
    scalars: Vec<String>,
    arrays: Vec<String>,
    read_only: Vec<String>,
    /// The arrays that have `n * n` elements too.
    matrices: Vec<String>,
    /// Integers in `0..n`.
    indices: Vec<String>,
    /// Other small natural numbers.
    naturals: Vec<String>,
    /// Arrays of two `Large` structs, whose pointers last as long as they do.
    records: Vec<String>,
    /// What must run before a `return`. Absent where the function does not return a number.
    cleanup: Option<String>,
    /// Whether `break` and `continue` are allowed.
    can_break: bool,
    loop_depth: usize,
}

impl Scope {
    fn of_function(arrays: &[&str], read_only: &str) -> Self {
        Self {
            arrays: arrays.iter().map(|&name| name.into()).collect(),
            read_only: vec![read_only.into()],
            cleanup: Some(String::new()),
            ..Self::default()
        }
    }

    fn with(&self, change: impl FnOnce(&mut Self)) -> Self {
        let mut scope = self.clone();
        change(&mut scope);
        scope
    }
}

struct Generator {
    rng: Rng,
    seed: u64,
    /// How many more statements the program should have.
    budget: i32,
    names: usize,
    /// What goes before the main function.
    definitions: String,
    /// The finished functions that [`Generator::call`] can use.
    helpers: Vec<String>,
}

type Rule = fn(&mut Generator, &Scope) -> String;

/// Each kind of statement, and its weight.
const SIMPLE: &[(usize, Rule)] =
    &[(10, Generator::assignment), (2, Generator::bytes), (2, Generator::jump), (2, Generator::record_copy)];
const COMPOUND: &[(usize, Rule)] = &[
    (4, Generator::branch),
    (1, Generator::switch),
    (5, Generator::call),
    (2, Generator::local_array),
    (2, Generator::heap_array),
    (2, Generator::chosen_pointer),
    (2, Generator::records),
    (1, Generator::linked_list),
];
const LOOPS: &[(usize, Rule)] = &[
    (9, Generator::counted_loop),
    (2, Generator::pointer_loop),
    (3, Generator::while_loop),
    (1, Generator::goto_loop),
    (2, Generator::swapped_buffers),
    (2, Generator::stencil),
    (1, Generator::matrix_product),
];

impl Generator {
    fn one_in(&mut self, cases: u32) -> bool {
        self.rng.u32(..cases) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    /// A name that no other program has.
    fn global_name(&mut self, prefix: &str) -> String {
        format!("{}_{}", self.name(prefix), self.seed)
    }

    fn statement(&mut self, scope: &Scope) -> String {
        self.budget -= 1;
        let kinds =
            [(SIMPLE, true), (COMPOUND, self.budget > 0), (LOOPS, self.budget > 0 && scope.loop_depth < 3)];
        let allowed = kinds.into_iter().filter(|&(_, allowed)| allowed).flat_map(|(rules, _)| rules);
        let rules: Vec<Rule> = allowed.flat_map(|&(weight, rule)| vec![rule; weight]).collect();
        optional(&(self.pick(&rules)(self, scope) + "\n"))
    }

    /// One to three statements, which get only a part of the budget.
    fn block(&mut self, scope: &Scope) -> String {
        let withheld = self.budget.max(0) / 3;
        self.budget -= withheld;
        let block = (0..self.rng.usize(1..4)).map(|_| self.statement(scope)).collect();
        self.budget += withheld;
        block
    }

    /// The locals, the statements and the `return` of a function.
    fn body(&mut self, scope: &mut Scope, most_blocks: usize) -> String {
        let mut body = String::new();
        let locals = [self.name("t"), self.name("t")];
        for local in &locals {
            body += &format!("real {local} = {};\n", self.operand(scope));
            scope.scalars.push(local.clone());
        }
        for _ in 0..most_blocks {
            body += &self.block(scope);
            if self.budget <= 0 {
                break;
            }
        }
        body + &format!("return {} + {};\n", locals[0], self.product_with(&locals[1], scope))
    }
}
