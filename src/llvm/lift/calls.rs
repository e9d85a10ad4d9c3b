//! Lifts calls: of the user's functions, of libraries, of intrinsics and of our own support.

use smallvec::smallvec;

use super::{Lifted, Lifter, assembly, cfg};
use crate::ir::*;
use crate::llvm::bridge::{base_name, is_assembly, lift_float_predicate};
use crate::llvm::raw::{Slot, Val};
use crate::llvm::{cuda, pseudo};
use crate::refusal::{GpuLimit, Reason, demangle};
use crate::rules::library;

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
        let orders = |word: &str| ["bar", "barrier", "mbarrier", "membar", "fence"].contains(&word);
        if self.b.runs != Runs::Host && text.split(|c: char| !c.is_alphanumeric()).any(orders) {
            return Err(Reason::OnGpu(GpuLimit::Ordering("inline assembly".into())));
        }
        match assembly::expand(&mut self.b, &text, &constraints, &args, &results) {
            Some(leaves) => Ok(leaves),
            None => self.opaque(call, Effect::Unknown, Some(Reason::Unsupported("inline assembly".into()))),
        }
    }

    /// Lifts a call as one of `callee`.
    pub(super) fn direct_call(&mut self, call: Val, callee: Val) -> Lifted<Values> {
        let name = base_name(callee);
        let known = library::lookup(&name.replace(cuda::WIDE, "llvm."))
            .filter(|known| callee.is_declaration() || known.replaces_body());
        if let Some(leaves) = known.map(|known| self.row(call, callee, known)).transpose()?.flatten() {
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

    /// Lifts the calls that stand for operations of ours, or for a few of them.
    fn expansion(&mut self, call: Val, name: &str) -> Lifted<Option<Values>> {
        if !name.starts_with("llvm.") && !name.starts_with("llgrad") {
            return Ok(None);
        }
        let data = call.arguments().filter(|arg| self.types(arg.ty()).is_ok()).collect::<Vec<_>>();
        let (args, results) = (self.all_leaves(data)?, self.types(call.ty())?);
        if name.starts_with("llvm.") {
            return self.intrinsic(call, name, &args);
        }
        let b = &mut self.b;
        if let Some(predicate) = pseudo::hidden_equality(name) {
            return Ok(Some(smallvec![b.compare(lift_float_predicate(predicate), args[0], args[1])]));
        }
        Ok(Some(match name {
            _ if name.starts_with(pseudo::SCALE) => smallvec![b.value(Op::Scale, &args, results[0])],
            _ if name.starts_with(pseudo::MERGE) => {
                let (kind, addend) = (b.ty(args[1]).as_float(), b.cast(Cast::Bits, args[1], results[0]));
                smallvec![b.value(Op::Merge(kind), &[args[0], addend], results[0])]
            }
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
            _ => return Ok(None),
        }))
    }
}

fn free(b: &mut Builder, release: Release, args: &[Value]) -> Values {
    b.inst(Op::Free(release), args, &[]);
    Values::new()
}
