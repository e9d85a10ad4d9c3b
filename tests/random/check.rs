//! Compares llgrad with the oracle on a batch of programs.

use crate::batch::{Batch, Mode};
use crate::build::Workspace;
use crate::fault::{Class, Fault};
use crate::generate::Program;
use crate::language::Language;
use crate::rows::Rows;

/// A program, and the oracle's answer.
pub struct Case {
    pub program: Program,
    pub expected: Rows,
}

impl Case {
    /// Gives nothing if the answer may overflow, or is so sensitive that rounding could explain a mismatch.
    fn new(program: &Program, oracle: &Workspace) -> Result<Option<Self>, Fault> {
        let case = Self { program: program.clone(), expected: oracle.run(program, 0.0)? };
        let nudged = oracle.run(program, 100.0 * rounding(program))?;
        let fits = !program.has_floats || case.expected.largest() < f64::from(f32::MAX).sqrt();
        Ok((fits && case.accepts(&nudged).is_ok()).then_some(case))
    }

    fn accepts(&self, rows: &Rows) -> Result<(), Fault> {
        rows.compare(&self.expected, 10.0 * rounding(&self.program).sqrt())
            .map_err(|message| Fault { class: Class::WrongNumber, message })
    }

    pub fn check(&self, subject: &Workspace) -> Result<(), Fault> {
        self.accepts(&subject.run(&self.program, 0.0)?)
    }
}

/// The relative error of one operation.
fn rounding(program: &Program) -> f64 {
    if program.has_floats { f64::from(f32::EPSILON) } else { f64::EPSILON }
}

/// The programs for which the oracle has an answer that can be trusted.
pub fn cases(language: &Language, programs: &[Program]) -> Result<Vec<Case>, Fault> {
    let oracle = Workspace::oracle(language, programs)?;
    programs.iter().filter_map(|program| Case::new(program, &oracle).transpose()).collect()
}

pub struct Failure {
    pub batch: Batch,
    pub mode: &'static Mode,
    pub program: Program,
    /// All the programs of its file, since they sway the front end's optimiser.
    pub file: Vec<Program>,
    pub fault: Fault,
}

/// Reports the first failure of each case. An error means that the front end rejected the programs.
pub fn check(
    batch: Batch,
    programs: &[Program],
    cases: &[Case],
    mut report: impl FnMut(Failure),
) -> Result<(), Fault> {
    let subject = Workspace::subject(batch, programs)?;
    let mut sound = Vec::from_iter(cases);
    for mode in batch.modes() {
        let due = Vec::from_iter(sound.iter().copied().filter(|case| batch.is_due(mode, case.program.seed)));
        check_mode(&subject, batch, mode, &due, &mut |case, fault| {
            sound.retain(|other| other.program.seed != case.program.seed);
            report(Failure { batch, mode, program: case.program.clone(), file: programs.into(), fault });
        });
    }
    Ok(())
}

/// Builds the cases together, or in halves if that fails.
fn check_mode(
    subject: &Workspace,
    batch: Batch,
    mode: &Mode,
    cases: &[&Case],
    report: &mut dyn FnMut(&Case, Fault),
) {
    let Some(first) = cases.first() else { return };
    match subject.differentiate(batch, mode, &Vec::from_iter(cases.iter().map(|case| &case.program))) {
        Ok(()) => {
            for case in cases {
                case.check(subject).unwrap_or_else(|fault| report(case, fault));
            }
        }
        Err(fault) if cases.len() == 1 => report(first, fault),
        Err(Fault { class, message }) => {
            let mut explained = false;
            for half in cases.chunks(cases.len().div_ceil(2)) {
                check_mode(subject, batch, mode, half, &mut |case, fault| {
                    explained = true;
                    report(case, fault);
                });
            }
            if !explained {
                report(first, Fault { class, message: format!("only with others of its batch\n{message}") });
            }
        }
    }
}
