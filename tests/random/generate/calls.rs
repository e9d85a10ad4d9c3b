//! Functions other than the main one, and calls of them. Pointer arguments may alias.

use super::{Generator, Scope};
use crate::text::optional;

const PARAMETERS: &str = "(real *a, real *b, const real *c, real s, long n, int depth)";

impl Generator {
    /// `static`, and perhaps out of line, as a function too large to inline would be.
    fn linkage(&mut self) -> &'static str {
        self.pick(&["static", "static __attribute__((noinline))"])
    }

    fn call_of(&mut self, function: &str, depth: &str, scope: &Scope) -> String {
        let (a, b, c) = (self.array(scope), self.array(scope), self.readable_array(scope));
        let call = format!("{function}({a}, {b}, {c}, {}, n, {depth})", self.operand(scope));
        if self.one_in(5) {
            return format!("{call};");
        }
        format!("{{ real result = {call}; {} += 0.4 * result; }}", self.place(scope))
    }

    pub(super) fn call(&mut self, scope: &Scope) -> String {
        if self.helpers.is_empty() || self.one_in(2) {
            self.define_helpers(scope.loop_depth);
        }
        let function = self.recent(&self.helpers.clone());
        self.call_of(&function, "2", scope)
    }

    /// Defines one function, one that calls itself, or two that call each other.
    fn define_helpers(&mut self, loop_depth: usize) {
        let (count, recursive) = self.pick(&[(1, false), (1, false), (1, true), (2, true)]);
        let names: Vec<_> = (0..count).map(|_| self.global_name("g")).collect();
        let mut text = String::new();
        for name in &names {
            text += &format!("{} real {name}{PARAMETERS};\n", self.linkage());
        }
        for (name, next) in names.iter().zip(names.iter().rev()) {
            let mut scope = Scope::of_function(&["a", "b"], "c");
            scope.loop_depth = loop_depth + usize::from(recursive);
            scope.scalars.push("s".into());
            let recursion = if recursive { self.recursion(next, &scope) } else { String::new() };
            text +=
                &format!("static real {name}{PARAMETERS} {{\n{recursion}{}}}\n", self.body(&mut scope, 1));
        }
        self.definitions += &optional(&text);
        self.helpers.extend(names);
    }

    /// Calls `function` one level down, where it may get an array of this frame.
    fn recursion(&mut self, function: &str, scope: &Scope) -> String {
        let inner = scope.with(|scope| scope.arrays.push("own".into()));
        let mut text =
            "if (depth > 0) {\nreal own[LEN];\nmemcpy(own, b, (n + 2) * sizeof(real));\n".to_owned();
        for _ in 0..self.rng.u32(1..3) {
            text += &self.statement(&inner);
            text += &optional(&(self.call_of(function, "depth - 1", &inner) + "\n"));
        }
        optional(&(text + "}\n"))
    }

    /// Defines a function that changes and returns its parameter `r`, a struct.
    fn struct_function(&mut self, ty: &str, more: &str, scope: Scope) -> String {
        let (name, ty) = (self.global_name("g"), format!("{ty}_{}", self.seed));
        let (linkage, body) = (self.linkage(), self.block(&scope));
        self.definitions +=
            &optional(&format!("{linkage} {ty} {name}({ty} r, {more}) {{\n{body}return r;\n}}\n"));
        name
    }

    pub(super) fn small_function(&mut self, caller: &Scope) -> String {
        let scope = Scope::of_function(&["a"], "a").with(|scope| {
            (scope.cleanup, scope.loop_depth) = (None, caller.loop_depth);
            scope.scalars.extend(["r.v".into(), "r.w".into()]);
            scope.naturals.push("r.k".into());
        });
        self.struct_function("Small", "real *a, long n", scope)
    }

    pub(super) fn large_function(&mut self, caller: &Scope) -> String {
        let mut scope =
            Scope { read_only: vec!["r.p".into()], loop_depth: caller.loop_depth, ..Scope::default() };
        Self::expose("r", &mut scope);
        self.struct_function("Large", "long n", scope)
    }
}
