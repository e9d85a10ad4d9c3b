//! The maths library, at every width.

use super::{Known, OBSERVES, lists};
use crate::ir::Math;

/// The intrinsic that computes an operation, without its types.
pub fn intrinsic_of(math: Math) -> Option<&'static str> {
    use Math::*;
    match math {
        Min => Some("minnum"),
        Max => Some("maxnum"),
        Add | Sub | Mul | Div | Neg | Dim | Logb | Mod | Remainder | NextAfter | Cbrt | Hypot => None,
        Expm1 | Log1p | Asinh | Acosh | Atanh | Erf | Erfc | Gamma | LogGamma | Polygamma => None,
        J0 | J1 | Jn | Y0 | Y1 | Yn | Graft | Rsqrt => None,
        _ => Some(math.name()),
    }
}

/// Whether glibc's libmvec computes an operation.
pub fn has_vector_version(math: Math) -> bool {
    use Math::*;
    matches!(math, Exp | Exp2 | Exp10 | Expm1 | Log | Log2 | Log10 | Log1p | Pow | Cbrt | Hypot | Erf | Erfc)
        || matches!(
            math,
            Sin | Cos | Tan | Asin | Acos | Atan | Atan2 | Sinh | Cosh | Tanh | Asinh | Acosh | Atanh
        )
}

/// The function of which a name of libmvec's, such as `_ZGVdN4vv_pow`, is the unmasked vector version.
pub fn scalar_version(name: &str) -> Option<&str> {
    let (shape, scalar) = name.strip_prefix("_ZGV")?.get(1..)?.strip_prefix('N')?.split_once('_')?;
    shape.trim_end_matches('v').parse::<u32>().is_ok().then_some(scalar)
}

/// The variable in which `lgamma` leaves a sign.
pub const SIGN_OF_GAMMA: &str = "signgam";

const WIDTHS: [&str; 4] = ["", "f", "l", "f128"];
const OTHER_SUFFIXES: [(&str, &str); 4] = [("f32", "f"), ("f64", ""), ("f32x", ""), ("f64x", "l")];

/// The functions whose results have no derivative.
const FLAT: &str = "ilogb llogb lround llround lrint llrint fromfp ufromfp fromfpx ufromfpx nan
    isnan isinf finite __isnan __isinf __finite __fpclassify __signbit __issignaling __iseqsig
    __iscanonical totalorder totalordermag getpayload";

/// Spells a name such as `sinf32`, or `__sinf_finite` from older headers, as `sinf`.
pub fn usual_name(name: &str) -> String {
    let name = name.strip_prefix("__").and_then(|name| name.strip_suffix("_finite")).unwrap_or(name);
    let respelt =
        OTHER_SUFFIXES.iter().find_map(|(other, usual)| Some([name.strip_suffix(other)?, usual].concat()));
    respelt.unwrap_or_else(|| name.to_owned())
}

pub fn lookup(name: &str) -> Option<Known> {
    let name = usual_name(name);
    let mut stems = WIDTHS.iter().filter_map(|width| name.strip_suffix(width));
    stems.find_map(|stem| operation(stem).map(Known::Math).or_else(|| lists(FLAT, stem).then_some(OBSERVES)))
}

/// `gamma` is left out: programs define their own, which is not glibc's old name for `lgamma`.
fn operation(name: &str) -> Option<Math> {
    let name = match name {
        "scalbn" => "ldexp",
        "drem" => "remainder",
        "pow10" => "exp10",
        "fadd" | "fsub" | "fmul" | "fdiv" | "fneg" | "fmuladd" | "powi" | "rsqrt" => return None,
        "minimum" | "maximum" | "minimumnum" | "maximumnum" => return None,
        other => other,
    };
    Math::ALL.iter().copied().find(|math| math.name() == name)
}
