//! Expands a grammar's rules at random, from left to right, and tracks what is in scope. Knows no language.
//!
//! | Built-in rule | Does |
//! |---|---|
//! | `$statement` | An optional `$any_statement`, which uses one unit of the budget |
//! | `$block`, `$blocks` | One to three statements; as many as the budget allows |
//! | `$let{class \| text}` | Adds a text to a class of the scope |
//! | `$publish{class \| text}` | The same, for the rest of the program |
//! | `$take{class}`, `$all{class}` | One of a class, which leaves the scope; all of the class |
//! | `$hide{class \| ...}`, `$isolate` | Empties these classes; empties all |
//! | `$define{text}` | Expands a text in an empty scope, and puts it before the program |
//! | `$repeat` | Notes that what follows runs several times |
//! | `$constant`, `$seed` | A number in (-1, 1) that sums of a few others will not cancel; the seed |
//!
//! The guard `?class` holds if the class has a member, `?budget` if the program should grow, and
//! `?shallow` if there is room for one more loop.

use fastrand::Rng;
use indexmap::IndexMap;

use super::grammar::{Alternative, Grammar, Piece, Template};
use crate::text::optional;

const DEEPEST_LOOP: usize = 3;

type Classes = IndexMap<String, Vec<String>>;

#[derive(Clone, Default)]
struct Scope {
    classes: Classes,
    loop_depth: usize,
}

/// One use of an alternative.
#[derive(Default)]
struct Instance {
    arguments: Vec<String>,
    names: IndexMap<&'static str, String>,
}

pub struct Expander<'g> {
    grammar: &'g Grammar,
    seed: u64,
    rng: Rng,
    /// How many more statements the program should have.
    budget: i32,
    names: usize,
    scope: Scope,
    published: Classes,
    definitions: String,
}

impl<'g> Expander<'g> {
    pub fn new(grammar: &'g Grammar, seed: u64, most_statements: i32) -> Self {
        let mut rng = Rng::with_seed(seed);
        let budget = rng.i32(most_statements / 4..=most_statements);
        let (scope, published, definitions) = Default::default();
        Self { grammar, seed, rng, budget, names: 0, scope, published, definitions }
    }

    /// The rule `program`, after the definitions that it needs.
    pub fn program(&mut self) -> String {
        let program = self.apply("program", Vec::new());
        format!("{}{program}\n", self.definitions)
    }

    pub fn members(&self, class: &str) -> &[String] {
        self.scope.classes.get(class).or(self.published.get(class)).map_or(&[], Vec::as_slice)
    }

    fn expand(&mut self, template: &Template, instance: &mut Instance) -> String {
        template.iter().map(|piece| self.piece(piece, instance)).collect()
    }

    fn piece(&mut self, piece: &Piece, instance: &mut Instance) -> String {
        match piece {
            Piece::Text(text) => (*text).into(),
            Piece::Argument(index) => instance.arguments[*index].clone(),
            Piece::Fresh(prefix) => instance.names.entry(prefix).or_insert_with(|| self.name(prefix)).clone(),
            Piece::Choice(choices) => {
                let chosen = self.rng.usize(..choices.len());
                self.expand(&choices[chosen], instance)
            }
            Piece::Braces(inside) => format!("{{{}}}", self.within(self.scope.clone(), inside, instance)),
            Piece::Use("define", arguments) => {
                let empty = Scope { classes: Classes::new(), ..self.scope };
                let definition = self.within(empty, &arguments[0], instance);
                self.definitions += &optional(&(definition + "\n"));
                String::new()
            }
            Piece::Use(name, arguments) => {
                let arguments = arguments.iter().map(|argument| self.expand(argument, instance)).collect();
                self.apply(name, arguments)
            }
        }
    }

    fn within(&mut self, scope: Scope, template: &Template, instance: &mut Instance) -> String {
        let outer = std::mem::replace(&mut self.scope, scope);
        let text = self.expand(template, instance);
        self.scope = outer;
        text
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn apply(&mut self, name: &str, arguments: Vec<String>) -> String {
        let add = |classes: &mut Classes, class: &String, text: &String| {
            classes.entry(class.clone()).or_default().push(text.clone());
        };
        match (name, &arguments[..]) {
            ("let", [class, text]) => add(&mut self.scope.classes, class, text),
            ("publish", [class, text]) => add(&mut self.published, class, text),
            ("hide", classes) => self.scope.classes.retain(|class, _| !classes.contains(class)),
            ("isolate", []) => self.scope.classes.clear(),
            ("repeat", []) => self.scope.loop_depth += 1,
            _ => return self.produce(name, arguments),
        }
        String::new()
    }

    fn produce(&mut self, name: &str, arguments: Vec<String>) -> String {
        match (name, &arguments[..], self.grammar.rule(name)) {
            ("statement", [], _) => self.statement(),
            ("block", [], _) => self.block(),
            ("blocks", [], _) => std::iter::from_fn(|| (self.budget > 0).then(|| self.block())).collect(),
            ("constant", [], _) => format!("({:.6})", self.rng.f64() * 2.0 - 1.0),
            ("seed", [], _) => self.seed.to_string(),
            ("all", [class], _) => self.members(class).concat(),
            ("take", [class], _) => {
                let index = self.recent(class);
                self.scope.classes[class].remove(index)
            }
            (_, _, Some(alternatives)) => {
                let chosen = self.choose(alternatives).unwrap_or_else(|| panic!("no `{name}` is allowed"));
                self.expand(&chosen.template, &mut Instance { arguments, ..Instance::default() })
            }
            (class, _, None) => {
                let index = self.recent(class);
                self.members(class)[index].clone()
            }
        }
    }

    /// The position of a member of a class, and more likely of a late one.
    fn recent(&mut self, class: &str) -> usize {
        let count = self.members(class).len();
        assert!(count > 0, "seed {}: no `{class}` is in scope", self.seed);
        self.rng.usize(..count).max(self.rng.usize(..count))
    }

    fn holds(&self, guard: &str) -> bool {
        match guard {
            "budget" => self.budget > 0,
            "shallow" => self.scope.loop_depth < DEEPEST_LOOP,
            class => !self.members(class).is_empty(),
        }
    }

    fn choose(&mut self, alternatives: &'g [Alternative]) -> Option<&'g Alternative> {
        let allowed = alternatives.iter().filter(|one| one.guards.iter().all(|guard| self.holds(guard)));
        let tickets: Vec<_> = allowed.flat_map(|one| std::iter::repeat_n(one, one.weight)).collect();
        self.rng.choice(tickets)
    }

    fn statement(&mut self) -> String {
        self.budget -= 1;
        optional(&(self.apply("any_statement", Vec::new()) + "\n"))
    }

    /// A block gets only a part of the budget.
    fn block(&mut self) -> String {
        let withheld = self.budget.max(0) / 3;
        self.budget -= withheld;
        let block = (0..self.rng.usize(1..4)).map(|_| self.statement()).collect();
        self.budget += withheld;
        block
    }
}
