//! The special symbols of Enzyme's convention and of `llgrad.h`.

use super::{Activity, Malformed, Mode};
use crate::ir::Float;
use crate::refusal::{DEVICE_SUFFIX, demangle};

/// A symbol that contains one of these is a request, however it is mangled.
const REQUESTS: [(&str, Mode); 4] = [
    ("__enzyme_autodiff", Mode::Reverse),
    ("__enzyme_fwddiff", Mode::Forward),
    ("__llgrad_reverse", Mode::Reverse),
    ("__llgrad_forward", Mode::Forward),
];

/// What a marker says about the operands that follow it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Marker {
    /// A value, and its shadow if the activity has one.
    Activity(Activity),
    /// The address of an array of floats, and its shadow.
    Array(Activity, Float),
    /// An active value, and the destination of its adjoint. A destination is a pointer and a size.
    ActiveInto,
    /// A constant. The derivative is specialised to it, if its value is evident.
    Known,
    /// No operand: the request also returns the target's result.
    PrimalReturn,
    /// The destination of the target's result.
    ValueInto,
    /// The destination of the result's tangent.
    TangentInto,
    /// The adjoint of the target's result.
    Seed,
    /// Some markers, then a value for each, then their shadows: the order that C++ packs expand in.
    Columns,
    /// No operand: nothing else reaches what is written through the next pointer, as under `restrict`.
    Exclusive,
    /// No operand: asks for what llgrad always does.
    Redundant,
}

const MARKERS: [(&str, Marker); 22] = [
    ("enzyme_const", Marker::Activity(Activity::Const)),
    ("enzyme_out", Marker::Activity(Activity::Active)),
    ("enzyme_dup", Marker::Activity(Activity::Duplicated)),
    ("enzyme_dupnoneed", Marker::Activity(Activity::DuplicatedNoNeed)),
    ("enzyme_primal_return", Marker::PrimalReturn),
    ("enzyme_runtime_activity", Marker::Redundant),
    ("enzyme_strong_zero", Marker::Redundant),
    ("__llgrad_const", Marker::Activity(Activity::Const)),
    ("__llgrad_dup", Marker::Activity(Activity::Duplicated)),
    ("__llgrad_dup_doubles", Marker::Array(Activity::Duplicated, Float::Double)),
    ("__llgrad_dup_floats", Marker::Array(Activity::Duplicated, Float::Single)),
    ("__llgrad_dup_no_need_doubles", Marker::Array(Activity::DuplicatedNoNeed, Float::Double)),
    ("__llgrad_dup_no_need_floats", Marker::Array(Activity::DuplicatedNoNeed, Float::Single)),
    ("__llgrad_dup_no_need", Marker::Activity(Activity::DuplicatedNoNeed)),
    ("__llgrad_active", Marker::ActiveInto),
    ("__llgrad_known", Marker::Known),
    ("__llgrad_value", Marker::ValueInto),
    ("__llgrad_tangent", Marker::TangentInto),
    ("__llgrad_seed", Marker::Seed),
    ("__llgrad_exclusive", Marker::Exclusive),
    ("__llgrad_may_alias", Marker::Redundant),
    ("__llgrad_columns", Marker::Columns),
];

impl Marker {
    /// Whether an integer variable of this name is meant as a marker, be it one that llgrad lacks.
    pub fn is_reserved(name: &str) -> bool {
        name.starts_with("enzyme_") || name.starts_with("__llgrad_")
    }

    pub fn named(name: &str) -> Result<Self, Malformed> {
        let name = name.trim_end_matches(DEVICE_SUFFIX);
        let row = MARKERS.iter().find(|(known, _)| *known == name);
        row.map(|&(_, marker)| marker).ok_or_else(|| {
            Malformed::new(
                format!("llgrad does not support the marker `{name}`"),
                "use enzyme_const, enzyme_dup, enzyme_dupnoneed, enzyme_out or enzyme_primal_return",
            )
        })
    }
}

/// The mode that a call of this symbol asks for.
pub fn requested_mode(symbol: &str) -> Option<Mode> {
    REQUESTS.iter().find(|(name, _)| symbol.contains(name)).map(|&(_, mode)| mode)
}

/// Whether a symbol is a request or a marker, which no file defines.
pub fn is_special(symbol: &str) -> bool {
    requested_mode(symbol).is_some() || Marker::is_reserved(symbol)
}

/// The complaint about a function or variable of Enzyme's that llgrad does not implement.
pub fn unsupported(symbol: &str) -> Option<Malformed> {
    if !symbol.contains("__enzyme_") || requested_mode(symbol).is_some() {
        return None;
    }
    let written = demangle(symbol);
    let rest = &written[written.find("__enzyme_")?..];
    let name = rest.split(|c: char| c != '_' && !c.is_alphanumeric()).next()?;
    Some(Malformed::new(
        format!("llgrad does not support `{name}`"),
        "of Enzyme's interface, use only `__enzyme_autodiff` and `__enzyme_fwddiff`",
    ))
}
