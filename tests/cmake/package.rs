//! `find_package(llgrad)`, in projects that are configured and built as their users would.

use crate::common::{Project, assert_close, numbers};

const CONFIGURE: &str = r#"cmake -B build -Dllgrad_DIR="$(llgrad config --cmake-dir)" -Werror=dev"#;
const BUILD: &str = "cmake --build build -j2 >&2";

fn lists(languages: &str, body: &str) -> String {
    format!("cmake_minimum_required(VERSION 3.21)\nproject(test {languages})\n{body}")
}

#[test]
fn the_example() {
    let project = Project::new(&[]);
    let script = format!(
        r#"{CONFIGURE} -S "$EXAMPLES/cmake" -DCMAKE_CXX_COMPILER=clang++-22 -DCMAKE_EXPORT_COMPILE_COMMANDS=ON >&2
        {BUILD}; build/range | awk '{{ print $NF }}'"#
    );
    let (speed, angle, gravity) = (20.0, 0.5_f64, 9.81);
    let range = speed * speed * (2.0 * angle).sin() / gravity;
    let gradient = [2.0 * range / speed, 2.0 * range / (2.0 * angle).tan()];
    assert_close(&numbers(&project.run(&script)), &[range, gradient[0], gradient[1]], 1e-7);

    // An editor must be able to run these commands without llgrad.
    let commands: serde_json::Value =
        serde_json::from_slice(&project.read("build/compile_commands.json")).unwrap();
    for entry in commands.as_array().unwrap() {
        let command = entry["command"].as_str().unwrap();
        assert!(command.split(' ').next().unwrap().ends_with("clang++-22"), "{command}");
        project.run(&format!("cd build; {command} -fsyntax-only"));
    }
}

/// The request is in a static library. It differentiates `2x · 3x · 5x · 7x · 11x`, whose factors
/// are in libraries of each kind. The last is private to a shared library.
fn libraries() -> Project {
    let project = Project::new(&[]);
    project.run("mkdir -p 'é p/parts' 'é p/asks'");
    let top = "add_subdirectory(parts)
        add_executable(app main.c)
        target_link_libraries(app PRIVATE asks)
        add_subdirectory(asks)
        add_executable(bystander bystander.c)";
    let parts = "set(CMAKE_POSITION_INDEPENDENT_CODE ON)
        set(CMAKE_C_VISIBILITY_PRESET hidden)
        add_library(two STATIC two.c)
        add_library(parts::two ALIAS two)
        add_library(three OBJECT three.c)
        add_library(five SHARED five.c)
        add_library(seven STATIC seven.c)
        add_library(eleven SHARED eleven.c)
        set_target_properties(eleven PROPERTIES VERSION 1.2 SOVERSION 1)
        target_link_libraries(five PRIVATE seven eleven)";
    let asks = "find_package(llgrad 0.1 REQUIRED)
        add_library(asks STATIC asks.c $<TARGET_OBJECTS:three>)
        target_link_libraries(asks PRIVATE $<BUILD_INTERFACE:llgrad::llgrad> parts::two five)
        target_precompile_headers(asks PRIVATE <llgrad.h>)";
    let exported = "__attribute__((visibility(\"default\")))";
    for (name, text) in [
        ("CMakeLists.txt", lists("C", top).as_str()),
        ("main.c", "#include <stdio.h>\ndouble slope(double);\nint main(void) { printf(\"%g\", slope(1)); }"),
        ("bystander.c", "#ifdef LLGRAD_BUILD\n#error\n#endif\nint main(void) {}"),
        ("asks/CMakeLists.txt", asks),
        (
            "asks/asks.c",
            "double two(double), three(double), five(double);
            static double product(double x) { return two(x) * three(x) * five(x); }
            double slope(double x) { double dx = 0; llgrad_reverse(product, LLGRAD_ACTIVE(x, &dx)); return dx; }",
        ),
        ("parts/CMakeLists.txt", parts),
        ("parts/two.c", "double two(double x) { return 2 * x; }"),
        ("parts/three.c", "double three(double x) { return 3 * x; }"),
        (
            "parts/five.c",
            &format!(
                "double seven(double), eleven(double);
                {exported} double five(double x) {{ return 5 * x * seven(x) * eleven(x); }}"
            ),
        ),
        ("parts/seven.c", "double seven(double x) { return 7 * x; }"),
        ("parts/eleven.c", &format!("double k = 11; {exported} double eleven(double x) {{ return k * x; }}")),
    ] {
        project.write(&format!("é p/{name}"), text);
    }
    project
}

const SLOPE: u32 = 5 * 2 * 3 * 5 * 7 * 11;

#[test]
fn editing_a_callee_in_any_library_rebuilds_the_gradient() {
    let project = libraries();
    let flags = "-DCMAKE_C_COMPILER=clang-22 -DCMAKE_BUILD_TYPE=Debug -DCMAKE_LINK_DEPENDS_NO_SHARED=ON";
    project.run(&format!("cd 'é p'; {CONFIGURE} -GNinja {flags} -DCMAKE_NINJA_FORCE_RESPONSE_FILE=ON"));
    let slope = || project.run(&format!("cd 'é p'; {BUILD}; build/app")).parse::<u32>().unwrap();
    assert_eq!(slope(), SLOPE);
    for (edits, file) in (1..).zip(["two", "three", "seven", "eleven"]) {
        project.run(&format!("sed -i 's/return/return 2 */' 'é p/parts/{file}.c'"));
        assert_eq!(slope(), SLOPE << edits, "{file}");
    }
    assert!(project.run("ninja -C 'é p/build'").ends_with("no work to do."));
}

#[test]
fn make_with_link_time_optimisation_and_a_cache() {
    let project = libraries();
    project.write("ccache", "#!/bin/sh\necho \"$@\" >>\"$0.log\"; exec \"$@\"");
    let script = format!(
        r#"chmod +x ccache; cache=$PWD/ccache; cd 'é p'
        {CONFIGURE} -DCMAKE_C_COMPILER=clang-22 -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_COMPILER_LAUNCHER=$cache \
            -DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON >&2
        {BUILD}; build/app"#
    );
    assert_eq!(project.run(&script), SLOPE.to_string());
    let cached = project.run("cat ccache.log");
    assert!(cached.contains("bystander.c") && !cached.contains("two.c"), "{cached}");
}

const CUBE: &str = r#"#include <stdio.h>
    #include <llgrad.h>
    double cube(double);
    int main(void) { double dx = 0; llgrad_reverse(cube, LLGRAD_ACTIVE(2.0, &dx)); printf("%g", dx); }"#;

/// A program and a shared library, in C.
fn cube(more: &str) -> Project {
    let body = "find_package(llgrad REQUIRED)
        add_library(cube SHARED cube.c)
        add_executable(app main.c)
        target_link_libraries(app PRIVATE cube llgrad::llgrad)";
    Project::new(&[
        ("CMakeLists.txt", &lists("", &format!("{body}\n{more}"))),
        ("main.c", CUBE),
        ("cube.c", "double cube(double x) { return x * x * x; }"),
    ])
}

#[test]
fn another_compiler_stops_configuration() {
    let (output, errors) = cube("").shell(&format!("CC=gcc CXX=g++ {CONFIGURE}"));
    assert!(!output.status.success());
    let errors = Vec::from_iter(errors.split_whitespace()).join(" ");
    assert!(errors.contains("the C compiler is GNU"), "{errors}");
    assert!(errors.contains("-DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22"), "{errors}");
}

/// The project has no C++, so its compiler for that does not matter.
#[test]
fn settings_and_llgrad_as_the_compiler() {
    let project = cube("target_compile_options(app PRIVATE -fllgrad-strict-fp -fllgrad-print-after-all)");
    let (output, printed) =
        project.shell(&format!("CC='llgrad cc' CXX=g++ {CONFIGURE} -GNinja >&2; {BUILD}; build/app"));
    assert_eq!(output.stdout, b"12", "{printed}");
    assert!(printed.contains("linearise"), "{printed}");
}

#[test]
fn a_library_can_keep_its_code_to_itself() {
    let project = cube("set_target_properties(cube PROPERTIES LLGRAD_EXPORT OFF)");
    let (output, printed) = project.shell(&format!("CC=clang-22 {CONFIGURE}; {BUILD}"));
    assert!(!output.status.success() && printed.contains("`cube` is in `libcube.so`"), "{printed}");
}

#[test]
fn through_the_target_of_another_package() {
    let project = cube("");
    let inner = "find_package(llgrad REQUIRED)
        add_library(other::other INTERFACE IMPORTED)
        target_link_libraries(other::other INTERFACE llgrad::llgrad)
        add_executable(app ../main.c ../cube.c)
        target_link_libraries(app PRIVATE other::other)";
    project.run("mkdir inner");
    project.write("inner/CMakeLists.txt", inner);
    project.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.10)\nproject(old C)\nadd_subdirectory(inner)",
    );
    let script =
        format!("CC=clang-22 {CONFIGURE} -G'Ninja Multi-Config' >&2; {BUILD}; build/inner/Debug/app");
    assert_eq!(project.run(&script), "12");
}

#[test]
fn the_version_is_the_crates() {
    let project = Project::new(&[]);
    let configures = |version: &str| {
        project.write("CMakeLists.txt", lists("NONE", &format!("find_package(llgrad {version} REQUIRED)")));
        project.shell(CONFIGURE).0.status.success()
    };
    assert!(configures(concat!(env!("CARGO_PKG_VERSION"), " EXACT")) && configures("0.0...99"));
    assert!(!configures("0.0") && !configures("99"));
}

#[test]
fn a_new_llgrad_builds_again() {
    let project = cube("");
    project.run("mkdir bin; printf '#!/bin/sh\\nexec \"%s\" \"$@\"\\n' \"$(command -v llgrad)\" >bin/llgrad; chmod +x bin/llgrad");
    project.run(&format!("CC=clang-22 {CONFIGURE} -Dllgrad_EXECUTABLE=\"$PWD/bin/llgrad\"; {BUILD}"));
    let compiled = || project.run("cmake --build build").matches("Building C object").count();
    assert_eq!(compiled(), 0);
    project.run("echo >>bin/llgrad");
    assert_eq!(compiled(), 2);
}

/// The kernel's function is in a static library.
const KERNELS: &[(&str, &str)] = &[
    ("cube.cu", "__device__ double cube(double x) { return x * x * x; }"),
    (
        "main.cu",
        r#"#include <stdio.h>
        #include <llgrad.h>
        __device__ double cube(double);
        __global__ void kernel(double *y, double x) { *y = cube(x); }
        double launch(double x) {
          double *y, result;
          cudaMalloc(&y, sizeof *y);
          kernel<<<1, 1>>>(y, x);
          cudaMemcpy(&result, y, sizeof *y, cudaMemcpyDeviceToHost);
          cudaFree(y);
          return result;
        }
        int main() { double dx = 0; llgrad_reverse(launch, LLGRAD_ACTIVE(2.0, &dx)); printf("%g", dx); }"#,
    ),
];

/// Builds for a GPU, and then runs in the emulator. `flags` may name the toolkit as `$C`.
fn cuda(flags: &str) {
    let project = Project::new(KERNELS);
    let body = "find_package(llgrad REQUIRED)
        set(CMAKE_CUDA_SEPARABLE_COMPILATION ON)
        add_library(cube STATIC cube.cu)
        add_executable(app main.cu)
        target_link_libraries(app PRIVATE cube llgrad::llgrad)
        target_compile_options(app PRIVATE ${OPTIONS})";
    project.write("CMakeLists.txt", lists("CXX CUDA", body));
    project.run(&format!(
        r#"C=$(cd "$EXAMPLES/../target/cuda/nvidia/cu13"; pwd)
        {CONFIGURE} -DCMAKE_CXX_COMPILER=clang++-22 -DCMAKE_CUDA_ARCHITECTURES=90 {flags}; {BUILD}
        objcopy -O binary -j .nv_fatbin build/app fatbin; grep -aq sm_90 fatbin"#
    ));
    assert_eq!(
        project.run(&format!("cmake -B build -DOPTIONS=-fllgrad-emulate >&2; {BUILD}; build/app")),
        "12"
    );
}

#[test]
fn cuda_with_nvcc() {
    cuda(r#"-DCMAKE_CUDA_COMPILER="$C/bin/nvcc" -DCMAKE_CUDA_FLAGS="-L$C/lib""#);
}

#[test]
fn cuda_with_clang() {
    cuda(
        r#"-GNinja -DCMAKE_CUDA_COMPILER=clang++-22 -DCUDAToolkit_ROOT="$C" \
        -DCMAKE_CUDA_FLAGS="--cuda-path=$C --cuda-gpu-arch=sm_90 --no-offload-new-driver -L$C/lib""#,
    );
}
