//! Lowers the operations that compute one value from others.

use llvm_sys::core::*;

use super::Lowerer;
use super::hints::is_fallback;
use crate::ir::*;
use crate::llvm::bridge::{self, CASTS, INT_OPS};
use crate::llvm::emit::with_flags;
use crate::llvm::pseudo;
use crate::llvm::raw::{NO_NAME, Opcode, Val};
use crate::passes::Purpose;

impl Lowerer<'_, '_> {
    pub(super) fn compute(&mut self, data: &InstData, args: &[Val]) -> Val {
        let (raw, ty) = (self.emit.raw, self.func.ty(data.results[0]));
        match &data.op {
            Op::Int(op, wrap) => {
                let result =
                    self.emit.binary(INT_OPS.lower(*op).expect("the table is whole"), args[0], args[1]);
                let setters: [(_, unsafe extern "C" fn(_, _)); 4] = [
                    (Wrap::NSW, LLVMSetNSW),
                    (Wrap::NUW, LLVMSetNUW),
                    (Wrap::EXACT, LLVMSetExact),
                    (Wrap::DISJOINT, LLVMSetIsDisjoint),
                ];
                for (_, set) in
                    setters.into_iter().filter(|setter| wrap.contains(setter.0) && result.is_instruction())
                {
                    unsafe { set(result.0, 1) };
                }
                result
            }
            Op::Compare(predicate) => self.compare(*predicate, args[0], args[1]),
            Op::Cast(cast) => {
                self.emit.cast(CASTS.lower(*cast).expect("the table is whole"), args[0], self.ty(ty))
            }
            Op::Math(Math::Graft, _) if self.shared.purpose == Purpose::Final => args[0],
            Op::Math(math, flags) => self.math(*math, *flags, args, ty),
            Op::Scale => self.scale(data, args, ty),
            Op::Merge(lanes) => self.merge(ty, *lanes, args[0], args[1], data.loc),
            Op::Vanish => {
                self.stop_if(self.has_slope(data.args[0], args[0]), Fault::FloatBits, data.loc);
                self.ty(ty).zero()
            }
            Op::Spoil => {
                let tests = args.iter().zip(&data.args).map(|(&arg, &value)| self.has_slope(value, arg));
                let any = tests
                    .reduce(|any, test| self.emit.binary(Opcode::LLVMOr, any, test))
                    .expect("it has arguments");
                self.reinterpret(self.emit.cast(Opcode::LLVMSExt, any, self.ty(Type::int(ty.bits()))), ty)
            }
            Op::Unspoilt => {
                // Arithmetic keeps the payload of a NaN, but not always its sign. Libraries build a double
                // from its high word alone.
                let (bits, lanes) = self.without_signs(data.args[0], args[0]);
                let ignored = if lanes.scalar == Scalar::Int(64) { 33 } else { 1 };
                let spoilt = self.compare(Predicate::GT, bits, self.splat(lanes, (-1 << ignored) - 1));
                let any = self.is_nonzero(spoilt, lanes.of(Scalar::Int(1)));
                self.stop_if(any, Fault::FloatBits, data.loc);
                args[0]
            }
            Op::PlusZero if self.shared.purpose == Purpose::Nested => args[0],
            Op::PlusZero => {
                let (bits, lanes) = self.without_signs(data.args[0], args[0]);
                let (zero, kept) = (bits.ty().zero(), self.reinterpret(args[0], lanes));
                self.reinterpret(self.emit.select(self.compare(Predicate::EQ, bits, zero), zero, kept), ty)
            }
            Op::Whole => {
                /// A float whose exponent starts with this many zeros, and is not zero, has lost its top.
                const TOP_BITS: i64 = 7;
                let (bits, lanes) = self.without_signs(data.results[0], args[0]);
                let below = self.emit.binary(Opcode::LLVMSub, bits, self.splat(lanes, 1));
                let top =
                    self.emit.binary(Opcode::LLVMLShr, self.splat(lanes, -1), self.splat(lanes, TOP_BITS));
                let any = self.is_nonzero(self.compare(Predicate::LT, below, top), lanes.of(Scalar::Int(1)));
                self.stop_if(any, Fault::UnknownLanes, data.loc);
                args[0]
            }
            Op::Select => self.emit.select(args[0], args[1], args[2]),
            Op::Freeze => Val(unsafe { LLVMBuildFreeze(raw, args[0].0, NO_NAME) }),
            Op::Likely => self.intrinsic("expect", &[args[0], args[0].ty().const_int(-1)]),
            Op::Extract => self.emit.lane(args[0], args[1]),
            Op::Insert => self.emit.with_lane(args[0], args[1], args[2]),
            Op::Shuffle(mask) => self.shuffle(args[0], args[1], mask.iter().copied()),
            Op::Offset { in_bounds } => {
                // LLVM's vectorisers leave an index alone only where the address scales it.
                let address = match self.func.made_by(data.args[1]) {
                    Some((Op::Int(IntOp::Mul, wrap), &[index, size]))
                        if wrap.contains(Wrap::NSW)
                            && let Some(size @ 2..) = self.func.as_int(size) =>
                    {
                        let index = self.value(index);
                        self.emit.element(args[0], index, size as u64)
                    }
                    _ => self.emit.offset(args[0], args[1]),
                };
                if *in_bounds && address.is_instruction() {
                    unsafe { LLVMSetIsInBounds(address.0, 1) };
                }
                address
            }
            other => unreachable!("{other:?} is no arithmetic"),
        }
    }

    fn compare(&self, predicate: Predicate, a: Val, b: Val) -> Val {
        Val(if a.ty().is_float() {
            unsafe {
                LLVMBuildFCmp(self.emit.raw, bridge::lower_float_predicate(predicate), a.0, b.0, NO_NAME)
            }
        } else {
            unsafe { LLVMBuildICmp(self.emit.raw, bridge::lower_int_predicate(predicate), a.0, b.0, NO_NAME) }
        })
    }

    pub(super) fn reinterpret(&self, value: Val, ty: Type) -> Val {
        self.emit.cast(Opcode::LLVMBitCast, value, self.ty(ty))
    }

    pub(super) fn is_nonzero(&self, value: Val, ty: Type) -> Val {
        let bits = self.reinterpret(value, Type::int(ty.bits()));
        self.compare(Predicate::NE, bits, bits.ty().zero())
    }

    /// The lanes of a tangent or an adjoint as integers, each shifted so that it loses its sign.
    fn without_signs(&self, linear: Value, lowered: Val) -> (Val, Type) {
        let ty = self.func.ty(linear);
        let lanes =
            self.func[linear].role.lanes().and_then(|kind| ty.as_lanes_of(kind)).unwrap_or(ty).as_ints();
        let bits = self.reinterpret(lowered, lanes);
        (self.emit.binary(Opcode::LLVMAdd, bits, bits), lanes)
    }

    /// Whether a tangent or an adjoint is other than zero, of either sign.
    fn has_slope(&self, linear: Value, lowered: Val) -> Val {
        let (bits, lanes) = self.without_signs(linear, lowered);
        self.is_nonzero(bits, lanes)
    }

    fn scale(&mut self, data: &InstData, args: &[Val], ty: Type) -> Val {
        let ordinary = |&factor: &Value| self.func.as_float(factor).is_some_and(f64::is_normal);
        if data.args.iter().any(ordinary) {
            return self.math(Math::Mul, FastMath::DERIVATIVE, args, ty);
        }
        if self.shared.purpose == Purpose::Nested {
            return pseudo::call_pure(&self.emit, pseudo::SCALE, args[0].ty(), args);
        }
        if is_fallback(self.func, data.parent) && !self.is_on_device() {
            // A mask on the product would share that with the plain code, which then could not fuse it with a sum.
            let masked = [0, 1].map(|k| pseudo::unless_zero(&self.emit, [args[1 - k]; 2], args[k]));
            return self.math(Math::Mul, FastMath::DERIVATIVE, &masked, ty);
        }
        let product = self.math(Math::Mul, FastMath::DERIVATIVE, args, ty);
        with_flags(pseudo::unless_zero(&self.emit, [args[0], args[1]], product), FastMath::NO_SIGNED_ZEROS)
    }

    pub(super) fn merge(&mut self, ty: Type, lanes: Option<Float>, a: Val, b: Val, loc: Loc) -> Val {
        let Some(floats) = lanes.and_then(|kind| ty.as_lanes_of(kind)) else {
            let (a, b) =
                (self.reinterpret(a, Type::int(ty.bits())), self.reinterpret(b, Type::int(ty.bits())));
            // Sides that use different bytes hold different floats.
            let width = if ty.bits().is_multiple_of(8) { 8 } else { ty.bits() };
            let whole = Type { lanes: Some(ty.bits() / width), ..Type::int(width) };
            let [in_a, in_b] = [a, b].map(|side| {
                self.compare(Predicate::NE, self.reinterpret(side, whole), self.ty(whole).zero())
            });
            let clash =
                self.is_nonzero(self.emit.binary(Opcode::LLVMAnd, in_a, in_b), whole.of(Scalar::Int(1)));
            self.stop_if(clash, Fault::UnknownLanes, loc);
            return self.reinterpret(self.emit.binary(Opcode::LLVMOr, a, b), ty);
        };
        if floats == ty {
            return self.math(Math::Add, FastMath::DERIVATIVE, &[a, b], floats);
        }
        let (old, addend) = (self.reinterpret(a, floats.as_ints()), self.reinterpret(b, floats));
        let sum = match self.shared.purpose {
            Purpose::Final => pseudo::add_to_bits(&self.emit, old, addend),
            _ => pseudo::call_pure(
                &self.emit,
                &format!("{}{}.", pseudo::MERGE, addend.ty()),
                old.ty(),
                &[old, addend],
            ),
        };
        self.reinterpret(sum, ty)
    }
}
