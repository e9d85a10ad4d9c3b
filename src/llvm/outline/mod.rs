//! Moves the code of a huge function into pieces, which it calls in turn.
//!
//! LLVM's time grows with the square of a function's length, in many passes and in code generation.
//! The pieces do the same operations in the same order, and share values through a frame on the stack.

mod plan;
mod rebuild;

use llvm_sys::LLVMTailCallKind::LLVMTailCallKindMustTail;
use llvm_sys::core::LLVMGetTailCallKind;

use self::plan::Plan;
use super::machine::run_passes_on;
use super::raw::{Mod, Opcode, Slot, TypeKind, Val};

/// The number of instructions, on one path through a function, beyond which it is split.
const HUGE: usize = 10_000;

/// Takes the variables of a function that may be huge out of memory. That shortens it, and loses no derivative.
pub fn promote(module: Mod, function: Val) -> Result<(), String> {
    if is_candidate(function) { run_passes_on(module, function, "mem2reg") } else { Ok(()) }
}

/// Splits a function if it is huge.
pub fn split(module: Mod, function: Val) -> Result<(), String> {
    if is_candidate(function) {
        run_passes_on(module, function, "lower-expect,simplifycfg,loop-simplify")?;
        let mut plan = Plan::new(function);
        if plan.longest_path() > HUGE {
            plan.choose_pieces();
            rebuild::rebuild(module, function, &plan);
        }
    }
    Ok(())
}

fn is_candidate(function: Val) -> bool {
    function.instructions().count() > HUGE && !function.is_on_device() && can_split(function)
}

/// Whether a function may be optimised, and nothing in it relies on its blocks or on having one frame.
fn can_split(function: Val) -> bool {
    let is_fixed = |inst: Val| match inst.opcode() {
        _ if inst.ty().kind() == TypeKind::LLVMTokenTypeKind => true,
        _ if super::unwieldy::refuse_in(inst).is_err() => true,
        Some(Opcode::LLVMIndirectBr | Opcode::LLVMCallBr) => true,
        Some(Opcode::LLVMCall) if unsafe { LLVMGetTailCallKind(inst.0) } == LLVMTailCallKindMustTail => true,
        _ => inst.is_call() && inst.has_attribute(Slot::Function, "returns_twice"),
    };
    let marks = ["optnone", "naked", "presplitcoroutine", "strictfp"];
    !marks.iter().any(|mark| function.has_attribute(Slot::Function, mark))
        && !function.blocks().any(|block| block.users().any(Val::is_constant))
        && !function.instructions().any(is_fixed)
}
