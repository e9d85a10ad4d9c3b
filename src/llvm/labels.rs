//! Replaces computed gotos by switches. The addresses of labels live in the user's data, so a copy
//! of the function could not know them: this changes the function itself.

use llvm_sys::core::*;

use super::emit::Emitter;
use super::raw::{Block, Mod, Opcode, Val};

pub fn number_labels(module: Mod, function: Val) {
    let jumps: Vec<_> =
        function.blocks().map(Block::terminator).filter(|last| last.is(Opcode::LLVMIndirectBr)).collect();
    let labels: indexmap::IndexSet<_> = jumps.iter().flat_map(|jump| jump.successors()).collect();
    let (emit, word) = (Emitter::new(module), module.int(64));
    let number =
        |label: Block| word.const_int(labels.get_index_of(&label).map_or(0, |index| index as i64 + 1));
    for &label in &labels {
        unsafe {
            Val(LLVMBlockAddress(function.0, label.0))
                .replace_uses(Val(LLVMConstIntToPtr(number(label).0, module.ptr().0)))
        };
    }
    for jump in jumps {
        // One case for each edge, a repeated one too, keeps the phis as they are.
        let targets: Vec<_> = jump.successors().collect();
        emit.before(jump);
        let (address, nowhere) =
            (emit.cast(Opcode::LLVMPtrToInt, jump.operand(0), word), function.append_block());
        let switch = unsafe { LLVMBuildSwitch(emit.raw, address.0, nowhere.0, targets.len() as u32) };
        for (index, &target) in targets.iter().enumerate() {
            let case = if targets[..index].contains(&target) {
                word.const_int(-(index as i64))
            } else {
                number(target)
            };
            unsafe { LLVMAddCase(switch, case.0, target.0) };
        }
        jump.erase();
        emit.at_end(nowhere);
        emit.unreachable();
    }
}
