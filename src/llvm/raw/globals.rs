//! Functions, variables and aliases.

use super::*;

impl Val {
    pub fn is_declaration(self) -> bool {
        unsafe { LLVMIsDeclaration(self.0) != 0 }
    }

    pub fn module(self) -> Mod {
        Mod(unsafe { LLVMGetGlobalParent(self.0) })
    }

    /// Deletes a function or a variable that nothing uses.
    pub fn delete(self) {
        unsafe { if self.is_function() { LLVMDeleteFunction(self.0) } else { LLVMDeleteGlobal(self.0) } }
    }

    /// Leaves a function without blocks.
    pub fn clear_body(self) {
        for inst in self.instructions().collect::<Vec<_>>() {
            if !inst.ty().is_void() {
                inst.replace_uses(inst.ty().poison());
            }
            inst.erase();
        }
        self.blocks().for_each(|block| unsafe { LLVMDeleteBasicBlock(block.0) });
    }

    pub fn set_section(self, name: &str) {
        unsafe { LLVMSetSection(self.0, c_string(name).as_ptr()) }
    }

    /// The type of a function, or of a variable's contents.
    pub fn value_type(self) -> Ty {
        Ty(unsafe { LLVMGlobalGetValueType(self.0) })
    }

    pub fn linkage(self) -> Linkage {
        unsafe { LLVMGetLinkage(self.0) }
    }

    pub fn set_linkage(self, linkage: Linkage) {
        unsafe { LLVMSetLinkage(self.0, linkage) }
    }

    pub fn is_local(self) -> bool {
        matches!(self.linkage(), Linkage::LLVMInternalLinkage | Linkage::LLVMPrivateLinkage)
    }

    pub fn initializer(self) -> Option<Val> {
        Val::some(unsafe { LLVMGetInitializer(self.0) })
    }

    /// A GPU's constants are not, since the host writes them.
    pub fn is_read_only(self) -> bool {
        unsafe { LLVMIsGlobalConstant(self.0) != 0 && LLVMIsExternallyInitialized(self.0) == 0 }
    }

    pub fn params(self) -> impl Iterator<Item = Val> {
        list(unsafe { LLVMGetFirstParam(self.0) }, LLVMGetNextParam).map(Val)
    }

    pub fn blocks(self) -> impl Iterator<Item = Block> {
        list(unsafe { LLVMGetFirstBasicBlock(self.0) }, LLVMGetNextBasicBlock).map(Block)
    }

    pub fn instructions(self) -> impl Iterator<Item = Val> {
        self.blocks().flat_map(Block::instructions)
    }

    pub fn append_block(self) -> Block {
        Block(unsafe { LLVMAppendBasicBlockInContext(self.context(), self.0, NO_NAME) })
    }
}
