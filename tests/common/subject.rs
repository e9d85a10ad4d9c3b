//! A program around a function `double f(const double *x, long n)` and both of its derivatives.
//!
//! `subject/` holds its requests, and a `main` that lists the steps that it can take.

use super::source::INCLUDES;
use super::{Project, Source, are_close, numbers, repository};

/// A build or a run that takes longer than this has hung.
const SECONDS: u32 = 300;

pub struct Subject(Project);

/// The value and then the gradient, and the fraction of each by which a derivative may differ.
pub struct Answer {
    pub row: Vec<f64>,
    pub value_tolerance: f64,
    pub gradient_tolerance: f64,
}

impl Subject {
    /// Builds C or C++ with `llgrad cc` or `llgrad c++`, which differentiate before optimising.
    pub fn from_source(source: &Source, flags: &str) -> Self {
        let project = Project::new(&[]);
        let file = source.copy_to(&project);
        let driver = if source.extension() == "c" { "cc" } else { "c++" };
        project.run(&format!(
            "ln -s '{}' subject
            clang-22 -c subject/main.c
            timeout {SECONDS} llgrad {driver} {INCLUDES} {flags} -include subject/reverse.h -include subject/forward.h \
                {file} main.o -o program -lm",
            repository("tests/common/subject").display(),
        ));
        Self(project)
    }

    /// Gives a project's `input.bc` to `llgrad opt`. `compiler` is a command that takes the result.
    pub fn from_bitcode(project: Project, compiler: &str) -> Self {
        project.run(&format!(
            "ln -s '{}' subject
            clang-22 -c subject/main.c
            clang-22 -I '{}' -include subject/reverse.h -xc subject/forward.h -c -emit-llvm -o requests.bc
            llvm-link-22 --suppress-warnings input.bc requests.bc -o linked.bc
            timeout {SECONDS} llgrad opt linked.bc -o resolved.bc
            {compiler} resolved.bc main.o -o program -lm",
            repository("tests/common/subject").display(),
            repository("api/include").display(),
        ));
        Self(project)
    }

    /// For valgrind, whose older releases stop at clang's DWARF 5.
    pub fn strip_debug_information(&self) {
        self.0.run("llvm-strip-22 --strip-debug program");
    }

    /// What the program prints when `launcher`, which may be empty, starts it with these steps.
    #[track_caller]
    pub fn rows(&self, launcher: &str, steps: &str) -> Vec<Vec<f64>> {
        self.0.run(&format!("timeout {SECONDS} {launcher} ./program {steps}")).lines().map(numbers).collect()
    }

    /// Checks each row that the steps print.
    #[track_caller]
    pub fn check(&self, launcher: &str, steps: &str, answer: &Answer) {
        let rows = self.rows(launcher, steps);
        assert!(rows.len() >= steps.split(' ').count(), "`{steps}` printed only {rows:?}");
        let want = &answer.row;
        for (index, got) in rows.iter().enumerate() {
            let close = are_close(&got[..1], &want[..1], answer.value_tolerance)
                && are_close(&got[1..], &want[1..], answer.gradient_tolerance);
            assert!(close, "row {index} of `{steps}`\ngot  {got:?}\nwant {want:?}");
        }
    }

    /// Checks each mode as the first call of a process, after the other mode, and on a second call.
    #[track_caller]
    pub fn check_both_modes(&self, answer: &Answer) {
        self.check("", "reverse reverse forward", answer);
        self.check("", "forward forward reverse", answer);
    }
}
