//! `llgrad ptx`, which has `ptxas` accept whatever it writes.

use serde_json::{Value, json};

use crate::common::Project;

/// The PTX and its description.
fn ptx(project: &Project, args: &str) -> (String, Value) {
    let text = project.run(&format!("llgrad ptx {args} --arch sm_90 -o 'ø ut.ptx'; cat 'ø ut.ptx'"));
    (text, serde_json::from_slice(&project.read("ø ut.json")).unwrap())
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
    let project = Project::new(&[("a.cu", include_str!("request.cu"))]);
    assert_kernel(&ptx(&project, "a.cu").0, "gradient", 2);
}

/// The writes are of `y`, of zero to its adjoint, and of the adjoint of `x`.
#[test]
fn reverse_of_a_kernel_in_each_language() {
    let project = Project::new(&[]);
    for file in ["$EXAMPLES/swish.cu", "$EXAMPLES/swish_kernel.rs"] {
        let (text, _) = ptx(&project, &format!("{file} --reverse swish --activity dup,dup,const,const"));
        assert_kernel(&text, "swish", 1);
        assert_kernel(&text, "swish_reverse", 3);
        let comment =
            "// swish_reverse(x: f32*, shadow of x: f32*, y: f32*, shadow of y: f32*, beta: f32, n: ";
        assert!(text.lines().nth(1).unwrap().starts_with(comment), "{text}");
    }
}

#[test]
fn ir_keeps_or_gets_its_kernels() {
    let body = "@square(ptr %x) {
        %v = load double, ptr %x
        %w = fmul double %v, %v
        store double %w, ptr %x
        ret void }";
    let device = format!("target triple = \"nvptx64-nvidia-cuda\"\ndefine ptx_kernel void {body}");
    let project = Project::new(&[("device.ll", &device), ("host.ll", &format!("define void {body}"))]);
    project.run("llgrad opt host.ll -o host.bc");
    for file in ["device.ll", "host.bc"] {
        let (text, _) = ptx(&project, &format!("{file} --forward square --name 'd é'"));
        assert!(text.contains("// d__(x: f64*, shadow of x: f64*)\n"), "{text}");
        assert_kernel(&text, "d__", 2);
    }
}

#[test]
fn the_description_has_names_types_and_resources() {
    let source = "
        struct Mixed { float x; int n; };
        __constant__ double table[4];
        template <class T> __global__ void mix(Mixed m, const Mixed *all, T *größe, unsigned n, bool flag) {
          __shared__ T tile[32];
          T local[100];
          for (int i = 0; i < 100; i++) local[i] = größe[i];
          tile[threadIdx.x] = local[n] * m.x + all->n + table[flag];
          __syncthreads();
          *größe = tile[n];
        }
        template __global__ void mix(Mixed, const Mixed *, double *, unsigned, bool);";
    let (text, description) = ptx(&Project::new(&[("a.cu", source)]), "a.cu");
    let kernel = &description["kernels"][0];
    let parameter = |name, pointer, ty, bytes| json!({"name": name, "role": "primal", "pointer": pointer, "type": ty, "bytes": bytes});
    let parameters = json!([
        parameter("m", false, "bytes", 8),
        parameter("all", true, "bytes", 8),
        parameter("größe", true, "f64", 8),
        parameter("n", false, "u32", 4),
        parameter("flag", false, "bool", 1),
    ]);
    assert_eq!(kernel["parameters"], parameters);
    assert_eq!((&kernel["static_shared_bytes"], &kernel["local_bytes"]), (&json!(256), &json!(800)));
    assert!(kernel["source"].as_str().unwrap().contains("mix<double>"));
    assert!(text.contains(&format!(".entry {}(", kernel["name"].as_str().unwrap())));
    assert!(text.is_ascii() && text.contains(".visible .const .align 8 .b8 table[32]"), "{text}");
}

#[test]
fn the_description_has_the_parameters_that_the_ptx_declares() {
    let source = r#"
        struct Model { double k[3]; };
        extern "C" __global__ void step(Model m, float dt, double *x, int n) {
          for (int i = 0; i < n; i++) x[threadIdx.x] = sin(x[threadIdx.x] * m.k[1]) * dt;
        }"#;
    let (text, description) = ptx(&Project::new(&[("a.cu", source)]), "a.cu --reverse step --forward step");
    for line in [
        "step_reverse(m: bytes, shadow of m: bytes*, dt: f32, x: f64*, shadow of x: f64*, n: i32, \
         adjoint of dt: f32*)\n//   local memory: ",
        "step_forward(m: bytes, shadow of m: bytes*, dt: f32, tangent of dt: f32, x: f64*, shadow of x: f64*, \
         n: i32)",
    ] {
        assert!(text.contains(line), "{text}");
    }
    for kernel in description["kernels"].as_array().unwrap() {
        let (_, rest) = text.split_once(&format!(".entry {}(\n", kernel["name"].as_str().unwrap())).unwrap();
        let size = |line: &str| match line {
            _ if line.contains("[24]") => 24,
            _ if line.contains("64 ") => 8,
            _ => 4,
        };
        let declared: Vec<_> = rest.lines().take_while(|line| line.contains(".param")).map(size).collect();
        let parameters = kernel["parameters"].as_array().unwrap();
        assert_eq!(json!(declared), Value::from_iter(parameters.iter().map(|p| p["bytes"].clone())));
    }
}

#[test]
fn a_rust_kernel_traps_where_it_would_panic() {
    let source = "#![no_std]
        #[unsafe(no_mangle)]
        pub fn square(x: &mut [f64]) { x[llgrad_gpu::thread_idx().y as usize] *= x[0]; }";
    let (text, _) = ptx(&Project::new(&[("é k.rs", source)]), "'é k.rs' --forward square");
    assert_kernel(&text, "square_forward", 2);
    assert!(text.contains("%tid.y") && text.contains("trap;"), "{text}");
}

#[test]
fn bad_input_gets_one_message() {
    let source = "__device__ float f(float x) { return x; } __device__ float g(float);
        __global__ void k(float *x) { *x = g(f(*x)); }";
    let project = Project::new(&[("a.cu", source), ("none.ll", "")]);
    project.fails("llgrad ptx a.cu --reverse f", "`f(float)` is not a kernel");
    project.fails("llgrad ptx a.cu", "`k(float*)` uses `g(float)`, which no device code defines");
    project.fails("llgrad ptx a.cu --reverse k", "cannot differentiate `g(float)`, which has no body");
    project.fails("llgrad ptx a.cu --cflags=--nonsense", "unknown argument");
    project.write(
        "tile.cu",
        "__global__ void tile(float *x) {
           __shared__ float s[8000]; s[threadIdx.x] = x[0]; __syncthreads(); x[1] = s[(int)x[2]]; }",
    );
    project.fails("llgrad ptx tile.cu --reverse tile", "`tile_reverse` uses too much shared data");
    project.fails("llgrad ptx none.ll", "has no kernel");
    project.fails("llgrad ptx absent.cu", "there is no file `absent.cu`");
    project.fails("llgrad ptx a.cu --arch 90", "`90` is not a GPU architecture");
    project.fails("llgrad ptx a.cu -o a.json", "name the PTX otherwise");
}
