//! The values that the operands of a block of PTX stand for.

use rustc_hash::FxHashMap;

use super::Reader;
use super::syntax::number;
use crate::llvm::emit::Emitter;
use crate::llvm::raw::{Opcode, Ty, Val};

pub struct Registers<'a> {
    emit: &'a Emitter,
    reader: Reader,
    /// All the values of one register have the same size.
    values: FxHashMap<String, Val>,
    /// The condition of the present instruction.
    guard: Option<Val>,
}

impl<'a> Registers<'a> {
    /// The results of a call are `$0` and onwards, and its arguments follow. One may be tied to a result.
    pub fn of(emit: &'a Emitter, call: Val, constraints: &str, reader: Reader) -> Option<Self> {
        (!constraints.contains('*')).then_some(())?;
        let mut values: Vec<_> = emit.module.leaves(call.ty()).into_iter().map(|(_, ty)| ty.zero()).collect();
        let inputs = constraints.split(',').filter(|constraint| !constraint.starts_with(['=', '~']));
        for (constraint, argument) in inputs.zip(call.arguments()) {
            if let Ok(tied) = constraint.parse::<usize>() {
                *values.get_mut(tied)? = argument;
            }
            values.push(argument);
        }
        let values = values.into_iter().enumerate().map(|(index, value)| (format!("${index}"), value));
        Some(Self { emit, reader, values: values.collect(), guard: None })
    }

    pub fn results(&self, ty: Ty) -> Option<Val> {
        let leaves = self.emit.module.leaves(ty).into_iter().enumerate();
        let results: Option<Vec<_>> =
            leaves.map(|(index, (_, ty))| self.read(&format!("${index}"), ty)).collect();
        Some(self.emit.pack(ty, &mut results?.into_iter()))
    }

    pub fn declare(&mut self, name: &str, ty: Ty) {
        self.values.insert(name.into(), ty.zero());
    }

    pub fn guard(&mut self, predicate: Option<&str>) -> Option<()> {
        self.guard = match predicate {
            Some(predicate) => Some(self.read(predicate, self.emit.module.int(1))?),
            None => None,
        };
        Some(())
    }

    /// What a register holds, in the type that it was written with.
    pub fn held(&self, name: &str) -> Option<Val> {
        self.values.get(name).copied()
    }

    pub fn read(&self, operand: &str, ty: Ty) -> Option<Val> {
        if let Some(predicate) = operand.strip_prefix('!') {
            return Some(self.emit.binary(Opcode::LLVMXor, self.read(predicate, ty)?, ty.const_int(-1)));
        }
        if ty.is_float() && !ty.is_vector() && operand.contains('.') {
            return operand.parse().ok().map(|value| ty.const_float(value));
        }
        let literal = || Some(self.emit.module.int(64).const_int(number(operand)?));
        Some(self.recast(self.held(operand).or_else(literal).or_else(|| self.special(operand))?, ty))
    }

    fn special(&self, name: &str) -> Option<Val> {
        let name = if name == "WARP_SZ" { "warpsize" } else { name.strip_prefix('%')? };
        self.emit
            .nvvm(&format!("read.ptx.sreg.{}", name.replace("lanemask_", "lanemask.")), &[])
            .or_else(|| (self.reader)(self.emit, name))
    }

    /// A value that is narrower than its register is extended with zeros.
    pub fn write(&mut self, name: &str, value: Val) -> Option<()> {
        if name == "_" {
            return Some(());
        }
        let old = self.held(name)?;
        let value =
            if self.bits(value.ty()) == self.bits(old.ty()) { value } else { self.recast(value, old.ty()) };
        let value =
            self.guard.map_or(value, |guard| self.emit.select(guard, value, self.recast(old, value.ty())));
        self.values.insert(name.into(), value);
        Some(())
    }

    pub fn write_signed(&mut self, name: &str, value: Val, is_signed: bool) -> Option<()> {
        let wider =
            self.held(name).map(|old| self.bits(old.ty())).filter(|&bits| bits > self.bits(value.ty()));
        let extend = |bits| self.emit.cast(Opcode::LLVMSExt, value, self.emit.module.int(bits));
        self.write(name, wider.filter(|_| is_signed).map_or(value, extend))
    }

    pub fn bits(&self, ty: Ty) -> u32 {
        if ty.is_int() { ty.int_bits() } else { self.emit.module.size_of(ty) as u32 * 8 }
    }

    fn recast(&self, value: Val, to: Ty) -> Val {
        if value.ty() == to || (value.ty().is_pointer() && to.is_pointer()) {
            return self.emit.convert(value, to);
        }
        let integers = [value.ty(), to].map(|ty| self.emit.module.int(self.bits(ty)));
        integers.into_iter().chain([to]).fold(value, |value, ty| self.emit.convert(value, ty))
    }
}
