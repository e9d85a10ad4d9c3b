//! What a program's handles and symbols stand for in LLVM, and how its types correspond.

use std::rc::Rc;

use cranelift_entity::PrimaryMap;
use llvm_sys::core::*;
use llvm_sys::{LLVMIntPredicate, LLVMRealPredicate};
use rustc_hash::FxHashSet;

use super::raw::{Block, Mod, Opcode, Ty, TypeKind, Val};
use crate::ir::{Cast, Float, Handle, IntOp, Math, Predicate, Scalar, Symbol, Type};

pub enum Foreign {
    Value(Val),
    Cold(Cold),
}

/// A way into code that never returns.
pub struct Cold {
    /// Absent where the whole function is cold.
    pub from: Option<Block>,
    pub to: Block,
    /// The values from outside that the code may use.
    pub live: Vec<Val>,
    /// The blocks of the function that are not cold.
    pub warm: Rc<FxHashSet<Block>>,
}

/// Valid until a pass runs on the module.
pub struct Bridge {
    pub module: Mod,
    pub handles: PrimaryMap<Handle, Foreign>,
    pub globals: PrimaryMap<Symbol, Val>,
}

impl Bridge {
    pub fn value(&self, handle: Handle) -> Val {
        match self.handles[handle] {
            Foreign::Value(value) => value,
            Foreign::Cold(_) => unreachable!("{handle} is cold code"),
        }
    }

    pub fn cold(&self, handle: Handle) -> &Cold {
        match &self.handles[handle] {
            Foreign::Cold(cold) => cold,
            Foreign::Value(_) => unreachable!("{handle} is a value"),
        }
    }
}

/// The positions of the operands that an opaque instruction takes as arguments.
pub fn data_operands(inst: Val) -> Vec<usize> {
    let is_data = |ty: Ty| !matches!(ty.kind(), TypeKind::LLVMLabelTypeKind | TypeKind::LLVMMetadataTypeKind);
    let count = inst.operands().count();
    let fixed_callee = inst.is_call() && (inst.callee().is_function() || is_assembly(inst.callee()));
    (0..count - usize::from(fixed_callee)).filter(|&index| is_data(inst.operand(index).ty())).collect()
}

pub fn is_assembly(callee: Val) -> bool {
    callee.kind() == super::raw::ValueKind::LLVMInlineAsmValueKind
}

/// A function's symbol, or an intrinsic's without its types.
pub fn base_name(function: Val) -> String {
    match unsafe { LLVMGetIntrinsicID(function.0) } {
        0 => function.name(),
        id => unsafe {
            let mut length = 0;
            let name = LLVMIntrinsicGetName(id, &mut length);
            String::from_utf8_lossy(std::slice::from_raw_parts(name.cast(), length)).into_owned()
        },
    }
}

const FLOATS: [(
    Float,
    TypeKind,
    unsafe extern "C" fn(llvm_sys::prelude::LLVMContextRef) -> llvm_sys::prelude::LLVMTypeRef,
); 6] = [
    (Float::Half, TypeKind::LLVMHalfTypeKind, LLVMHalfTypeInContext),
    (Float::Brain, TypeKind::LLVMBFloatTypeKind, LLVMBFloatTypeInContext),
    (Float::Single, TypeKind::LLVMFloatTypeKind, LLVMFloatTypeInContext),
    (Float::Double, TypeKind::LLVMDoubleTypeKind, LLVMDoubleTypeInContext),
    (Float::X87, TypeKind::LLVMX86_FP80TypeKind, LLVMX86FP80TypeInContext),
    (Float::Quad, TypeKind::LLVMFP128TypeKind, LLVMFP128TypeInContext),
];

/// Our type for a scalar or a vector of fixed length.
pub fn lift_type(ty: Ty) -> Option<Type> {
    let element = ty.scalar();
    let scalar = match element.kind() {
        TypeKind::LLVMIntegerTypeKind => Scalar::Int(element.int_bits()),
        TypeKind::LLVMPointerTypeKind => Scalar::Ptr(unsafe { LLVMGetPointerAddressSpace(element.0) }),
        kind => Scalar::Float(FLOATS.iter().find(|float| float.1 == kind)?.0),
    };
    Some(Type { scalar, lanes: ty.is_vector().then(|| unsafe { LLVMGetVectorSize(ty.0) }) })
}

pub fn lower_type(module: Mod, ty: Type) -> Ty {
    let element = match ty.scalar {
        Scalar::Int(bits) => module.int(bits),
        Scalar::Ptr(space) => Ty(unsafe { LLVMPointerTypeInContext(module.context(), space) }),
        Scalar::Float(kind) => Ty(unsafe { FLOATS[kind as usize].2(module.context()) }),
    };
    ty.lanes.map_or(element, |lanes| Ty(unsafe { LLVMVectorType(element.0, lanes) }))
}

/// Pairs that translate in both directions.
pub struct Table<A: 'static, B: 'static>(&'static [(A, B)]);

impl<A: Copy + PartialEq, B: Copy + PartialEq> Table<A, B> {
    pub fn lift(&self, theirs: B) -> Option<A> {
        self.0.iter().find(|pair| pair.1 == theirs).map(|pair| pair.0)
    }

    pub fn lower(&self, ours: A) -> Option<B> {
        self.0.iter().find(|pair| pair.0 == ours).map(|pair| pair.1)
    }
}

pub const INT_OPS: Table<IntOp, Opcode> = Table(&[
    (IntOp::Add, Opcode::LLVMAdd),
    (IntOp::Sub, Opcode::LLVMSub),
    (IntOp::Mul, Opcode::LLVMMul),
    (IntOp::UDiv, Opcode::LLVMUDiv),
    (IntOp::SDiv, Opcode::LLVMSDiv),
    (IntOp::URem, Opcode::LLVMURem),
    (IntOp::SRem, Opcode::LLVMSRem),
    (IntOp::Shl, Opcode::LLVMShl),
    (IntOp::LShr, Opcode::LLVMLShr),
    (IntOp::AShr, Opcode::LLVMAShr),
    (IntOp::And, Opcode::LLVMAnd),
    (IntOp::Or, Opcode::LLVMOr),
    (IntOp::Xor, Opcode::LLVMXor),
]);

pub const FLOAT_OPS: Table<Math, Opcode> = Table(&[
    (Math::Add, Opcode::LLVMFAdd),
    (Math::Sub, Opcode::LLVMFSub),
    (Math::Mul, Opcode::LLVMFMul),
    (Math::Div, Opcode::LLVMFDiv),
    (Math::Mod, Opcode::LLVMFRem),
    (Math::Neg, Opcode::LLVMFNeg),
]);

pub const CASTS: Table<Cast, Opcode> = Table(&[
    (Cast::Trunc, Opcode::LLVMTrunc),
    (Cast::ZExt, Opcode::LLVMZExt),
    (Cast::SExt, Opcode::LLVMSExt),
    (Cast::FloatTrunc, Opcode::LLVMFPTrunc),
    (Cast::FloatExt, Opcode::LLVMFPExt),
    (Cast::FloatToUInt, Opcode::LLVMFPToUI),
    (Cast::FloatToSInt, Opcode::LLVMFPToSI),
    (Cast::UIntToFloat, Opcode::LLVMUIToFP),
    (Cast::SIntToFloat, Opcode::LLVMSIToFP),
    (Cast::PtrToInt, Opcode::LLVMPtrToInt),
    (Cast::IntToPtr, Opcode::LLVMIntToPtr),
    (Cast::Bits, Opcode::LLVMBitCast),
    (Cast::AddrSpace, Opcode::LLVMAddrSpaceCast),
]);

const fn on_ints(predicate: Predicate) -> Predicate {
    Predicate {
        unordered: false,
        signed: predicate.signed && predicate.less != predicate.greater,
        ..predicate
    }
}

const INT_PREDICATES: Table<Predicate, LLVMIntPredicate> = Table(&[
    (Predicate::EQ, LLVMIntPredicate::LLVMIntEQ),
    (on_ints(Predicate::NE), LLVMIntPredicate::LLVMIntNE),
    (Predicate::LT, LLVMIntPredicate::LLVMIntULT),
    (Predicate::LE, LLVMIntPredicate::LLVMIntULE),
    (Predicate::GT, LLVMIntPredicate::LLVMIntUGT),
    (Predicate::LE.swapped(), LLVMIntPredicate::LLVMIntUGE),
    (Predicate::LT.signed(), LLVMIntPredicate::LLVMIntSLT),
    (Predicate::LE.signed(), LLVMIntPredicate::LLVMIntSLE),
    (Predicate::GT.signed(), LLVMIntPredicate::LLVMIntSGT),
    (Predicate::LE.swapped().signed(), LLVMIntPredicate::LLVMIntSGE),
]);

pub fn lift_int_predicate(predicate: LLVMIntPredicate) -> Predicate {
    INT_PREDICATES.lift(predicate).expect("the table is whole")
}

pub fn lower_int_predicate(predicate: Predicate) -> LLVMIntPredicate {
    INT_PREDICATES.lower(on_ints(predicate)).expect("no test of integers is trivial")
}

/// LLVM numbers its float predicates by these bits: equal, greater, less, unordered.
pub fn lift_float_predicate(predicate: LLVMRealPredicate) -> Predicate {
    let [equal, greater, less, unordered] = [0, 1, 2, 3].map(|bit| predicate as u32 >> bit & 1 != 0);
    Predicate { less, equal, greater, unordered, signed: false }
}

pub fn lower_float_predicate(p: Predicate) -> LLVMRealPredicate {
    let bits =
        [p.unordered, p.less, p.greater, p.equal].iter().fold(0, |bits, &bit| bits << 1 | u32::from(bit));
    // Safety: all sixteen values are predicates.
    unsafe { std::mem::transmute::<u32, LLVMRealPredicate>(bits) }
}
