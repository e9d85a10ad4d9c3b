//! Differentiates `f` in each file under `tests/ir/`, compares the result with the `.snap` file beside
//! it, and runs it. `UPDATE_EXPECT=1 cargo test --test ir` rewrites the snapshots.
//!
//! The comment that opens a file says how, and what must stay true when the snapshot changes:
//!
//! - `activity: A,B,..`: one of `const`, `active` and `dup` for each parameter.
//! - `at: ARGUMENTS`: the point, as `llgrad check` takes it.
//! - `mode: forward`: the snapshot is of forward mode, not of reverse mode.
//! - `tape: none` or `tape: used`.
//! - `count: N OPERATION`: the derivative holds so many of an operation, named as in the snapshot.
//! - `llvm: TEXT`: the derivative holds TEXT after LLVM has optimised it.

mod common;

use std::process::ExitCode;

use llgrad::ir::{Op, Program, Storage};
use llgrad::options::Options;
use llgrad::request::{Activity, Mode, Request};

use common::{Project, Source, assert_close, value_and_gradient};

fn main() -> ExitCode {
    common::run_each(
        Source::all("tests/ir").into_iter().map(|source| (source.name().to_owned(), move || check(&source))),
    )
}

fn check(source: &Source) {
    let (text, project) = (source.text(), source.compile_for_llgrad());
    let directive = |name| common::directives(&text, name);
    let activities: Vec<_> = directive("activity:")[0].split(',').map(activity).collect();
    let mode = if directive("mode:") == ["forward"] { Mode::Forward } else { Mode::Reverse };
    execute(&project, &source.copy_to(&project), directive("at:")[0], &activities);

    let (program, llvm) = differentiate(&project, mode, activities);
    let printed = program.to_string();
    for tape in directive("tape:") {
        assert_eq!(if uses_tape(&program) { "used" } else { "none" }, tape, "the tape of\n{printed}");
    }
    for count in directive("count:") {
        let (number, operation) = count.split_once(' ').expect("a number and an operation");
        let found = printed.split_whitespace().filter(|&word| word == operation).count();
        assert_eq!(found.to_string(), number, "the number of `{operation}` in\n{printed}");
    }
    for wanted in directive("llvm:") {
        assert!(llvm.contains(wanted), "no `{wanted}` in\n{llvm}");
    }
    expect_test::expect_file![source.sibling("snap")].assert_eq(&printed);
}

fn activity(name: &str) -> Activity {
    match name {
        "const" => Activity::Const,
        "active" => Activity::Active,
        "dup" => Activity::Duplicated,
        _ => panic!("`{name}` is not an activity"),
    }
}

/// Compares reverse mode with forward mode, finite differences and the plan that saves everything.
fn execute(project: &Project, file: &str, point: &str, activities: &[Activity]) {
    let inputs = activities.iter().enumerate().filter(|(_, activity)| **activity != Activity::Const);
    let inputs: Vec<_> = inputs.map(|(index, _)| index.to_string()).collect();
    let arguments = format!("{file} f {point} --wrt {}", inputs.join(","));
    project.run(&format!("llgrad check {arguments}"));
    let oracle = value_and_gradient(project, &format!("{arguments} --save-everything"));
    assert!(oracle[1..].iter().any(|&partial| partial != 0.0), "a zero gradient shows nothing");
    assert_close(&value_and_gradient(project, &arguments), &oracle, 1e-13);
}

/// The derivative in our IR, and its entry in LLVM's.
fn differentiate(project: &Project, mode: Mode, activities: Vec<Activity>) -> (Program, String) {
    let request = Request { active_result: true, ..common::request(mode, activities) };
    let mut derivative = Program::default();
    let module = common::define_with(&project.read("input.bc"), request, |program, boundary, purpose| {
        derivative = llgrad::passes::derive(program, boundary, purpose, &Options::default())?;
        Ok(derivative.clone())
    });
    let entry =
        module.lines().skip_while(|line| !(line.starts_with("define") && line.contains("@f_transformed(")));
    (derivative, entry.take_while(|&line| line != "}").collect::<Vec<_>>().join("\n"))
}

fn uses_tape(program: &Program) -> bool {
    program.insts().any(|(_, func, inst)| matches!(func[inst].op, Op::Alloc(Storage::Tape { .. })))
}
