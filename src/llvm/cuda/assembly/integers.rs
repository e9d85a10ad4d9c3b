//! Arithmetic on integers, and on their bits.

use llvm_sys::LLVMIntPredicate::*;

use super::Code;
use super::syntax::{Instruction, Type};
use crate::llvm::raw::Opcode::{self, *};
use crate::llvm::raw::Val;

impl Code<'_> {
    pub(super) fn integer(&mut self, it: &mut Instruction, ty: Type) -> Option<Val> {
        let (emit, args, constant) = (self.emit, self.inputs(it, ty.ty)?, |value| ty.ty.const_int(value));
        let (width, not) = (i64::from(ty.ty.int_bits()), |a| emit.binary(LLVMXor, a, constant(-1)));
        let byte = |a| emit.binary(LLVMAnd, a, constant(0xff));
        let ones = |count| not(self.shift(LLVMShl, constant(-1), count));
        let leading_zeros = |a| self.portable("ctlz", &[a, self.int(1).zero()]);
        Some(match (it.name, &args[..]) {
            ("add" | "addc", &[a, b]) => self.sum(it, LLVMAdd, a, b)?,
            ("sub" | "subc", &[a, b]) => self.sum(it, LLVMSub, a, b)?,
            ("mul", &[a, b]) => self.product(it, ty, a, b)?,
            ("mad" | "madc", &[a, b, _]) => {
                let product = self.product(it, ty, a, b)?;
                self.sum(it, LLVMAdd, product, self.input(it, 3, product.ty())?)?
            }
            ("neg", &[a]) => emit.binary(LLVMSub, constant(0), a),
            ("abs", &[a]) => self.portable("abs", &[a, self.int(1).zero()]),
            ("min", [_, _]) => self.portable(ty.pick("smin", "umin"), &args),
            ("max", [_, _]) => self.portable(ty.pick("smax", "umax"), &args),
            ("and", &[a, b]) => emit.binary(LLVMAnd, a, b),
            ("or", &[a, b]) => emit.binary(LLVMOr, a, b),
            ("xor", &[a, b]) => emit.binary(LLVMXor, a, b),
            ("not", &[a]) => not(a),
            ("shl", &[a, by]) => self.shift(LLVMShl, a, by),
            ("shr", &[a, by]) => self.shift(ty.pick(LLVMAShr, LLVMLShr), a, by),
            ("shf", &[low, high, by]) => {
                let (name, whole) = it.choose([("l", ("fshl", low)), ("r", ("fshr", high))])?;
                let wrapped = self.portable(name, &[high, low, by]);
                let is_within = || emit.compare(LLVMIntULT, by, constant(width));
                if it.take("wrap clamp")? == "wrap" {
                    wrapped
                } else {
                    emit.select(is_within(), wrapped, whole)
                }
            }
            ("bfe", &[a, start, length]) => {
                let (down, spare) = (
                    ty.pick(LLVMAShr, LLVMLShr),
                    self.portable("usub.sat", &[constant(width), byte(length)]),
                );
                self.shift(down, self.shift(LLVMShl, self.shift(down, a, byte(start)), spare), spare)
            }
            ("bfi", &[field, a, start, length]) => {
                let [field, mask] =
                    [field, ones(byte(length))].map(|bits| self.shift(LLVMShl, bits, byte(start)));
                emit.binary(LLVMOr, emit.binary(LLVMAnd, a, not(mask)), emit.binary(LLVMAnd, field, mask))
            }
            ("bmsk", &[start, length]) => {
                it.take("clamp").map(|_| self.shift(LLVMShl, ones(length), start))?
            }
            ("bfind", &[a]) if !ty.is_signed => match it.take("shiftamt") {
                Some(_) => {
                    emit.select(emit.compare(LLVMIntEQ, a, constant(0)), constant(-1), leading_zeros(a))
                }
                None => emit.binary(LLVMSub, constant(width - 1), leading_zeros(a)),
            },
            ("clz", &[a]) => leading_zeros(a),
            ("popc", [_]) => self.portable("ctpop", &args),
            ("brev", [_]) => self.portable("bitreverse", &args),
            ("prmt", _) => emit.nvvm("prmt", &args)?,
            _ => return None,
        })
    }

    /// Unlike LLVM, PTX may shift every bit out.
    fn shift(&self, opcode: Opcode, value: Val, by: Val) -> Val {
        let (emit, last) = (self.emit, value.ty().const_int(i64::from(value.ty().int_bits()) - 1));
        let beyond = if opcode == LLVMAShr { emit.binary(opcode, value, last) } else { value.ty().zero() };
        emit.select(emit.compare(LLVMIntULE, by, last), emit.binary(opcode, value, by), beyond)
    }

    fn product(&self, it: &mut Instruction, ty: Type, a: Val, b: Val) -> Option<Val> {
        let (emit, bits, part) = (self.emit, ty.ty.int_bits(), it.take("lo hi wide")?);
        if part == "lo" {
            return Some(emit.binary(LLVMMul, a, b));
        }
        let [a, b] = [a, b].map(|factor| emit.cast(ty.pick(LLVMSExt, LLVMZExt), factor, self.int(2 * bits)));
        let wide = emit.binary(LLVMMul, a, b);
        let high = || emit.convert(emit.binary(LLVMLShr, wide, wide.ty().const_int(bits.into())), ty.ty);
        Some(if part == "wide" { wide } else { high() })
    }

    /// A name that ends in `c` takes the carry, and `.cc` gives one.
    fn sum(&mut self, it: &mut Instruction, opcode: Opcode, a: Val, b: Val) -> Option<Val> {
        let (emit, takes, gives) = (self.emit, it.name.ends_with('c'), it.take("cc").is_some());
        if !takes && !gives {
            return Some(emit.binary(opcode, a, b));
        }
        it.guard.is_none().then_some(())?;
        let (wide, carry) = (self.int(2 * a.ty().int_bits()), self.carry.take());
        let terms = [b, if takes { carry? } else { b.ty().zero() }].map(|term| emit.convert(term, wide));
        let sum = terms.into_iter().fold(emit.convert(a, wide), |sum, term| emit.binary(opcode, sum, term));
        let largest = emit.convert(a.ty().const_int(-1), wide);
        self.carry = gives.then(|| emit.compare(LLVMIntUGT, sum, largest));
        Some(emit.convert(sum, a.ty()))
    }
}
