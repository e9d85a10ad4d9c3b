//! The bitcode that llgrad carries: the support of derivatives, and bodies for library functions.

use inkwell::memory_buffer::MemoryBuffer;
use inkwell::module::Module;
use llvm_sys::comdat::LLVMSetComdat;
use llvm_sys::core::{LLVMGetFunctionCallConv, LLVMSetInstructionCallConv};

use super::raw::{Linkage, Mod, Val};
use crate::rules::library::plain_name;

macro_rules! bitcode {
    ($name:literal) => {
        include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".bc"))
    };
}

const SUPPORT: &[u8] = bitcode!("support");
/// Each with the start of the names that it may define.
const MODELS: [(&str, &[u8]); 3] =
    [("_Z", bitcode!("strings")), ("_Z", bitcode!("containers")), ("", bitcode!("libc"))];
const MODEL_PREFIX: &str = "llgrad_model_";

fn parse<'ctx>(bitcode: &[u8], beside: &Module<'ctx>) -> Module<'ctx> {
    let buffer = MemoryBuffer::create_from_memory_range_copy(bitcode, "llgrad");
    Module::parse_bitcode_from_buffer(&buffer, beside.get_context())
        .expect("the bitcode was built for this LLVM")
}

fn definitions(module: &Module) -> impl Iterator<Item = Val> + use<> {
    Mod::of(module).functions().filter(|function| !function.is_declaration() && !function.is_local())
}

/// Links in a module of ours, for the other's target, as internal functions.
fn link<'ctx>(module: &Module<'ctx>, ours: Module<'ctx>) -> Result<(), String> {
    ours.set_triple(&module.get_triple());
    ours.set_data_layout(&module.get_data_layout());
    let names: Vec<_> = definitions(&ours).map(Val::name).collect();
    for function in Mod::of(&ours).functions() {
        ["target-cpu", "target-features", "tune-cpu"]
            .into_iter()
            .for_each(|key| function.remove_string_attribute(key));
    }
    module.link_in_module(ours).map_err(|error| error.to_string())?;
    let linked = names.iter().filter_map(|name| Mod::of(module).function(name));
    linked.for_each(|function| function.set_linkage(Linkage::LLVMInternalLinkage));
    Ok(())
}

/// Adds the support code, if the module calls any.
pub fn add_support(module: &Module) -> Result<(), String> {
    let is_support = |function: Val| function.is_declaration() && function.name().starts_with("llgrad_");
    if Mod::of(module).functions().any(is_support) { link(module, parse(SUPPORT, module)) } else { Ok(()) }
}

fn model_name(function: Val) -> String {
    format!("{MODEL_PREFIX}{}", plain_name(&function.name()))
}

/// The modules of models that stand for some of these functions, each with those functions.
pub fn models<'ctx>(module: &Module<'ctx>, functions: &[Val]) -> Vec<(Module<'ctx>, Vec<Val>)> {
    let from_library = |function: &&Val| function.is_function() && function.is_declaration();
    let mut found = Vec::new();
    for (start, bitcode) in MODELS {
        let mut wanted: Vec<_> = functions
            .iter()
            .filter(from_library)
            .copied()
            .filter(|function| function.name().starts_with(start))
            .collect();
        if wanted.is_empty() {
            continue;
        }
        let models = parse(bitcode, module);
        for model in definitions(&models).filter(|model| !model.name().starts_with(MODEL_PREFIX)) {
            unsafe { LLVMSetComdat(model.0, std::ptr::null_mut()) };
            model.set_name(&model_name(model));
            model.set_linkage(Linkage::LLVMExternalLinkage);
        }
        let model = |function: Val| Mod::of(&models).function(&model_name(function));
        wanted.retain(|&function| {
            model(function).is_some_and(|model| model.value_type() == function.value_type())
        });
        found.extend((!wanted.is_empty()).then_some((models, wanted)));
    }
    found
}

/// Makes the calls of library functions, among these, call our bodies for them.
pub fn add_models(module: &Module, functions: &[Val]) -> Result<(), String> {
    let raw = Mod::of(module);
    for (models, modelled) in models(module, functions) {
        link(module, models)?;
        for function in modelled {
            let model = raw.function(&model_name(function)).expect("the models are linked");
            function
                .users()
                .filter(|user| user.is_call() && user.callee() == function)
                .for_each(|call| redirect(call, model));
        }
    }
    // The models call Rust's allocator by its plain names, which are mangled as the one they stand for.
    let names = functions.iter().map(|function| function.name());
    for prefix in names.filter_map(|name| name.strip_suffix("14___rust_realloc").map(str::to_owned)) {
        for plain in ["__rust_alloc", "__rust_dealloc"].into_iter().filter_map(|name| raw.function(name)) {
            let mangled =
                raw.declare(&format!("{prefix}{}_{}", plain.name().len(), plain.name()), plain.value_type());
            plain.users().for_each(|call| redirect(call, mangled));
        }
    }
    Ok(())
}

fn redirect(call: Val, callee: Val) {
    call.set_operand(call.operands().count() - 1, callee);
    unsafe { LLVMSetInstructionCallConv(call.0, LLVMGetFunctionCallConv(callee.0)) };
}
