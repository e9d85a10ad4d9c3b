//! Compiles the plugin, and the C and C++ that llgrad puts into its users' modules.

use std::path::Path;
use std::process::{Command, Stdio};

/// The models keep their source's shape, so that no equality test folds before they are lifted.
const AS_WRITTEN: &[&str] = &["-Xclang", "-disable-llvm-passes", "-Xclang", "-mno-constructor-aliases"];
/// The sources that are never lifted.
const OPTIMISED: &[&str] = &["cuda/host.c", "support.c", "checkpoints.c", "emulator/device/builtins.c"];
/// Leaves out the module flags, which must be the user's.
const NEUTRAL: &[&str] =
    &["-fno-pic", "-fno-direct-access-external-data", "-fno-asynchronous-unwind-tables", "-fno-ident"];

/// Each source, with the flags that it alone needs.
const SOURCES: &[(&str, &[&str])] = &[
    ("support.c", &[]),
    ("checkpoints.c", &[]),
    ("nested.c", &[]),
    ("cuda/register.c", &[]),
    ("emulator/device/builtins.c", &["-std=gnu23"]),
    ("cuda/host.c", &[]),
    (
        "cuda/device.c",
        &[
            "--target=nvptx64-nvidia-cuda",
            "-march=sm_75",
            "--cuda-feature=+ptx88",
            "-nogpulib",
            "-ffreestanding",
        ],
    ),
    ("models/cuda.c", &[]),
    ("models/libdevice.c", &[]),
    ("models/memory.c", &[]),
    ("models/callbacks.c", &["-fexceptions"]),
    ("models/libm.c", QUAD),
    ("models/complex.c", QUAD),
    ("models/strings.cpp", &[]),
    ("models/containers.cpp", &[]),
    ("models/fortran/storage.c", &[]),
    ("models/fortran/rearrange.c", &[]),
    ("models/fortran/arithmetic.c", &[]),
    // From C++20 on, the headers leave none of the members of `std::string` to the library.
    ("models/streams.cpp", &["-std=c++20"]),
];
/// Makes glibc declare its functions of `__float128`.
const QUAD: &[&str] = &["-fgnuc-version=4.9"];

fn main() {
    let out = std::env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR");
    ["runtime", "plugin"].iter().for_each(|folder| println!("cargo:rerun-if-changed={folder}"));
    std::thread::scope(|scope| {
        scope.spawn(|| compile_plugin(Path::new(&out)));
        compile_runtime(Path::new(&out));
    });
}

fn run(command: &mut Command) -> String {
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.expect("building llgrad needs clang-22 and llvm-22-dev; scripts/setup installs them");
    assert!(output.status.success(), "{command:?} failed");
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// It links against no LLVM, and so uses that of its host.
fn compile_plugin(out: &Path) {
    run(Command::new("clang++-22")
        .args(run(Command::new("llvm-config-22").arg("--cxxflags")).split_whitespace())
        .args([
            "-O1",
            "-DNDEBUG",
            "-Wall",
            "-Werror",
            "-fno-rtti",
            "-fvisibility=hidden",
            "-fPIC",
            "-shared",
            "-s",
        ])
        .arg(concat!("-DLLGRAD_VERSION=\"", env!("CARGO_PKG_VERSION"), "\""))
        .args(["plugin/plugin.cpp", "-o"])
        .arg(out.join("plugin.so")));
}

fn compile_runtime(out: &Path) {
    for (source, flags) in SOURCES {
        let path = Path::new("runtime").join(source);
        run(Command::new("clang-22")
            .args(["-O2", "-fno-math-errno", "-Wall", "-Werror", "-c", "-emit-llvm"])
            .args(NEUTRAL)
            .args(*flags)
            .args(if OPTIMISED.contains(source) { &[] } else { AS_WRITTEN })
            .arg(&path)
            .arg("-o")
            .arg(out.join(path.file_name().expect("a file")).with_extension("bc")));
    }
}
