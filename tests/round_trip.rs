//! Lifts and lowers `f` in real IR, with no differentiation, and checks that it computes the same.

mod common;

use std::process::ExitCode;

use llgrad::request::{Activity, Mode};

use common::{Source, assert_close, numbers};

/// With fast math clang vectorises sums too, and the host's processor may have masks and gathers.
const VECTORISED: &str = "-O3 -ffast-math -march=native";

fn main() -> ExitCode {
    let mut trials = Vec::new();
    for source in [Source::all("tests/cases"), vec![Source::new("tests/round_trip/vectors.c")]].concat() {
        let levels: &[&str] = match source.extension() {
            // Each level of this one takes many seconds.
            "rs" if source.name() == "hashmap_accumulate" => &["-Copt-level=2"],
            "rs" => &["-Copt-level=0", "-Copt-level=2"],
            _ => &["-O0", "-O2", VECTORISED],
        };
        trials.extend(levels.iter().map(|&flags| {
            let source = source.clone();
            (format!("{} {flags}", source.name()), move || check(&source, flags))
        }));
    }
    common::run_each(trials)
}

fn check(source: &Source, flags: &str) {
    let project = source.compile(flags);
    let request = common::request(Mode::Forward, vec![Activity::Const; 2]);
    let module = common::define_with(&project.read("input.bc"), request, |mut program, _, _| {
        program.funcs.values_mut().for_each(llgrad::passes::loops::count);
        program.funcs.values_mut().for_each(llgrad::passes::addresses::straighten);
        llgrad::ir::verify(&program).unwrap();
        let has_vectors =
            program.funcs.values().any(|func| func.values.values().any(|v| v.ty.lanes.is_some()));
        assert!(has_vectors || (source.name(), flags) != ("vectors", VECTORISED), "nothing was vectorised");
        Ok(program)
    });
    project.write("both.ll", module);
    project.write("main.c", include_str!("round_trip/main.c"));
    project.run("clang-22 -w both.ll main.c -o main -lstdc++ -lm");
    // Not bit for bit: fast math and the order of a hash map both leave sums free.
    let [original, lowered] =
        ["original", "lowered"].map(|which| numbers(&project.run(&format!("./main {which}"))));
    assert_close(&lowered, &original, 1e-12);
}
