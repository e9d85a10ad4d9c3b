//! Compiles the C and C++ that llgrad puts into its users' modules to bitcode.

use std::path::Path;
use std::process::Command;

/// The models keep their source's shape, so that no equality test folds before they are lifted.
const AS_WRITTEN: &[&str] = &["-Xclang", "-disable-llvm-passes", "-Xclang", "-mno-constructor-aliases"];
/// Leaves out the module flags, which must be the user's.
const NEUTRAL: &[&str] =
    &["-fno-pic", "-fno-direct-access-external-data", "-fno-asynchronous-unwind-tables", "-fno-ident"];

fn main() {
    let out = std::env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR");
    println!("cargo:rerun-if-changed=runtime");
    for source in ["support.c", "models/libc.c", "models/strings.cpp", "models/containers.cpp"] {
        let path = Path::new("runtime").join(source);
        let status = Command::new("clang-22")
            .args(["-O2", "-fno-math-errno", "-Wall", "-Werror", "-c", "-emit-llvm"])
            .args(NEUTRAL)
            .args(if source.starts_with("models") { AS_WRITTEN } else { &[] })
            .arg(&path)
            .arg("-o")
            .arg(Path::new(&out).join(path.file_name().expect("a file")).with_extension("bc"))
            .status()
            .expect("building llgrad needs clang-22; scripts/setup installs it");
        assert!(status.success(), "cannot compile {}", path.display());
    }
}
