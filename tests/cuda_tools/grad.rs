//! `llgrad grad` and `llgrad check` on kernels: in the emulator, and through cust on a mock driver.

use crate::common::{Project, assert_close, repository, value_and_gradient};

const SWISH: &str = "swish '[-1, 0, 2]' '[0, 0, 0]' 1.5 3 --output 'y=[1, 2, 3]' --grid 2 --block 2";

/// The value, and its derivatives by `x` and by `beta`.
fn expected() -> Vec<f64> {
    let (beta, mut all) = (1.5, vec![0.0; 5]);
    for (index, (x, seed)) in [(-1.0_f64, 1.0), (0.0, 2.0), (2.0, 3.0)].into_iter().enumerate() {
        let gate = 1.0 / (1.0 + (-beta * x).exp());
        all[0] += seed * x * gate;
        all[1 + index] = seed * (gate + beta * x * gate * (1.0 - gate));
        all[4] += seed * x * x * gate * (1.0 - gate);
    }
    all
}

/// A project whose commands find the mock driver, after `export LD_LIBRARY_PATH=.`.
fn with_driver() -> Project {
    let (project, mock) = (Project::new(&[]), repository("launcher/tests/mock_driver.c"));
    project.run(&format!("clang-22 -shared -fPIC '{}' -lm -o libcuda.so.1", mock.display()));
    project
}

#[test]
fn the_emulator_gives_the_gradient_in_each_language() {
    let project = Project::new(&[]);
    for file in ["swish.cu", "swish_kernel.rs"] {
        let found = value_and_gradient(&project, &format!("\"$EXAMPLES/{file}\" {SWISH} --device cpu"));
        assert_close(&found, &expected(), 1e-6);
    }
}

#[test]
fn check_covers_three_dimensions_and_overloads() {
    let source = "namespace grid {
        static __global__ void cube(const double *x, double *y, const int *power) {
          int i = (blockIdx.z * blockDim.y + threadIdx.y) * 2 + blockIdx.x;
          y[i] = pow(x[i], 1.0 * *power);
        }
        __global__ void cube(float *) {}
        void launch() { cube<<<1, 1>>>(nullptr, nullptr, nullptr); }
        }";
    let project = Project::new(&[("é k.cu", source)]);
    let table = project.run(
        "x='[1, 2, 3, 4, 5, 6, 7, 8]'
         llgrad check 'é k.cu' 'cube(double const*, double*, int const*)' \"$x\" \"$x\" '[3]' --output y \
             --grid 2,1,2 --block 1,2 --emulate",
    );
    assert_eq!(table.matches("  ok").count(), 8, "{table}");
    assert!(table.lines().last().unwrap().contains("1.920000000e2"), "{table}");
}

#[test]
fn a_derivative_gets_room_for_its_shared_shadow() {
    let source = "__global__ void turn(const double *x, double *y) {
        extern __shared__ double s[];
        s[threadIdx.x] = x[threadIdx.x];
        __syncthreads();
        y[threadIdx.x] = s[threadIdx.x] * s[(threadIdx.x + 1) % 3]; }";
    let project = Project::new(&[("a.cu", source)]);
    let args = "a.cu turn '[1, 2, 3]' '[0, 0, 0]' --output y --grid 1 --block 3 --shared 24 --device cpu";
    assert_eq!(value_and_gradient(&project, args), [11.0, 5.0, 4.0, 3.0]);
    let described = project.run("llgrad ptx a.cu --reverse turn -o a.ptx; grep doubles a.json | xargs");
    assert_eq!(described, "doubles_dynamic_shared: false, doubles_dynamic_shared: true,");
}

#[test]
fn a_gpu_is_used_where_there_is_one() {
    let project = with_driver();
    let check = format!("LD_LIBRARY_PATH=. llgrad check \"$EXAMPLES/swish.cu\" {SWISH} 2>&1");
    let table = project.run(&check);
    assert!(table.starts_with("note: running on Mock H100") && table.matches("  ok").count() == 4, "{table}");
    let table = project.run(&format!("MOCK_INIT=100 {check}"));
    assert!(
        table.starts_with("note: running in the CPU emulator: cannot open a GPU: no CUDA-cap"),
        "{table}"
    );
    assert_eq!(table.matches("  ok").count(), 4, "{table}");
    let native = "LD_LIBRARY_PATH=. llgrad ptx \"$EXAMPLES/swish.cu\" --arch native | grep .target";
    assert_eq!(project.run(native), ".target sm_90");
}

#[test]
fn failures_name_their_cause() {
    let project = with_driver();
    let grad = format!("LD_LIBRARY_PATH=. llgrad grad \"$EXAMPLES/swish.cu\" {SWISH}");
    project.fails(&format!("MOCK_SYNCHRONIZE=700 {grad}"), "an illegal memory access");
    project.fails(&format!("{grad} --shared 1MiB"), "needs 1048576 bytes of shared memory");
    project.fails(&format!("{grad} --shared 1MiB --device cpu"), "no room for 1048576 bytes");
    project.fails(&format!("{} --device cpu", grad.replace("1.5 3", "1.5 4")), "swish.cu:6");
    project.fails(&format!(": > libcuda.so.1; {grad} --device gpu"), "NVIDIA's driver is not installed");
    project.fails("llgrad grad \"$EXAMPLES/swish.cu\" swish", "with --grid and --block");

    project
        .write("a.cu", "struct S { float x; }; __global__ void s(S p) {} __global__ void rows(float **m) {}");
    project.fails("llgrad grad a.cu s 1 --grid 1 --block 1", "its parameter `p` is not");
    project
        .fails("llgrad grad a.cu rows '[[1]]' --output m --wrt m --grid 1 --block 1", "`m` holds pointers");
    let (output, errors) = project.shell("llgrad grad a.cu s --grid 1,0 --block 1");
    assert!(output.status.code() == Some(2) && errors.contains("positive integers"), "{errors}");
}

#[test]
fn the_cupy_example_follows_the_description() {
    let project = Project::new(&[]);
    let printed = project.run(&format!(
        "llgrad ptx \"$EXAMPLES/swish.cu\" --reverse swish -o swish.ptx
         PYTHONPATH='{}' python3 -B \"$EXAMPLES/swish_cupy.py\" swish.ptx",
        repository("tests/cuda_tools/mock").display()
    ));
    let arguments = "[-1, 0, 1, 2], [0, 0, 0, 0], [0, 0, 0, 0], [1, 1, 1, 1], 'f32 1.5', 'i32 4', [0]";
    assert_eq!(printed.lines().next().unwrap(), format!("(1,) (128,) ({arguments})"));
}
