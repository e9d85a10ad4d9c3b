//! Decides, from a seed alone, which programs share a file, and with what flags and modes they are built.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::language::Language;

/// The most programs in one file.
const SIZE: u64 = 24;

/// A way to differentiate.
pub struct Mode {
    pub name: &'static str,
    /// For `c/subject.h`.
    pub macros: &'static str,
    /// For `llgrad opt`.
    pub options: &'static str,
    /// It is tried on one in this many of a batch's programs.
    period: u64,
}

const fn mode(name: &'static str, macros: &'static str, period: u64) -> Mode {
    Mode { name, macros, options: "", period }
}

const FIRST_ORDER: &[Mode] = &[
    mode("forward", "-DOUTER=forward", 1),
    mode("reverse", "-DOUTER=reverse", 1),
    Mode { options: "--save-everything", ..mode("save-everything", "-DOUTER=reverse", 1) },
    Mode { options: "--tape-budget=1", ..mode("checkpointed", "-DOUTER=reverse", 2) },
    mode("gradient-only", "-DOUTER=gradient_only", 6),
];
/// These are slow to build, so a batch gets one of them.
const SECOND_ORDER: &[Mode] = &[
    mode("forward-over-forward", "-DOUTER=forward -DINNER=forward", 12),
    mode("forward-over-reverse", "-DOUTER=forward -DINNER=reverse", 12),
    mode("reverse-over-forward", "-DOUTER=reverse -DINNER=forward", 12),
    mode("reverse-over-reverse", "-DOUTER=reverse -DINNER=reverse", 12),
];

/// Consecutive seeds take the language's sets of flags in turn. A batch is a run of seeds with one set.
#[derive(Clone, Copy)]
pub struct Batch {
    pub language: &'static Language,
    /// Which run of seeds this is.
    round: u64,
    /// Which set of flags it has.
    level: u64,
}

impl Batch {
    pub fn split(language: &'static Language, seeds: Range<u64>) -> impl Iterator<Item = (Self, Vec<u64>)> {
        let levels = language.levels.len() as u64;
        let mut batches = BTreeMap::<_, Vec<_>>::new();
        for seed in seeds {
            batches.entry((seed / levels / SIZE, seed % levels)).or_default().push(seed);
        }
        batches.into_iter().map(move |((round, level), seeds)| (Self { language, round, level }, seeds))
    }

    pub fn flags(self) -> &'static str {
        self.language.levels[self.level as usize]
    }

    /// The choice whose turn it is. Each meets every set of flags, in one round or another.
    fn turn(self, choices: &'static [Mode]) -> &'static Mode {
        &choices[(self.round + self.level) as usize % choices.len()]
    }

    pub fn modes(self) -> impl Iterator<Item = &'static Mode> {
        FIRST_ORDER.iter().chain([self.turn(SECOND_ORDER)])
    }

    pub fn is_due(self, mode: &Mode, seed: u64) -> bool {
        (seed / self.language.levels.len() as u64).is_multiple_of(mode.period)
    }

    /// Whether clang optimises what llgrad gives. That catches false attributes, but costs twice as much
    /// as differentiating, so the modes take turns.
    pub fn optimises(self, mode: &Mode) -> bool {
        self.turn(FIRST_ORDER).name == mode.name
    }
}
