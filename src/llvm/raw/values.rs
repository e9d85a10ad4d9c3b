//! Any value.

use super::*;

impl std::fmt::Display for Val {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(unsafe { message(LLVMPrintValueToString(self.0)) }.trim())
    }
}

impl Val {
    pub fn some(value: LLVMValueRef) -> Option<Self> {
        (!value.is_null()).then_some(Self(value))
    }

    pub fn kind(self) -> ValueKind {
        unsafe { LLVMGetValueKind(self.0) }
    }

    pub fn ty(self) -> Ty {
        Ty(unsafe { LLVMTypeOf(self.0) })
    }

    pub fn context(self) -> LLVMContextRef {
        unsafe { LLVMGetValueContext(self.0) }
    }

    pub fn name(self) -> String {
        let mut length = 0;
        unsafe { text(LLVMGetValueName2(self.0, &mut length), length) }
    }

    pub fn set_name(self, name: &str) {
        unsafe { LLVMSetValueName2(self.0, name.as_ptr().cast(), name.len()) }
    }

    pub fn is_function(self) -> bool {
        self.kind() == ValueKind::LLVMFunctionValueKind
    }

    pub fn is_variable(self) -> bool {
        self.kind() == ValueKind::LLVMGlobalVariableValueKind
    }

    pub fn is_instruction(self) -> bool {
        self.kind() == ValueKind::LLVMInstructionValueKind
    }

    pub fn is_argument(self) -> bool {
        self.kind() == ValueKind::LLVMArgumentValueKind
    }

    pub fn is_constant(self) -> bool {
        unsafe { LLVMIsConstant(self.0) != 0 }
    }

    /// The value of an integer constant of at most 64 bits, sign-extended.
    pub fn as_int(self) -> Option<i64> {
        if self.kind() != ValueKind::LLVMConstantIntValueKind || !self.ty().is_int() {
            return None;
        }
        let word = unsafe { LLVMInt64TypeInContext(self.context()) };
        let low = if self.ty().int_bits() > 64 { unsafe { LLVMConstTrunc(self.0, word) } } else { self.0 };
        Some(unsafe { LLVMConstIntGetSExtValue(low) }).filter(|&number| self.ty().const_int(number) == self)
    }

    /// The text of a string literal.
    pub fn as_text(self) -> Option<String> {
        let (contents, mut length) =
            ((self.is_variable() && self.is_read_only()).then(|| self.initializer())??, 0);
        let bytes = unsafe {
            let start =
                (LLVMIsConstantString(contents.0) != 0).then(|| LLVMGetAsString(contents.0, &mut length))?;
            std::slice::from_raw_parts(start.cast::<u8>(), length)
        };
        Some(CStr::from_bytes_until_nul(bytes).ok()?.to_string_lossy().into_owned())
    }

    /// A constant address, in the address space of ordinary pointers.
    pub fn as_generic(self) -> Val {
        Val(unsafe { LLVMConstPointerCast(self.0, LLVMPointerTypeInContext(self.context(), 0)) })
    }

    /// The inverse of [`Self::as_generic`].
    pub fn without_casts(self) -> Val {
        if self.is(Opcode::LLVMAddrSpaceCast) { self.operand(0) } else { self }
    }

    /// The text and the constraints of inline assembly.
    pub fn assembly(self) -> (String, String) {
        let mut length = 0;
        let code = unsafe { text(LLVMGetInlineAsmAsmString(self.0, &mut length), length) };
        (code, unsafe { text(LLVMGetInlineAsmConstraintString(self.0, &mut length), length) })
    }

    /// The opcode of an instruction or a constant expression.
    pub fn opcode(self) -> Option<Opcode> {
        match self.kind() {
            ValueKind::LLVMInstructionValueKind => Some(unsafe { LLVMGetInstructionOpcode(self.0) }),
            ValueKind::LLVMConstantExprValueKind => Some(unsafe { LLVMGetConstOpcode(self.0) }),
            _ => None,
        }
    }

    pub fn is(self, opcode: Opcode) -> bool {
        self.opcode() == Some(opcode)
    }

    pub fn operand(self, index: usize) -> Val {
        Val(unsafe { LLVMGetOperand(self.0, index as u32) })
    }

    pub fn operands(self) -> impl Iterator<Item = Val> {
        (0..unsafe { LLVMGetNumOperands(self.0) } as usize).map(move |index| self.operand(index))
    }

    pub fn set_operand(self, index: usize, value: Val) {
        unsafe { LLVMSetOperand(self.0, index as u32, value.0) }
    }

    pub fn users(self) -> impl Iterator<Item = Val> {
        list(unsafe { LLVMGetFirstUse(self.0) }, LLVMGetNextUse).map(|used| Val(unsafe { LLVMGetUser(used) }))
    }

    pub fn replace_uses(self, with: Val) {
        unsafe { LLVMReplaceAllUsesWith(self.0, with.0) }
    }

    /// The alignment of a global, an alloca, a load or a store.
    pub fn alignment(self) -> u32 {
        unsafe { LLVMGetAlignment(self.0) }
    }

    pub fn set_alignment(self, bytes: u32) {
        unsafe { LLVMSetAlignment(self.0, bytes) }
    }
}
