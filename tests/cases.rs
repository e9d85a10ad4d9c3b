//! Differentiates each program under `tests/cases/` in several configurations, and compares with
//! `expected.tsv`. `LLGRAD_EXHAUSTIVE=1` runs every configuration, in place of two for each case.

mod common;
mod configurations;

use std::process::ExitCode;
use std::sync::Arc;

use libtest_mimic::{Arguments, Completion, Trial};

use common::{Answer, Source, Subject, directives, numbers};
use configurations::{Builder, Configuration, Route};

const EXPECTED: &str = include_str!("cases/expected.tsv");

const VALGRIND: &str = "valgrind --quiet --leak-check=full --error-exitcode=1";

/// Has the blocks in glibc's per-thread cache count as free.
const EXACT_HEAP: &str = "env GLIBC_TUNABLES=glibc.malloc.tcache_count=0";

fn main() -> ExitCode {
    let exhaustive = std::env::var_os("LLGRAD_EXHAUSTIVE").is_some_and(|value| value == "1");
    let mut trials = Vec::new();
    let mut sources = Source::all("tests/cases");
    // Cases of one language take neighbouring indices, and so different slices.
    sources.sort_by(|a, b| a.extension().cmp(b.extension()));
    for (index, source) in sources.into_iter().enumerate() {
        let (slice, rest) = configurations::split(Configuration::all(&source), index);
        let case = Arc::new(Case::new(source));
        trials.extend(slice.into_iter().map(|configuration| case.trial(configuration, Case::check_closely)));
        if exhaustive {
            trials
                .extend(rest.into_iter().map(|configuration| case.trial(configuration, Case::check_if_new)));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

struct Case {
    name: String,
    builder: Builder,
    answer: Answer,
    /// The steps that call both modes, from several threads unless the case has `// threads: one`.
    busiest_steps: &'static str,
    /// With the flags of the case's `// valgrind:` line.
    valgrind: String,
}

impl Case {
    fn new(source: Source) -> Self {
        let name = source.name().to_owned();
        let line = EXPECTED.lines().find_map(|line| line.strip_prefix(&name)?.strip_prefix('\t'));
        let mut row = numbers(line.expect("a row for each case"));
        row.pop().expect("an estimate of the error ends the row");
        let one_thread = directives(&source.text(), "threads:") == ["one"];
        Self {
            name,
            valgrind: format!("{VALGRIND} {}", directives(&source.text(), "valgrind:").join(" ")),
            builder: Builder::new(source),
            answer: Answer { row, value_tolerance: 1e-10, gradient_tolerance: 1e-6 },
            busiest_steps: if one_thread { "reverse forward reverse" } else { "reverse forward threads" },
        }
    }

    fn trial(
        self: &Arc<Self>,
        configuration: Configuration,
        check: fn(&Self, Configuration) -> Completion,
    ) -> Trial {
        let case = self.clone();
        Trial::ignorable_test(format!("{} {configuration}", self.name), move || {
            Ok(check(&case, configuration))
        })
    }

    /// Also runs the program under valgrind, which does not know every processor's instructions.
    fn check_closely(&self, configuration: Configuration) -> Completion {
        let subject = self.builder.prepare(configuration).build();
        self.check(&subject, configuration);
        if !configuration.native && configuration.route != Route::Sanitised {
            subject.strip_debug_information();
            subject.check(&self.valgrind, self.busiest_steps, &self.answer);
        }
        Completion::Completed
    }

    fn check_if_new(&self, configuration: Configuration) -> Completion {
        let input = self.builder.prepare(configuration);
        if let Some(twin) = input.twin {
            return Completion::ignored_with(format!("the same IR as {twin}"));
        }
        self.check(&input.build(), configuration);
        Completion::Completed
    }

    fn check(&self, subject: &Subject, configuration: Configuration) {
        subject.check_both_modes(&self.answer);
        subject.check("", self.busiest_steps, &self.answer);
        // The sanitizer holds freed blocks back, and reports leaks itself.
        if configuration.route != Route::Sanitised {
            let rows = subject.rows(EXACT_HEAP, "footprint");
            assert_eq!(rows[0], rows[1], "heap bytes, mappings and mapped bytes should stay as they were");
        }
    }
}
