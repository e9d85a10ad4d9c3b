//! Lowers the operations on planar shadows and side shadows, to calls of the support code.

use llvm_sys::core::*;

use super::{Lowerer, Shared};
use crate::ir::*;
use crate::llvm::emit::Emitter;
use crate::llvm::raw::{Opcode, Ty, Val};
use crate::passes::Purpose;

/// The size of `struct spaces` in the support code.
const SPACES_BYTES: u64 = 1344;

impl Shared<'_> {
    /// A variable of this derivative's, in each thread, that starts at zero.
    fn per_thread(&self, suffix: &str, ty: Ty) -> Val {
        let name = format!("{}.{suffix}", self.name);
        self.module.variable(&name).unwrap_or_else(|| {
            let variable = self.module.add_variable(&name, ty.zero());
            unsafe { LLVMSetThreadLocal(variable.0, 1) };
            variable
        })
    }

    /// Calls a support function that works on this derivative's own reserved addresses.
    pub(super) fn in_spaces(&mut self, emit: &Emitter, function: &str, result: Ty, args: &[Val]) -> Val {
        let word = self.module.int(64);
        let spaces = self.per_thread("spaces", Ty(unsafe { LLVMArrayType2(word.0, SPACES_BYTES / 8) }));
        self.support(
            emit,
            function,
            result,
            &[&[spaces, word.const_int(self.program.planes as i64)], args].concat(),
        )
    }

    /// The list of a nested derivative's uses of side shadows.
    fn side_uses(&self) -> Val {
        self.per_thread("sides", self.module.ptr())
    }

    /// Emits a call of the root, after which a nested derivative leaves its side shadows clear.
    pub(super) fn wiping_sides(&mut self, emit: &Emitter, call: impl FnOnce() -> Val) -> Val {
        let has_sides = self.program.insts().any(|(_, func, inst)| func[inst].op == Op::Side);
        if !(has_sides && self.purpose == Purpose::Nested) {
            return call();
        }
        emit.store(self.module.ptr().zero(), self.side_uses());
        let result = call();
        self.in_spaces(emit, "llgrad_wipe_side", self.module.void(), &[self.side_uses()]);
        result
    }
}

impl Lowerer<'_, '_> {
    pub(super) fn in_spaces(&mut self, function: &str, result: Ty, args: &[Val]) -> Val {
        self.shared.in_spaces(&self.emit, function, result, args)
    }

    pub(super) fn side_shadow(&mut self, address: Val, bytes: Val) -> Val {
        let module = self.shared.module;
        let address = self.emit.cast(Opcode::LLVMPtrToInt, address, module.int(64));
        let shadow = self.in_spaces("llgrad_side", module.ptr(), &[address, bytes]);
        if self.shared.purpose == Purpose::Nested {
            self.support("llgrad_note_side", module.void(), &[self.shared.side_uses(), shadow, bytes]);
        }
        shadow
    }
}
