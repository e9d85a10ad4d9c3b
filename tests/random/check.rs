//! Compares llgrad with the oracle on a batch of programs, and shrinks those that fail.

use crate::compile::{Compiler, Executable};
use crate::generate::Program;
use crate::rows::Rows;
use crate::text;

/// A way to differentiate, by its flags for `c/subject.h`.
pub struct Mode {
    pub name: &'static str,
    flags: &'static str,
    /// It is tried on the seeds that this divides.
    period: u64,
}

const MODES: &[Mode] = &[
    Mode { name: "forward", flags: "-DOUTER=forward", period: 1 },
    Mode { name: "reverse", flags: "-DOUTER=reverse", period: 1 },
    Mode { name: "save-everything", flags: "-DOUTER=reverse -fllgrad-save-everything", period: 1 },
    Mode { name: "gradient-only", flags: "-DOUTER=gradient_only", period: 2 },
    Mode { name: "forward-over-forward", flags: "-DOUTER=forward -DINNER=forward", period: 8 },
    Mode { name: "forward-over-reverse", flags: "-DOUTER=forward -DINNER=reverse", period: 8 },
    Mode { name: "reverse-over-forward", flags: "-DOUTER=reverse -DINNER=forward", period: 8 },
    Mode { name: "reverse-over-reverse", flags: "-DOUTER=reverse -DINNER=reverse", period: 8 },
];

/// A program, and the oracle's answer.
pub struct Case {
    program: Program,
    pub expected: Rows,
}

impl Case {
    /// Gives nothing if the answer overflows, or is so sensitive that rounding could explain a mismatch.
    fn new(program: &Program, oracle: &Executable) -> Option<Self> {
        let run = |nudge| {
            oracle
                .run(program, nudge)
                .unwrap_or_else(|problem| panic!("oracle, seed {}: {problem}", program.seed))
        };
        let (case, rounding) = (Self { program: program.clone(), expected: run(0.0) }, rounding(program));
        case.accepts(&run(100.0 * rounding)).is_ok().then_some(case)
    }

    fn accepts(&self, rows: &Rows) -> Result<(), String> {
        rows.compare(&self.expected, 10.0 * rounding(&self.program).sqrt())
    }

    fn check(&self, executable: &Executable) -> Result<(), String> {
        self.accepts(&executable.run(&self.program, 0.0)?)
    }
}

/// The relative error of one operation.
fn rounding(program: &Program) -> f64 {
    if program.has_floats { f64::from(f32::EPSILON) } else { f64::EPSILON }
}

/// The programs for which the oracle has an answer that can be trusted.
pub fn cases(programs: &[Program]) -> Result<Vec<Case>, String> {
    let oracle = Compiler::oracle().build(&Vec::from_iter(programs))?;
    Ok(programs.iter().filter_map(|program| Case::new(program, &oracle)).collect())
}

pub struct Failure {
    pub program: Program,
    pub mode: &'static Mode,
    pub problem: String,
}

/// The first failure of each case. All must be of one batch.
pub fn failures(cases: &[Case]) -> Vec<Failure> {
    let mut failures = Vec::<Failure>::new();
    for mode in MODES {
        let is_due = |seed: u64| {
            seed.is_multiple_of(mode.period) && failures.iter().all(|one| one.program.seed != seed)
        };
        let due: Vec<_> = cases.iter().filter(|case| is_due(case.program.seed)).collect();
        let Some(first) = due.first() else { continue };
        let compiler = Compiler::llgrad(first.program.seed, mode.flags);
        let together = compiler.build(&Vec::from_iter(due.iter().map(|case| &case.program)));
        let failure = |case: &Case, problem| Failure { program: case.program.clone(), mode, problem };
        let before = failures.len();
        for case in &due {
            let result = match &together {
                Ok(executable) => case.check(executable),
                Err(problem) if due.len() == 1 => Err(problem.clone()),
                Err(_) => compiler.build(&[&case.program]).and_then(|alone| case.check(&alone)),
            };
            failures.extend(result.err().map(|problem| failure(case, problem)));
        }
        if let Some(problem) = together.err().filter(|_| failures.len() == before) {
            failures.push(failure(first, format!("only with the rest of its batch, {problem}")));
        }
    }
    failures
}

impl Failure {
    pub fn compiler(&self) -> Compiler {
        Compiler::llgrad(self.program.seed, self.mode.flags)
    }

    fn problem_of(&self, program: &Program) -> Option<String> {
        match self.compiler().build(&[program]) {
            Ok(executable) => cases(std::slice::from_ref(program)).ok()?.first()?.check(&executable).err(),
            Err(problem) => Some(problem),
        }
    }

    /// Drops each optional part without which the program still fails in the same way.
    pub fn shrink(&mut self) {
        // A function can go only after its calls, which follow it.
        for _ in 0..2 {
            let mut index = 0;
            while let Some(text) = text::without(&self.program.text, index) {
                let program = Program { text, ..self.program };
                match self.problem_of(&program).filter(|problem| kind(problem) == kind(&self.problem)) {
                    Some(problem) => (self.program, self.problem) = (program, problem),
                    None => index += 1,
                }
            }
        }
    }
}

/// The start of a message, without the numbers and places that shrinking changes.
fn kind(problem: &str) -> String {
    let lines = problem.lines().filter(|line| !line.is_empty()).take(2);
    lines.flat_map(str::chars).filter(char::is_ascii_alphabetic).collect()
}
