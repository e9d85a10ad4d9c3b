//! The shortest paths through llgrad for CUDA and for Rust.

mod common;

use common::{Project, Source, assert_close, numbers, repository};

/// Runs `llgrad opt` on a file's device code, and gives PTX that `ptxas` has accepted.
///
/// libdevice is linked afterwards: its bodies are bit tricks, and derivatives call more of it than
/// the primal does.
fn ptx(file: &str, options: &str) -> String {
    let cuda = repository("target/cuda/nvidia/cu13");
    assert!(cuda.exists(), "`scripts/setup --tests` installs the CUDA tools");
    let project = Project::new(&[]);
    let file = Source::new(file).copy_to(&project);
    project.run(&format!(
        "cuda='{}'
        clang++-22 -x cuda --cuda-path=\"$cuda\" --cuda-device-only --offload-arch=sm_90 -nogpulib \
            -Xclang -target-sdk-version=12.9 --cuda-feature=+ptx88 -Wno-unknown-cuda-version \
            -O2 -Xclang -disable-llvm-passes -I '{}' -c -emit-llvm {file} -o device.bc
        llgrad opt device.bc {options} -o gradient.bc
        clang-22 --target=nvptx64-nvidia-cuda -march=sm_90 --cuda-feature=+ptx88 -O2 -w -S gradient.bc \
            -Xclang -mlink-builtin-bitcode -Xclang \"$cuda/nvvm/libdevice/libdevice.10.bc\" -o gradient.ptx
        \"$cuda/bin/ptxas\" -arch=sm_90 gradient.ptx -o gradient.cubin
        cat gradient.ptx",
        cuda.display(),
        repository("api/include").display(),
    ))
}

/// Checks that a kernel writes global memory so many times, and needs no call and no local memory.
#[track_caller]
fn assert_kernel(ptx: &str, name: &str, writes: usize) {
    let (_, rest) =
        ptx.split_once(&format!(".entry {name}(")).unwrap_or_else(|| panic!("no {name} in\n{ptx}"));
    let kernel = rest.split("\n}").next().unwrap();
    let count = |words: &[&str]| words.iter().map(|word| kernel.matches(word).count()).sum::<usize>();
    assert_eq!(count(&["st.global", "atom.global", "red.global"]), writes, "{kernel}");
    assert_eq!(count(&["call", ".local"]), 0, "{kernel}");
}

#[test]
fn request_inside_a_kernel() {
    assert_kernel(&ptx("tests/slices/request.cu", ""), "gradient", 2);
}

/// The writes are of `y`, of zero to its adjoint, and of the adjoint of `x`.
#[test]
fn reverse_of_a_kernel() {
    assert_kernel(
        &ptx("tests/slices/kernel.cu", "--reverse swish --activity dup,dup,const"),
        "swish_reverse",
        3,
    );
}

#[test]
fn rust_function_over_a_slice() {
    let x = [0.7, 1.3, -0.4, 2.1, 0.25_f64];
    let term = |i: usize| (x[i + 1] - x[i] * x[i]).sin();
    let slope = |i: usize| (x[i + 1] - x[i] * x[i]).cos();
    let mut want = [0.0; 6];
    for i in 0..4 {
        want[0] += term(i);
        want[1 + i] -= 2.0 * x[i] * slope(i);
        want[2 + i] += slope(i);
    }
    for level in ["-Copt-level=0", "-Copt-level=3"] {
        let project = Source::new("tests/slices/chain.rs").compile(level);
        project.write("main.c", include_str!("slices/chain_main.c"));
        let printed = project.run(
            "llgrad opt input.bc --reverse f --activity dup,const --primal -o gradient.bc
            clang-22 -w gradient.bc main.c -o main -lm
            ./main",
        );
        assert_close(&numbers(&printed), &want, 1e-14);
    }
}
