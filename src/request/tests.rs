//! Requests written as words: markers by name, types as letters, and `[..]` for a `byval` struct.
//!
//! `d` is a double, `f` a float, `i` an int, `l` a long and `p` a pointer. A number is an int
//! literal. A type after `+` is the second half of a struct, and after `?` it may be.

use super::call::{Call, Certainty, Operand, Value};
use super::fit::Fit;
use super::names::{Marker, requested_mode, unsupported};
use super::plan::{Delivery, Plan, Source};
use super::signature::Signature;
use super::types::{Contents, Passed, Scalar, Type};
use super::{Activity, Malformed, Mode};
use Activity::*;
use Mode::*;

fn ty(letters: &str) -> Type {
    let (mut scalars, mut end, mut alignment) = (Vec::new(), 0u64, 1);
    for letter in letters.chars() {
        let (kind, bytes) = match letter {
            'd' => (Contents::Floats, 8),
            'f' => (Contents::Floats, 4),
            'l' => (Contents::Integers, 8),
            'p' => (Contents::Pointers, 8),
            _ => (Contents::Integers, 4),
        };
        let offset = end.next_multiple_of(bytes);
        scalars.push(Scalar { kind, offset, bytes });
        (end, alignment) = (offset + bytes, bytes.max(alignment));
    }
    Type { name: letters.to_owned(), bytes: end.next_multiple_of(alignment), scalars }
}

fn passed(word: &str) -> Passed {
    match word.strip_prefix('[') {
        Some(record) => Passed::InMemory(ty(record.trim_end_matches(']'))),
        None => Passed::Direct(ty(word)),
    }
}

fn operand(word: &str) -> Operand {
    let second_half = match &word[..1] {
        "+" => Certainty::Yes,
        "?" => Certainty::Maybe,
        _ => Certainty::No,
    };
    let literal = word.parse().ok();
    let passed = passed(if literal.is_some() { "i" } else { word.trim_start_matches(['+', '?']) });
    Marker::named(word).map_or(Operand::Value(Value { passed, literal, second_half }), Operand::Marker)
}

/// Both texts are `words -> result`. A result in brackets is returned through `sret`.
fn plan(mode: Mode, call: &str, target: &str) -> Result<Plan, Malformed> {
    let split = |text| str::split_once(text, "->").unwrap_or((text, ""));
    let ((operands, declared), (params, result)) = (split(call), split(target));
    let operands = operands.split_whitespace().map(operand).collect();
    let mut params: Vec<_> = params.split_whitespace().map(passed).collect();
    let (result, hidden_result) = match passed(result.trim()) {
        Passed::Direct(result) => (result, None),
        Passed::InMemory(record) => {
            params.insert(0, passed("p"));
            (ty(""), Some(record))
        }
    };
    let call = Call { mode, operands, result: passed(declared.trim()) };
    Plan::new(
        &call,
        "f",
        &Signature { params, result, hidden_result, pieces: Vec::new(), packed_floats: Vec::new() },
    )
}

fn activities(mode: Mode, call: &str, target: &str) -> Vec<Activity> {
    plan(mode, call, target).unwrap().request.params
}

#[track_caller]
fn assert_refused(mode: Mode, call: &str, target: &str, expected: &str) {
    let problem = plan(mode, call, target).unwrap_err().problem;
    assert!(problem.contains(expected), "{problem}");
}

#[test]
fn names_match_by_substring() {
    assert_eq!(requested_mode("_Z17__enzyme_autodiffz"), Some(Reverse));
    assert_eq!(requested_mode("__enzyme_fwddiff2"), Some(Forward));
    assert_eq!(unsupported("__enzyme_fwddiff2"), None);
    assert!(unsupported("_Z14__enzyme_batchPvz").unwrap().problem.ends_with("`__enzyme_batch`"));
}

#[test]
fn types_decide_without_markers() {
    assert_eq!(activities(Reverse, "d p p i", "d p i -> d"), [Active, Duplicated, Const]);
    assert_eq!(activities(Forward, "d d p p i", "d p i -> d"), [Duplicated, Duplicated, Const]);
}

#[test]
fn markers_override_types() {
    let call = "enzyme_const p enzyme_strong_zero enzyme_dupnoneed p p enzyme_out d";
    assert_eq!(activities(Reverse, call, "p p d"), [Const, DuplicatedNoNeed, Active]);
    assert_refused(Forward, "enzyme_out d", "d -> d", "in forward mode");
    assert_refused(Reverse, "enzyme_dup d d", "d -> d", "takes no shadow");
    assert_refused(Reverse, "enzyme_out i", "i -> d", "is not a float");
}

#[test]
fn counts_must_match() {
    assert_refused(Reverse, "p", "p", "lacks the shadow of parameter 1");
    assert_refused(Reverse, "d", "d d", "lacks parameter 2");
    assert_refused(Reverse, "d d", "d", "too many arguments");
}

#[test]
fn conversions_never_guess() {
    assert_eq!(activities(Reverse, "d 3 l", "f l i"), [Active, Const, Const]);
    assert_refused(Reverse, "i", "l", "must be `l`, but is `i`");
    assert_refused(Reverse, "l", "d", "must be `d`, but is `l`");
}

#[test]
fn a_marker_covers_a_whole_struct() {
    assert_eq!(activities(Reverse, "enzyme_const d +d d", "d d d"), [Const, Const, Active]);
    assert_eq!(activities(Reverse, "enzyme_dup p +l p +l", "p l"), [Duplicated, Const]);
    assert_eq!(activities(Reverse, "enzyme_out d +i", "d i"), [Active, Const]);
}

#[test]
fn doubt_about_a_struct_matters_only_if_it_changes_the_plan() {
    assert_eq!(activities(Reverse, "enzyme_const d ?i", "d i"), [Const, Const]);
    assert_eq!(activities(Reverse, "p ?p", "p"), [Duplicated]);
    assert_refused(Reverse, "enzyme_const d ?d", "d d", "cannot tell");
}

#[test]
fn the_two_lowerings_of_a_struct_are_reconciled() {
    let pieces = [0, 8].map(|offset| Source::Piece { operand: 1, offset });
    assert_eq!(plan(Reverse, "enzyme_const [di]", "d i").unwrap().arguments, pieces);
    let whole = Source::Gather(vec![(1, 0), (2, 8)]);
    assert_eq!(plan(Reverse, "enzyme_const d +i", "[di]").unwrap().arguments, [whole]);
    assert_refused(Reverse, "[ddd] [ddd]", "[ddd]", "would go to a copy");
}

#[test]
fn results_are_fitted() {
    let returned = |call| plan(Reverse, call, "f f -> f").map(|plan| plan.returned);
    assert_eq!(returned("f f"), Ok(None));
    assert_eq!(returned("f f -> d"), Ok(Some(Fit::Scalars)));
    assert_eq!(returned("f f -> ff"), Ok(Some(Fit::Scalars)));
    assert_eq!(returned("f f -> l"), Ok(Some(Fit::Bytes)));
    assert!(returned("f f -> fff").is_err());
}

#[test]
fn hidden_results_use_the_requests_buffer() {
    let forward = plan(Forward, "enzyme_primal_return d d -> [dddddd]", "d -> [ddd]").unwrap();
    assert_eq!(forward.arguments[..2], [0, 24].map(|offset| Source::ResultBuffer { offset }));
    assert_refused(Forward, "enzyme_primal_return d d -> [ddd]", "d -> [ddd]", "cannot return");
    let reverse = plan(Reverse, "p d -> d", "d -> [ddd]").unwrap();
    assert_eq!(reverse.arguments[..2], [Source::Scratch, Source::pointer(0)]);
}

#[test]
fn results_go_to_destinations_of_their_size() {
    let reverse = plan(Reverse, "__llgrad_active d p 8 __llgrad_value p 8", "d -> d").unwrap();
    let delivery = |result, operand| Delivery { result, operand, offset: 0 };
    assert_eq!(reverse.deliveries, [delivery(0, 5), delivery(1, 2)]);
    assert_refused(Reverse, "__llgrad_active d p 4", "d -> d", "a variable of 4 bytes");
    assert_refused(Forward, "d d __llgrad_seed d", "d -> d", "belongs to reverse mode");
}

#[test]
fn columns_are_rows() {
    let columns = plan(Reverse, "__llgrad_columns __llgrad_known __llgrad_dup p p p p", "p p").unwrap();
    assert_eq!(columns.arguments, [3, 4, 6].map(Source::pointer));
    assert_eq!(columns.known, [(0, 3)]);
}
