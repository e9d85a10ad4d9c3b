//! Compiles the C that llgrad puts into its users' modules to bitcode.

use std::path::Path;
use std::process::Command;

fn main() {
    let out = std::env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR");
    // The models keep their source's shape, so that no equality test folds before they are lifted.
    for (name, flags) in [("support", &[][..]), ("models", &["-Xclang", "-disable-llvm-passes"][..])] {
        let source = format!("runtime/{name}.c");
        println!("cargo:rerun-if-changed={source}");
        let status = Command::new("clang-22")
            .args(["-O2", "-fno-math-errno", "-Wall", "-Werror", "-c", "-emit-llvm", &source, "-o"])
            .arg(Path::new(&out).join(name).with_extension("bc"))
            // Leaves out the module flags, which must be the user's.
            .args([
                "-fno-pic",
                "-fno-direct-access-external-data",
                "-fno-asynchronous-unwind-tables",
                "-fno-ident",
            ])
            .args(flags)
            .status()
            .expect("building llgrad needs clang-22; scripts/setup installs it");
        assert!(status.success(), "cannot compile {source}");
    }
}
