//! Expressions and assignments. Values mostly stay near 1, and no branch turns on a rounding error.

use super::{Generator, Scope};

/// `A` and `B` stand for operands, and `K` for a constant.
const ARITHMETIC: &[&str] = &["(A + B)", "(A - B)", "(A * B)", "(A * B)", "(K * A)", "(K * A + B)", "(-A)"];
const BOUNDED: &[&str] = &["sin(A)", "cos(A)", "tanh(A)", "atan(A)", "erf(A)", "(A / (1.5 + A * A))"];
const OTHERS: &[&str] = &[
    "fabs(A)",
    "fmin(A, B)",
    "fmax(A, B)",
    "fmax(A, 0.0)",
    "(A < B ? A : B)",
    "copysign(A, B + K)",
    "fma(A, B, K)",
    "(A / (1.2 + fabs(B)))",
    "(A - floor(A + K))",
    "sqrt(1 + A * A)",
    "cbrt(2 + sin(A))",
    "hypot(A, 2 + cos(B))",
    "exp(-A * A)",
    "exp2(sin(A))",
    "expm1(tanh(A))",
    "log(1.1 + A * A)",
    "log1p(A * A)",
    "pow(1.5 + sin(A), tanh(B))",
    "pow(0.5 + fabs(A), 2.0)",
    "atan2(A, 1 + B * B)",
    "asin(0.8 * sin(A))",
    "tan(cos(A))",
    "sinh(sin(A))",
    "asinh(A)",
];

impl Generator {
    /// A number in (-1, 1) that sums of a few others are unlikely to cancel.
    pub(super) fn constant(&mut self) -> String {
        format!("({:.6})", self.rng.f64() * 2.0 - 1.0)
    }

    pub(super) fn natural(&mut self, scope: &Scope) -> String {
        let known = [&scope.indices[..], &scope.naturals, &["n".into()]].concat();
        match self.rng.u32(..4) {
            0 => format!("bucket({})", self.operand(scope)),
            1 => format!("({} * {} + {})", self.pick(&known), self.pick(&known), self.rng.u32(..4)),
            _ => self.pick(&known),
        }
    }

    /// An integer in `0..n + 2`.
    fn index(&mut self, scope: &Scope) -> String {
        if self.one_in(8) {
            format!("{} % (n + 2)", self.natural(scope))
        } else if scope.indices.is_empty() || self.one_in(6) {
            self.pick(&["0", "1", "n", "n + 1", "n / 2"]).into()
        } else {
            let form = self.pick(&["I", "I", "I", "I + 1", "I + 2", "n - I", "I / 2"]);
            form.replace('I', &self.recent(&scope.indices))
        }
    }

    /// One of these, and more likely a late one.
    pub(super) fn recent(&mut self, names: &[String]) -> String {
        names[self.rng.usize(..names.len()).max(self.rng.usize(..names.len()))].clone()
    }

    pub(super) fn array(&mut self, scope: &Scope) -> String {
        self.recent(&scope.arrays)
    }

    pub(super) fn readable_array(&mut self, scope: &Scope) -> String {
        if self.one_in(4) { self.recent(&scope.read_only) } else { self.array(scope) }
    }

    fn element(&mut self, array: &String, scope: &Scope) -> String {
        if scope.matrices.contains(array) && !scope.indices.is_empty() {
            format!("{array}[{} * n + {}]", self.pick(&scope.indices), self.pick(&scope.indices))
        } else {
            format!("{array}[{}]", self.index(scope))
        }
    }

    /// A scalar or an element of `array`.
    fn variable(&mut self, array: &String, scope: &Scope) -> String {
        if !scope.scalars.is_empty() && self.rng.u32(..5) < 2 {
            self.recent(&scope.scalars)
        } else {
            self.element(array, scope)
        }
    }

    pub(super) fn place(&mut self, scope: &Scope) -> String {
        let array = self.array(scope);
        self.variable(&array, scope)
    }

    pub(super) fn operand(&mut self, scope: &Scope) -> String {
        if self.one_in(12) {
            return self.constant();
        }
        let array = self.readable_array(scope);
        self.variable(&array, scope)
    }

    fn apply(&mut self, forms: &[&str], scope: &Scope, depth: u32) -> String {
        let (a, b) = (self.expression(scope, depth), self.expression(scope, depth));
        self.pick(forms).replace('K', &self.constant()).replace('A', &a).replace('B', &b)
    }

    fn expression(&mut self, scope: &Scope, depth: u32) -> String {
        match self.rng.u32(..12) {
            _ if depth == 0 => self.operand(scope),
            0..3 => self.operand(scope),
            3..9 => self.apply(ARITHMETIC, scope, depth - 1),
            9..11 => self.apply(OTHERS, scope, depth - 1),
            _ => format!("({} ? {})", self.condition(scope), self.apply(&["A : B"], scope, depth - 1)),
        }
    }

    /// An expression that does not grow quickly if it feeds itself.
    pub(super) fn value(&mut self, scope: &Scope) -> String {
        match self.rng.u32(..6) {
            0 => self.operand(scope),
            1 | 2 => self.apply(BOUNDED, scope, 1),
            3 => format!("0.4 * {}", self.expression(scope, 2)),
            _ => format!("0.4 * {}", self.apply(ARITHMETIC, scope, 0)),
        }
    }

    pub(super) fn product_with(&mut self, factor: &str, scope: &Scope) -> String {
        format!("0.3 * {factor} * {}", self.operand(scope))
    }

    pub(super) fn condition(&mut self, scope: &Scope) -> String {
        let first = self.comparison(scope);
        if self.one_in(4) {
            format!("({first} {} {})", self.pick(&["&&", "||"]), self.comparison(scope))
        } else {
            first
        }
    }

    fn comparison(&mut self, scope: &Scope) -> String {
        match self.rng.u32(..6) {
            0 => format!("{} % 2 == 0", self.natural(scope)),
            1 => format!("{} > {}", self.natural(scope), self.rng.u32(..4)),
            _ => {
                let (left, right) = (self.operand(scope), self.operand(scope));
                format!("{left} {} {right} + {}", self.pick(&["<", ">"]), self.constant())
            }
        }
    }

    pub(super) fn assignment(&mut self, scope: &Scope) -> String {
        let place = self.place(scope);
        match self.rng.u32(..8) {
            0 => format!("{place} *= {};", self.apply(BOUNDED, scope, 0)),
            1 => format!("{place} = {} + {};", self.product_with(&place, scope), self.operand(scope)),
            _ => format!("{place} {} {};", self.pick(&["=", "=", "+=", "+=", "-="]), self.value(scope)),
        }
    }
}
