//! The runner: `launch FILE.ptx JOB.json` launches one kernel, and prints the GPU and the times as JSON.
//!
//! `docs/cli.md` describes the job. Its paths start at the job's own folder.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use llgrad_launcher::description::Description;
use llgrad_launcher::{Argument, Gpu, Program, Shape};
use serde::Deserialize;
use serde::de::DeserializeOwned;

#[derive(Deserialize)]
struct Job {
    kernel: String,
    #[serde(flatten)]
    shape: Shape,
    arguments: Vec<Given>,
    #[serde(default)]
    repeats: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
enum Given {
    F32(f32),
    F64(f64),
    I32(i32),
    U32(u32),
    I64(i64),
    U64(u64),
    Bytes(Vec<u8>),
    /// It holds the bytes of `input`, and then so many `zeros`.
    Buffer {
        input: Option<PathBuf>,
        #[serde(default)]
        zeros: usize,
        output: Option<PathBuf>,
    },
}

impl Given {
    fn argument(&self, folder: &Path) -> Result<Argument> {
        Ok(match self {
            Self::F32(value) => Argument::Value(value.to_le_bytes().into()),
            Self::F64(value) => Argument::Value(value.to_le_bytes().into()),
            Self::I32(value) => Argument::Value(value.to_le_bytes().into()),
            Self::U32(value) => Argument::Value(value.to_le_bytes().into()),
            Self::I64(value) => Argument::Value(value.to_le_bytes().into()),
            Self::U64(value) => Argument::Value(value.to_le_bytes().into()),
            Self::Bytes(bytes) => Argument::Value(bytes.clone()),
            Self::Buffer { input, zeros, .. } => {
                let mut bytes = input.as_ref().map_or(Ok(Vec::new()), |input| read(&folder.join(input)))?;
                bytes.extend(std::iter::repeat_n(0, *zeros));
                Argument::Buffer(bytes)
            }
        })
    }
}

fn main() -> ExitCode {
    let Err(error) = run() else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}

fn run() -> Result<()> {
    let paths: Vec<PathBuf> = std::env::args_os().skip(1).map(Into::into).collect();
    let [ptx, job] = &paths[..] else { bail!("usage: launch FILE.ptx JOB.json") };
    let (folder, job): (_, Job) = (job.parent().unwrap_or(job), read_json(job)?);
    let mut arguments =
        job.arguments.iter().map(|given| given.argument(folder)).collect::<Result<Vec<_>>>()?;

    let Description { kernels, .. } = read_json(&ptx.with_extension("json"))?;
    let kernel = kernels.iter().find(|kernel| kernel.name == job.kernel);
    let kernel = kernel.with_context(|| format!("there is no kernel `{}`", job.kernel))?;
    let (wanted, given) = (kernel.parameters.len(), arguments.len());
    ensure!(wanted == given, "`{}` takes {wanted} arguments, but got {given}", kernel.name);
    for (parameter, argument) in kernel.parameters.iter().zip(&arguments) {
        let fits = match argument {
            Argument::Value(bytes) => bytes.len() as u64 == parameter.bytes,
            Argument::Buffer(_) => parameter.pointer,
        };
        ensure!(fits, "an argument does not have the type of its parameter, `{}`", parameter.name);
    }

    let gpu = Gpu::open()?;
    let program = Program::load(&gpu, &read_text(ptx)?)?;
    let shape = Shape { shared: kernel.dynamic_shared(job.shape.shared), ..job.shape };
    let milliseconds = program.run(&job.kernel, shape, &mut arguments, job.repeats)?;
    for (given, argument) in job.arguments.iter().zip(&arguments) {
        if let Given::Buffer { output: Some(output), .. } = given {
            std::fs::write(folder.join(output), argument.bytes())
                .with_context(|| format!("cannot write `{}`", output.display()))?;
        }
    }
    println!("{}", serde_json::json!({ "gpu": gpu.name, "milliseconds": milliseconds }));
    Ok(())
}

fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).with_context(|| format!("cannot read `{}`", path.display()))
}

fn read_text(path: &Path) -> Result<String> {
    Ok(String::from_utf8_lossy(&read(path)?).trim_start_matches('\u{feff}').into())
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_str(&read_text(path)?).with_context(|| format!("cannot read `{}`", path.display()))
}
