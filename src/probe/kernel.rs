//! Launches a kernel and its derivatives: through cust on a GPU, or from `runner.c` in the emulator.

use anyhow::{Error, Result};
use inkwell::module::Module;
use llgrad::llvm::prototype::Passing;
use llgrad::llvm::raw::Mod;
use llgrad::llvm::{cuda, file};
use llgrad::options::Options;
use llgrad_launcher::description::with_shadow;
use llgrad_launcher::{Argument, Gpu, Program, Shape};

use super::Call;
use super::runner::{self, Entry, Runner, Slot};
use crate::driver::cuda::Settings;
use crate::driver::{self, Clang, Language, Scratch, execute};

/// The kernel or one of its derivatives.
pub struct Launch {
    entry: Entry,
    symbol: String,
    shape: Shape,
}

impl Launch {
    /// Those that a module has.
    pub fn all(call: &Call, module: &Module, shape: Shape) -> Vec<Self> {
        let launch = |entry| {
            let symbol = call.symbol_of(entry);
            let is_doubled = Mod::of(module).function(&symbol)?.has_shared_shadow();
            let shared = if is_doubled { with_shadow(shape.shared) } else { shape.shared };
            Some(Self { entry, symbol, shape: Shape { shared, ..shape } })
        };
        Entry::ALL.into_iter().filter_map(launch).collect()
    }
}

pub struct OnGpu {
    gpu: Gpu,
    ptx: String,
    launches: Vec<Launch>,
}

impl OnGpu {
    pub fn build(gpu: Gpu, module: &Module, mut launches: Vec<Launch>, settings: &Settings) -> Result<Self> {
        let symbols: Vec<_> = launches.iter().map(|launch| launch.symbol.clone()).collect();
        let symbols = cuda::keep(module, &symbols).map_err(Error::msg)?;
        launches.iter_mut().zip(symbols).for_each(|(launch, symbol)| launch.symbol = symbol);
        let ptx = settings.ptx(module)?;
        // Where `ptxas` says why, the driver would only call the PTX invalid.
        settings.assemble(&ptx, settings.architecture(), &Scratch::new()?)?;
        Ok(Self { gpu, ptx, launches })
    }

    /// Loads the PTX afresh, so that no call sees what another left in its variables.
    pub fn call(&self, entry: Entry, slots: &mut [Slot]) -> Result<()> {
        let launch = self.launches.iter().find(|launch| launch.entry == entry).expect("it was prepared");
        let argument = |Slot { ty, array, .. }: &Slot| match ty.passing {
            Passing::Value => Argument::Value(array.encode(ty.scalar)),
            _ => Argument::Buffer(array.encode(ty.scalar)),
        };
        let mut arguments: Vec<_> = slots.iter().map(argument).collect();
        Program::load(&self.gpu, &self.ptx)?.run(&launch.symbol, launch.shape, &mut arguments, 0)?;
        for (slot, argument) in slots.iter_mut().zip(arguments) {
            slot.array.decode(slot.ty.scalar, argument.bytes());
        }
        Ok(())
    }
}

/// Makes `runner.c` the host's half of a CUDA program, and builds that for the emulator.
pub fn emulated(device: Module, launches: &[Launch], settings: &Settings) -> Result<Runner> {
    let scratch = Scratch::new()?;
    let source = [runner::SOURCE, include_bytes!("launch.c"), table(launches).as_bytes()].concat();
    let (source, bitcode) = (scratch.write("runner.c", &source)?, scratch.path("runner.bc"));
    let flags = ["-w", "-DKERNELS", "-c", "-emit-llvm", &source, "-o", &bitcode];
    execute(Clang::find(Language::C)?.command(&[]).args(flags))?;

    let host = file::parse_beside(&device, &std::fs::read(&bitcode)?, "runner")?;
    let twin = |Launch { entry, symbol, .. }: &Launch| {
        (Mod::of(&host).variable(entry.symbol()).expect("the table has it"), symbol.clone())
    };
    cuda::join(&host, device, &Vec::from_iter(launches.iter().map(twin)))?;
    settings.with_target(|target| cuda::emulate(&host, target))?;

    let (bitcode, program) = (scratch.write("program.bc", &file::bitcode(&host))?, scratch.path("runner"));
    let toolkit = format!("--cuda-path={}", settings.toolkit()?.root.display());
    let args = ["-w", "-O2", &toolkit, &bitcode, "-o", &program].map(String::from);
    driver::build(Language::Cxx, &args, &Options { emulate: true, ..Options::default() })?;
    Ok(Runner::new(program, scratch, true))
}

/// The definitions that `launch.c` needs.
fn table(launches: &[Launch]) -> String {
    let list = |[x, y, z]: [u32; 3]| format!("{{{x}, {y}, {z}}}");
    let (mut twins, mut rows) = (String::new(), String::new());
    for Launch { entry, shape: Shape { grid, block, shared }, .. } in launches {
        let (index, twin) = (*entry as u8, entry.symbol());
        twins += &format!("char {twin};\n");
        rows += &format!("[{index}] = {{&{twin}, {}, {}, {shared}}},\n", list(*grid), list(*block));
    }
    format!("{twins}const Launch launches[] = {{\n{rows}}};\n")
}
