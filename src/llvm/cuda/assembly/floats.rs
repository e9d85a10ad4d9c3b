//! Arithmetic on floats.

use super::Code;
use super::syntax::{Instruction, Type};
use crate::llvm::raw::Opcode::*;
use crate::llvm::raw::Val;

impl Code<'_> {
    pub(super) fn float(&self, it: &mut Instruction, ty: Type) -> Option<Val> {
        let (emit, args) = (self.emit, self.inputs(it, ty.ty)?);
        let (mode, flushes) = (it.take("rn rz rm rp approx").unwrap_or("rn"), it.take("ftz").is_some());
        if mode != "rn" || flushes {
            return self.inexact(it.name, &[mode, "ftz"][..1 + usize::from(flushes)].join("."), args);
        }
        Some(match (it.name, &args[..]) {
            ("add", &[a, b]) => emit.binary(LLVMFAdd, a, b),
            ("sub", &[a, b]) => emit.binary(LLVMFSub, a, b),
            ("mul", &[a, b]) => emit.binary(LLVMFMul, a, b),
            ("div", &[a, b]) => emit.binary(LLVMFDiv, a, b),
            ("rcp", &[a]) => emit.binary(LLVMFDiv, ty.ty.const_float(1.0), a),
            ("neg", &[a]) => emit.negate(a),
            ("fma" | "mad", [_, _, _]) => self.portable("fma", &args),
            ("sqrt", [_]) => self.portable("sqrt", &args),
            ("abs", [_]) => self.portable("fabs", &args),
            ("min", [_, _]) => self.portable("minnum", &args),
            ("max", [_, _]) => self.portable("maxnum", &args),
            _ => return None,
        })
    }

    /// What does not round to nearest has an intrinsic of its own.
    fn inexact(&self, name: &str, mode: &str, args: Vec<Val>) -> Option<Val> {
        let letter = match args.first()?.ty().to_string().as_str() {
            "float" => 'f',
            "double" => 'd',
            _ => return None,
        };
        match (name, &args[..]) {
            ("sub", &[a, b]) => self.inexact("add", mode, vec![a, self.emit.negate(b)]),
            ("ex2", [_]) if mode.starts_with("approx") => {
                Some(self.portable(&format!("nvvm.ex2.{mode}"), &args))
            }
            _ => self.emit.nvvm(&format!("{name}.{mode}.{letter}"), &args),
        }
    }
}
