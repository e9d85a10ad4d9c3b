//! Lifts calls: of the user's functions, of libraries, of intrinsics and of our own support.

use smallvec::smallvec;

use super::instructions::{fast_math, tag};
use super::{Lifted, Lifter, cfg, vectors};
use crate::ir::*;
use crate::llvm::bridge::{base_name, is_assembly, lift_float_predicate};
use crate::llvm::pseudo;
use crate::llvm::raw::{Slot, Val};
use crate::refusal::{Reason, demangle};
use crate::rules::library::{self, Known};

impl Lifter<'_, '_, '_> {
    pub(super) fn call(&mut self, call: Val) -> Lifted<Values> {
        match call.callee() {
            callee if is_assembly(callee) => self.assembly(call),
            callee if !callee.is_function() => self.indirect_call(call),
            callee if callee.value_type() == call.called_type() => self.direct_call(call, callee),
            callee => {
                let what = format!(
                    "a call of `{}` whose arguments differ from its parameters",
                    demangle(&callee.name())
                );
                self.opaque(call, Effect::Unknown, Some(Reason::Unsupported(what)))
            }
        }
    }

    fn assembly(&mut self, call: Val) -> Lifted<Values> {
        let (args, results) = (self.all_leaves(call.arguments())?, self.types(call.ty())?);
        let (text, constraints) = call.callee().assembly();
        match vectors::assembly(&mut self.b, &text, &constraints, &args, &results) {
            Some(leaves) => Ok(leaves),
            None => self.opaque(call, Effect::Unknown, Some(Reason::Unsupported("inline assembly".into()))),
        }
    }

    /// Lifts a call as one of `callee`.
    pub(super) fn direct_call(&mut self, call: Val, callee: Val) -> Lifted<Values> {
        let name = base_name(callee);
        let known = library::lookup(&name).filter(|known| callee.is_declaration() || known.replaces_body());
        if let Some(leaves) = known.map(|known| self.library(call, callee, known)).transpose()?.flatten() {
            return Ok(leaves);
        }
        if let Some(leaves) = self.expansion(call, &name)? {
            return Ok(leaves);
        }
        let Some(mut obstacle) = cfg::obstacle(self.shared.bridge.module, callee) else {
            let (fixed, variadic) = (callee.params().count(), callee.value_type().is_variadic());
            let mut args = self.all_leaves(call.arguments().take(fixed))?;
            args.extend(variadic.then(|| self.spill_arguments(call, fixed)).transpose()?);
            let site = (call.callee() == callee && !variadic).then(|| self.shared.handle(call));
            let op = Op::Call { callee: self.shared.func(callee), site };
            return self.may_unwind(call, op, &args);
        };
        if name.starts_with("llvm.") {
            obstacle = Reason::Unsupported(format!("the intrinsic `{name}`"));
        }
        let has = |name| [call, callee].iter().any(|site| site.has_attribute(Slot::Function, name));
        let no_memory =
            [call, callee].iter().any(|site| site.int_attribute(Slot::Function, "memory") == Some(0));
        let pure = no_memory && has("nounwind") && has("willreturn") && !has("convergent");
        self.opaque(call, if pure { Effect::Pure } else { Effect::Unknown }, Some(obstacle))
    }

    /// Lifts a call by its row of the library's table, unless it only shares that name.
    fn library(&mut self, call: Val, callee: Val, known: Known) -> Lifted<Option<Values>> {
        let args = if known == Known::Hint { Vec::new() } else { self.all_leaves(call.arguments())? };
        let results = self.types(call.ty()).unwrap_or_default();
        let access = || {
            let align = |index| call.int_attribute(Slot::Param(index), "align").unwrap_or(1);
            let align = if known == Known::Fill { align(0) } else { align(0).min(align(1)) };
            Access { tag: tag(call), ..Access::aligned(align) }
        };
        Ok(Some(match known {
            Known::Math(math)
                if args.len() == math.arity() && results.first().is_some_and(|ty| ty.is_float()) =>
            {
                smallvec![self.b.value(Op::Math(math, fast_math(call)), &args, results[0])]
            }
            Known::Math(_) => return Ok(None),
            Known::Alloc(_) if call.callee() != callee => return Ok(None),
            Known::Alloc(allocator) => {
                let storage = Storage::Heap { call: self.shared.handle(call), allocator };
                self.may_unwind(call, Op::Alloc(storage), &args)?
            }
            Known::Free => free(&mut self.b, Release::Now(self.shared.symbol(callee)), &args),
            Known::Capacity => smallvec![self.b.value(Op::Capacity, &args, Type::I64)],
            Known::Copy { .. } | Known::Fill => {
                let bytes = self.b.resize(args[2], Type::I64, Cast::ZExt);
                let (op, source) = match known {
                    Known::Copy { may_overlap } => (Op::Copy { access: access(), may_overlap }, args[1]),
                    _ => (Op::Fill(access()), self.b.resize(args[1], Type::BYTE, Cast::ZExt)),
                };
                self.b.inst(op, &[args[0], source, bytes], &[]);
                results.iter().map(|_| args[0]).collect()
            }
            Known::Identity => smallvec![args[0]],
            Known::Hint => results.into_iter().map(|ty| self.b.zero(ty)).collect(),
            Known::Collective => {
                return Err(Reason::Unsupported("a kernel with barriers or warp operations".into()));
            }
            Known::Other(effect) => self.opaque(call, effect, None)?,
        }))
    }

    /// Lifts the calls that stand for operations of ours, or for a few of them.
    fn expansion(&mut self, call: Val, name: &str) -> Lifted<Option<Values>> {
        if !name.starts_with("llvm.") && !name.starts_with("llgrad") {
            return Ok(None);
        }
        let data = call.arguments().filter(|arg| self.types(arg.ty()).is_ok()).collect::<Vec<_>>();
        let (args, results) = (self.all_leaves(data)?, self.types(call.ty())?);
        let flags = fast_math(call);
        let math =
            |b: &mut Builder, math, args: &[Value]| b.value(Op::Math(math, flags), args, b.ty(args[0]));
        let b = &mut self.b;
        if let Some(predicate) = pseudo::hidden_equality(name) {
            return Ok(Some(smallvec![b.compare(lift_float_predicate(predicate), args[0], args[1])]));
        }
        Ok(Some(match name {
            _ if name.starts_with(pseudo::SCALE) => smallvec![b.value(Op::Scale, &args, results[0])],
            "llgrad_tape_alloc" => {
                let align = b.as_int(args[1]).unwrap_or(64) as u32;
                smallvec![b.alloc(Storage::Tape { align }, args[0])]
            }
            "llgrad_scoped_alloc" => smallvec![b.alloc(Storage::Scoped, args[0])],
            "llgrad_scoped_free" => free(b, Release::Scoped, &args),
            "llgrad_defer" => {
                let Some(Const::Address(deallocator)) = b.as_const(args[0]) else { return Ok(None) };
                let arity = call.operand(0).params().count();
                free(b, Release::Deferred(deallocator), &args[1..=arity])
            }
            "llvm.sincos" => smallvec![math(b, Math::Sin, &args), math(b, Math::Cos, &args)],
            "llvm.modf" => {
                let (whole, one) = (math(b, Math::Trunc, &args), b.float(results[0], 1.0));
                let (rest, size, infinity) = (
                    math(b, Math::Mod, &[args[0], one]),
                    math(b, Math::Abs, &args),
                    b.float(results[0], f64::INFINITY),
                );
                let (finite, zero) = (b.compare(Predicate::NE, size, infinity), b.zero(results[0]));
                let zero = math(b, Math::CopySign, &[zero, args[0]]);
                smallvec![b.select(finite, rest, zero), whole]
            }
            "llvm.frexp" => {
                let power = self.opaque(call, Effect::Observe, None)?[1];
                let zero = self.b.zero(results[1]);
                let negated = self.b.wrapping(IntOp::Sub, zero, power);
                smallvec![math(&mut self.b, Math::Ldexp, &[args[0], negated]), power]
            }
            "llvm.masked.load" | "llvm.masked.gather" | "llvm.masked.store" | "llvm.masked.scatter" => {
                vectors::masked(b, &args, !results.is_empty())
            }
            "llvm.va_start" | "llvm.va_copy" | "llvm.va_end" => {
                self.argument_list(name, &args);
                Values::new()
            }
            _ if let Some(result) =
                vectors::reduction(b, name, &args, flags).or_else(|| vectors::x86(b, name, &args)) =>
            {
                smallvec![result]
            }
            _ => return Ok(None),
        }))
    }
}

fn free(b: &mut Builder, release: Release, args: &[Value]) -> Values {
    b.inst(Op::Free(release), args, &[]);
    Values::new()
}
