//! Makes a failing program smaller.

use crate::build::Workspace;
use crate::check::{self, Failure};
use crate::fault::{Class, Fault};
use crate::generate::Program;
use crate::text;

/// Drops each optional part without which the program, alone in its file, still fails in the same way.
pub fn shrink(mut failure: Failure) -> Failure {
    // A function can go only after its calls, which follow it.
    for _ in 0..2 {
        let mut index = 0;
        while let Some(text) = text::without(&failure.program.text, index) {
            let program = Program { text, ..failure.program };
            match fault_of(&program, &failure).filter(|fault| fault.symptom() == failure.fault.symptom()) {
                Some(fault) => failure = Failure { file: vec![program.clone()], program, fault, ..failure },
                None => index += 1,
            }
        }
    }
    failure
}

/// What goes wrong with a program when it is built as another was. Nothing, if it is not valid.
fn fault_of(program: &Program, like: &Failure) -> Option<Fault> {
    let file = std::slice::from_ref(program);
    let subject = Workspace::subject(like.batch, file).ok()?;
    match subject.differentiate(like.batch, like.mode, &[program]) {
        Ok(()) if like.fault.class == Class::Refusal => None,
        Ok(()) => check::cases(like.batch.language, file).ok()?.first()?.check(&subject).err(),
        Err(fault) => Some(fault),
    }
}
