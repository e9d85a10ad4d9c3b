//! Describes the kernels and variables of device code, as a `struct image` of `runtime/emulator/interface.h`.

use indexmap::{IndexMap, IndexSet};
use llvm_sys::core::*;

use super::sites::{string, title};
use crate::llvm::cuda::SHARED;
use crate::llvm::emit::Emitter;
use crate::llvm::raw::{Linkage, Mod, Slot, Ty, Val};

pub const NAME: &str = "llgrad.image";

/// The unused bytes after each variable, so that an access beyond it meets no other.
const GAP: u64 = 2048;
const MOST_THREADS: i64 = 1024;

/// Afterwards the image is all that other modules can name, and no variable is in a GPU's address space.
pub fn add(module: Mod, architecture: &str) {
    let (defined, declared): (Vec<_>, Vec<_>) =
        module.variables().partition(|variable| !variable.is_declaration());
    for dynamic in declared.into_iter().filter(|variable| variable.ty().address_space() == SHARED) {
        replace(dynamic, dynamic_shared(module));
    }
    let (mut variables, mut shared) = (Vec::new(), IndexMap::new());
    for variable in defined {
        let is_shared = variable.ty().address_space() == SHARED;
        let (moved, row) = relocate(variable);
        variables.push(row);
        shared.extend(is_shared.then_some((moved, row)));
    }
    let architecture = architecture.trim_matches(|c: char| !c.is_ascii_digit()).parse().unwrap_or_default();
    let kernels = module.functions().filter(|function| function.is_kernel() && !function.is_declaration());
    let kernels: Vec<_> = kernels.map(|kernel| describe(kernel, architecture, &shared)).collect();
    let fields = [table(module, &kernels), table(module, &variables)].concat();
    module.add_variable(NAME, module.record(&fields)).set_linkage(Linkage::LLVMExternalLinkage);
}

pub fn dynamic_shared(module: Mod) -> Val {
    let name = c"llgrad_dynamic_shared";
    let declare = || Val(unsafe { LLVMAddGlobal(module.0, module.int(8).array(0).0, name.as_ptr()) });
    module.variable(&name.to_string_lossy()).unwrap_or_else(declare)
}

fn replace(variable: Val, with: Val) {
    variable.replace_uses(Val(unsafe { LLVMConstPointerCast(with.0, variable.ty().0) }));
    variable.delete();
}

/// Gives what takes the place of a variable, and its `struct variable`.
fn relocate(variable: Val) -> (Val, Val) {
    let (module, ty, space) = (variable.module(), variable.value_type(), variable.ty().address_space());
    let contents = variable.initializer().filter(|_| space != SHARED).unwrap_or(ty.zero());
    let moved = module.add_variable("", module.record(&[contents, module.int(8).array(GAP).zero()]));
    moved.set_alignment(variable.alignment().max(16));
    let ([symbol, name], own_name) = (names(variable), variable.name());
    let numbers =
        [module.size_of(ty), space.max(1).into()].map(|number| module.int(64).const_int(number as i64));
    replace(variable, moved);
    moved.set_name(&own_name);
    (moved, module.record(&[symbol, name, moved, numbers[0], numbers[1]]))
}

/// Makes a kernel an ordinary function, and gives its `struct kernel`.
fn describe(kernel: Val, architecture: i64, shared: &IndexMap<Val, Val>) -> Val {
    let module = kernel.module();
    let bounds = kernel.string_attribute("nvvm.maxntid");
    let most_threads =
        bounds.map_or(MOST_THREADS, |sizes| sizes.split(',').flat_map(str::parse::<i64>).product());
    let numbers = [most_threads, architecture].map(|number| module.int(64).const_int(number));
    let used: Vec<_> = reached(kernel).iter().filter_map(|global| shared.get(global).copied()).collect();
    kernel.set_kernel(false);
    kernel.set_linkage(Linkage::LLVMInternalLinkage);
    module.record(&[&names(kernel)[..], &[starter(kernel)], &numbers, &table(module, &used)].concat())
}

/// The constants that a function uses, directly or through others.
fn reached(function: Val) -> IndexSet<Val> {
    let (mut found, mut done) = (IndexSet::from([function]), 0);
    while let Some(&next) = found.get_index(done) {
        let users: Vec<_> = if next.is_function() { next.instructions().collect() } else { vec![next] };
        found.extend(users.into_iter().flat_map(Val::operands).filter(|operand| operand.is_constant()));
        done += 1;
    }
    found
}

/// A function that calls a kernel with the arguments of `cudaLaunchKernel`.
fn starter(kernel: Val) -> Val {
    let (module, emit) = (kernel.module(), Emitter::new(kernel.module()));
    let start = module.add_function("llgrad.start", Ty::function(module.void(), &[module.ptr()]));
    start.set_linkage(Linkage::LLVMInternalLinkage);
    emit.at_end(start.append_block());
    let list = start.params().next().expect("it has a parameter");
    let argument = |(index, param): (usize, Val)| {
        let address = emit.load(module.ptr(), emit.element(list, module.int(64).const_int(index as i64), 8));
        let is_copied = kernel.has_attribute(Slot::Param(index), "byval");
        if is_copied { emit.convert(address, param.ty()) } else { emit.load(param.ty(), address) }
    };
    let args: Vec<_> = kernel.params().enumerate().map(argument).collect();
    let call = emit.call(kernel, &args);
    (0..args.len()).for_each(|index| call.copy_attributes(kernel, Slot::Param(index)));
    // Inlined, the kernel might read a struct from the host's own copy.
    call.add_attribute(Slot::Function, "noinline", 0);
    emit.ret(&[]);
    start
}

/// The symbol, and the name for messages.
fn names(global: Val) -> [Val; 2] {
    [global.name(), title(&global.name())].map(|name| string(global.module(), &name))
}

/// The address of some rows, and their number.
fn table(module: Mod, rows: &[Val]) -> [Val; 2] {
    [module.add_variable("llgrad.rows", module.record(rows)), module.int(64).const_int(rows.len() as i64)]
}
