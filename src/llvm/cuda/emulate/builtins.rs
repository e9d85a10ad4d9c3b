//! Gives bodies to what a GPU provides: libdevice, NVVM's intrinsics, `printf` and the like.

use inkwell::module::Module;

use super::sites::{Sites, string};
use crate::llvm::cuda::SUFFIX;
use crate::llvm::cuda::link_libdevice;
use crate::llvm::emit::Emitter;
use crate::llvm::library::add_emulated_builtins;
use crate::llvm::raw::{Mod, Slot, Val, ValueKind};
use crate::refusal::demangle;

/// The functions of libdevice that libm has too, and runs faster. Each also has a form that ends in `f`.
const IN_LIBM: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp \
    exp10 exp2 expm1 fabs fdim floor fma fmax fmin fmod hypot j0 j1 jn ldexp lgamma log log10 log1p log2 \
    logb nearbyint nextafter pow remainder rint round scalbn sin sinh sqrt tan tanh tgamma trunc y0 y1 yn";

fn is_in_libm(name: &str) -> bool {
    IN_LIBM.split(' ').any(|known| matches!(name.strip_prefix(known), Some("" | "f")))
}

pub fn add_maths(module: &Module, libdevice: &[u8]) -> Result<(), String> {
    let raw = Mod::of(module);
    let wanted = || raw.functions().filter(|function| function.is_declaration());
    for function in wanted() {
        if let Some(name) = function.name().strip_prefix("__nv_").filter(|name| is_in_libm(name)) {
            function.replace_uses(raw.declare(name, function.value_type()));
            function.delete();
        }
    }
    if wanted().any(|function| function.name().starts_with("__nv_")) {
        link_libdevice(module, libdevice)?;
    }
    Ok(())
}

/// Cooperative groups keep their scratch in the shared memory that CUDA reserves for each block.
pub fn read_register(emit: &Emitter, name: &str) -> Option<Val> {
    (name == "reserved_smem_offset_1").then(|| emit.call_named(name, emit.module.int(32), &[]))
}

/// Redirects the calls of these functions. One that has no body stops the program if it is reached.
pub fn lower(module: &Module, functions: &[Val], sites: &mut Sites) -> Result<(), String> {
    let emit = Emitter::new(Mod::of(module));
    add_emulated_builtins(module)?;
    for call in functions.iter().flat_map(|function| function.instructions()).filter(|inst| inst.is_call()) {
        let Some(name) = builtin(call.callee()) else { continue };
        emit.before(call);
        let plain = name.trim_start_matches("llvm.nvvm.").replace(".ftz", "").replace('.', "_");
        let result = match emit.module.function(&format!("emulated_{plain}")) {
            Some(body) => call_body(&emit, call, body, sites),
            None => {
                let args = [sites.of_call(call), string(emit.module, &demangle(&name))];
                let stop = emit.call_named("llgrad_unsupported", emit.module.void(), &args);
                if call.ty().is_void() { stop } else { call.ty().poison() }
            }
        };
        call.replace_uses(result);
        call.erase();
    }
    Ok(())
}

/// The name or the text of a callee that the host lacks.
fn builtin(callee: Val) -> Option<String> {
    if callee.kind() == ValueKind::LLVMInlineAsmValueKind {
        let (text, _) = callee.assembly();
        return Some(text.split_whitespace().collect::<Vec<_>>().join(" ")).filter(|text| !text.is_empty());
    }
    let name = (callee.is_function() && callee.is_declaration()).then(|| callee.name())?;
    let is_portable = name.starts_with("llvm.") && !name.starts_with("llvm.nvvm.") && name != "llvm.trap";
    let is_ours = ["llgrad_access", "llgrad_access_local", "llgrad_fence"].contains(&name.as_str());
    (!is_portable && !is_ours && !is_in_libm(&name)).then(|| name.replace(SUFFIX, ""))
}

/// Follows the conventions that `runtime/emulator/device/builtins.c` states.
fn call_body(emit: &Emitter, call: Val, body: Val, sites: &mut Sites) -> Val {
    let out = call.ty().is_aggregate().then(|| emit.slot(call.ty()));
    let mut args: Vec<_> = out.into_iter().chain(call.arguments()).collect();
    args.extend((body.params().count() > args.len()).then(|| sites.of_call(call)));
    let args: Vec<_> =
        args.into_iter().zip(body.params()).map(|(arg, to)| emit.convert(arg, to.ty())).collect();
    let result = emit.call(body, &args);
    (0..args.len()).for_each(|index| result.copy_attributes(body, Slot::Param(index)));
    out.map_or(result, |out| emit.load(call.ty(), out))
}
