//! The operations on floats. `rules::maths` gives their derivatives.

macro_rules! operations {
    ($($variant:ident $name:literal $arity:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Math { $($variant,)* }

        impl Math {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The name in C's maths library, or in LLVM where C has none.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub fn arity(self) -> usize {
                match self { $(Self::$variant => $arity,)* }
            }
        }
    };
}

operations! {
    Add "fadd" 2, Sub "fsub" 2, Mul "fmul" 2, Div "fdiv" 2, Neg "fneg" 1,
    Fma "fma" 3, MulAdd "fmuladd" 3, Abs "fabs" 1, CopySign "copysign" 2,
    Min "fmin" 2, Max "fmax" 2, Minimum "minimum" 2, Maximum "maximum" 2,
    MinimumNum "minimumnum" 2, MaximumNum "maximumnum" 2, Dim "fdim" 2,
    Floor "floor" 1, Ceil "ceil" 1, Trunc "trunc" 1, Round "round" 1, RoundEven "roundeven" 1,
    Rint "rint" 1, NearbyInt "nearbyint" 1, Logb "logb" 1, Mod "fmod" 2, Remainder "remainder" 2,
    Ldexp "ldexp" 2, NextAfter "nextafter" 2,
    Sqrt "sqrt" 1, Rsqrt "rsqrt" 1, Cbrt "cbrt" 1, Hypot "hypot" 2, Pow "pow" 2, PowInt "powi" 2,
    Exp "exp" 1, Exp2 "exp2" 1, Exp10 "exp10" 1, Expm1 "expm1" 1,
    Log "log" 1, Log2 "log2" 1, Log10 "log10" 1, Log1p "log1p" 1,
    Sin "sin" 1, Cos "cos" 1, Tan "tan" 1, Asin "asin" 1, Acos "acos" 1, Atan "atan" 1, Atan2 "atan2" 2,
    Sinh "sinh" 1, Cosh "cosh" 1, Tanh "tanh" 1, Asinh "asinh" 1, Acosh "acosh" 1, Atanh "atanh" 1,
    Erf "erf" 1, Erfc "erfc" 1, Gamma "tgamma" 1, LogGamma "lgamma" 1, Polygamma "llgrad_polygamma" 2,
    J0 "j0" 1, J1 "j1" 1, Jn "jn" 2, Y0 "y0" 1, Y1 "y1" 1, Yn "yn" 2,
    // The value of its first argument, with the derivative of its second.
    Graft "llgrad_graft" 2,
}

impl Math {
    /// Whether the operation is a call of a library routine, and not an instruction or two.
    pub fn is_routine(self) -> bool {
        use Math::*;
        let arithmetic = matches!(self, Add | Sub | Mul | Div | Neg | Fma | MulAdd | Sqrt | Abs | CopySign);
        let choice = matches!(self, Min | Max | Minimum | Maximum | MinimumNum | MaximumNum | Graft);
        !(arithmetic || choice || self.is_step())
    }

    /// Whether the result is constant between jumps.
    pub fn is_step(self) -> bool {
        use Math::*;
        matches!(self, Floor | Ceil | Trunc | Round | RoundEven | Rint | NearbyInt | Logb)
    }
}
