//! The ways to build a case, and the choice of those that every run takes. Runs no compiler.

mod builder;

use std::fmt;

pub use builder::Builder;

use crate::common::Source;

/// How a case reaches llgrad.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Route {
    /// `llgrad cc` or `llgrad c++`, which differentiate before clang optimises.
    Driver,
    /// The same, with the address sanitizer and its leak check.
    Sanitised,
    /// `llgrad opt`, on what clang has optimised.
    Clang,
    /// `llgrad opt`, on what rustc has optimised with fat LTO.
    Rustc,
}

#[derive(Clone, Copy)]
pub struct Configuration {
    pub route: Route,
    level: u8,
    debug: bool,
    strict_aliasing: bool,
    vectorise: bool,
    /// Whether the code may use every instruction of this processor.
    pub native: bool,
}

impl Configuration {
    /// Every configuration for a case's language, in order of route and then of level.
    pub fn all(source: &Source) -> Vec<Self> {
        match source.extension() {
            "rs" => Self::product(Route::Rustc),
            _ => {
                let sanitised = [0, 2].map(|level| Self::usual(Route::Sanitised, level));
                [Self::product(Route::Driver), sanitised.into(), Self::product(Route::Clang)].concat()
            }
        }
    }

    fn usual(route: Route, level: u8) -> Self {
        Self { route, level, debug: false, strict_aliasing: true, vectorise: true, native: false }
    }

    /// Leaves out the settings that a compiler ignores: clang's aliasing and vectorisers at `-O0`,
    /// and rustc's vectorisers below level 2. rustc has no setting for aliasing.
    fn product(route: Route) -> Vec<Self> {
        let choices = |matters| if matters { &[true, false][..] } else { &[true] };
        let is_rust = route == Route::Rustc;
        let mut all = Vec::new();
        for level in 0..=3 {
            let usual = Self::usual(route, level);
            for debug in [false, true] {
                for &strict_aliasing in choices(level > 0 && !is_rust) {
                    for &vectorise in choices(level > u8::from(is_rust)) {
                        all.push(Self { debug, strict_aliasing, vectorise, ..usual });
                    }
                }
            }
            if level >= 2 {
                all.push(Self { native: true, ..usual });
            }
        }
        all
    }

    /// The flags that can change the IR before it is optimised.
    fn front_end_flags(self) -> String {
        let rust = self.route == Route::Rustc;
        let optional = [
            (self.debug, " -g"),
            (!self.strict_aliasing, " -fno-strict-aliasing"),
            (self.native, if rust { " -Ctarget-cpu=native" } else { " -march=native" }),
            (self.route == Route::Sanitised, " -fsanitize=address"),
        ];
        let chosen: String = optional.iter().filter_map(|&(on, flag)| on.then_some(flag)).collect();
        format!("{}{}{chosen}", if rust { "-Copt-level=" } else { "-O" }, self.level)
    }

    fn flags(self) -> String {
        let vectorisers = match (self.route, self.vectorise) {
            (Route::Rustc, true) => "",
            (Route::Rustc, false) => " -Cno-vectorize-loops -Cno-vectorize-slp",
            (_, true) if self.level == 1 => " -fvectorize -fslp-vectorize",
            (_, true) => "",
            (_, false) => " -fno-vectorize -fno-slp-vectorize",
        };
        self.front_end_flags() + vectorisers
    }
}

impl fmt::Display for Configuration {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let command = match self.route {
            Route::Driver | Route::Sanitised => "cc",
            Route::Clang | Route::Rustc => "opt",
        };
        write!(formatter, "{command} {}", self.flags())
    }
}

/// Gives the slice of the case with this index, which is one configuration from each half of the
/// list, and then the rest.
///
/// The slice moves from case to case, so that the cases together cover every setting. The rest is
/// shuffled, so that no one setting always stands for those with the same IR.
pub fn split(mut all: Vec<Configuration>, index: usize) -> ([Configuration; 2], Vec<Configuration>) {
    let half = all.len() / 2;
    let second = all.remove(half + index * 11 % half);
    let first = all.remove(index * 17 % half);
    fastrand::Rng::with_seed(index as u64).shuffle(&mut all);
    ([first, second], all)
}
