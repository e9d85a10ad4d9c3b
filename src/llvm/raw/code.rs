//! Instructions and blocks.

use super::*;

impl Val {
    pub fn block(self) -> Block {
        Block(unsafe { LLVMGetInstructionParent(self.0) })
    }

    pub fn next(self) -> Option<Val> {
        Val::some(unsafe { LLVMGetNextInstruction(self.0) })
    }

    pub fn previous(self) -> Option<Val> {
        Val::some(unsafe { LLVMGetPreviousInstruction(self.0) })
    }

    pub fn erase(self) {
        unsafe { LLVMInstructionEraseFromParent(self.0) }
    }

    pub fn is_call(self) -> bool {
        matches!(self.opcode(), Some(Opcode::LLVMCall | Opcode::LLVMInvoke))
    }

    /// Whether a load or a store is neither volatile nor atomic.
    pub fn is_plain_access(self) -> bool {
        unsafe { LLVMGetVolatile(self.0) == 0 && LLVMGetOrdering(self.0) as u8 == 0 }
    }

    pub fn callee(self) -> Val {
        Val(unsafe { LLVMGetCalledValue(self.0) })
    }

    pub fn called_type(self) -> Ty {
        Ty(unsafe { LLVMGetCalledFunctionType(self.0) })
    }

    pub fn arguments(self) -> impl Iterator<Item = Val> {
        self.operands().take(unsafe { LLVMGetNumArgOperands(self.0) } as usize)
    }

    /// The values of a phi, each with the block that it comes from.
    pub fn incoming(self) -> impl Iterator<Item = (Val, Block)> {
        (0..unsafe { LLVMCountIncoming(self.0) }).map(move |index| unsafe {
            (Val(LLVMGetIncomingValue(self.0, index)), Block(LLVMGetIncomingBlock(self.0, index)))
        })
    }

    pub fn add_incoming(self, mut value: Val, mut from: Block) {
        unsafe { LLVMAddIncoming(self.0, &mut value.0, &mut from.0, 1) }
    }

    pub fn successors(self) -> impl Iterator<Item = Block> {
        (0..unsafe { LLVMGetNumSuccessors(self.0) })
            .map(move |index| Block(unsafe { LLVMGetSuccessor(self.0, index) }))
    }

    pub fn set_successor(self, index: usize, block: Block) {
        unsafe { LLVMSetSuccessor(self.0, index as u32, block.0) }
    }

    fn metadata_kind(self, name: &str) -> u32 {
        unsafe { LLVMGetMDKindIDInContext(self.context(), name.as_ptr().cast(), name.len() as u32) }
    }

    pub fn metadata(self, kind: &str) -> Option<Val> {
        Val::some(unsafe { LLVMGetMetadata(self.0, self.metadata_kind(kind)) })
    }

    pub fn set_metadata(self, kind: &str, node: Option<Val>) {
        unsafe {
            LLVMSetMetadata(
                self.0,
                self.metadata_kind(kind),
                node.map_or(std::ptr::null_mut(), |node| node.0),
            )
        }
    }
}

impl Block {
    pub fn function(self) -> Val {
        Val(unsafe { LLVMGetBasicBlockParent(self.0) })
    }

    pub fn instructions(self) -> impl Iterator<Item = Val> {
        list(unsafe { LLVMGetFirstInstruction(self.0) }, LLVMGetNextInstruction).map(Val)
    }

    pub fn first(self) -> Val {
        Val(unsafe { LLVMGetFirstInstruction(self.0) })
    }

    pub fn phis(self) -> impl Iterator<Item = Val> {
        successors(Val::some(self.first().0), |inst| inst.next()).take_while(|inst| inst.is(Opcode::LLVMPHI))
    }

    pub fn is_landing_pad(self) -> bool {
        let after_phis = self.phis().last().map_or(Some(self.first()), Val::next);
        after_phis.is_some_and(|inst| inst.is(Opcode::LLVMLandingPad))
    }

    /// The terminators that lead here, and any constant that holds the block's address.
    pub fn users(self) -> impl Iterator<Item = Val> {
        Val(unsafe { LLVMBasicBlockAsValue(self.0) }).users()
    }

    pub fn terminator(self) -> Val {
        Val(unsafe { LLVMGetBasicBlockTerminator(self.0) })
    }
}
