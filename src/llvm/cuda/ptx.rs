//! Turns a module of device code into PTX.

use inkwell::module::Module;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{FileType, TargetMachine, TargetTriple};
use llvm_sys::core::{LLVMGetFastMathFlags, LLVMSetFastMathFlags};
use llvm_sys::{LLVMFastMathAllowContract, LLVMFastMathApproxFunc};
use serde::{Deserialize, Serialize};

use super::{DEVICE, link_libdevice};
use crate::llvm::file;
use crate::llvm::machine::{machine_for, run_passes};
use crate::llvm::raw::{Mod, Opcode, TypeKind, Val};

pub struct Target<'a> {
    /// Such as `sm_90`.
    pub architecture: &'a str,
    /// Ten times the version of PTX.
    pub version: u32,
    /// The bitcode of CUDA's maths library.
    pub libdevice: &'a [u8],
    pub arithmetic: Arithmetic,
    /// Whether the PTX names its source lines, for profilers.
    pub line_numbers: bool,
}

/// The departures from nvcc's default arithmetic. All but `unfused` concern only `float`.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Arithmetic {
    pub flushes_subnormals: bool,
    pub approximate_division: bool,
    pub approximate_root: bool,
    /// Whether `expf` is `__expf`, and so on.
    pub approximate_functions: bool,
    /// Whether a product and a sum are rounded apart.
    pub unfused: bool,
}

impl Arithmetic {
    pub const FAST: Self = Self {
        flushes_subnormals: true,
        approximate_division: true,
        approximate_root: true,
        approximate_functions: true,
        unfused: false,
    };
}

pub fn ptx(module: &Module, target: &Target) -> Result<String, String> {
    let features = format!("+ptx{}", target.version);
    let module = &with_only_lines(module, target.line_numbers)?;
    let machine = aim_at_gpu(module, target.architecture, &features)?;
    let raw = Mod::of(module);
    if target.arithmetic.approximate_functions {
        call_fast_functions(raw);
    }
    link_libdevice(module, target.libdevice)?;
    for function in raw.functions().filter(|function| !function.is_declaration()) {
        [DEVICE, "tune-cpu", "frame-pointer"]
            .into_iter()
            .for_each(|key| function.remove_string_attribute(key));
        function.add_string_attribute("target-cpu", target.architecture);
        function.add_string_attribute("target-features", &features);
        function.allow_optimisation();
        target.arithmetic.apply(function);
    }
    module
        .run_passes("default<O3>", &machine, PassBuilderOptions::create())
        .map_err(|error| error.to_string())?;
    let text =
        machine.write_to_memory_buffer(module, FileType::Assembly).map_err(|error| error.to_string())?;
    Ok(String::from_utf8_lossy(text.as_slice()).trim_end_matches('\0').to_owned())
}

/// Gives a module the triple and the layout of a GPU.
pub(super) fn aim_at_gpu(module: &Module, cpu: &str, features: &str) -> Result<TargetMachine, String> {
    module.set_triple(&TargetTriple::create("nvptx64-nvidia-cuda"));
    let machine = machine_for(Mod::of(module), cpu, features)?;
    module.set_data_layout(&machine.get_target_data().get_data_layout());
    Ok(machine)
}

/// A copy with no debug information, or with the one kind that `ptxas` takes in optimised code.
fn with_only_lines<'c>(module: &Module<'c>, keeps_lines: bool) -> Result<Module<'c>, String> {
    if !keeps_lines {
        module.strip_debug_info();
        return Ok(super::copy_of(module));
    }
    run_passes(module, "strip-nonlinetable-debuginfo")?;
    // The C API cannot change a compile unit.
    let text = module.print_to_string().to_string();
    let lines = text.lines().map(|line| match line.contains("= distinct !DICompileUnit(") {
        true => line.replace("emissionKind: LineTablesOnly", "emissionKind: DebugDirectivesOnly") + "\n",
        false => format!("{line}\n"),
    });
    file::parse_beside(module, String::from_iter(lines).as_bytes(), "device")
        .map_err(|error| error.to_string())
}

fn call_fast_functions(module: Mod) {
    for name in ["sinf", "cosf", "tanf", "sincosf", "logf", "log2f", "log10f", "expf", "exp10f", "powf"] {
        if let Some(exact) = module.function(&format!("__nv_{name}")) {
            exact.replace_uses(module.declare(&format!("__nv_fast_{name}"), exact.value_type()));
        }
    }
}

impl Arithmetic {
    fn apply(self, function: Val) {
        if self.flushes_subnormals {
            function.add_string_attribute("denormal-fp-math-f32", "preserve-sign,preserve-sign");
        }
        // As under nvcc, libdevice's products and sums may fuse. Its intrinsics mark those that must not.
        let fuses =
            !self.unfused && ["__nv", "__internal"].iter().any(|start| function.name().starts_with(start));
        let allow =
            |inst: Val, flag| unsafe { LLVMSetFastMathFlags(inst.0, LLVMGetFastMathFlags(inst.0) | flag) };
        for inst in function.instructions() {
            match inst.opcode() {
                Some(Opcode::LLVMFAdd | Opcode::LLVMFSub | Opcode::LLVMFMul) if fuses => {
                    allow(inst, LLVMFastMathAllowContract);
                }
                Some(Opcode::LLVMFDiv)
                    if self.approximate_division
                        && inst.ty().scalar().kind() == TypeKind::LLVMFloatTypeKind =>
                {
                    allow(inst, LLVMFastMathApproxFunc);
                }
                Some(Opcode::LLVMCall) if let Some(answer) = self.answer(inst) => {
                    inst.replace_uses(inst.ty().const_int(answer.into()));
                    inst.erase();
                }
                _ => {}
            }
        }
    }

    /// libdevice asks for these settings by calls, to which LLVM would answer no.
    fn answer(self, inst: Val) -> Option<bool> {
        let asks = inst.callee().name() == "__nvvm_reflect";
        match asks.then(|| inst.operand(0).without_casts().as_text())??.as_str() {
            "__CUDA_FTZ" => Some(self.flushes_subnormals),
            "__CUDA_PREC_DIV" => Some(!self.approximate_division),
            "__CUDA_PREC_SQRT" => Some(!self.approximate_root),
            _ => None,
        }
    }
}
