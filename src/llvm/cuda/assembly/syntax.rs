//! Splits a block of PTX into statements, and those into words.

use llvm_sys::core::*;

use crate::llvm::raw::{Mod, Ty};

pub enum Statement<'a> {
    /// `.reg .u32 low, high`
    Declaration(&'a str, Vec<&'a str>),
    Instruction(Instruction<'a>),
}

/// `@guard name.modifier.modifier operand, operand`
pub struct Instruction<'a> {
    pub guard: Option<&'a str>,
    pub name: &'a str,
    /// Those that the translation has not yet heeded.
    pub modifiers: Vec<&'a str>,
    pub operands: Vec<&'a str>,
}

impl<'a> Instruction<'a> {
    /// Removes the first modifier that is one of some words, which spaces separate.
    pub fn take(&mut self, words: &str) -> Option<&'a str> {
        let index =
            self.modifiers.iter().position(|modifier| words.split(' ').any(|word| word == *modifier))?;
        Some(self.modifiers.remove(index))
    }

    /// Takes the modifier of the first row that has one, and gives its meaning.
    pub fn choose<T>(&mut self, rows: impl IntoIterator<Item = (&'static str, T)>) -> Option<T> {
        rows.into_iter().find(|(words, _)| self.take(words).is_some()).map(|(_, meaning)| meaning)
    }

    pub fn operand(&self, index: usize) -> Option<&'a str> {
        self.operands.get(index).copied()
    }
}

#[derive(Clone, Copy)]
pub struct Type {
    pub ty: Ty,
    pub is_signed: bool,
}

impl Type {
    pub fn named(name: &str, module: Mod) -> Option<Self> {
        let half = || Ty(unsafe { LLVMHalfTypeInContext(module.context()) });
        let ty = match name.split_at_checked(1)? {
            ("p", "red") => module.int(1),
            ("b" | "u" | "s", bits @ ("8" | "16" | "32" | "64")) => module.int(bits.parse().ok()?),
            ("f", "16") => half(),
            ("f", "16x2") => half().vector(2),
            ("f", "32") => Ty(unsafe { LLVMFloatTypeInContext(module.context()) }),
            ("f", "64") => Ty(unsafe { LLVMDoubleTypeInContext(module.context()) }),
            _ => return None,
        };
        Some(Self { ty, is_signed: name.starts_with('s') })
    }

    /// Chooses by the sign.
    pub fn pick<T>(self, signed: T, unsigned: T) -> T {
        if self.is_signed { signed } else { unsigned }
    }
}

/// Nested scopes are flattened: a name that is declared again replaces the earlier one.
pub fn parse(text: &str) -> Option<Vec<Statement<'_>>> {
    let mut statements = Vec::new();
    let mut rest = text;
    loop {
        rest = rest.trim_start_matches(|c: char| c.is_whitespace() || "{};".contains(c));
        if rest.is_empty() {
            return Some(statements);
        } else if rest.starts_with("//") {
            rest = rest.split_once('\n').map_or("", |(_, after)| after);
        } else {
            let (first, after) = rest.split_once(';')?;
            statements.push(statement(first));
            rest = after;
        }
    }
}

fn statement(text: &str) -> Statement<'_> {
    if let Some(declared) = text.strip_prefix(".reg") {
        let (ty, names) = first_word(declared.trim_start());
        return Statement::Declaration(ty.trim_start_matches('.'), list(names));
    }
    let guarded = text.strip_prefix('@').map(first_word);
    let (head, operands) = first_word(guarded.map_or(text, |(_, rest)| rest));
    let mut words = head.split('.');
    Statement::Instruction(Instruction {
        guard: guarded.map(|(guard, _)| guard),
        name: words.next().unwrap_or_default(),
        modifiers: words.collect(),
        operands: list(operands),
    })
}

fn first_word(text: &str) -> (&str, &str) {
    let (word, rest) =
        text.split_at(text.find(|c: char| c.is_whitespace() || "[{".contains(c)).unwrap_or(text.len()));
    (word, rest.trim_start())
}

/// The items between commas, other than those within braces.
fn list(text: &str) -> Vec<&str> {
    let mut is_within = false;
    let separates = |c| {
        is_within = (is_within || c == '{') && c != '}';
        c == ',' && !is_within
    };
    text.split(separates).map(str::trim).filter(|item| !item.is_empty()).collect()
}

/// The members of `{a, b}`, or else the operand itself.
pub fn members(operand: &str) -> Vec<&str> {
    list(operand.strip_prefix('{').and_then(|inner| inner.strip_suffix('}')).unwrap_or(operand))
}

/// An integer, or the bits of a float such as `0f3F800000`.
pub fn number(text: &str) -> Option<i64> {
    if let Some(magnitude) = text.strip_prefix('-') {
        return number(magnitude).map(i64::wrapping_neg);
    }
    let text = text.trim_end_matches('U');
    let (digits, radix) = match text.to_ascii_lowercase().get(..2) {
        Some("0x" | "0f" | "0d") => (&text[2..], 16),
        Some("0b") => (&text[2..], 2),
        _ => (text, if text.starts_with('0') { 8 } else { 10 }),
    };
    u64::from_str_radix(digits, radix).ok().map(|bits| bits as i64)
}
