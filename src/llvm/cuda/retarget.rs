//! Makes device code of a module that was compiled for the host, as Rust's must be.

use inkwell::module::Module;
use llvm_sys::core::LLVMSetPersonalityFn;

use super::ptx::aim_at_gpu;
use crate::llvm::emit::Emitter;
use crate::llvm::raw::{Linkage, Mod, Slot, Val};

/// Each exported function that returns nothing, and that nothing here uses, becomes a kernel.
pub fn retarget(module: &Module) -> Result<(), String> {
    let raw = Mod::of(module);
    aim_at_gpu(module, "", "")?;
    module.set_inline_assembly("");
    for function in raw.functions() {
        ["target-cpu", "target-features", "probe-stack"]
            .into_iter()
            .for_each(|key| function.remove_string_attribute(key));
        let name = function.name();
        if let Some(intrinsic) = name.strip_prefix("llgrad.nvvm.") {
            function.replace_uses(raw.declare(&format!("llvm.nvvm.{intrinsic}"), function.value_type()));
            function.delete();
        } else if !function.is_declaration() {
            unsafe { LLVMSetPersonalityFn(function.0, std::ptr::null_mut()) };
            if is_entry(function) {
                function.set_kernel(true);
            }
        } else if function.has_attribute(Slot::Function, "noreturn") && !name.starts_with("llvm.") {
            define_as_trap(function);
        }
    }
    crate::llvm::file::verify(module).or(Err("device code cannot throw or unwind".into()))
}

/// Rust also exports, under mangled names, what its other crates may inline.
fn is_entry(function: Val) -> bool {
    function.linkage() == Linkage::LLVMExternalLinkage
        && function.value_type().result().is_void()
        && function.users().next().is_none()
        && rustc_demangle::try_demangle(&function.name()).is_err()
}

/// A panic stops the kernel, and so fails the launch.
fn define_as_trap(function: Val) {
    let (module, emit) = (function.module(), Emitter::new(function.module()));
    emit.at_end(function.append_block());
    emit.call_named("llvm.trap", module.void(), &[]);
    emit.unreachable();
    function.set_linkage(Linkage::LLVMInternalLinkage);
    function.remove_attribute(Slot::Function, "noinline");
}
