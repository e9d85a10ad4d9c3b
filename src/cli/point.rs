//! The arguments that `grad` and its kin share: a function, and the point at which to differentiate it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use inkwell::context::Context;
use inkwell::module::Module;
use llgrad::llvm::file;
use llgrad::llvm::prototype::{Parameter, Passing, Prototype};
use llgrad::llvm::raw::Val;
use llgrad_launcher::Shape;

use super::{Settings, device, function, kernels, launch};
use crate::driver::{Clang, Language, Scratch, execute, rust};
use crate::probe::array::Array;
use crate::probe::{Argument, Call, Entry, Probe};

const SOURCE_EXTENSIONS: [&str; 7] = ["c", "C", "cc", "cpp", "cxx", "c++", "rs"];

/// IR as the front end leaves it, with the names and types of parameters.
const DESCRIBED_IR: [&str; 8] = [
    "-O2",
    "-g",
    "-fstandalone-debug",
    "-fno-discard-value-names",
    "-Xclang",
    "-disable-llvm-passes",
    "-c",
    "-emit-llvm",
];

/// Says which derivatives a call needs.
type Choice = fn(&Call) -> Result<Vec<Entry>>;

#[derive(clap::Args)]
pub struct Args {
    /// C, C++, Rust or IR; for a kernel, CUDA too
    file: PathBuf,
    /// Its name in the source, or its symbol
    function: String,
    /// One per parameter: a number, a JSON array, or @FILE (JSON or .npy)
    #[arg(value_name = "ARG")]
    values: Vec<String>,
    /// The inputs, by name or index [default: all floats but the outputs]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    wrt: Option<Vec<String>>,
    /// An output buffer, weighted by a number, an array or @FILE [default seed: 1]
    #[arg(long, value_name = "NAME[=SEED]")]
    output: Vec<String>,
    /// Flags for clang or rustc, such as "-I include -std=c++20"
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    cflags: Option<String>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    launch: launch::Args,
    #[command(flatten)]
    settings: Settings,
}

/// Puts a space before a negative number, since clap would take `-1e-3` or `-.5` for options.
pub fn shield_number(arg: OsString) -> OsString {
    match arg.to_str() {
        Some(text) if text.starts_with('-') && text.parse::<f64>().is_ok() => format!(" {text}").into(),
        _ => arg,
    }
}

impl Args {
    /// Compiles the function with some derivatives.
    pub fn probe(&self, choose: Choice) -> Result<Probe> {
        let flags = super::split_flags(self.cflags.as_deref())?;
        if let Some(shape) = self.launch.shape() {
            return self.probe_kernel(shape, choose, &flags);
        }
        ensure!(!self.is("cu"), "only the kernels of such a file can be named here, with --grid and --block");
        let (clang, context) = (Clang::find(Language::of(&self.file))?, file::context());
        let module = self.load(&context, &clang, &flags)?;
        let mut call = self.call(function::find(&module, &self.function)?)?;
        ensure!(!call.is_kernel, "`{}` is a kernel; give its --grid and --block", self.function);
        call.prepare(&module, &choose(&call)?, &self.settings.options())?;
        Probe::build(call, &module, &clang, if self.is("rs") { &[] } else { &flags })
    }

    fn is(&self, extension: &str) -> bool {
        self.file.extension().is_some_and(|own| own == extension)
    }

    fn probe_kernel(&self, shape: Shape, choose: Choice, flags: &[String]) -> Result<Probe> {
        let (context, options) = (file::context(), self.settings.options());
        let (module, settings) = kernels::load(&context, &self.file, flags, self.launch.arch.as_deref())?;
        let target = function::find(&module, &self.function)?;
        kernels::require(target)?;
        let mut call = self.call(target)?;
        let is_flat = |argument: &&Argument| matches!(argument.ty.passing, Passing::Value | Passing::Pointer);
        if let Some(Argument { name, .. }) = call.arguments.iter().find(|argument| !is_flat(argument)) {
            bail!("`{name}` holds pointers, but a kernel is given only numbers and flat arrays");
        }
        let gpu = device::choose(self.launch.device.or(options.emulate.then_some(device::Device::Cpu)))?;
        call.prepare(&module, &choose(&call)?, &options)?;
        Probe::of_kernel(call, module, shape, &settings, gpu)
    }

    fn load<'c>(&self, context: &'c Context, clang: &Clang, flags: &[String]) -> Result<Module<'c>> {
        if !SOURCE_EXTENSIONS.iter().any(|source| self.is(source)) {
            return super::read_module(context, &self.file);
        }
        ensure!(self.file.exists(), "there is no file `{}`", self.file.display());
        let scratch = Scratch::new()?;
        if self.is("rs") {
            return super::read_module(context, Path::new(&rust::whole_ir(&self.file, flags, &scratch)?));
        }
        let bitcode = scratch.path("source.bc");
        let compile = |extra: &[&str]| {
            let mut command = clang.command(&[]);
            command
                .args(DESCRIBED_IR)
                .args(["-Qunused-arguments", "-Wno-unused-function"])
                .args(flags)
                .args(extra);
            execute(command.arg(&self.file).args(["-o", &bitcode]))?;
            super::read_module(context, Path::new(&bitcode))
        };
        let module = compile(&[])?;
        // clang leaves out static and inline functions that nothing calls. Keeping them all is slower.
        if function::matches(&module, &self.function).is_empty() {
            return compile(&["-femit-all-decls", "-w"]);
        }
        Ok(module)
    }

    fn call(&self, target: Val) -> Result<Call> {
        let name = &self.function;
        let Prototype { params, result } = Prototype::of(target).map_err(|unsupported| {
            anyhow!("cannot call `{name}`: {unsupported}; wrap it in a function of numbers and arrays")
        })?;
        let given = self.values.len();
        ensure!(
            params.iter().filter(|param| param.counts.is_none()).count() == given,
            "`{name}` takes one argument for each of ({}), but got {given}",
            names(&params)
        );

        let (mut arguments, mut texts) = (Vec::<Argument>::new(), self.values.iter());
        for Parameter { name, ty, counts } in params.iter().cloned() {
            let given = match (counts, arguments.last()) {
                (Some(item), Some(slice)) => length(&slice.value, item),
                _ => array(texts.next().expect("they were counted")),
            };
            let value = given.and_then(|array| {
                ensure!(
                    ty.passing != Passing::Value || array.shape.is_empty(),
                    "it takes one number, not an array"
                );
                ensure!(
                    ty.passing != Passing::Rows || array.shape.len() > 1,
                    "it takes rows, as in [[1, 2], [3, 4]]"
                );
                array.convert(ty.scalar)
            });
            let value = value.with_context(|| format!("bad argument for `{name}`"))?;
            arguments.push(Argument {
                name,
                ty,
                value,
                is_input: self.wrt.is_none() && ty.scalar.is_float(),
                seed: None,
            });
        }
        for output in &self.output {
            let (name, text) = output.split_once('=').unwrap_or((output, "1"));
            let argument = &mut arguments[float_parameter(&params, name)?];
            argument.seed = Some(seed(argument, text).with_context(|| format!("bad output `{name}`"))?);
            argument.is_input = false;
        }
        for name in self.wrt.iter().flatten() {
            arguments[float_parameter(&params, name.trim())?].is_input = true;
        }

        ensure!(
            arguments.iter().any(|argument| argument.is_input),
            "`{name}` has no float input to differentiate by"
        );
        ensure!(
            result.is_some_and(|scalar| scalar.is_float()) || !self.output.is_empty(),
            "`{name}` returns no float; name the buffer that it writes with --output"
        );
        Ok(Call { symbol: target.name(), arguments, result, narrows: false, is_kernel: target.is_kernel() })
    }
}

fn names(params: &[Parameter]) -> String {
    let named = params.iter().filter(|param| param.counts.is_none());
    named.map(|param| param.name.as_str()).collect::<Vec<_>>().join(", ")
}

/// That of a slice whose items have so many numbers each.
fn length(slice: &Array, item: usize) -> Result<Array> {
    ensure!(slice.values.len().is_multiple_of(item), "each of its items takes {item} numbers");
    Ok(Array::number((slice.values.len() / item) as f64))
}

/// The index of a parameter that the user gave by name or by index.
fn float_parameter(params: &[Parameter], name: &str) -> Result<usize> {
    let mut named = (0..params.len()).filter(|&index| params[index].counts.is_none());
    let index = params.iter().position(|param| param.name == name).or_else(|| named.nth(name.parse().ok()?));
    let Some(index) = index else {
        bail!("there is no parameter `{name}`, only {}", names(params));
    };
    ensure!(params[index].ty.scalar.is_float(), "`{name}` holds integers, which have no derivative");
    Ok(index)
}

fn seed(output: &Argument, text: &str) -> Result<Array> {
    ensure!(output.ty.passing != Passing::Value, "it is passed by value, so the function cannot write to it");
    let seed = array(text)?.convert(output.ty.scalar)?;
    if seed.shape.is_empty() {
        return Ok(output.value.filled(seed.values[0]));
    }
    let (given, wanted) = (seed.values.len(), output.value.values.len());
    ensure!(given == wanted, "its length is {wanted}, but its seed's is {given}");
    Ok(Array { shape: output.value.shape.clone(), values: seed.values })
}

/// Reads a number, JSON or `@FILE`.
fn array(text: &str) -> Result<Array> {
    let Some(path) = text.strip_prefix('@') else { return Array::from_text(text) };
    let bytes = super::read(Path::new(path))?;
    let is_npy = bytes.starts_with(b"\x93NUMPY");
    let array = if is_npy { Array::from_npy(&bytes) } else { Array::from_text(&super::text(&bytes)) };
    array.with_context(|| format!("cannot read `{path}`"))
}
