//! The runner and the cust example, against a mock of the driver. `cargo test` builds both.

use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

/// A folder with the mock, and with what `llgrad ptx` would make of `examples/swish.cu`.
struct Bench(TempDir);

impl Bench {
    fn new() -> Self {
        let bench = Self(TempDir::with_prefix("é b").unwrap());
        let mut compiler = Command::new("clang-22");
        compiler.args(["-shared", "-fPIC", "tests/mock_driver.c", "-lm", "-o"]);
        assert!(compiler.arg(bench.0.path().join("libcuda.so.1")).status().unwrap().success());
        bench.write("swish.ptx", ".entry swish_reverse(");
        bench.write("swish.json", include_str!("swish.json"));
        bench.write("x", [0_f32, 2.0].map(f32::to_le_bytes).concat());
        bench.write("ones", [1_f32; 2].map(f32::to_le_bytes).concat());
        bench
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.0.path().join(name), contents).unwrap();
    }

    fn floats(&self, name: &str) -> Vec<f32> {
        let bytes = std::fs::read(self.0.path().join(name)).unwrap();
        bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect()
    }

    /// What an example prints, or else its error.
    fn example(&self, name: &str, args: &[&str], mock: &[(&str, &str)]) -> Result<String, String> {
        let program =
            std::env::current_exe().unwrap().parent().unwrap().with_file_name("examples").join(name);
        let mut command = Command::new(program);
        command.args(args).current_dir(&self.0).env("LD_LIBRARY_PATH", ".").envs(mock.iter().copied());
        let output = command.output().expect("`cargo build --examples` builds it");
        let text = |bytes| String::from_utf8(bytes).unwrap();
        if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
    }

    /// Runs the gradient at beta = 0, with some of the job's fields changed.
    fn launch(&self, changes: Value, mock: &[(&str, &str)]) -> Result<String, String> {
        let mut job = json!({
            "kernel": "swish_reverse", "grid": [1, 1, 1], "block": [32, 1, 1],
            "arguments": [
                {"buffer": {"input": "x"}}, {"buffer": {"zeros": 8, "output": "dx"}},
                {"buffer": {"zeros": 8, "output": "y"}}, {"buffer": {"input": "ones"}},
                {"f32": 0}, {"i32": 2}, {"buffer": {"zeros": 4, "output": "dbeta"}},
            ],
        });
        job.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        self.write("job.json", format!("\u{feff}{job}\r\n"));
        self.example("launch", &["swish.ptx", "job.json"], mock)
    }
}

#[test]
fn the_runner_writes_the_first_results_and_times_the_rest() {
    let bench = Bench::new();
    let printed = bench.launch(json!({"repeats": 2, "shared": 100_000}), &[]);
    assert_eq!(printed.unwrap().trim(), r#"{"gpu":"Mock H100","milliseconds":[0.25,0.25]}"#);
    assert_eq!(["y", "dx", "dbeta"].map(|name| bench.floats(name)), [&[0.0, 1.0][..], &[0.5, 0.5], &[1.0]]);
}

#[test]
fn failures_name_their_cause() {
    let bench = Bench::new();
    let fails = |changes, mock: &[_], cause: &str| {
        let error = bench.launch(changes, mock).unwrap_err();
        assert!(error.contains(cause), "{error}");
    };
    fails(json!({}), &[("MOCK_INIT", "100")], "cannot open a GPU: no CUDA-capable device");
    fails(json!({}), &[("MOCK_LOAD", "222")], "the driver is older");
    fails(json!({}), &[("MOCK_SYNCHRONIZE", "700")], "cannot run `swish_reverse`: an illegal memory access");
    fails(json!({}), &[("MOCK_SYNCHRONIZE", "914")], "unknown error (CUDA error 914)");
    fails(json!({"block": [32, 32, 1]}), &[], "with its 128 registers each");
    fails(json!({"kernel": "other"}), &[], "there is no kernel `other`");
    fails(json!({"arguments": []}), &[], "takes 7 arguments, but got 0");
    fails(json!({"arguments": vec![json!({"f32": 1}); 7]}), &[], "the type of its parameter, `x`");

    let doubled = include_str!("swish.json").replace("shared\": false", "shared\": true");
    bench.write("swish.json", doubled);
    fails(json!({"shared": 120_001}), &[], "needs 240032 bytes of shared memory");
    bench.write("libcuda.so.1", "");
    fails(json!({}), &[], "NVIDIA's driver is not installed");
}

#[test]
fn the_cust_example_prints_its_gradient() {
    let printed = Bench::new().example("swish_cust", &["swish.ptx"], &[]).unwrap();
    assert_eq!(printed, "d/d x = [-0.0413, 0.5000, 1.0413, 1.0881]\nd/d beta = [0.4790]\n");
}
