//! The plugin in each of its hosts.

mod common;

use common::Project;

const MAIN: &str = r#"
#include <llgrad.h>
#include <stdio.h>
double model(double x, double y);
int main(void) {
  double dx, dy;
  llgrad_reverse(model, LLGRAD_ACTIVE(1.0, &dx), LLGRAD_ACTIVE(5.0, &dy));
  printf("%g %g\n", dx, dy);
}"#;

/// The optimiser would replace `x` by 1, and lose its derivative.
const MODEL: &str = "double model(double x, double y) { return x == 1.0 ? x * y : x - y; }\n";

const LOOP: &str = "#include <llgrad.h>
double power(double x, int n) {
  for (int i = 0; i < n; i++) x = x * x;
  return x;
}
void gradient(double x, int n, double *dx) { llgrad_reverse(power, LLGRAD_ACTIVE(x, dx), LLGRAD_CONST(n)); }
";

const SET_UP: &str = "P=$(llgrad config --plugin); CC=\"clang-22 -I$(llgrad config --include)\"\n";

fn project() -> Project {
    let both = format!("{MODEL}{MAIN}");
    Project::new(&[("main.c", MAIN), ("model.c", MODEL), ("both.c", &both), ("loop.c", LOOP)])
}

#[test]
fn opt() {
    let script = "$CC -O2 -Xclang -disable-llvm-passes -c -emit-llvm both.c
        opt-22 -load-pass-plugin=$P -passes=llgrad both.bc -o out.bc
        clang-22 out.bc -lm && ./a.out";
    assert_eq!(project().run(&format!("{SET_UP}{script}")), "5 1");
}

#[test]
fn clang_in_c_and_cxx() {
    let project = project();
    for flags in ["-O0 -g", "-O2", "-O2 -flto=thin -fuse-ld=lld-22"] {
        assert_eq!(
            project.run(&format!("{SET_UP}$CC -fpass-plugin=$P {flags} both.c -lm && ./a.out")),
            "5 1"
        );
    }
    let fit = project.run("clang++-22 $(llgrad config --cflags) -O2 \"$EXAMPLES/fit.cpp\" && ./a.out");
    assert_eq!(fit, project.run("llgrad run \"$EXAMPLES/fit.cpp\""));
}

#[test]
fn lld_brings_functions_from_other_files() {
    let project = project();
    for level in ["-O0", "-O2"] {
        let script = format!(
            "{SET_UP}$CC -fpass-plugin=$P -flto {level} -c main.c model.c
            clang-22 -flto {level} -fuse-ld=lld-22 -Wl,--load-pass-plugin=$P main.o model.o -lm && ./a.out"
        );
        assert_eq!(project.run(&script), "5 1");
    }
}

#[test]
fn a_makefile_with_parallel_jobs_and_an_archive() {
    let project = project();
    project.write(
        "Makefile",
        "CC = clang-22
CFLAGS := -O2 $(shell llgrad config --cflags)
program: main.o libmodel.a\n\t$(CC) $(CFLAGS) $^ -lm -o $@
libmodel.a: model.o loop.o\n\t$(AR) rcs $@ $^
",
    );
    let make = "XDG_CACHE_HOME=\"$PWD/a caché\" make -s -j4 && ./program";
    assert_eq!(project.run(make), "5 1");
    project.write("model.c", MODEL.replace("x * y", "3 * x * y"));
    assert_eq!(project.run(make), "15 3");
}

#[test]
fn a_module_with_no_request_is_untouched() {
    let script = "$CC -O2 -c model.c -o plain.o; $CC -O2 -fpass-plugin=$P -c model.c; cmp plain.o model.o && echo same";
    assert_eq!(project().run(&format!("{SET_UP}{script}")), "same");
}

#[test]
fn errors_are_the_hosts() {
    let project = project();
    let error = project.error(&format!("{SET_UP}$CC -g -fpass-plugin=$P -c main.c"));
    for part in
        ["main.c:7:3: error: cannot differentiate `model`", "llgrad config --cflags", "7 |   llgrad_reverse"]
    {
        assert!(error.contains(part), "{error}");
    }
    let (output, errors) = project.shell("clang-22 $(llgrad config --cflags) -O2 main.c");
    assert!(!output.status.success() && errors.contains("ld.lld: error: main.c:7:3"), "{errors}");
}

#[test]
fn remarks_and_settings() {
    let project = project();
    let compile = |flags| project.shell(&format!("{SET_UP}$CC -O2 -fpass-plugin=$P -c loop.c {flags}")).1;
    assert_eq!(compile(""), "");
    for flag in ["-Rpass=llgrad", "-Rpass-analysis=llgrad"] {
        let remarks = compile(flag);
        assert!(
            remarks.contains("loop.c:3:3: remark: loop: saves 8 bytes per iteration; checkpointed"),
            "{remarks}"
        );
    }
    assert!(!compile("-Rpass=llgrad -mllvm -llgrad-save-everything").contains("checkpointed"));
    assert!(compile("-mllvm -llgrad-tape-budget=much").contains("invalid value 'much'"));
}

#[test]
fn cuda() {
    let project = Project::new(&[]);
    let compile = "clang++-22 -I$(llgrad config --include) -fpass-plugin=$(llgrad config --plugin) -O2 \
        --cuda-path=\"$TOOLKIT\" --offload-arch=sm_90 -Wno-unknown-cuda-version";
    let toolkit = format!("TOOLKIT='{}'", common::repository("target/cuda/nvidia/cu13").display());
    let emulated = project.run(&format!(
        "{toolkit}; {compile} -c \"$EXAMPLES/heat.cu\"
        {compile} -mllvm -llgrad-emulate -c \"$EXAMPLES/heat.cu\"
        llgrad c++ -fllgrad-emulate heat.o && ./a.out"
    ));
    assert_eq!(emulated, project.run("llgrad run --device cpu \"$EXAMPLES/heat.cu\""));

    project.write(
        "device.cu",
        "#include <llgrad.h>
        __device__ float wave(float x) { return sinf(x); }
        __global__ void slope(float x, float *dx) { llgrad_reverse(wave, LLGRAD_ACTIVE(x, dx)); }",
    );
    let ptx = project
        .run(&format!("{toolkit}; {compile} -c device.cu; {compile} --cuda-device-only -S device.cu -o -"));
    assert!(ptx.contains(".entry _Z5slope") && !ptx.contains("__llgrad"), "{ptx}");
}

/// `RUSTC_BOOTSTRAP` makes the stable compiler take a nightly's flags.
#[test]
fn rustc() {
    let source = r#"
        unsafe extern "C" { fn __enzyme_autodiff(target: *const (), ...) -> f64; }
        extern "C" fn cube(x: f64) -> f64 { vec![x; 3].iter().product() }
        fn main() { println!("{}", unsafe { __enzyme_autodiff(cube as *const (), 2.0) }) }"#;
    let project = Project::new(&[("main.rs", source)]);
    for level in [0, 3] {
        let flags = format!("-Zllvm-plugins=$(llgrad config --plugin) -Copt-level={level} -Clto=fat");
        assert_eq!(project.run(&format!("RUSTC_BOOTSTRAP=1 rustc {flags} main.rs && ./main")), "12");
    }
}
