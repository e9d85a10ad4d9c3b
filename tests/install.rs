//! Each route, from a copy of llgrad that is installed away from its sources.

mod common;

use common::{Project, repository};

const RUST: &str = "fn main() { println!(\"{}\", llgrad_api::derivative(|x: f64| x * x * x, 2.0)) }";

/// `bin` holds the programs. Nothing of an earlier run is in the cache.
fn try_each_route(project: &Project, bin: &str, cmake_flag: &str) {
    let toolkit = repository("target/cuda/nvidia/cu13");
    let run = |script: &str| {
        let variables = format!(
            "PATH=\"$PWD/{bin}:$PATH\" XDG_CACHE_HOME=\"$PWD/cache\" CUDA_HOME='{}'",
            toolkit.display()
        );
        project.run(&format!("export {variables}; unset CARGO_TARGET_DIR; {script}"))
    };
    project.write("main.rs", RUST);
    run(
        "cp -r \"$EXAMPLES/rosenbrock.c\" \"$EXAMPLES/fit.cpp\" \"$EXAMPLES/swish.cu\" \"$EXAMPLES/cmake\" .",
    );

    let report = run("llgrad doctor");
    assert!(report.contains(&format!("{bin}/cargo-llgrad")) && !report.contains("MISSING"), "{report}");
    assert!(run("llgrad grad rosenbrock.c rosenbrock '[-1, 2]' 2").ends_with("[396.0, 200.0]"));
    let kernel = run("llgrad grad swish.cu swish '[0, 2]' '[0, 0]' 0 2 --output y --grid 1 --block 32");
    assert!(kernel.contains("d/d x = [0.5, 0.5]"), "{kernel}");
    assert_eq!(run("clang++-22 $(llgrad config --cflags) -O2 fit.cpp && ./a.out"), run("llgrad run fit.cpp"));
    run(&format!(
        "cmake -S cmake -B build -DCMAKE_CXX_COMPILER=clang++-22 {cmake_flag}; cmake --build build"
    ));
    assert_eq!(run("cargo new -q demo; cp main.rs demo/src; cd demo; cargo llgrad init; cargo run -q"), "12");
}

#[test]
fn from_the_debian_package() {
    let project = Project::new(&[]);
    let script = repository("scripts/package");
    project
        .run(&format!("dpkg-deb -x \"$(LLGRAD=$(command -v llgrad) '{}' \"$PWD\")\" root", script.display()));
    try_each_route(&project, "root/usr/bin", "-DCMAKE_PREFIX_PATH=\"$PWD/root/usr\"");
    let completes =
        ". root/usr/share/bash-completion/completions/llgrad; COMP_WORDS=(llgrad doc); COMP_CWORD=1
        _llgrad llgrad doc llgrad; echo $COMPREPLY";
    assert_eq!(project.run(&format!("bash -c '{completes}'")), "doctor");
}

/// This builds the last commit from nothing.
#[test]
#[ignore = "takes minutes; scripts/test --exhaustive runs it"]
fn from_cargo_install() {
    let project = Project::new(&[]);
    project.run(&format!(
        "unset CARGO_TARGET_DIR; git clone -q '{}' llgrad-under-test
        cargo install --quiet --locked --git \"file://$PWD/llgrad-under-test\" --root root
        rm -rf llgrad-under-test \"${{CARGO_HOME:-$HOME/.cargo}}\"/git/*/llgrad-under-test-*",
        repository("").display()
    ));
    try_each_route(&project, "root/bin", "-Dllgrad_DIR=\"$(llgrad config --cmake-dir)\"");
}

#[test]
fn the_doctor_says_how_to_get_what_is_missing() {
    let (output, _) = Project::new(&[]).shell("LLGRAD_CLANG=no-clang RUSTC=no-rustc llgrad doctor");
    let report = String::from_utf8_lossy(&output.stdout);
    assert_eq!(output.status.code(), Some(1));
    assert!(
        report.contains("apt install clang-22") && report.contains("only for Rust: cannot find"),
        "{report}"
    );
}
