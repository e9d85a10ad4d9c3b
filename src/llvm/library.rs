//! The bitcode that llgrad carries: the support of derivatives, and bodies for library functions.

use inkwell::memory_buffer::MemoryBuffer;
use inkwell::module::Module;
use llvm_sys::comdat::LLVMSetComdat;
use llvm_sys::core::{LLVMDeleteFunction, LLVMGetFunctionCallConv, LLVMSetInstructionCallConv};

use super::emit::Emitter;
use super::raw::{Linkage, Mod, Opcode, Slot, Val};
use crate::ir::Math;
use crate::refusal::demangle;
use crate::rules::library::{self, REAL_PREFIX};

macro_rules! bitcode {
    ($name:literal) => {
        include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".bc"))
    };
}

const SUPPORT: &[u8] = bitcode!("support");
const CHECKPOINTS: &[u8] = bitcode!("checkpoints");
const REGISTRATION: &[u8] = bitcode!("register");
const EMULATED_BUILTINS: &[u8] = bitcode!("builtins");
const CUDA_HOST: &[u8] = bitcode!("host");
const CUDA_DEVICE: &[u8] = bitcode!("device");
const NESTED: &[u8] = bitcode!("nested");
/// Each with the start of the names that it may define.
const MODELS: &[(&str, &[u8])] = &[
    ("", bitcode!("memory")),
    ("", bitcode!("callbacks")),
    ("", bitcode!("libm")),
    ("", bitcode!("complex")),
    ("cu", bitcode!("cuda")),
    ("__nv_", bitcode!("libdevice")),
    (FORTRAN, bitcode!("storage")),
    (FORTRAN, bitcode!("rearrange")),
    (FORTRAN, bitcode!("arithmetic")),
    ("_Z", bitcode!("streams")),
    ("_Z", bitcode!("strings")),
    ("_Z", bitcode!("containers")),
];
const FORTRAN: &str = "_FortranA";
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

/// Adds the support code that is differentiated along with a nested derivative, if the module calls any.
pub fn add_nested_support(module: &Module) -> Result<(), String> {
    let is_wanted = |name| Mod::of(module).function(name).is_some_and(Val::is_declaration);
    let wanted = ["llgrad_note_side", "llgrad_wipe_side"].into_iter().any(is_wanted);
    if wanted { link(module, parse(NESTED, module)) } else { Ok(()) }
}

/// Resolves the names that only models use, and adds the support code if the module calls any.
pub fn add_support(module: &Module) -> Result<(), String> {
    let raw = Mod::of(module);
    for function in raw.functions().collect::<Vec<_>>() {
        let name = function.name();
        if let Some(real) = name.strip_prefix(REAL_PREFIX) {
            function.replace_uses(raw.declare(real, function.value_type()));
        } else if name == "llgrad_cuda_constant" {
            for call in function.users().collect::<Vec<_>>() {
                call.replace_uses(call.ty().zero());
                call.erase();
            }
        } else if name.starts_with(Math::Graft.name()) {
            for call in function.users().collect::<Vec<_>>() {
                call.replace_uses(call.operand(0));
                call.erase();
            }
        } else {
            continue;
        }
        unsafe { LLVMDeleteFunction(function.0) };
    }
    let is_support = |function: Val| function.is_declaration() && function.name().starts_with("llgrad_");
    let wants =
        |prefix| raw.functions().any(|function| is_support(function) && function.name().starts_with(prefix));
    if wants("llgrad_gpu_") {
        let device = parse(CUDA_DEVICE, module);
        super::cuda::adopt(&device, module);
        link(module, device)?;
    }
    if wants("llgrad_cuda_") {
        link(module, parse(CUDA_HOST, module))?;
    }
    if raw.function("llgrad_open").is_some_and(is_support) {
        link(module, parse(CHECKPOINTS, module))?;
    }
    if raw.functions().any(is_support) {
        link(module, parse(SUPPORT, module))?;
        raw.variable("llgrad_tape")
            .into_iter()
            .for_each(|tape| tape.set_linkage(Linkage::LLVMInternalLinkage));
    }
    Ok(())
}

/// Adds the code that hands a fat binary to CUDA's runtime.
pub fn add_registration(module: &Module) -> Result<(), String> {
    link(module, parse(REGISTRATION, module))
}

/// Adds the emulator's bodies for what a GPU provides.
pub fn add_emulated_builtins(module: &Module) -> Result<(), String> {
    link(module, parse(EMULATED_BUILTINS, module))
}

fn model_name(function: Val) -> String {
    format!("{MODEL_PREFIX}{}", library::usual_name(&function.name()))
}

/// The modules of models that stand for some of these functions, each with those functions.
pub fn models<'ctx>(module: &Module<'ctx>, functions: &[Val]) -> Vec<(Module<'ctx>, Vec<Val>)> {
    let from_library = |function: &&Val| {
        function.is_function() && (function.is_declaration() || library::is_closed_by_model(&function.name()))
    };
    let mut found = Vec::new();
    for &(start, bitcode) in MODELS {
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

/// Makes the code that names library functions, among these, name our bodies for them.
pub fn add_models(module: &Module, functions: &[Val]) -> Result<(), String> {
    let raw = Mod::of(module);
    for (models, modelled) in models(module, functions) {
        link(module, models)?;
        for function in modelled {
            let model = raw.function(&model_name(function)).expect("the models are linked");
            for user in function.users().filter(|user| user.is_instruction()).collect::<Vec<_>>() {
                substitute(user, function, model);
            }
        }
    }
    let is_named =
        |function: &Val, path| function.name().contains("write") && demangle(&function.name()) == path;
    if let Some(&write) = functions.iter().find(|function| is_named(function, library::RUST_WRITE.0))
        && let Some(model) = raw.functions().find(|function| is_named(function, library::RUST_WRITE.1))
    {
        write.replace_uses(model);
    }
    let formatters = functions.iter().filter(|function| library::formats_floats(&function.name()));
    formatters.for_each(|&function| make_floats_constant(raw, function));
    // The models call Rust's allocator by its plain names, which are mangled as the one they stand for.
    let names = functions.iter().map(|function| function.name());
    for prefix in names.filter_map(|name| name.strip_suffix("14___rust_realloc").map(str::to_owned)) {
        for plain in ["__rust_alloc", "__rust_dealloc"].into_iter().filter_map(|name| raw.function(name)) {
            let mangled =
                raw.declare(&format!("{prefix}{}_{}", plain.name().len(), plain.name()), plain.value_type());
            plain.users().for_each(|call| substitute(call, plain, mangled));
        }
    }
    Ok(())
}

/// Marks for inlining the calls of Fortran's models whose descriptors are all local, and says if there
/// are any. Their ranks and types then become constants, and most of a model falls away.
pub fn inline_on_local_descriptors(function: Val) -> bool {
    let is_local = |arg: Val| arg.is(Opcode::LLVMAlloca);
    let folds = |call: &Val| {
        call.is_call()
            && call.callee().name().strip_prefix(MODEL_PREFIX).is_some_and(|name| name.starts_with(FORTRAN))
            && call.arguments().next().is_some_and(is_local)
            && call.arguments().all(|arg| !arg.ty().is_pointer() || is_local(arg) || arg.is_constant())
    };
    let calls: Vec<_> = function.instructions().filter(folds).collect();
    calls.iter().for_each(|call| call.add_attribute(Slot::Function, "alwaysinline", 0));
    !calls.is_empty()
}

fn substitute(inst: Val, old: Val, new: Val) {
    for index in (0..inst.operands().count()).filter(|&index| inst.operand(index) == old) {
        inst.set_operand(index, new);
    }
    if inst.is_call() && inst.callee() == new {
        unsafe { LLVMSetInstructionCallConv(inst.0, LLVMGetFunctionCallConv(new.0)) };
    }
}

/// Takes the derivative off each float that a function is given or loads.
fn make_floats_constant(module: Mod, function: Val) {
    let (emit, insts) = (Emitter::new(module), function.instructions().collect::<Vec<_>>());
    let params =
        insts.first().into_iter().flat_map(|&first| function.params().map(move |param| (param, first)));
    let loads = insts.windows(2).filter(|pair| pair[0].is(Opcode::LLVMLoad));
    for (value, next) in params.chain(loads.map(|pair| (pair[0], pair[1]))) {
        let suffix = match value.ty().to_string().as_str() {
            "float" => "f",
            "double" => "",
            _ => continue,
        };
        emit.before(next);
        let (name, zero) = (format!("{}{suffix}", Math::Graft.name()), value.ty().zero());
        let constant = emit.call_named(&name, value.ty(), &[zero, zero]);
        for attribute in ["memory", "nounwind", "willreturn"] {
            constant.add_attribute(Slot::Function, attribute, 0);
        }
        value.replace_uses(constant);
        constant.set_operand(0, value);
    }
}
