//! Storage of every duration, pointers, structs, and the loops over arrays that numerical code has.

use super::{Generator, Scope};
use crate::text::optional;

impl Scope {
    fn with_array(&self, name: &str) -> Self {
        self.with(|scope| scope.arrays.push(name.into()))
    }

    /// A scope that frees `name` on the way out.
    fn owning(&self, name: &str) -> Self {
        self.with_array(name).with(|scope| {
            scope.can_break = false;
            scope.cleanup.iter_mut().for_each(|cleanup| *cleanup += &format!("free({name}); "));
        })
    }
}

impl Generator {
    /// Writes the first `n + 2` elements of an array.
    fn initialise(&mut self, array: &str, scope: &Scope) -> String {
        let (i, from) = (self.name("i"), self.readable_array(scope));
        match self.rng.u32(..5) {
            0 => format!("memset({array}, 0, (n + 2) * sizeof(real));\n"),
            1 => format!("memmove({array}, {from}, (n + 2) * sizeof(real));\n"),
            _ => {
                let value = self.product_with(&format!("{from}[{i}]"), scope);
                format!("for (long {i} = 0; {i} < n + 2; {i}++) {array}[{i}] = {value};\n")
            }
        }
    }

    /// Makes an array matter to something that outlives it.
    fn consume(&mut self, array: &str, scope: &Scope) -> String {
        let i = self.name("i");
        let inner = scope.with_index(&i);
        let (place, value) = (self.place(&inner), self.product_with(&format!("{array}[{i}]"), &inner));
        optional(&format!("for (long {i} = 0; {i} < n; {i}++) {place} += {value};\n"))
    }

    pub(super) fn local_array(&mut self, scope: &Scope) -> String {
        let a = self.name("a");
        let declaration =
            self.pick(&["real A[LEN];", "real A[n + 2];", "static real A[LEN];"]).replace('A', &a);
        let (start, body) = (self.initialise(&a, scope), self.block(&scope.with_array(&a)));
        format!("{{\n{declaration}\n{start}{body}{}}}", self.consume(&a, scope))
    }

    pub(super) fn heap_array(&mut self, scope: &Scope) -> String {
        let h = self.name("h");
        let inner = scope.owning(&h);
        let mut text = if self.one_in(3) {
            format!("real *{h} = (real *)calloc(n + 2, sizeof(real));\n")
        } else {
            format!("real *{h} = (real *)malloc((n + 2) * sizeof(real));\n{}", self.initialise(&h, scope))
        };
        text += &self.block(&inner);
        if self.one_in(2) {
            let k = self.name("k");
            let (trips, body) = (self.pick(&["1", "n"]), self.statement(&inner.with_counter(&k)));
            let resize = format!("{h} = (real *)realloc({h}, (n + 2 + ({k} + 1) % 3 * 9) * sizeof(real));");
            text += &optional(&format!("for (long {k} = 0; {k} < {trips}; {k}++) {{\n{resize}\n{body}}}\n"));
        }
        format!("{{\n{text}{}free({h});\n}}", self.consume(&h, scope))
    }

    pub(super) fn bytes(&mut self, scope: &Scope) -> String {
        let (to, from) = (self.array(scope), self.readable_array(scope));
        let (to, from) = (format!("{to} + {}", self.rng.u32(..2)), format!("{from} + {}", self.rng.u32(..2)));
        let size = self.pick(&[
            "n * sizeof(real)",
            "(n + 1) * sizeof(real)",
            "n / 2 * sizeof(real)",
            "sizeof(real)",
        ]);
        match self.rng.u32(..4) {
            0 => format!("memset({to}, 0, {size});"),
            1 => format!("{{ real copy[LEN]; memcpy(copy, {from}, {size}); memcpy({to}, copy, {size}); }}"),
            _ => format!("memmove({to}, {from}, {size});"),
        }
    }

    /// A pointer whose target, and so whose activity, depends on the run.
    pub(super) fn chosen_pointer(&mut self, scope: &Scope) -> String {
        let (p, condition, first) = (self.name("p"), self.condition(scope), self.array(scope));
        let (qualifier, second, inner) = if self.one_in(3) {
            ("", self.array(scope), scope.with_array(&p))
        } else {
            ("const ", self.pick(&scope.read_only), scope.with(|scope| scope.read_only.push(p.clone())))
        };
        let (body, end) = (self.block(&inner), self.consume(&p, scope));
        format!("{{\n{qualifier}real *{p} = {condition} ? {first} : {second};\n{body}{end}}}")
    }

    pub(super) fn swapped_buffers(&mut self, scope: &Scope) -> String {
        let (p, q, k) = (self.name("p"), self.name("q"), self.name("k"));
        let (first, start) = (self.array(scope), self.initialise(&q, scope));
        let inner = scope.with_array(&p).with_array(&q).with_counter(&k);
        let (step, more, end) =
            (self.stencil_between(&q, &p, &inner), self.statement(&inner), self.consume(&p, scope));
        format!(
            "{{\nreal {q}_own[LEN], *{p} = {first}, *{q} = {q}_own;\n{start}
             for (long {k} = 0; {k} < n / 2 + 1; {k}++) {{\n{step}\n{more}
             real *old = {p}; {p} = {q}; {q} = old;\n}}\n{end}}}"
        )
    }

    pub(super) fn stencil(&mut self, scope: &Scope) -> String {
        let (to, from) = (self.array(scope), self.readable_array(scope));
        self.stencil_between(&to, &from, scope)
    }

    fn stencil_between(&mut self, to: &str, from: &str, scope: &Scope) -> String {
        let i = self.name("i");
        let (operator, middle) = (self.pick(&["=", "+="]), self.product_with(&format!("{from}[{i}]"), scope));
        let value = format!("0.3 * {from}[{i} - 1] + {middle} - 0.2 * {from}[{i} + 1]");
        format!("for (long {i} = 1; {i} <= n; {i}++) {to}[{i}] {operator} {value};")
    }

    /// Multiplies matrices in scratch that each round of an outer loop overwrites.
    pub(super) fn matrix_product(&mut self, scope: &Scope) -> String {
        let [a, b, round, i, j, k] = ["m", "m", "k", "i", "i", "i"].map(|prefix| self.name(prefix));
        let each = format!("for (long {i} = 0; {i} < n; {i}++) for (long {j} = 0; {j} < n; {j}++)");
        let entry = self.value(&scope.with_index(&i).with_index(&j));
        let inner = scope.with_array(&a).with_array(&b).with_counter(&round);
        let inner = inner.with(|scope| scope.matrices.extend([a.clone(), b.clone()]));
        let (body, end) = (self.statement(&inner), self.consume(&b, scope));
        format!(
            "{{\nreal {a}[LEN * LEN] = {{0}}, {b}[LEN * LEN] = {{0}};
             for (long {round} = 0; {round} < 3; {round}++) {{
             {each} {a}[{i} * n + {j}] = {entry};
             {each} {{\n{b}[{i} * n + {j}] = 0;
             for (long {k} = 0; {k} < n; {k}++) {{
             {b}[{i} * n + {j}] += 0.2 * {a}[{i} * n + {k}] * {a}[{k} * n + {j}];\n}}
             }}\n{body}{end}}}\n}}"
        )
    }

    pub(super) fn linked_list(&mut self, scope: &Scope) -> String {
        let (node, i) = (self.global_name("Node"), self.name("i"));
        let (value, place) = (self.value(&scope.with_index(&i)), self.place(scope));
        let product = self.product_with("head->v", scope);
        format!(
            "{{\nstruct {node} {{ struct {node} *next; int k; real v; }} *head = 0, *node;
             for (long {i} = 0; {i} < n; {i}++) {{\nnode = (struct {node} *)malloc(sizeof *node);
             node->next = head; node->k = {i}; node->v = {value}; head = node;\n}}
             while (head) {{\n{place} += 0.3 * head->k * {product};
             node = head; head = head->next; free(node);\n}}\n}}"
        )
    }

    /// Adds the fields of a `Large` struct to a scope.
    pub(super) fn expose(record: &str, scope: &mut Scope) {
        scope.scalars.extend([format!("{record}.s.w"), format!("{record}.s.v")]);
        scope.arrays.extend([format!("{record}.p"), format!("{record}.a")]);
        scope.naturals.push(format!("{record}.s.k"));
    }

    pub(super) fn records(&mut self, scope: &Scope) -> String {
        let r = self.name("r");
        let mut text = format!("Large_{} {r}[2];\nmemset({r}, 0, sizeof {r});\n", self.seed);
        let mut inner = scope.with(|scope| scope.records.push(r.clone()));
        for record in [format!("{r}[0]"), format!("{r}[1]")] {
            let (p, k, w, v) =
                (self.array(scope), self.natural(scope), self.operand(scope), self.value(scope));
            text += &format!("{record}.flag = 1; {record}.p = {p}; {record}.s.k = {k} % 7;\n");
            text += &optional(&format!("{record}.s.w = {w}; {record}.s.v = {v};\n"));
            text += &optional(&self.initialise(&format!("{record}.a"), scope));
            Self::expose(&record, &mut inner);
        }
        text += &optional(&(self.record_copy(&inner) + "\n"));
        text += &self.block(&inner);
        text += &optional(&format!("{} += {r}[0].s.w * {r}[1].s.v;\n", self.place(scope)));
        format!("{{\n{text}{}}}", self.consume(&format!("{r}[0].a"), scope))
    }

    pub(super) fn record_copy(&mut self, scope: &Scope) -> String {
        if scope.records.is_empty() {
            return self.assignment(scope);
        }
        let (r, from) =
            (self.pick(&scope.records), self.pick(&["0".into(), "1".into(), "n % 2".to_string()]));
        let (to, from) = (format!("{r}[1 - {from}]"), format!("{r}[{from}]"));
        match self.rng.u32(..5) {
            0 => format!("{to} = {from};"),
            1 => format!("memcpy(&{to}, &{from}, sizeof {to});"),
            2 => format!("{to}.s = {from}.s;"),
            3 => format!("{to}.s = {}({from}.s, {from}.p, n);", self.small_function(scope)),
            _ => format!("{to} = {}({from}, n);", self.large_function(scope)),
        }
    }
}
