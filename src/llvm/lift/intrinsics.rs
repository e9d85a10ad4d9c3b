//! Lifts the intrinsics that stand for a few of our operations, or that need a formula's derivative.

use smallvec::smallvec;

use super::instructions::fast_math;
use super::{Lifted, Lifter, vectors, x86};
use crate::ir::*;
use crate::llvm::raw::Val;
use crate::rules::library;

impl Lifter<'_, '_, '_> {
    /// `name` is the intrinsic's without its types, and `args` leaves out its metadata.
    pub(super) fn intrinsic(&mut self, call: Val, name: &str, args: &[Value]) -> Lifted<Option<Values>> {
        let (results, flags) = (self.types(call.ty())?, fast_math(call));
        if let Some(intrinsic) = x86::Intrinsic::named(name) {
            return self.x86(call, intrinsic, args, &results);
        }
        let math =
            |b: &mut Builder, math, args: &[Value]| b.value(Op::Math(math, flags), args, b.ty(args[0]));
        let b = &mut self.b;
        Ok(Some(match name.trim_start_matches("llvm.") {
            "sincos" => smallvec![math(b, Math::Sin, args), math(b, Math::Cos, args)],
            "modf" => {
                let parts = self.opaque(call, Effect::Step, None)?;
                smallvec![self.graft(parts[0], args[0]), parts[1]]
            }
            "frexp" => {
                // In two steps, since the factor for a subnormal number is out of range.
                let (parts, b) = (self.opaque(call, Effect::Step, None)?, &mut self.b);
                let [zero, one] = [0, 1].map(|number| b.int(results[1], number));
                let power = b.wrapping(IntOp::Sub, zero, parts[1]);
                let half = b.wrapping(IntOp::AShr, power, one);
                let steps = [half, b.wrapping(IntOp::Sub, power, half)];
                let scaled = steps.into_iter().fold(args[0], |x, step| math(b, Math::Ldexp, &[x, step]));
                smallvec![self.graft(parts[0], scaled), parts[1]]
            }
            name @ ("smin" | "smax" | "umin" | "umax") => {
                let order = if name.ends_with("min") { Predicate::LT } else { Predicate::GT };
                let first = b.compare(Predicate { signed: name.starts_with('s'), ..order }, args[0], args[1]);
                smallvec![b.select(first, args[0], args[1])]
            }
            // As in swapping two floats that share a register.
            "fshl" | "fshr" if results[0].element() == Type::I64 && b.as_int(args[2]) == Some(32) => {
                let (high, low) =
                    (b.wrapping(IntOp::Shl, args[0], args[2]), b.wrapping(IntOp::LShr, args[1], args[2]));
                smallvec![b.wrapping(IntOp::Or, high, low)]
            }
            "bswap" => {
                let (ty, width) = (results[0], results[0].element().size() as u32);
                let bytes = b.cast(Cast::Bits, args[0], Type { lanes: Some(ty.size() as u32), ..Type::BYTE });
                let order =
                    (0..ty.size() as u32).map(|byte| Some(byte - byte % width + width - 1 - byte % width));
                let swapped = b.value(Op::Shuffle(order.collect()), &[bytes, bytes], b.ty(bytes));
                smallvec![b.cast(Cast::Bits, swapped, ty)]
            }
            name @ ("va_start" | "va_copy" | "va_end") => {
                self.argument_list(name, args);
                Values::new()
            }
            name if let Some(operation) = name.strip_prefix("experimental.constrained.") => {
                return self.constrained(call, operation, args, results[0]);
            }
            name => return Ok(vectors::expand(b, name, args, flags)),
        }))
    }

    /// A constant, with the derivative of `slope`.
    pub(super) fn graft(&mut self, value: Value, slope: Value) -> Value {
        vectors::math(&mut self.b, Math::Graft, &[value, slope])
    }

    fn x86(
        &mut self,
        call: Val,
        intrinsic: x86::Intrinsic,
        args: &[Value],
        results: &[Type],
    ) -> Lifted<Option<Values>> {
        let moved = intrinsic.moves(&mut self.b, args, results.first().copied());
        let computes =
            matches!(results, [ty] if ty.is_float()) && args.iter().all(|&arg| !self.b.ty(arg).is_ptr());
        if moved.is_some() || !computes {
            return Ok(moved);
        }
        // Where there is no formula, this copy of the instruction is dead.
        let value = self.opaque(call, Effect::Step, None)?[0];
        Ok(intrinsic.formula(&mut self.b, args, value).map(|slope| smallvec![self.graft(value, slope)]))
    }

    /// An operation that heeds the rounding mode and raises flags, and so stays in its place.
    fn constrained(
        &mut self,
        call: Val,
        operation: &str,
        args: &[Value],
        ty: Type,
    ) -> Lifted<Option<Values>> {
        let is_named = |math: &&Math| library::intrinsic_of(**math).unwrap_or(math.name()) == operation;
        let plain = match operation {
            _ if !ty.is_float() => return self.opaque(call, Effect::Fence, None).map(Some),
            "fptrunc" => Op::Cast(Cast::FloatTrunc),
            "fpext" => Op::Cast(Cast::FloatExt),
            "sitofp" => Op::Cast(Cast::SIntToFloat),
            "uitofp" => Op::Cast(Cast::UIntToFloat),
            "frem" => Op::Math(Math::Mod, FastMath::empty()),
            _ if let Some(&math) = Math::ALL.iter().find(is_named) => Op::Math(math, FastMath::empty()),
            _ => return Ok(None),
        };
        let (value, slope) = (self.opaque(call, Effect::Fence, None)?[0], self.b.value(plain, args, ty));
        Ok(Some(smallvec![self.graft(value, slope)]))
    }
}
