//! Moves, conversions, comparisons and choices.

use llvm_sys::LLVMIntPredicate::*;
use llvm_sys::LLVMRealPredicate::*;

use super::Code;
use super::syntax::{Instruction, Type, members};
use crate::llvm::raw::Opcode::*;
use crate::llvm::raw::{Ty, Val};

impl Code<'_> {
    pub(super) fn move_value(&mut self, it: &mut Instruction) -> Option<()> {
        let (ty, to) = (self.take_type(it)?, it.operand(0)?);
        let value = match it.name {
            "mov" if to.starts_with('{') => return self.unpack(&members(to), self.input(it, 1, ty.ty)?),
            "mov" if it.operand(1)?.starts_with('{') => self.pack(&members(it.operand(1)?), ty.ty)?,
            "mov" => self.unchanged(it.operand(1)?, ty.ty)?,
            "cvta" => {
                let (is_to_space, space) = (it.take("to").is_some(), self.take_space(it));
                let [from, to] = if is_to_space {
                    [self.emit.module.ptr(), space]
                } else {
                    [space, self.emit.module.ptr()]
                };
                self.emit.convert(self.input(it, 1, from)?, to)
            }
            "cvt" if ty.ty.is_vector() => self.convert_pair(it, ty.ty)?,
            "cvt" => self.convert(it, ty)?,
            "selp" => {
                let first = self.unchanged(it.operand(1)?, ty.ty)?;
                self.emit.select(self.input(it, 3, self.int(1))?, first, self.input(it, 2, first.ty())?)
            }
            _ => self.compare(it, ty)?,
        };
        self.registers.write_signed(to, value, ty.is_signed)
    }

    /// An operand of the size of a type, as the float or the pointer that it may be.
    pub(super) fn unchanged(&self, operand: &str, ty: Ty) -> Option<Val> {
        let fits = |value: &Val| self.registers.bits(value.ty()) == self.registers.bits(ty);
        self.registers.held(operand).filter(fits).or_else(|| self.registers.read(operand, ty))
    }

    /// The type of each of some parts of an integer.
    fn part_of(&self, whole: Ty, parts: &[&str]) -> Option<Ty> {
        (whole.is_int() && [2, 4].contains(&parts.len()))
            .then(|| self.int(whole.int_bits() / parts.len() as u32))
    }

    fn pack(&self, parts: &[&str], whole: Ty) -> Option<Val> {
        let (emit, part) = (self.emit, self.part_of(whole, parts)?);
        let read = |name| Some(emit.convert(self.registers.read(name, part)?, whole));
        let shifted = |high| emit.binary(LLVMShl, high, whole.const_int(part.int_bits().into()));
        let (last, rest) = parts.split_last()?;
        rest.iter().try_rfold(read(last)?, |high, name| Some(emit.binary(LLVMOr, shifted(high), read(name)?)))
    }

    fn unpack(&mut self, parts: &[&str], mut whole: Val) -> Option<()> {
        let part = self.part_of(whole.ty(), parts)?;
        for (index, name) in parts.iter().enumerate() {
            if index > 0 {
                whole = self.emit.binary(LLVMLShr, whole, whole.ty().const_int(part.int_bits().into()));
            }
            self.registers.write(name, self.emit.convert(whole, part))?;
        }
        Some(())
    }

    fn convert(&self, it: &mut Instruction, to: Type) -> Option<Val> {
        let from = self.take_type(it).filter(|from| !from.ty.is_vector())?;
        let mut value = self.input(it, 1, from.ty)?;
        let roundings = [("rni", "roundeven"), ("rzi", "trunc"), ("rmi", "floor"), ("rpi", "ceil")];
        if from.ty.is_float()
            && let Some(rounding) = it.choose(roundings)
        {
            value = self.portable(rounding, &[value]);
        }
        it.take("rn");
        let widens = self.registers.bits(to.ty) > self.registers.bits(from.ty);
        let opcode = match (from.ty.is_float(), to.ty.is_float()) {
            _ if from.ty == to.ty => return Some(value),
            (true, false) => {
                return Some(self.emit.intrinsic(
                    to.pick("fptosi.sat", "fptoui.sat"),
                    &[to.ty, from.ty],
                    &[value],
                ));
            }
            (false, true) => from.pick(LLVMSIToFP, LLVMUIToFP),
            (true, true) if widens => LLVMFPExt,
            (true, true) => LLVMFPTrunc,
            (false, false) if widens => from.pick(LLVMSExt, LLVMZExt),
            (false, false) => LLVMTrunc,
        };
        Some(self.emit.cast(opcode, value, to.ty))
    }

    /// The first operand becomes the upper half.
    fn convert_pair(&self, it: &mut Instruction, to: Ty) -> Option<Val> {
        let from =
            self.take_type(it).filter(|from| from.ty.to_string() == "float" && it.take("rn").is_some())?;
        [(0, 2), (1, 1)].into_iter().try_fold(to.poison(), |pair, (lane, operand)| {
            let half = self.emit.cast(LLVMFPTrunc, self.input(it, operand, from.ty)?, to.element());
            Some(self.emit.with_lane(pair, half, self.int(32).const_int(lane)))
        })
    }

    fn compare(&self, it: &mut Instruction, ty: Type) -> Option<Val> {
        let &[a, b] = &self.inputs(it, ty.ty).filter(|_| !ty.ty.is_vector())?[..] else { return None };
        let floats = [
            ("eq", LLVMRealOEQ),
            ("ne", LLVMRealONE),
            ("lt", LLVMRealOLT),
            ("le", LLVMRealOLE),
            ("gt", LLVMRealOGT),
            ("ge", LLVMRealOGE),
            ("equ", LLVMRealUEQ),
            ("neu", LLVMRealUNE),
            ("ltu", LLVMRealULT),
            ("leu", LLVMRealULE),
            ("gtu", LLVMRealUGT),
            ("geu", LLVMRealUGE),
            ("num", LLVMRealORD),
            ("nan", LLVMRealUNO),
        ];
        let integers = [
            ("eq", LLVMIntEQ),
            ("ne", LLVMIntNE),
            ("lt lo", ty.pick(LLVMIntSLT, LLVMIntULT)),
            ("le ls", ty.pick(LLVMIntSLE, LLVMIntULE)),
            ("gt hi", ty.pick(LLVMIntSGT, LLVMIntUGT)),
            ("ge hs", ty.pick(LLVMIntSGE, LLVMIntUGE)),
        ];
        Some(if ty.ty.is_float() {
            self.emit.compare_floats(it.choose(floats)?, a, b)
        } else {
            self.emit.compare(it.choose(integers)?, a, b)
        })
    }
}
