//! Lifts the instructions that neither branch nor call.

use llvm_sys::core::*;
use smallvec::smallvec;

use super::constants::address_terms;
use super::{Lifted, Lifter, vectors};
use crate::analysis::bytes::is_high_half;
use crate::ir::*;
use crate::llvm::bridge::{self, CASTS, FLOAT_OPS, INT_OPS, data_operands};
use crate::llvm::raw::{Opcode, Slot, Ty, Val};
use crate::refusal::Reason;
use crate::rules::library::{self, Known};

pub fn fast_math(inst: Val) -> FastMath {
    let flags =
        unsafe { if LLVMCanValueUseFastMathFlags(inst.0) != 0 { LLVMGetFastMathFlags(inst.0) } else { 0 } };
    FastMath::from_bits_truncate(flags as u8)
}

fn wrap(inst: Val, op: IntOp) -> Wrap {
    let flag = |flag, set: i32| if set != 0 { flag } else { Wrap::empty() };
    unsafe {
        match op {
            _ if !inst.is_instruction() => Wrap::empty(),
            IntOp::Add | IntOp::Sub | IntOp::Mul | IntOp::Shl => {
                flag(Wrap::NSW, LLVMGetNSW(inst.0)) | flag(Wrap::NUW, LLVMGetNUW(inst.0))
            }
            IntOp::UDiv | IntOp::SDiv | IntOp::LShr | IntOp::AShr => flag(Wrap::EXACT, LLVMGetExact(inst.0)),
            IntOp::Or => flag(Wrap::DISJOINT, LLVMGetIsDisjoint(inst.0)),
            IntOp::URem | IntOp::SRem | IntOp::And | IntOp::Xor => Wrap::empty(),
        }
    }
}

/// What clang's type-based alias information says that an access holds.
pub fn tag(inst: Val) -> Tag {
    let operand = |node: Val, index: usize| unsafe {
        Val::some(LLVMIsAMDNode(node.0))?;
        let mut operands = vec![std::ptr::null_mut(); LLVMGetMDNodeNumOperands(node.0) as usize];
        LLVMGetMDNodeOperands(node.0, operands.as_mut_ptr());
        Val::some(*operands.get(index)?)
    };
    let name = || unsafe {
        let access = inst.metadata("tbaa")?;
        let mut length = 0;
        let text = LLVMGetMDString(operand(operand(access, 1)?, 0)?.0, &mut length);
        (!text.is_null()).then(|| std::slice::from_raw_parts(text.cast::<u8>(), length as usize))
    };
    match name().unwrap_or_default() {
        b"double" => Tag::Float(Float::Double),
        b"float" => Tag::Float(Float::Single),
        b"int" | b"long" | b"long long" | b"short" | b"bool" => Tag::Int,
        b"any pointer" | b"vtable pointer" | [b'p', b'1'..=b'9', b' ', ..] => Tag::Pointer,
        // The only scalars with mangled names are enumerations.
        name if name.starts_with(b"_ZTS") && !inst.is_call() => Tag::Int,
        _ => Tag::Any,
    }
}

/// Whether an access is a load of `errno` or of `signgam`, whose writers do not declare it.
fn reads_status(access: Val) -> bool {
    let address = access.operand(0);
    (address.is_call() && library::lookup(&address.callee().name()) == Some(Known::Errno))
        || (address.is_variable() && address.name() == library::SIGN_OF_GAMMA)
}

fn access(inst: Val, offset: u64) -> Access {
    let align = inst.alignment().min(1 << offset.trailing_zeros().min(30));
    unsafe {
        Access {
            align,
            volatile: LLVMGetVolatile(inst.0) != 0 || reads_status(inst),
            ordering: LLVMGetOrdering(inst.0) as u8,
            tag: tag(inst),
            ..Access::aligned(1)
        }
    }
}

impl Lifter<'_, '_, '_> {
    /// Lifts an instruction or a constant expression, and gives the leaves of its result.
    pub(super) fn instruction(&mut self, inst: Val) -> Lifted<Values> {
        use Opcode::*;
        let module = self.shared.bridge.module;
        let opcode = inst.opcode().expect("an instruction or an expression");
        let op = match opcode {
            LLVMCall | LLVMInvoke => return self.call(inst),
            LLVMGetElementPtr => return Ok(smallvec![self.address(inst)?]),
            LLVMAlloca => {
                let count = self.one(inst.operand(0))?;
                let count = self.b.resize(count, Type::I64, Cast::SExt);
                let size = self.b.times(count, module.size_of(Ty(unsafe { LLVMGetAllocatedType(inst.0) })));
                return Ok(smallvec![self.b.alloc(Storage::Stack { align: inst.alignment() }, size)]);
            }
            LLVMLoad => {
                let base = self.one(inst.operand(0))?;
                let leaf = |(offset, ty)| {
                    let (from, ty) = (self.b.offset_by(base, offset), self.ty(ty)?);
                    Ok(self.b.value(Op::Load(access(inst, offset)), &[from], ty))
                };
                return module.leaves(inst.ty()).into_iter().map(leaf).collect();
            }
            LLVMStore => {
                let (values, base) = (self.leaves(inst.operand(0))?, self.one(inst.operand(1))?);
                for (value, (offset, _)) in values.into_iter().zip(module.leaves(inst.operand(0).ty())) {
                    let to = self.b.offset_by(base, offset);
                    self.b.inst(Op::Store(access(inst, offset)), &[to, value], &[]);
                }
                return Ok(Values::new());
            }
            LLVMExtractValue => return Ok(self.leaves(inst.operand(0))?[self.member_leaves(inst)].into()),
            LLVMInsertValue => {
                let (mut whole, member) = (self.leaves(inst.operand(0))?, self.leaves(inst.operand(1))?);
                whole[self.member_leaves(inst)].copy_from_slice(&member);
                return Ok(whole);
            }
            LLVMSelect => {
                let (condition, a, b) = (
                    self.one(inst.operand(0))?,
                    self.leaves(inst.operand(1))?,
                    self.leaves(inst.operand(2))?,
                );
                return Ok(a.into_iter().zip(b).map(|(a, b)| self.b.select(condition, a, b)).collect());
            }
            LLVMFreeze => {
                let leaves = self.leaves(inst.operand(0))?.into_iter();
                return Ok(leaves.map(|leaf| self.b.value(Op::Freeze, &[leaf], self.b.ty(leaf))).collect());
            }
            LLVMAddrSpaceCast if inst.operand(0).is_variable() && inst.ty().address_space() == 0 => {
                return Ok(smallvec![self.address_of(inst.operand(0))]);
            }
            LLVMFence if self.b.runs != Runs::Host => {
                return Err(Reason::Unsupported("a kernel that orders its threads with fences".into()));
            }
            LLVMFence => return self.opaque(inst, Effect::Fence, None),
            LLVMAtomicRMW | LLVMAtomicCmpXchg => return self.atomic(inst),
            LLVMICmp => Op::Compare(bridge::lift_int_predicate(unsafe { LLVMGetICmpPredicate(inst.0) })),
            LLVMFCmp => Op::Compare(bridge::lift_float_predicate(unsafe { LLVMGetFCmpPredicate(inst.0) })),
            LLVMExtractElement => Op::Extract,
            LLVMInsertElement => Op::Insert,
            LLVMShuffleVector => {
                let lanes = 0..unsafe { LLVMGetNumMaskElements(inst.0) };
                Op::Shuffle(
                    lanes.map(|lane| u32::try_from(unsafe { LLVMGetMaskValue(inst.0, lane) }).ok()).collect(),
                )
            }
            _ => match (INT_OPS.lift(opcode), FLOAT_OPS.lift(opcode), CASTS.lift(opcode)) {
                (Some(op), ..) => Op::Int(op, wrap(inst, op)),
                (_, Some(math), _) => Op::Math(math, fast_math(inst)),
                (.., Some(cast)) => Op::Cast(cast),
                _ => {
                    let what = format!("the instruction `{}`", format!("{opcode:?}")[4..].to_lowercase());
                    return self.opaque(inst, Effect::Unknown, Some(Reason::Unsupported(what)));
                }
            },
        };
        let (args, ty) = (self.all_leaves(inst.operands())?, self.ty(inst.ty())?);
        let value = self.b.value(op, &args, ty);
        Ok(smallvec![self.shortened(value).map_or(value, |whole| vectors::math(
            &mut self.b,
            Math::Graft,
            &[value, whole]
        ))])
    }

    /// The float of which a value is the high half alone. Half of its tangent would be a rough one.
    fn shortened(&self, value: Value) -> Option<Value> {
        let from_bits = |value| match self.b.made_by(value) {
            Some((Op::Cast(Cast::Bits), &[from])) => Some(from),
            _ => None,
        };
        let Some((Op::Int(IntOp::And, _), &[bits, mask])) = self.b.made_by(from_bits(value)?) else {
            return None;
        };
        let ty = self.b.ty(value);
        let is_high_word = is_high_half(&self.b, mask) && ty.is_float() && ty.as_ints() == self.b.ty(mask);
        from_bits(bits).filter(|&whole| is_high_word && self.b.ty(whole) == ty)
    }

    /// Which leaves of an aggregate an `extractvalue` or an `insertvalue` names.
    fn member_leaves(&self, inst: Val) -> std::ops::Range<usize> {
        let module = self.shared.bridge.module;
        let path =
            unsafe { std::slice::from_raw_parts(LLVMGetIndices(inst.0), LLVMGetNumIndices(inst.0) as usize) };
        let (mut ty, mut start) = (inst.operand(0).ty(), 0);
        for &index in path {
            let members = module.members(ty);
            start +=
                members[..index as usize].iter().map(|member| module.leaves(member.1).len()).sum::<usize>();
            ty = members[index as usize].1;
        }
        start..start + module.leaves(ty).len()
    }

    fn address(&mut self, gep: Val) -> Lifted<Value> {
        let (base, terms) = address_terms(self.shared.bridge.module, gep);
        let in_bounds = unsafe { LLVMIsInBounds(gep.0) } != 0;
        let mut address = self.one(base)?;
        for (index, size) in terms {
            let index =
                index.map_or(Ok(None), |index| self.one(index).map(Some))?.unwrap_or_else(|| self.b.index(1));
            let wide = self.b.ty(index).of(Scalar::Int(64));
            let (index, size) = (self.b.resize(index, wide, Cast::SExt), self.b.int(wide, size as i64));
            let bytes =
                self.b.arith(IntOp::Mul, if in_bounds { Wrap::NSW } else { Wrap::empty() }, index, size);
            address = self.b.offset(address, bytes, in_bounds);
        }
        Ok(address)
    }

    /// Lifts an instruction that we do not model. `obstacle` is what to say if it needs a derivative.
    pub(super) fn opaque(&mut self, inst: Val, effect: Effect, obstacle: Option<Reason>) -> Lifted<Values> {
        let handle = self.shared.handle(inst);
        self.shared.program.obstacles.extend(obstacle.map(|reason| (handle, reason)));
        if effect == Effect::Unknown && inst.is_call() {
            let parts = [inst, inst.callee(), inst.block().function()];
            let is_quiet = |part: Val| {
                (part == inst || part.is_function()) && part.has_attribute(Slot::Function, "nounwind")
            };
            self.shared.program.throwing.extend((!parts.into_iter().any(is_quiet)).then_some(handle));
        }
        let args = self.all_leaves(data_operands(inst).into_iter().map(|index| inst.operand(index)))?;
        self.may_unwind(inst, Op::Opaque { handle, effect }, &args)
    }

    /// Emits an operation for an instruction, with its cold edge if it is an `invoke`.
    pub(super) fn may_unwind(&mut self, inst: Val, op: Op, args: &[Value]) -> Lifted<Values> {
        let mut regions = Vec::new();
        if inst.is(Opcode::LLVMInvoke) {
            let (pad, outer) = (inst.successors().nth(1).expect("an invoke unwinds"), self.b.region);
            self.b.region = self.b.new_region();
            self.exit(Some(inst.block()), pad)?;
            regions.push(std::mem::replace(&mut self.b.region, outer));
        }
        let lifted = self.b.inst(op, args, &regions);
        Ok(self.types(inst.ty())?.into_iter().map(|ty| self.b.add_result(lifted, ty, Role::Primal)).collect())
    }
}
