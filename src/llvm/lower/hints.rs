//! Gives LLVM's optimiser hints on loops.

use llvm_sys::core::*;
use llvm_sys::debuginfo::{LLVMMetadataReplaceAllUsesWith, LLVMTemporaryMDNode};
use llvm_sys::ir_reader::LLVMParseIRInContext2;

use super::Lowerer;
use crate::ir::{Func, Op, Region};
use crate::llvm::raw::{Mod, NO_NAME, Opcode, Val};

/// Metadata for accesses that do not meet those of other iterations. The C API cannot build an empty
/// node that is equal to no other, but it can parse one.
fn access_group(module: Mod) -> Val {
    const TEXT: &std::ffi::CStr = c"!group = !{!0}\n!0 = distinct !{}";
    let (mut parsed, mut group) = (std::ptr::null_mut(), std::ptr::null_mut());
    unsafe {
        let buffer = LLVMCreateMemoryBufferWithMemoryRange(TEXT.as_ptr(), TEXT.count_bytes(), NO_NAME, 1);
        assert_eq!(
            LLVMParseIRInContext2(module.context(), buffer, &mut parsed, &mut std::ptr::null_mut()),
            0
        );
        LLVMGetNamedMetadataOperands(parsed, c"group".as_ptr(), &mut group);
        LLVMDisposeModule(parsed);
        LLVMDisposeMemoryBuffer(buffer);
    }
    Val(group)
}

/// Metadata that names a new loop, with hints that each have a name and perhaps an operand.
fn loop_id(module: Mod, hints: &[(&str, Option<Val>)]) -> Val {
    let context = module.context();
    unsafe {
        let hint = |&(name, operand): &(&str, Option<Val>)| {
            let mut parts = vec![LLVMMDStringInContext2(context, name.as_ptr().cast(), name.len())];
            parts.extend(operand.map(|operand| LLVMValueAsMetadata(operand.0)));
            LLVMMDNodeInContext2(context, parts.as_mut_ptr(), parts.len())
        };
        let itself = LLVMTemporaryMDNode(context, std::ptr::null_mut(), 0);
        let mut parts: Vec<_> = [itself].into_iter().chain(hints.iter().map(hint)).collect();
        let node = LLVMMDNodeInContext2(context, parts.as_mut_ptr(), parts.len());
        LLVMMetadataReplaceAllUsesWith(itself, node);
        Val(LLVMMetadataAsValue(context, node))
    }
}

/// Whether a region is the side of a branch on which a likely condition fails.
pub(super) fn is_fallback(func: &Func, side: Region) -> bool {
    func[side].owner.map(|owner| &func[owner]).is_some_and(|owner| {
        owner.op == Op::If
            && owner.regions[1] == side
            && matches!(func.made_by(owner.args[0]), Some((Op::Likely, _)))
    })
}

impl Lowerer<'_, '_> {
    /// Marks the branch that ends an iteration.
    pub(super) fn hint_loop(&mut self, branch: Val, body: Region) {
        let (module, mut hints) = (self.shared.module, Vec::new());
        let func = self.func;
        // Unrolling would keep the branch to each fallback, and cost short loops a test and registers.
        let mut sides = func[body].insts.iter().flat_map(|&inst| &func[inst].regions);
        if self.shared.is_large || !self.is_on_device() && sides.any(|&side| is_fallback(func, side)) {
            hints.push(("llvm.loop.unroll.runtime.disable", None));
        }
        if self.shared.is_large && func.ancestors(body).any(|region| is_fallback(func, region)) {
            hints.push(("llvm.loop.vectorize.width", Some(module.int(32).const_int(1))));
        }
        if self.func[body].is_parallel {
            let group = *self.shared.access_group.get_or_insert_with(|| access_group(module));
            // Such a loop has no branch, so all its accesses are in this block.
            let accesses = branch
                .block()
                .instructions()
                .filter(|inst| matches!(inst.opcode(), Some(Opcode::LLVMLoad | Opcode::LLVMStore)));
            accesses.for_each(|access| access.set_metadata("llvm.access.group", Some(group)));
            hints.push(("llvm.loop.parallel_accesses", Some(group)));
        }
        if !hints.is_empty() {
            branch.set_metadata("llvm.loop", Some(loop_id(module, &hints)));
        }
    }
}
