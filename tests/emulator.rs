//! CUDA programs in the CPU emulator: sound ones run, and faulty ones are reported by line.

mod common;

use common::{Project, Source};
use expect_test::expect;
use llgrad::llvm::raw::Mod;
use llgrad::llvm::{cuda, file};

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
    let (printed, errors) = run("runtime", "-g -default-stream per-thread");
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

/// The second block starts well, but cannot be finished.
#[test]
fn inline_ptx_becomes_typed_instructions_or_stays_whole() {
    let text = r#"define float @f(ptr %p) {
        %x = call float asm "{ .reg .b32 r; .reg .pred p; ld.global.cg.b32 $0, [$1+4];
            shfl.sync.down.b32 r|p, $0, 1, 31, -1; @p add.f32 $0, $0, r; }", "=f,l"(ptr %p)
        %y = call float asm "neg.f32 $0, $1; add.sat.f32 $0, $0, $0;", "=f,f"(float %x)
        ret float %y
    }"#;
    let context = file::context();
    let module = file::parse(&context, text.as_bytes(), "input").unwrap();
    let function = Mod::of(&module).function("f").unwrap();
    cuda::assembly::expand(function);
    file::verify(&module).unwrap();
    expect![[r#"
        define float @f(ptr %p) {
          %1 = getelementptr i8, ptr %p, i64 4
          %2 = load float, ptr %1, align 4
          %3 = call { float, i1 } @llvm.nvvm.shfl.sync.down.f32p(i32 -1, float %2, i32 1, i32 31)
          %4 = extractvalue { float, i1 } %3, 0
          %5 = extractvalue { float, i1 } %3, 1
          %6 = fadd float %2, %4
          %7 = select i1 %5, float %6, float %2
          %y = call float asm "neg.f32 $0, $1; add.sat.f32 $0, $0, $0;", "=f,f"(float %7)
          ret float %y
        }"#]]
    .assert_eq(&function.to_string());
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
            int main() { int *x; cudaMallocManaged(&x, 4); k<<<1, 1>>>(x);
                cudaDeviceSynchronize(); printf("%d", *x); }"#,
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
