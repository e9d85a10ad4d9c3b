//! Lifts the calls that have a row in the tables of `rules::library`.

use smallvec::smallvec;

use super::instructions::{fast_math, tag};
use super::{Lifted, Lifter};
use crate::ir::*;
use crate::llvm::raw::{Opcode, Slot, Val};
use crate::refusal::{GpuLimit, Reason};
use crate::rules::library::{self, Known, Scanned};

impl Lifter<'_, '_, '_> {
    /// Lifts a call by its row, unless it only shares that name or does more than the row can tell.
    pub(super) fn row(&mut self, call: Val, callee: Val, known: Known) -> Lifted<Option<Values>> {
        let args = if known == Known::Hint { Vec::new() } else { self.all_leaves(call.arguments())? };
        let results = self.types(call.ty()).unwrap_or_default();
        let access = || {
            let align = |index| call.int_attribute(Slot::Param(index), "align").unwrap_or(1);
            let align = if known == Known::Fill { align(0) } else { align(0).min(align(1)) };
            Access {
                tag: tag(call),
                anywhere: callee.name().starts_with("llgrad_cuda_"),
                ..Access::aligned(align)
            }
        };
        Ok(Some(match known {
            Known::Math(math)
                if args.len() == math.arity() && results.first().is_some_and(|ty| ty.is_float()) =>
            {
                let mut result = self.b.value(Op::Math(math, fast_math(call)), &args, results[0]);
                if math == Math::LogGamma
                    && self.shared.bridge.module.variable(library::SIGN_OF_GAMMA).is_some()
                {
                    let in_place = self.opaque(call, Effect::Fence, None)?[0];
                    result = self.graft(in_place, result);
                }
                smallvec![result]
            }
            Known::Math(_) => return Ok(None),
            Known::Fast(math) => {
                smallvec![self.b.value(Op::Math(math, FastMath::APPROXIMATE), &args, results[0])]
            }
            Known::Alloc(_) if call.callee() != callee => return Ok(None),
            Known::Alloc(allocator) => {
                let storage = Storage::Heap { call: self.shared.handle(call), allocator };
                self.may_unwind(call, Op::Alloc(storage), &args)?
            }
            Known::Free => {
                self.b.inst(Op::Free(Release::Now(self.shared.symbol(callee))), &args, &[]);
                Values::new()
            }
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
            Known::Hint if let Some(edge) = callee.name().strip_prefix("llvm.lifetime.") => {
                let life = (self.one(call.arguments().last().expect("it names a block"))?, self.b.region);
                self.alive.retain(|&other| other != life);
                if edge.starts_with("start") {
                    self.alive.push(life);
                    self.b.lifetimes.entry(life.0).or_default().push(life.1);
                }
                Values::new()
            }
            Known::Hint => results.into_iter().map(|ty| self.b.zero(ty)).collect(),
            Known::Budget if args.len() != 1 || self.b.ty(args[0]) != Type::I64 || !results.is_empty() => {
                return Ok(None);
            }
            Known::Budget => {
                self.b.inst(Op::Tape(Service::Budget), &args, &[]);
                Values::new()
            }
            Known::Gpu(operation) => self.gpu(call, operation, &args)?,
            Known::Coordinates => {
                return Err(Reason::OnGpu(GpuLimit::Ordering(format!("`{}`", callee.name()))));
            }
            Known::AtomicAdd => self.add_on_device(call, false)?,
            Known::Constant if self.b.as_const(args[0]).is_some() => smallvec![self.b.zero_like(args[0])],
            Known::Constant => {
                self.opaque(call, Effect::Pure, Some(Reason::OnGpu(GpuLimit::Distribution)))?
            }
            Known::SystemCall => {
                let number = args.first().and_then(|&number| self.b.as_int(number));
                let Some(effect) = number.and_then(library::system_call) else { return Ok(None) };
                self.opaque(call, effect, None)?
            }
            Known::Keep if !call.arguments().nth(1).is_some_and(is_plain_number) => return Ok(None),
            Known::Errno | Known::Keep => self.opaque(call, Effect::Fence, None)?,
            Known::Scan(format) => return self.scan(call, format, &args),
            Known::Print => self.print(call, args[0])?,
            Known::Format => return self.format(call, args),
            Known::Real if args.iter().all(|&arg| !self.b.ty(arg).is_ptr()) => {
                self.opaque(call, Effect::Fence, None)?
            }
            Known::Real => self.opaque(call, Effect::Write(u64::MAX), None)?,
            Known::Closed(effect) | Known::Other(effect) => self.opaque(call, effect, None)?,
        }))
    }

    /// The standard streams count as the outside world: a write would clobber all the caller's memory.
    fn print(&mut self, call: Val, stream: Value) -> Lifted<Values> {
        let is_standard = matches!(self.b.as_const(stream), Some(Const::Address(symbol))
            if library::is_standard_output(&self.shared.program.symbols[symbol].name));
        let results =
            self.opaque(call, if is_standard { Effect::Observe } else { Effect::Write(1) }, None)?;
        Ok(if call.ty().is_pointer() { smallvec![stream] } else { results })
    }

    /// The string is built apart, so that its copy overwrites whatever shadow its place had.
    fn format(&mut self, call: Val, mut args: Vec<Value>) -> Lifted<Option<Values>> {
        let Some(string) = call.type_attribute(Slot::Param(0), "sret") else { return Ok(None) };
        let (size, access) = (self.b.index(self.shared.bridge.module.size_of(string)), Access::aligned(8));
        let place = std::mem::replace(&mut args[0], self.b.alloc(Storage::Stack { align: 8 }, size));
        let handle = self.shared.handle(call);
        self.may_unwind(call, Op::Opaque { handle, effect: Effect::Build }, &args)?;
        self.b.inst(Op::Copy { access, may_overlap: false }, &[place, args[0], size], &[]);
        Ok(Some(Values::new()))
    }

    /// Lifts a call like `scanf`, after which each float that it did assign is constant.
    fn scan(&mut self, call: Val, format: usize, args: &[Value]) -> Lifted<Option<Values>> {
        let kinds =
            call.arguments().nth(format).and_then(Val::as_text).and_then(|text| library::scanned(&text));
        let Some(kinds) = kinds.filter(|_| args.len() <= 64 && call.ty().is_int()) else { return Ok(None) };
        let count = self.opaque(call, Effect::Write(u64::MAX << (format + 1)), None)?[0];
        let counted =
            kinds.into_iter().zip(&args[format + 1..]).filter(|(kind, _)| *kind != Scanned::Position);
        for (before, (kind, &to)) in (0..).zip(counted) {
            let Scanned::Float(kind) = kind else { continue };
            let (before, constant) = (self.b.int(self.b.ty(count), before), self.b.zero(Type::float(kind)));
            let assigned = self.b.compare(Predicate::GT.signed(), count, before);
            let store = Op::Store(Access { done: true, ..Access::aligned(Type::float(kind).stride()) });
            self.b.when(assigned, |b| _ = b.inst(store, &[to, constant], &[]));
        }
        Ok(Some(smallvec![count]))
    }
}

/// Whether a pointer is a small number in disguise.
fn is_plain_number(pointer: Val) -> bool {
    pointer == pointer.ty().zero()
        || (pointer.is(Opcode::LLVMIntToPtr) && pointer.operand(0).as_int().is_some())
}
