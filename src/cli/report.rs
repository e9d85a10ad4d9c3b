//! Prints an error as a compiler would. A refusal gets a source excerpt, its calls and its remedy.

use std::io::IsTerminal;
use std::ops::Range;
use std::path::Path;
use std::process::ExitCode;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use llgrad::refusal::{Refusal, SourcePoint};

use super::chain;
use crate::driver::Failed;

/// Tells the user about an error, unless the program that failed has done so, and gives the exit code.
pub fn report(error: &anyhow::Error) -> ExitCode {
    if let Some(failed) = error.downcast_ref::<Failed>() {
        return ExitCode::from(failed.code);
    }
    eprint!("{}", describe(error));
    ExitCode::FAILURE
}

pub fn describe(error: &anyhow::Error) -> String {
    let group = match error.downcast_ref() {
        Some(refusal) => explain(refusal),
        None => Group::with_title(Level::ERROR.secondary_title(format!("{error:#}"))),
    };
    let renderer = if std::io::stderr().is_terminal() { Renderer::styled() } else { Renderer::plain() };
    renderer.render(&[group]) + "\n"
}

fn explain(refusal @ Refusal { reason, .. }: &Refusal) -> Group<'_> {
    let mut group = Group::with_title(Level::ERROR.primary_title(reason.to_string()));
    if let Some(point) = &refusal.at().source {
        group = match excerpt(point) {
            Some(snippet) => group.element(snippet),
            None => group.element(
                Origin::path(&point.file).line(point.line as usize).char_column(point.column as usize),
            ),
        };
    }
    let notes = chain::notes(refusal).into_iter().map(|note| Level::NOTE.message(note));
    group.elements(notes).element(Level::HELP.message(reason.remedy()))
}

/// The line of a point with the word there marked, if the file is still at hand.
fn excerpt(point: &SourcePoint) -> Option<Snippet<'_, annotate_snippets::Annotation<'_>>> {
    let file = Some(Path::new(&point.file)).filter(|file| file.is_file())?;
    let text = std::fs::read(file).ok()?;
    let line = String::from_utf8_lossy(&text).lines().nth(point.line.checked_sub(1)? as usize)?.to_owned();
    let word = word_at(&line, point.column.saturating_sub(1) as usize)?;
    let snippet = Snippet::source(line).path(&point.file).line_start(point.line as usize);
    Some(snippet.annotation(AnnotationKind::Primary.span(word)))
}

fn word_at(line: &str, start: usize) -> Option<Range<usize>> {
    let rest = line.get(start..)?;
    Some(start..start + rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len()))
}
