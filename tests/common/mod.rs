//! What the test programs share.

#![allow(dead_code, reason = "each test program uses a part")]

mod project;
mod source;
mod subject;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};
use llgrad::analysis::boundary::Boundary;
use llgrad::ir::Program;
use llgrad::llvm::{self, file, requests};
use llgrad::passes::Purpose;
use llgrad::refusal::{Location, Refusal};
use llgrad::request::{Activity, Mode, Request};
use serde_json::Value;

pub type Answer = subject::Answer;
pub type Project = project::Project;
pub type Source = source::Source;
pub type Subject = subject::Subject;

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The `main` of a program whose tests come from files. Each has a name, and fails by panicking.
pub fn run_each(tests: impl IntoIterator<Item = (String, impl FnOnce() + Send + 'static)>) -> ExitCode {
    let trials = tests.into_iter().map(|(name, test)| {
        Trial::test(name, move || {
            test();
            Ok(())
        })
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}

/// What follows `name` on each line of the comment that opens a file.
pub fn directives<'t>(text: &'t str, name: &str) -> Vec<&'t str> {
    let comment = text.lines().map_while(|line| line.strip_prefix("//").or(line.strip_prefix(';')));
    comment.filter_map(|line| Some(line.trim().strip_prefix(name)?.trim())).collect()
}

/// The numbers in a text, which holds nothing else.
pub fn numbers(text: &str) -> Vec<f64> {
    text.split_whitespace().map(|word| word.parse().unwrap()).collect()
}

/// The value and then the gradient, from the arguments of `llgrad grad`.
pub fn value_and_gradient(project: &Project, arguments: &str) -> Vec<f64> {
    fn flatten(json: &Value) -> Vec<f64> {
        match json {
            Value::Array(items) => items.iter().flat_map(flatten).collect(),
            Value::Object(fields) => fields.values().flat_map(flatten).collect(),
            number => vec![number.as_f64().unwrap_or_else(|| panic!("{number} is not a finite number"))],
        }
    }
    let json: Value = serde_json::from_str(&project.run(&format!("llgrad grad --json {arguments}"))).unwrap();
    [flatten(&json["value"]), flatten(&json["gradient"])].concat()
}

/// Whether two lists differ by no more than a fraction of the largest number wanted.
pub fn are_close(got: &[f64], want: &[f64], fraction: f64) -> bool {
    let bound = fraction * want.iter().fold(0.0, |largest, x| x.abs().max(largest));
    !want.is_empty() && got.len() == want.len() && got.iter().zip(want).all(|(a, b)| (a - b).abs() <= bound)
}

#[track_caller]
pub fn assert_close(got: &[f64], want: &[f64], fraction: f64) {
    assert!(are_close(got, want, fraction), "got  {got:?}\nwant {want:?}");
}

/// Asks for `f_transformed`, which returns the result of `f` first.
pub fn request(mode: Mode, params: Vec<Activity>) -> Request {
    Request {
        name: "f_transformed".into(),
        target: "f".into(),
        mode,
        params,
        doubtful: Vec::new(),
        arrays: Vec::new(),
        active_result: false,
        primal_result: true,
        exported: true,
        at: Location { function: "f".into(), source: None },
    }
}

/// Adds a request's function to bitcode, with `transform` in place of differentiation. Gives the
/// module as text.
pub fn define_with(
    bitcode: &[u8],
    request: Request,
    mut transform: impl FnMut(Program, &Boundary, Purpose) -> Result<Program, Refusal>,
) -> String {
    let context = file::context();
    let module = file::parse(&context, bitcode, "input").unwrap();
    requests::declare(&module, &request).unwrap();
    llvm::define_with(&module, &[request], &Default::default(), &mut transform).unwrap();
    file::verify(&module).unwrap();
    module.print_to_string().to_string()
}
