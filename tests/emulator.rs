//! CUDA programs in the CPU emulator: sound ones run, and faulty ones are reported by line.

mod common;

use common::{Project, Source};

/// A project with a program of `tests/emulator`.
fn project(name: &str) -> Project {
    let project = Project::new(&[]);
    for file in ["check.h", &format!("{name}.cu")] {
        Source::new(&format!("tests/emulator/{file}")).copy_to(&project);
    }
    project
}

/// Runs a program that checks itself, and gives its standard output and its standard error.
#[track_caller]
fn run(name: &str, flags: &str) -> (String, String) {
    let script = format!("LLGRAD_EMULATOR_COUNTS=1 llgrad run --device cpu {name}.cu {flags}");
    let (output, errors) = project(name).shell(&script);
    let printed = String::from_utf8_lossy(&output.stdout).into_owned();
    assert!(output.status.success(), "{printed}{errors}");
    (printed, errors)
}

#[test]
fn threads_cooperate() {
    run("threads", "-arch=sm_90");
    run("threads", "-arch=sm_90 -O0");
}

#[test]
fn runtime_api() {
    let (printed, errors) = run("runtime", "-g");
    assert_eq!(printed, "thread  0 0.5 1099511627776%\nthread  1 0.5 1099511627776%\n");
    assert!(
        errors.contains("it asks for 49152 bytes of dynamic shared memory, and may have 48152"),
        "{errors}"
    );
    assert!(errors.contains("thread: [0,0,0] Assertion `index` failed."), "{errors}");
    assert!(
        errors.ends_with("launches: 5\nthreads: 8\nglobal-atomics: 3\npeak-device-bytes: 1024\n"),
        "{errors}"
    );
}

#[test]
fn inline_ptx() {
    run("assembly", "-arch=sm_90");
}

#[test]
fn curand() {
    run("random", "-lcurand");
}

#[test]
fn thrust_and_cub() {
    run("thrust", "-O0");
}

#[test]
fn faults_are_reported_by_line() {
    let (project, source) = (project("faults"), Source::new("tests/emulator/faults.cu").text());
    project.run("llgrad c++ -fllgrad-emulate -O2 faults.cu -o faults");
    for (fault, message) in [
        ("no_barrier", "data race in kernel `no_barrier(int*)`, at byte 0 of shared memory"),
        ("overwrite", "data race"),
        ("shuffle", "data race"),
        ("other_warp", "data race"),
        ("other_block", "thread (0,0,0) of block (1,0,0) reads"),
        ("unzeroed", "atomically writes"),
        ("no_fence", "data race"),
        ("nameless", "in `nameless(int*)`: thread (1,0,0) of block (0,0,0) writes"),
        ("divergent", "divergent barrier"),
        ("deadlock", "waits for the lanes 0xffffffff"),
        ("spin", "waits for a write that does not come"),
        ("past_end", "out of bounds, at byte 512 of an allocation of 512 bytes"),
        ("before_shared", "out of bounds, at byte -4 of shared memory"),
        ("past_local", "at byte 16 of a local variable of 16 bytes"),
        ("misaligned", "not a multiple of 8"),
        ("on_host", "not device memory"),
        ("on_device", "host code touches device memory, at byte 8"),
        ("unknown", "does not know `pmevent 7;`"),
    ] {
        let report = project.error(&format!("./faults {fault}"));
        assert!(report.contains(message), "{report}");
        for (line, number) in source.lines().zip(1..) {
            let is_named = report.contains(&format!("faults.cu:{number}:"));
            assert_eq!(is_named, line.ends_with(&format!("// {fault}")), "line {number}\n{report}");
        }
    }
    project.run("LLGRAD_EMULATOR_CHECKS=0 ./faults no_barrier");
}

#[test]
fn one_file_or_the_link_chooses_the_emulator_for_all() {
    let project = Project::new(&[
        ("twice.cu", "__device__ int twice(int x) { return 2 * x; }"),
        ("kernel.cu", "__device__ int twice(int); __global__ void k(int *x) { *x = twice(21); }"),
        (
            "main.cu",
            r#"#include <cstdio>
            __global__ void k(int *);
            int main() { int *x; cudaMallocManaged(&x, 4); k<<<1, 1>>>(x); cudaDeviceSynchronize(); printf("%d", *x); }"#,
        ),
    ]);
    project.run("llgrad c++ -c twice.cu kernel.cu main.cu");
    assert_eq!(project.run("llgrad c++ -fllgrad-emulate *.o -lcudart && ./a.out"), "42");
    assert_eq!(project.run("llgrad c++ -fllgrad-emulate -c main.cu && llgrad c++ *.o && ./a.out"), "42");
}

#[test]
fn run_falls_back_to_the_emulator() {
    let project = Project::new(&[("a.cu", "int main() { return cudaDeviceSynchronize(); }")]);
    let (output, said) = project.shell("CUDA_VISIBLE_DEVICES= llgrad run a.cu");
    assert!(output.status.success() && said.lines().count() == 1 && said.contains("CPU emulator"), "{said}");
    project.fails("CUDA_VISIBLE_DEVICES= llgrad run --device gpu a.cu", "there is no GPU");
}
