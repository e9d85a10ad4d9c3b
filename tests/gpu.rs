//! The workloads of `bench/gpu`: each is right and race-free in the emulator, and passes `ptxas`.
//!
//! Their speed is asserted as structure: atomics, spills and local memory. So is that of requests in device code.

mod common;

use std::process::ExitCode;

use common::{Project, repository};

/// The workloads whose threads share no input but numbers passed by value, and how many of those.
const BROADCASTS: [(&str, u64); 4] =
    [("black_scholes", 0), ("product", 0), ("reduction", 1), ("gaussian", 2)];

/// Those of an H100. The driver reserves local memory for all of them.
const RESIDENT_THREADS: u64 = 132 * 2048;

fn main() -> ExitCode {
    let programs = std::fs::read_dir(repository("bench/gpu/programs")).unwrap();
    let files = programs.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<String> = files.filter_map(|file| Some(file.strip_suffix(".cu")?.into())).collect();
    names.sort();
    assert!(BROADCASTS.iter().all(|(name, _)| names.iter().any(|other| other == name)));

    let tests = [("emulator", emulate as fn(&str)), ("ptxas", assemble)];
    let workloads = names.iter().flat_map(|name| tests.map(|(kind, test)| (name.clone(), kind, test)));
    let requests = ("elementwise_requests".into(), "atomics", count_in_requests as fn(&str));
    common::run_each(
        workloads.chain([requests]).map(|(name, kind, test)| (format!("{name} {kind}"), move || test(&name))),
    )
}

/// The cases have 11 threads at work, in 3 blocks.
fn count_in_requests(name: &str) {
    let (project, source) = (Project::new(&[]), repository(&format!("tests/e2e/cuda/{name}.cu")));
    project.run(&format!("llgrad c++ -O2 -fllgrad-emulate '{}' -o program", source.display()));
    let atomics = |case| {
        count(&project.run(&format!("LLGRAD_EMULATOR_COUNTS=1 ./program {case} 2>&1")), "global-atomics")
    };
    for case in ["single", "strided", "rows", "pair", "in_struct", "in_helper", "with_local"] {
        assert_eq!(atomics(case), 0, "{case}");
    }
    for (case, wanted) in [("with_common", 3), ("halved", 6), ("long_rows", 44), ("two_rows", 11)] {
        assert_eq!(atomics(case), wanted, "{case}");
    }
}

fn emulate(name: &str) {
    let project = Project::new(&[]);
    build(&project, name, "-fllgrad-emulate");
    project.run("timeout 60 ./program check");

    let Some((_, broadcasts)) = BROADCASTS.iter().find(|(other, _)| *other == name) else { return };
    let counts = |command| project.run(&format!("LLGRAD_EMULATOR_COUNTS=1 ./program {command} 2>&1"));
    let (primal, gradient) = (counts("primal"), counts("gradient"));
    let warps = count(&primal, "threads").div_ceil(32);
    let allowed = count(&primal, "global-atomics") + broadcasts * warps;
    assert!(count(&gradient, "global-atomics") <= allowed, "more than {allowed} atomics\n{gradient}");
}

fn assemble(name: &str) {
    let report = build(&Project::new(&[]), name, "-res-usage");
    let spills = most_bytes(&report, "spill stores") > 0;
    assert_eq!(spills, has_explained_spills(name), "bench/gpu/README.md lists the spills\n{report}");
    if name == "monte_carlo" {
        let local = most_bytes(&report, "cumulative stack size");
        assert!(local * RESIDENT_THREADS < 1_000_000_000, "each thread has {local} bytes of local memory");
    }
}

/// Gives what the compiler printed.
fn build(project: &Project, name: &str, flags: &str) -> String {
    let source = repository(&format!("bench/gpu/programs/{name}.cu"));
    project.run(&format!("llgrad c++ -O2 -arch=sm_90 {flags} '{}' -o program 2>&1", source.display()))
}

/// One of the emulator's counts.
fn count(counts: &str, name: &str) -> u64 {
    counts.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")?.parse().ok()).unwrap()
}

/// The largest N among the phrases `N bytes KIND` of ptxas's report.
fn most_bytes(report: &str, kind: &str) -> u64 {
    let phrases = report.split([',', '\n']).filter_map(|phrase| phrase.trim().split_once(" bytes "));
    let sizes = phrases.filter(|(_, other)| *other == kind).map(|(size, _)| size.parse().unwrap());
    sizes.max().unwrap_or_else(|| panic!("ptxas did not report the {kind}\n{report}"))
}

fn has_explained_spills(name: &str) -> bool {
    let readme = std::fs::read_to_string(repository("bench/gpu/README.md")).unwrap();
    let section = readme.split("\n## ").find(|section| section.starts_with("Spills")).unwrap();
    section.contains(&format!("| `{name}` |"))
}
