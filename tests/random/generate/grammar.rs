//! Reads a grammar: named rules, each with weighted alternatives that are templates of source text.
//!
//! ```text
//! // A comment.
//! branch:
//!   2 if ($condition) { $block }
//!   1 ?index ?budget An alternative with two guards,
//!     and a second line
//! ```
//!
//! A rule that is given twice has the alternatives of both. `expand.rs` lists the built-in rules.
//!
//! | In a template | Means |
//! |---|---|
//! | `$name` | An alternative of that rule, or else something of that class in the scope |
//! | `$name{a \| b}` | The same with arguments, which are expanded once, and are `$1` and `$2` there |
//! | `${a \| b}` | One of these |
//! | `#i` | A new name that starts with `i`, and is the same throughout the alternative |
//! | `{ a }` | Braces, whose end is the end of what was added to the scope or taken from it inside |
//! | `«a»` | A part that shrinking may drop |

use indexmap::IndexMap;

pub type Template = Vec<Piece>;

pub enum Piece {
    Text(&'static str),
    Use(&'static str, Vec<Template>),
    Argument(usize),
    Choice(Vec<Template>),
    Fresh(&'static str),
    Braces(Template),
}

pub struct Alternative {
    pub weight: usize,
    /// It is allowed where each of these holds.
    pub guards: Vec<&'static str>,
    pub template: Template,
}

pub struct Grammar(IndexMap<&'static str, Vec<Alternative>>);

impl Grammar {
    pub fn parse(files: &[&'static str]) -> Self {
        let mut rules = IndexMap::<_, Vec<_>>::new();
        for rule in files.iter().flat_map(|file| paragraphs(file, 0)).filter(|text| !text.starts_with("//")) {
            let (name, body) = rule.split_once(":\n").unwrap_or_else(|| panic!("`{rule}` is not a rule"));
            let alternatives = paragraphs(body, 2).into_iter().filter(|text| !text.starts_with("//"));
            rules.entry(name).or_default().extend(alternatives.map(Alternative::parse));
        }
        Self(rules)
    }

    pub fn rule(&self, name: &str) -> Option<&[Alternative]> {
        self.0.get(name).map(Vec::as_slice)
    }
}

/// Splits a text before each line that has exactly this indentation.
fn paragraphs(text: &str, indentation: usize) -> Vec<&str> {
    let lines = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1));
    let opens =
        |&at: &usize| text[at..].find(|c| c != ' ') == Some(indentation) && !text[at..].starts_with('\n');
    let bounds: Vec<_> = lines.filter(opens).chain([text.len()]).collect();
    bounds.windows(2).map(|pair| text[pair[0]..pair[1]].trim()).collect()
}

impl Alternative {
    fn parse(text: &'static str) -> Self {
        let mut reader = Reader(text);
        let weight = reader.take_while(|c| c.is_ascii_digit()).parse();
        let mut guards = Vec::new();
        while reader.eat(" ?") {
            guards.push(reader.name());
        }
        reader.take_while(char::is_whitespace);
        let template = reader.template();
        assert!(reader.0.is_empty(), "`{text}` has a stray brace or bar");
        Self { weight: weight.unwrap_or_else(|_| panic!("`{text}` has no weight")), guards, template }
    }
}

/// What is left of a template's text.
struct Reader(&'static str);

impl Reader {
    fn eat(&mut self, prefix: &str) -> bool {
        self.0.strip_prefix(prefix).map(|rest| self.0 = rest).is_some()
    }

    fn take(&mut self, length: usize) -> &'static str {
        let (taken, rest) = self.0.split_at(length);
        self.0 = rest;
        taken
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'static str {
        self.take(self.0.find(|c| !wanted(c)).unwrap_or(self.0.len()))
    }

    fn name(&mut self) -> &'static str {
        self.take_while(|c| c.is_ascii_lowercase() || c == '_')
    }

    /// Reads up to a closing brace, or a bar between spaces.
    fn template(&mut self) -> Template {
        let mut template = Vec::new();
        while !(self.0.is_empty() || self.0.starts_with('}') || self.0.starts_with(" | ")) {
            template.push(self.piece());
        }
        template
    }

    fn piece(&mut self) -> Piece {
        if self.eat("${") {
            Piece::Choice(self.list())
        } else if self.eat("$") {
            match self.name() {
                "" => {
                    Piece::Argument(self.take(1).parse::<usize>().expect("a name or a digit follows `$`") - 1)
                }
                name => Piece::Use(name, if self.eat("{") { self.list() } else { Vec::new() }),
            }
        } else if self.eat("{") {
            let inside = self.template();
            assert!(self.eat("}"), "a brace is not closed before `{}`", self.0);
            Piece::Braces(inside)
        } else if !self.0.starts_with("#[") && self.eat("#") {
            Piece::Fresh(self.take_while(|c| c.is_ascii_alphabetic()))
        } else {
            let next = self.0.char_indices().skip(1).find(|&(_, c)| "${}# ".contains(c));
            Piece::Text(self.take(next.map_or(self.0.len(), |(at, _)| at)))
        }
    }

    /// Reads templates that bars separate, and the brace that closes them.
    fn list(&mut self) -> Vec<Template> {
        let mut list = vec![self.template()];
        while self.eat(" | ") {
            list.push(self.template());
        }
        assert!(self.eat("}"), "a list is not closed before `{}`", self.0);
        list
    }
}
