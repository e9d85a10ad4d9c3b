//! Rust on the stable toolchain: `cargo llgrad`, the wrapper of rustc, and single files.

#[path = "../common/mod.rs"]
mod common;

use common::{Project, repository, value_and_gradient};

const PROGRAM: &str = r#"
#[llgrad_api::autodiff_reverse(df, Duplicated, Active)]
fn f(x: &[f64]) -> f64 {
    x.iter().fold(1.0, |product, x| product * x)
}

fn main() {
    let mut dx = [0.0; 2];
    println!("{} {dx:?}", df(&[2.0, 3.0], &mut dx, 1.0));
}
"#;

/// Runs a script in a folder of the repository. All such builds share their dependencies.
fn run_in(folder: &str, script: &str) -> String {
    let (folder, target) = (repository(folder), env!("CARGO_TARGET_TMPDIR"));
    Project::new(&[])
        .run(&format!("cd '{}'; export CARGO_TARGET_DIR='{target}/cargo'; {script}", folder.display()))
}

#[test]
fn a_workspace() {
    for (flag, profile) in [("", "debug"), ("--release", "release")] {
        let report = run_in("tests/cargo/workspace", &format!("cargo llgrad test --locked {flag}"));
        assert!(
            report.contains("test nesting ... ok") && report.contains("energy (line 3) ... ok"),
            "{report}"
        );

        run_in("tests/cargo/workspace", &format!("cargo llgrad build --locked {flag}"));
        let main = "#include <stdio.h>\ndouble slope(double);\nint main(void) { printf(\"%g\", slope(3)); }";
        for library in ["libmodel.so", "libmodel.a"] {
            let library = format!("{}/cargo/{profile}/{library}", env!("CARGO_TARGET_TMPDIR"));
            assert_eq!(
                Project::new(&[("main.c", main)]).run(&format!("cc main.c '{library}' -lm && ./a.out")),
                "6"
            );
        }
    }
}

#[test]
fn the_examples_and_those_of_the_documentation() {
    let printed = run_in(
        "examples/rust",
        "for name in fit pendulum; do cargo llgrad run --locked --example $name; done",
    );
    assert!(
        printed.contains("amplitude 2.000, rate 0.500") && printed.contains("hits the target"),
        "{printed}"
    );
    let report = run_in("examples/rust", "cargo llgrad test --locked --doc -p llgrad-api");
    assert!(report.contains("10 passed"), "{report}");
}

#[test]
fn from_a_new_project_to_a_gradient() {
    let project = Project::new(&[("main.rs", PROGRAM)]);
    let cargo = |script: &str| format!("cd 'mon été'; unset CARGO_TARGET_DIR; {script}");
    project.run("cargo new --quiet --name demo 'mon été'; cp main.rs 'mon été/src'; mkdir 'mon été/.cargo'");
    project.write(
        "mon été/.cargo/config.toml",
        "\u{feff}# Mine.\r\n[build]\r\nrustflags = ['-Ctarget-cpu=native']\r\n",
    );
    let printed =
        project.run(&cargo("cargo llgrad init; cargo llgrad init; cargo run; cat .cargo/config.toml"));
    assert!(
        printed.starts_with("6 [3.0, 2.0]\n# Mine.") && printed.contains("target-cpu=native"),
        "{printed}"
    );

    project.write("mon été/src/main.rs", PROGRAM.replace("product * x", "product + x"));
    assert_eq!(project.run(&cargo("cargo run")), "6 [1.0, 1.0]");

    project.run(&cargo("rm .cargo/config.toml; cargo check"));
    let (output, errors) = project.shell(&cargo("cargo build"));
    assert!(!output.status.success() && errors.contains("run `cargo llgrad init` once"), "{errors}");

    let wrapped =
        "RUSTC_WRAPPER=llgrad RUSTFLAGS='-C llvm-args=-llgrad -Cllvm-args=-llgrad-explain' cargo run 2>&1";
    let printed = project.run(&cargo(wrapped));
    assert!(printed.contains("remark: the gradient of") && printed.ends_with("6 [1.0, 1.0]"), "{printed}");
}

#[test]
fn single_files() {
    let functions = "\u{feff}#![allow(unused)]\r
        fn loss(points: &[[f32; 2]], n: usize, weight: f64) -> f64 { weight * f64::from(points[n][0] * points[n][1]) }\r
        mod inner { pub fn scale(x: &[f64; 2], y: &mut [f64]) { for (y, x) in y.iter_mut().zip(x) { *y = x * x } } }";
    let project = Project::new(&[("main.rs", PROGRAM), ("my loss.rs", functions)]);
    assert_eq!(project.run("llgrad run main.rs"), "6 [3.0, 2.0]");
    let found = value_and_gradient(&project, "'my loss.rs' loss '[[1, 2], [3, 4]]' 1 2");
    assert_eq!(found, [24.0, 0.0, 0.0, 8.0, 6.0, 12.0]);
    project.run("llgrad check 'my loss.rs' inner::scale '[1, 2]' '[0, 0]' --output y");
}

#[test]
fn mistakes_are_explained() {
    let project = Project::new(&[]);
    let fails = |code: &str, message| {
        project.write("main.rs", format!("use llgrad_api::*;\n{code}"));
        let (output, errors) = project.shell("llgrad run main.rs -g");
        assert!(!output.status.success() && errors.contains(message), "{errors}");
    };
    fails("#[autodiff_reverse(df, Active, Active)] fn f(x: &f64) -> f64 { *x }", "takes Duplicated");
    fails("#[autodiff_forward(df, Dual)] fn f(x: f64) -> f64 { x }", "and one for the result");
    fails(
        "struct P(f64); fn main() { gradient(|p| p.0, &P(1.0)); }",
        "#[derive(llgrad_api::Differentiable)]",
    );
    fails(
        "unsafe extern \"C\" { safe fn mystery(x: f64) -> f64; }\nfn main() { derivative(|x| mystery(x), 1.0); }",
        "cannot differentiate `mystery`, which has no body here\n --> main.rs:3:28",
    );

    project.write("rustc-next", "#!/bin/sh\necho 'rustc 1.99.0\nLLVM version: 23.1.0'");
    project
        .fails("chmod +x rustc-next; llgrad ./rustc-next -Cllvm-args=-llgrad main.rs", "rustup override set");
}
