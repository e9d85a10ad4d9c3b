//! A builder of LLVM instructions over the handles of [`super::raw`].

use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::{LLVMIntPredicate, LLVMRealPredicate};

use super::raw::{Block, Mod, NO_NAME, Opcode, Ty, Val};
use crate::ir::FastMath;

pub struct Emitter {
    pub raw: LLVMBuilderRef,
    pub module: Mod,
}

impl Drop for Emitter {
    fn drop(&mut self) {
        unsafe { LLVMDisposeBuilder(self.raw) }
    }
}

fn refs(values: &[Val]) -> Vec<LLVMValueRef> {
    values.iter().map(|value| value.0).collect()
}

fn intrinsic_id(name: &str) -> u32 {
    let name = format!("llvm.{name}");
    unsafe { LLVMLookupIntrinsicID(name.as_ptr().cast(), name.len()) }
}

impl Emitter {
    pub fn new(module: Mod) -> Self {
        Self { raw: unsafe { LLVMCreateBuilderInContext(module.context()) }, module }
    }

    pub fn at_end(&self, block: Block) {
        unsafe { LLVMPositionBuilderAtEnd(self.raw, block.0) }
    }

    /// Emits before all else in a function that has a block.
    pub fn at_start(&self, function: Val) {
        unsafe {
            let block = LLVMGetEntryBasicBlock(function.0);
            LLVMPositionBuilder(self.raw, block, LLVMGetFirstInstruction(block));
        }
    }

    /// Emits before an instruction, at its source location.
    pub fn before(&self, inst: Val) {
        unsafe { LLVMPositionBuilderBefore(self.raw, inst.0) }
    }

    /// Emits at the first place where the result of an instruction can be used.
    pub fn after(&self, inst: Val) {
        let is_invoke = inst.is(Opcode::LLVMInvoke);
        let (block, next) = match is_invoke.then(|| inst.successors().next()).flatten() {
            Some(normal) => (normal, Some(normal.first())),
            None => (inst.block(), inst.next()),
        };
        let is_head = |inst: &Val| matches!(inst.opcode(), Some(Opcode::LLVMPHI | Opcode::LLVMLandingPad));
        match std::iter::successors(next, |inst| inst.next()).find(|inst| !is_head(inst)) {
            Some(next) => self.before(next),
            None => self.at_end(block),
        }
    }

    pub fn block(&self) -> Block {
        Block(unsafe { LLVMGetInsertBlock(self.raw) })
    }

    /// A new block at the end of the current function.
    pub fn new_block(&self) -> Block {
        self.block().function().append_block()
    }

    /// A stack slot in the entry block of the current function.
    pub fn slot(&self, ty: Ty) -> Val {
        let entry = Self::new(self.module);
        entry.at_start(self.block().function());
        Val(unsafe { LLVMBuildAlloca(entry.raw, ty.0, NO_NAME) })
    }

    pub fn load(&self, ty: Ty, from: Val) -> Val {
        Val(unsafe { LLVMBuildLoad2(self.raw, ty.0, from.0, NO_NAME) })
    }

    pub fn store(&self, value: Val, to: Val) -> Val {
        Val(unsafe { LLVMBuildStore(self.raw, value.0, to.0) })
    }

    /// A pointer plus a number of bytes.
    pub fn offset(&self, base: Val, mut bytes: Val) -> Val {
        Val(unsafe { LLVMBuildGEP2(self.raw, self.module.int(8).0, base.0, &mut bytes.0, 1, NO_NAME) })
    }

    /// A pointer plus a number of elements of some size.
    pub fn element(&self, base: Val, mut index: Val, size: u64) -> Val {
        let element = unsafe { LLVMArrayType2(self.module.int(8).0, size) };
        Val(unsafe { LLVMBuildGEP2(self.raw, element, base.0, &mut index.0, 1, NO_NAME) })
    }

    pub fn binary(&self, opcode: Opcode, a: Val, b: Val) -> Val {
        Val(unsafe { LLVMBuildBinOp(self.raw, opcode, a.0, b.0, NO_NAME) })
    }

    pub fn negate(&self, float: Val) -> Val {
        Val(unsafe { LLVMBuildFNeg(self.raw, float.0, NO_NAME) })
    }

    pub fn compare(&self, predicate: LLVMIntPredicate, a: Val, b: Val) -> Val {
        Val(unsafe { LLVMBuildICmp(self.raw, predicate, a.0, b.0, NO_NAME) })
    }

    pub fn compare_floats(&self, predicate: LLVMRealPredicate, a: Val, b: Val) -> Val {
        Val(unsafe { LLVMBuildFCmp(self.raw, predicate, a.0, b.0, NO_NAME) })
    }

    pub fn cast(&self, opcode: Opcode, value: Val, to: Ty) -> Val {
        Val(unsafe { LLVMBuildCast(self.raw, opcode, value.0, to.0, NO_NAME) })
    }

    /// The same bits as another scalar type, cut off or extended with zeros. Floats take no other size.
    pub fn convert(&self, value: Val, to: Ty) -> Val {
        Val(unsafe {
            match (value.ty().is_pointer(), to.is_pointer()) {
                (true, _) => LLVMBuildPointerCast(self.raw, value.0, to.0, NO_NAME),
                (false, true) => LLVMBuildIntToPtr(self.raw, value.0, to.0, NO_NAME),
                _ if value.ty().is_int() && to.is_int() => {
                    LLVMBuildIntCast2(self.raw, value.0, to.0, 0, NO_NAME)
                }
                _ => LLVMBuildBitCast(self.raw, value.0, to.0, NO_NAME),
            }
        })
    }

    pub fn select(&self, condition: Val, a: Val, b: Val) -> Val {
        Val(unsafe { LLVMBuildSelect(self.raw, condition.0, a.0, b.0, NO_NAME) })
    }

    pub fn phi(&self, ty: Ty) -> Val {
        Val(unsafe { LLVMBuildPhi(self.raw, ty.0, NO_NAME) })
    }

    pub fn extract(&self, aggregate: Val, index: usize) -> Val {
        Val(unsafe { LLVMBuildExtractValue(self.raw, aggregate.0, index as u32, NO_NAME) })
    }

    pub fn insert(&self, aggregate: Val, member: Val, index: usize) -> Val {
        Val(unsafe { LLVMBuildInsertValue(self.raw, aggregate.0, member.0, index as u32, NO_NAME) })
    }

    pub fn lane(&self, vector: Val, index: Val) -> Val {
        Val(unsafe { LLVMBuildExtractElement(self.raw, vector.0, index.0, NO_NAME) })
    }

    pub fn with_lane(&self, vector: Val, element: Val, index: Val) -> Val {
        Val(unsafe { LLVMBuildInsertElement(self.raw, vector.0, element.0, index.0, NO_NAME) })
    }

    /// Emits a copy of an instruction of another function, without its location.
    pub fn copy_of(&self, inst: Val) -> Val {
        unsafe {
            let copy = LLVMInstructionClone(inst.0);
            LLVMInsertIntoBuilder(self.raw, copy);
            llvm_sys::debuginfo::LLVMInstructionSetDebugLoc(copy, std::ptr::null_mut());
            Val(copy)
        }
    }

    /// Builds a value of any type from its scalars and vectors, taken in order.
    pub fn pack(&self, ty: Ty, leaves: &mut dyn Iterator<Item = Val>) -> Val {
        if !ty.is_aggregate() {
            return leaves.next().expect("one value per leaf");
        }
        let members = self.module.members(ty).into_iter().enumerate();
        members.fold(ty.poison(), |whole, (index, (_, member))| {
            self.insert(whole, self.pack(member, leaves), index)
        })
    }

    /// The scalars and vectors in a value, in order.
    pub fn unpack(&self, value: Val) -> Vec<Val> {
        match value.ty() {
            ty if ty.is_void() => Vec::new(),
            ty if ty.is_aggregate() => (0..self.module.members(ty).len())
                .flat_map(|index| self.unpack(self.extract(value, index)))
                .collect(),
            _ => vec![value],
        }
    }

    pub fn call(&self, function: Val, args: &[Val]) -> Val {
        self.call_as(function.value_type(), function, args)
    }

    pub fn call_as(&self, ty: Ty, callee: Val, args: &[Val]) -> Val {
        Val(unsafe {
            LLVMBuildCall2(self.raw, ty.0, callee.0, refs(args).as_mut_ptr(), args.len() as u32, NO_NAME)
        })
    }

    /// Calls the function of this name, declaring it from the arguments if it is absent.
    pub fn call_named(&self, name: &str, result: Ty, args: &[Val]) -> Val {
        let ty = Ty::function(result, &args.iter().map(|arg| arg.ty()).collect::<Vec<_>>());
        self.call_as(ty, self.module.declare(name, ty), args)
    }

    /// Calls `llvm.NAME`, in its version for some types.
    pub fn intrinsic(&self, name: &str, types: &[Ty], args: &[Val]) -> Val {
        let (id, mut types) = (intrinsic_id(name), Vec::from_iter(types.iter().map(|ty| ty.0)));
        self.call(
            Val(unsafe { LLVMGetIntrinsicDeclaration(self.module.0, id, types.as_mut_ptr(), types.len()) }),
            args,
        )
    }

    /// Calls `llvm.nvvm.NAME`, if there is such an intrinsic for just these arguments.
    pub fn nvvm(&self, name: &str, args: &[Val]) -> Option<Val> {
        let name = format!("nvvm.{name}");
        let id = Some(intrinsic_id(&name))
            .filter(|&id| id != 0 && unsafe { LLVMIntrinsicIsOverloaded(id) } == 0)?;
        let ty = Ty(unsafe { LLVMIntrinsicGetType(self.module.context(), id, std::ptr::null_mut(), 0) });
        ty.params().into_iter().eq(args.iter().map(|arg| arg.ty())).then(|| self.intrinsic(&name, &[], args))
    }

    pub fn invoke(&self, ty: Ty, callee: Val, args: &[Val], normal: Block, unwind: Block) -> Val {
        let (mut args, count) = (refs(args), args.len() as u32);
        Val(unsafe {
            LLVMBuildInvoke2(self.raw, ty.0, callee.0, args.as_mut_ptr(), count, normal.0, unwind.0, NO_NAME)
        })
    }

    pub fn jump(&self, to: Block) -> Val {
        Val(unsafe { LLVMBuildBr(self.raw, to.0) })
    }

    pub fn branch(&self, condition: Val, then: Block, otherwise: Block) -> Val {
        Val(unsafe { LLVMBuildCondBr(self.raw, condition.0, then.0, otherwise.0) })
    }

    /// Returns a value of the current function's result type, built from its leaves.
    pub fn ret(&self, leaves: &[Val]) {
        let ty = self.block().function().value_type().result();
        if ty.is_void() {
            unsafe { LLVMBuildRetVoid(self.raw) };
        } else {
            let value = self.pack(ty, &mut leaves.iter().copied());
            unsafe { LLVMBuildRet(self.raw, value.0) };
        }
    }

    pub fn unreachable(&self) {
        unsafe { LLVMBuildUnreachable(self.raw) };
    }
}

pub fn with_flags(inst: Val, flags: FastMath) -> Val {
    if inst.is_instruction() && unsafe { LLVMCanValueUseFastMathFlags(inst.0) } != 0 {
        unsafe { LLVMSetFastMathFlags(inst.0, (flags - FastMath::VECTOR).bits().into()) };
    }
    inst
}
