//! Branches, loops and jumps.

use super::{Generator, Scope};

/// Loops whose `I` stays in `0..n`. `J` is an outer index, or else `n / 2`.
const COUNTED: &[&str] = &[
    "long I = 0; I < n; I++",
    "long I = 0; I < n; I++",
    "int I = 0; I < n; ++I",
    "long I = 0; I != n; I++",
    "long I = n - 1; I >= 0; I--",
    "unsigned I = n; I-- > 0;",
    "long I = 1; I < n; I += 2",
    "int I = n - 1; I > 0; I -= 3",
    "long I = 1; I < n; I *= 2",
    "long I = 0; I < J; I++",
    "long I = J + 1; I < n; I++",
    "long I = J; I <= n - 1; I++",
    "long I = 5; I < n - 1; I++",
];

impl Scope {
    pub(super) fn in_loop(&self) -> Self {
        self.with(|scope| (scope.can_break, scope.loop_depth) = (true, scope.loop_depth + 1))
    }

    pub(super) fn with_index(&self, index: &str) -> Self {
        self.in_loop().with(|scope| scope.indices.push(index.into()))
    }

    pub(super) fn with_counter(&self, counter: &str) -> Self {
        self.in_loop().with(|scope| scope.naturals.push(counter.into()))
    }
}

impl Generator {
    pub(super) fn branch(&mut self, scope: &Scope) -> String {
        let then = format!("if ({}) {{\n{}}}", self.condition(scope), self.block(scope));
        if self.one_in(2) { then } else { format!("{then} else {{\n{}}}", self.block(scope)) }
    }

    pub(super) fn switch(&mut self, scope: &Scope) -> String {
        let mut text = format!("switch ({} % 5) {{\n", self.natural(scope));
        for label in ["case 0:", "case 1: case 4:", "default:", "case 2:"] {
            text +=
                &format!("{label};\n{}{}", self.statement(scope), self.pick(&["break;\n", "break;\n", ""]));
        }
        text + "}"
    }

    pub(super) fn jump(&mut self, scope: &Scope) -> String {
        let jump = match &scope.cleanup {
            _ if scope.can_break && !self.one_in(4) => self.pick(&["break;", "continue;"]).into(),
            Some(cleanup) if scope.loop_depth > 0 || self.one_in(3) => {
                format!("real result = {}; {cleanup}return result;", self.value(scope))
            }
            _ => return self.assignment(scope),
        };
        format!("if ({} && {}) {{ {jump} }}", self.condition(scope), self.condition(scope))
    }

    pub(super) fn counted_loop(&mut self, scope: &Scope) -> String {
        let i = self.name("i");
        if self.one_in(6) {
            let trips = self.pick(&["0", "1", "3", "9"]);
            return format!(
                "for (int {i} = 0; {i} < {trips}; {i}++) {{\n{}}}",
                self.block(&scope.with_counter(&i))
            );
        }
        let outer = scope.indices.last().map_or("n / 2", String::as_str);
        let head = self.pick(COUNTED).replace('J', outer).replace('I', &i);
        let inner = scope.with_index(&i);
        // Plain bodies are the ones that get vectorised and reordered.
        let body = if self.one_in(3) { self.assignment(&inner) + "\n" } else { self.block(&inner) };
        format!("for ({head}) {{\n{body}}}")
    }

    pub(super) fn pointer_loop(&mut self, scope: &Scope) -> String {
        let (p, start, array) = (self.name("p"), self.name("start"), self.array(scope));
        let heads = ["*P = S; P != S + n; P++", "*P = S + n; P > S; P--", "*P = S; P < S + n; P += 2"];
        let head = self.pick(&heads).replace('P', &p).replace('S', &start);
        let inner =
            scope.in_loop().with(|scope| scope.scalars.extend([format!("{p}[1]"), format!("{p}[0]")]));
        format!("for (real *{start} = {array}, {head}) {{\n{}}}", self.block(&inner))
    }

    pub(super) fn while_loop(&mut self, scope: &Scope) -> String {
        let k = self.name("k");
        let inner = scope.with_counter(&k);
        let body = format!("{}{}\n{}", self.block(&inner), self.jump(&inner), self.statement(&inner));
        let condition = self.condition(scope);
        let text = match self.rng.u32(..3) {
            0 => format!("while ({k}++ < n && ({k} < 2 || {condition})) {{\n{body}}}"),
            1 => format!("do {{\n{body}}} while (++{k} < 4 && {condition});"),
            _ => format!("for (;;) {{\nif (++{k} > n) break;\n{body}}}"),
        };
        format!("{{\nlong {k} = 0;\n{text}\n}}")
    }

    /// A loop with two entries, and an exit by `goto`.
    pub(super) fn goto_loop(&mut self, scope: &Scope) -> String {
        let (k, middle, end) = (self.name("k"), self.name("middle"), self.name("end"));
        let inner = scope.with_counter(&k);
        let (enter, leave) = (self.condition(scope), self.condition(&inner));
        let (first, second, last) = (self.block(&inner), self.block(&inner), self.statement(scope));
        format!(
            "{{\nlong {k} = 0;\nif ({enter}) goto {middle};\nfor (; {k} < n; {k}++) {{\n{first}{middle}:;
             {second}if ({k} > 1 && {leave}) goto {end};\n}}\n{last}{end}:;\n}}"
        )
    }
}
