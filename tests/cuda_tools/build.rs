//! `llgrad c++` in place of nvcc.

use crate::common::{Project, repository};

const SIMPLE: &str = r#"
    #include <cstdio>
    __global__ void step(float *x) { x[0] = sqrtf(x[1]) / x[2] + sinf(x[3]), x[1] = x[4] * x[5] + x[6]; }
    int main() { step<<<1, 1>>>(nullptr); puts("started"); }"#;

/// The PTX that a build gives to `ptxas`, after the flags of each run of that.
fn assembled(project: &Project, flags: &str) -> String {
    let toolkit = repository("target/cuda/nvidia/cu13");
    project.write(
        "spy",
        "#!/bin/sh\necho \"$@\" >> runs; for file; do case $file in *.ptx) cp \"$file\" seen; esac; done\n\
         exec \"$REAL/bin/ptxas\" \"$@\"",
    );
    project.run(&format!(
        "export REAL='{}'; rm -rf runs 'à kit'; mkdir -p 'à kit/bin'
         ln -s \"$REAL/include\" \"$REAL/nvvm\" \"$REAL/lib\" 'à kit'; ln -s \"$REAL/bin/fatbinary\" 'à kit/bin'
         install spy 'à kit/bin/ptxas'
         llgrad c++ -c a.cu --cuda-path='à kit' {flags}; cat runs seen",
        toolkit.display()
    ))
}

#[track_caller]
fn assert_has(text: &str, present: &[&str], absent: &[&str]) {
    present.iter().for_each(|part| assert!(text.contains(part), "no `{part}` in\n{text}"));
    absent.iter().for_each(|part| assert!(!text.contains(part), "`{part}` is in\n{text}"));
}

#[test]
fn nvccs_flags_steer_the_device_code() {
    let project = Project::new(&[("a.cu", SIMPLE)]);
    let has =
        |flags, present: &[&str], absent: &[&str]| assert_has(&assembled(&project, flags), present, absent);
    has(
        "",
        &[".target sm_75", "--gpu-name sm_75", "sqrt.rn.f32", "div.rn.f32", "fma.rn.f32"],
        &[".loc\t", "sin.approx"],
    );
    has(
        "-gencode arch=compute_90,code=sm_90 --generate-code=arch=compute_80,code=[sm_86,compute_80] \
         --use_fast_math -maxrregcount=40 -Xptxas -O2,-warn-spills -lineinfo -g -O2",
        &[
            ".target sm_80\n",
            "name sm_86",
            "name sm_90",
            "count=40 -O2 -warn-spills -lineinfo",
            ".loc\t",
            "sin.approx",
        ],
        &["name sm_80", "sqrt.rn", "div.rn", ".local"],
    );
    has(
        "-arch sm_90a -ftz=true --prec-div=false -prec-sqrt false --fmad=false -m64 -std c++20 -rdc=true \
         -ccbin g++ --expt-relaxed-constexpr --extended-lambda -Xcompiler -Wall,-fPIC",
        &[".target sm_90a", "div.approx.ftz.f32", "sqrt.approx.ftz.f32", "--fmad=false"],
        &[],
    );
    has("-Werror all-warnings -Wall -arch=sm_100f", &[".target sm_100f"], &[]);
    project.fails("llgrad c++ a.cu -arch=sm_91", "`sm_91` is not a GPU architecture");
    project.fails("llgrad c++ a.cu -ftz=maybe", "bad `-ftz`: write true or false");
}

#[test]
fn every_action_takes_a_cuda_file() {
    let project = Project::new(&[("a.cu", &format!("\u{feff}#include \"a.h\"\r\n{SIMPLE}")), ("a.h", "")]);
    assert_eq!(
        project.run("llgrad c++ -MM a.cu | grep -o 'a\\.[a-z]*\\>' | grep -v 'a.h' | xargs"),
        "a.o a.cu"
    );
    assert_eq!(project.run("llgrad c++ -E a.cu -o a.ii; grep -c 'int main' a.ii"), "1");
    let built = project.run(
        "cp a.cu b.cpp; llgrad c++ -S -x cu b.cpp -MMD -MF deps -save-temps -o b.s; grep -c ' a.h' deps
         llgrad c++ b.s -lcudart; ./a.out",
    );
    assert_eq!(built, "1\nstarted");
    project.write("a.h", "__device__ void broken() { throw 1; }");
    assert!(project.run("llgrad c++ -fsyntax-only a.cu 2>&1 || true").contains("cannot use 'throw'"));
}

#[test]
fn programs_start_with_cudas_libraries() {
    let host = r#"
        #include <cstdio>
        #include <curand.h>
        int main() { int a, b; cudaRuntimeGetVersion(&a), curandGetVersion(&b); printf("%d", a > 0 && b > 0); }"#;
    let project = Project::new(&[("a.cu", SIMPLE), ("host.cpp", host)]);
    let needs =
        |flags| project.run(&format!("llgrad c++ a.o {flags}; ./a.out; ldd a.out | grep -c cudart || true"));
    project.run("llgrad c++ -g -dc a.cu; llgrad c++ -dlink a.o -o link.o");
    assert_eq!(needs("link.o -Xlinker -z,now"), "started\n0");
    assert_eq!(needs("-cudart shared"), "started\n1");
    assert_eq!(project.run("llgrad c++ host.cpp -lcurand; ./a.out"), "1");
}

#[test]
fn device_code_links_across_files_and_archives() {
    let kernel = "
        extern __constant__ float scale[2];
        extern __device__ int calls;
        __device__ float twice(float);
        static __device__ int own;
        template <int N> __global__ void shared_kernel() {}
        __global__ void apply(float *x) { *x = twice(*x) * scale[1] + own, calls++; }
        void launch() { cudaMemcpyToSymbol(own, &own, 4), apply<<<1, 1>>>(nullptr), shared_kernel<1><<<1, 1>>>(); }";
    let library = "
        __constant__ float scale[2];
        __device__ int calls, total;
        static __device__ int own;
        template <int N> __global__ void shared_kernel() {}
        __device__ float twice(float x) { return 2 * x + own; }
        void unused() { shared_kernel<1><<<1, 1>>>(); }";
    let setter = "
        extern __constant__ float scale[2];
        void set() { float values[2]{}; cudaMemcpyToSymbol(scale, values, 8); }";
    // As with nvcc, a file that needs no other keeps its variables to itself.
    let apart = "__device__ int total; void count() { int zero = 0; cudaMemcpyToSymbol(total, &zero, 4); }";
    let project = Project::new(&[
        ("kernel.cu", kernel),
        ("library.cu", library),
        ("setter.cu", setter),
        ("apart.cu", apart),
        ("main.cpp", "void set(), launch(), count(); int main() { set(), launch(), count(); }"),
        ("recorder.c", include_str!("recorder.c")),
    ]);
    let printed = project.run(
        "llgrad c++ -c kernel.cu library.cu setter.cu apart.cu; ar rc libdevice.a library.o; clang-22 -w -c recorder.c
         llgrad c++ main.cpp kernel.o setter.o apart.o -L. -ldevice recorder.o -cudart none; ./a.out",
    );
    let expected = "\
        copy to scale (8 constant bytes) of binary 0\n\
        copy to _ZL3own (4 bytes) of binary 0\n\
        launch _Z5applyPf of binary 0\n\
        launch _Z13shared_kernelILi1EEvv of binary 0\n\
        copy to total (4 bytes) of binary 1";
    assert_eq!(printed, expected);

    project.fails(
        "llgrad c++ main.cpp kernel.o apart.o",
        "`apply(float*)` uses `twice(float)`, which no device",
    );
    let foreign =
        project.run("clang++-22 main.cpp kernel.o setter.o apart.o library.o recorder.o 2>&1 || true");
    assert!(foreign.contains("device_code_must_be_linked_by_llgrad"), "{foreign}");
}

#[test]
fn device_code_in_several_files_shares_its_variables() {
    let main = r#"
        #include <cstdio>
        extern __constant__ float scale;
        extern __device__ int calls;
        __device__ float scaled(float);
        __global__ void apply(float *x) { *x = scaled(scaled(*x)) + calls; }
        int main() {
          float *x, three = 3;
          cudaMallocManaged(&x, 4), cudaMemcpyToSymbol(scale, &three, 4);
          *x = 10;
          apply<<<1, 1>>>(x), cudaDeviceSynchronize();
          printf("%g", *x);
        }"#;
    let library = "__constant__ float scale; __device__ int calls;
        __device__ float scaled(float x) { return calls++, scale * x; }";
    let project = Project::new(&[("main.cu", main), ("library.cu", library)]);
    assert_eq!(project.run("llgrad c++ main.cu library.cu -fllgrad-emulate; ./a.out"), "92");
}

#[test]
fn a_request_in_a_kernel_reaches_another_file() {
    let main = r#"
        #include <cstdio>
        __device__ double cube(double), __enzyme_autodiff(void *, ...);
        __global__ void slope() { printf("%g", __enzyme_autodiff((void *)cube, 2.0)); }
        int main() { slope<<<1, 1>>>(), cudaDeviceSynchronize(); }"#;
    let cube = "__device__ double cube(double x) { return pow(x, 3.0); }";
    let project = Project::new(&[("main.cu", main), ("cube.cu", cube)]);
    let printed = project.run(
        "llgrad c++ -dc main.cu cube.cu; llgrad c++ main.o cube.o; llgrad c++ main.o cube.o -fllgrad-emulate; ./a.out",
    );
    assert_eq!(printed, "12");
}

#[test]
fn device_code_has_nvccs_library() {
    let source = r#"
        #include <cstdarg>
        #include <cstdio>
        #include <cub/warp/warp_reduce.cuh>
        #include <curand_kernel.h>
        struct Shape { __device__ __noinline__ Shape() {} __device__ virtual float area() = 0; };
        struct Square : Shape { __device__ float area() { return 1; } };
        __global__ void make(Shape **all, curandState *state) {
          __shared__ cub::WarpReduce<float>::TempStorage room;
          all[0] = new Square;
          printf("%f", cub::WarpReduce<float>(room).Sum(all[1]->area() * curand_normal(state)));
        }
        void say(const char *format, ...) { va_list rest; va_start(rest, format); vprintf(format, rest); }
        int main() { say("%d", 7); }"#;
    assert_eq!(Project::new(&[("a.cu", source)]).run("llgrad c++ a.cu; ./a.out"), "7");
}

#[test]
fn failures_name_their_cause() {
    let large = "__global__ void tile(float *x) {
        __shared__ float s[20000]; s[threadIdx.x] = *x; __syncthreads(); *x = s[(int)x[1]]; }";
    let project = Project::new(&[("large.cu", large), ("managed.cu", "__managed__ int count;")]);
    let error = project.error("llgrad c++ -c large.cu");
    assert_has(&error, &["`tile(float*)` uses too much shared data", "a derivative doubles"], &[]);
    project.fails("llgrad c++ -c managed.cu", "use cudaMallocManaged");
    let error = project.error("CUDA_HOME=/none llgrad c++ -c large.cu");
    assert_has(&error, &["CUDA_HOME names `/none`, which has no `bin/ptxas`", "pip install"], &[]);
    assert_eq!(project.run("echo 'int main() {}' > a.c; CUDA_HOME=/none llgrad run a.c; echo $?"), "0");
}
