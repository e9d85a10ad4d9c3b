//! The partial derivatives of each float operation, stated once for every width and mode.

use std::cell::RefCell;
use std::f64::consts;
use std::ops;

use crate::ir::{Builder, Cast, IntOp, Math, Op, Predicate, Type, Value};

// Each is the nearest double, and what that leaves.
const FRAC_2_SQRT_PI: (f64, f64) = (consts::FRAC_2_SQRT_PI, 1.533545961316588e-17);
const LN_2: (f64, f64) = (consts::LN_2, 2.3190468138462996e-17);
const LN_10: (f64, f64) = (consts::LN_10, -2.1707562233822494e-16);
const LOG2_E: (f64, f64) = (consts::LOG2_E, 2.0355273740931033e-17);
const LOG10_E: (f64, f64) = (consts::LOG10_E, 1.098319650216765e-17);

/// A value, with operators that emit code.
#[derive(Clone, Copy)]
struct Term<'a, 'b, 'f>(Value, &'a RefCell<&'b mut Builder<'f>>);

impl Term<'_, '_, '_> {
    fn build(self, emit: impl FnOnce(&mut Builder) -> Value) -> Self {
        Self(emit(&mut self.1.borrow_mut()), self.1)
    }

    fn apply(self, math: Math) -> Self {
        self.build(|b| b.math(math, &[self.0]))
    }

    fn with(self, math: Math, other: Self) -> Self {
        self.build(|b| b.math(math, &[self.0, other.0]))
    }

    /// A product that is zero if either factor is.
    fn scale(self, other: Self) -> Self {
        self.build(|b| b.value(Op::Scale, &[self.0, other.0], b.ty(self.0)))
    }

    fn is(self, predicate: Predicate, other: Self) -> Self {
        self.build(|b| b.compare(predicate, self.0, other.0))
    }

    fn or(self, other: Self) -> Self {
        self.build(|b| b.wrapping(IntOp::Or, self.0, other.0))
    }

    fn choose(self, yes: Self, no: Self) -> Self {
        self.build(|b| b.select(self.0, yes.0, no.0))
    }

    /// An integer plus a constant.
    fn plus(self, number: i64) -> Self {
        self.build(|b| {
            let number = b.int(b.ty(self.0), number);
            b.wrapping(IntOp::Add, self.0, number)
        })
    }

    /// An integer as a float, in each lane of the type of `like`.
    fn to_float(self, like: Self) -> Self {
        self.build(|b| {
            let ty = b.ty(like.0);
            let number = b.cast(Cast::SIntToFloat, self.0, ty.element());
            let Some(lanes) = ty.lanes else { return number };
            let (zero, first) = (b.zero(ty), b.index(0));
            let single = b.value(Op::Insert, &[zero, number, first], ty);
            b.value(Op::Shuffle(vec![Some(0); lanes as usize].into()), &[single, zero], ty)
        })
    }
}

macro_rules! operators {
    ($($name:ident $method:ident,)*) => {$(
        impl ops::$name for Term<'_, '_, '_> {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                self.with(Math::$name, other)
            }
        }
    )*};
}

operators! { Add add, Sub sub, Mul mul, Div div, }

impl ops::Neg for Term<'_, '_, '_> {
    type Output = Self;
    fn neg(self) -> Self {
        self.apply(Math::Neg)
    }
}

/// Emits the partial derivative of `result = math(args)` by each argument. A zero marks an
/// argument that has none.
pub fn partials(builder: &mut Builder, math: Math, args: &[Value], result: Value) -> Vec<Value> {
    use Math::*;
    let ty = builder.ty(result);
    let builder = RefCell::new(builder);
    let out = Term(result, &builder);
    let [a, b] = [0, 1].map(|k| Term(*args.get(k).unwrap_or(&result), &builder));
    let number = |number: f64| out.build(|b| b.float(ty, number));
    let (zero, half, one) = (number(0.0), number(0.5), number(1.0));
    let precise =
        |(high, low)| if ty.element().bits() > 64 { number(high) + number(low) } else { number(high) };
    let order = |order: i64| out.build(|b| b.int(Type::I32, order));
    // At a tie, the first argument wins.
    let winner = |second: Predicate| {
        let second = b.is(second, a).or(a.is(Predicate::UNORDERED, a));
        vec![second.choose(zero, one), second.choose(one, zero)]
    };
    let sign = |x| one.with(CopySign, x);
    let bell = || precise(FRAC_2_SQRT_PI) * (-(a * a)).apply(Exp);
    let partials = match math {
        Add => vec![one, one],
        Sub => vec![one, -one],
        Neg => vec![-one],
        Mul => vec![b, a],
        Div => {
            let inverse = one / b;
            vec![inverse, -(out * inverse)]
        }
        Fma | MulAdd => vec![b, a, one],
        Abs => vec![a.is(Predicate::LT, zero).choose(-one, one)],
        CopySign => vec![sign(a) * sign(b), zero],
        Min | Minimum | MinimumNum => winner(Predicate::LT),
        Max | Maximum | MaximumNum => winner(Predicate::GT),
        Dim => vec![a.is(Predicate::GT, b).choose(one, zero), a.is(Predicate::GT, b).choose(-one, zero)],
        Floor | Ceil | Trunc | Round | RoundEven | Rint | NearbyInt | Logb => vec![zero],
        Mod | Remainder => vec![one, ((out - a) / b).apply(Round)],
        Ldexp => vec![one.with(Ldexp, b), zero],
        NextAfter => vec![one, zero],
        Graft => vec![zero, one],
        Sqrt => vec![half / out],
        Rsqrt => vec![-half * out * out * out],
        Cbrt => vec![one / (number(3.0) * out * out)],
        Hypot => vec![a.scale(one / out), b.scale(one / out)],
        Pow => vec![b.scale(a.with(Pow, b - one)), out.scale(a.apply(Log))],
        PowInt => vec![b.to_float(a).scale(a.with(PowInt, b.plus(-1))), zero],
        Exp => vec![out],
        Exp2 => vec![out * precise(LN_2)],
        Exp10 => vec![out * precise(LN_10)],
        Expm1 => vec![a.apply(Exp)],
        Log => vec![one / a],
        Log2 => vec![precise(LOG2_E) / a],
        Log10 => vec![precise(LOG10_E) / a],
        Log1p => vec![one / (one + a)],
        Sin => vec![a.apply(Cos)],
        Cos => vec![-a.apply(Sin)],
        Tan => vec![one + out * out],
        Asin => vec![one / ((one - a) * (one + a)).apply(Sqrt)],
        Acos => vec![-one / ((one - a) * (one + a)).apply(Sqrt)],
        Atan => vec![one / (one + a * a)],
        Atan2 => {
            // Scaled, since the squares themselves may be out of range.
            let shrink = one / a.apply(Abs).with(Max, b.apply(Abs));
            let (y, x) = (a.scale(shrink), b.scale(shrink));
            let inverse = shrink / (x * x + y * y);
            vec![x.scale(inverse), -y.scale(inverse)]
        }
        Sinh => vec![a.apply(Cosh)],
        Cosh => vec![a.apply(Sinh)],
        Tanh => vec![one - out * out],
        Asinh => vec![one / a.with(Hypot, one)],
        Acosh => vec![one / ((a - one).apply(Sqrt) * (a + one).apply(Sqrt))],
        Atanh => vec![one / ((one - a) * (one + a))],
        Erf => vec![bell()],
        Erfc => vec![-bell()],
        Gamma => vec![out * order(0).with(Polygamma, a)],
        LogGamma => vec![order(0).with(Polygamma, a)],
        Polygamma => vec![zero, a.plus(1).with(Polygamma, b)],
        J0 => vec![-a.apply(J1)],
        Y0 => vec![-a.apply(Y1)],
        J1 => vec![half * (a.apply(J0) - order(2).with(Jn, a))],
        Y1 => vec![half * (a.apply(Y0) - order(2).with(Yn, a))],
        Jn | Yn => vec![zero, half * (a.plus(-1).with(math, b) - a.plus(1).with(math, b))],
    };
    partials.into_iter().map(|term| term.0).collect()
}
