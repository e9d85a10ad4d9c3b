//! `llgrad check`: compares reverse mode, forward mode and finite differences at a point.
//!
//! A small input is checked element by element, and a large one along a few random directions.

use anyhow::{Result, ensure};
use llgrad::llvm::prototype::Scalar;
use serde_json::json;

use super::point;
use crate::probe::array::Array;
use crate::probe::{Argument, Direction, Entry, Gradient, Probe, differences};

pub const EXAMPLES: &str = "Example:\n  llgrad check examples/rosenbrock.c rosenbrock '[-1.2, 1]' 2";

/// Inputs longer than this are checked along random directions.
const MAX_ELEMENTS: usize = 16;
const RANDOM_DIRECTIONS: usize = 3;

/// How many times its estimated error a result may be off.
const MARGIN: f64 = 4.0;

/// One derivative, found in three ways.
#[derive(serde::Serialize)]
struct Comparison {
    direction: String,
    reverse: f64,
    forward: f64,
    differences: f64,
    ok: bool,
}

pub fn run(args: &point::Args) -> Result<()> {
    let mut probe = args.probe(|_| Ok(vec![Entry::Reverse, Entry::Forward]))?;
    let gradient = probe.reverse()?;
    probe.echo(false);
    let mut rows = Vec::new();
    for (argument, input) in probe.call.arguments.iter().enumerate().filter(|(_, argument)| argument.is_input)
    {
        for (label, change, unit) in directions(input) {
            rows.push(compare(&probe, &gradient, label, &Direction { argument, change }, unit)?);
        }
    }

    let failed = rows.iter().filter(|row| !row.ok).count();
    super::print(if args.json {
        format!("{}\n", json!({ "ok": failed == 0, "checks": rows }))
    } else {
        table(&rows)
    })?;
    ensure!(
        failed == 0,
        "{failed} of {} derivatives disagree; if the function has a kink, a jump or a pole here, try another point",
        rows.len()
    );
    Ok(())
}

/// Changes of an input, each element in proportion to its size. Each has a label, and the length
/// that its derivative is divided by for display.
fn directions(input @ Argument { name, value, .. }: &Argument) -> Vec<(String, Array, f64)> {
    let size = |x: f64| if x.is_normal() { x.abs() } else { 1.0 };
    if value.values.len() <= MAX_ELEMENTS {
        let element = |(index, &x): (usize, &f64)| {
            let mut change = value.filled(0.0);
            change.values[index] = size(x);
            (input.label(index), change, size(x))
        };
        return value.values.iter().enumerate().map(element).collect();
    }
    let random = |number: usize| {
        let mut random = fastrand::Rng::with_seed(number as u64);
        let mut weight = || (0.5 + random.f64() / 2.0) * if random.bool() { 1.0 } else { -1.0 };
        let values = value.values.iter().map(|&x| size(x) * weight()).collect();
        (format!("{name} (random {number})"), Array { shape: value.shape.clone(), values }, 1.0)
    };
    (1..=RANDOM_DIRECTIONS).map(random).collect()
}

fn compare(
    probe: &Probe,
    gradient: &Gradient,
    label: String,
    direction: &Direction,
    unit: f64,
) -> Result<Comparison> {
    let epsilon = if probe.call.precision() == Scalar::F32 { f32::EPSILON.into() } else { f64::EPSILON };
    let terms = || gradient.adjoints[direction.argument].times(&direction.change);
    let reverse = terms().fold(0.0, |sum, term| sum + term);
    let forward = probe.forward(direction)?.value;
    let estimate = differences::slope(|step| probe.value(direction, step), epsilon)?;

    // Half of the digits must agree, on the scale of the terms before they cancel. A long sum is
    // also allowed its rounding, which grows as a random walk.
    let scale = terms().fold(reverse, f64::hypot).abs();
    let walk = (terms().count() as f64).sqrt() * terms().map(f64::abs).sum::<f64>();
    let tolerance = epsilon.sqrt() * scale + MARGIN * epsilon * (gradient.objective.magnitude + walk);
    let ok = (reverse - forward).abs() <= tolerance
        && (reverse - estimate.value).abs() <= tolerance + MARGIN * estimate.error
        && (reverse + estimate.value).is_finite();
    let [reverse, forward, differences] = [reverse, forward, estimate.value].map(|slope| slope / unit);
    Ok(Comparison { direction: label, reverse, forward, differences, ok })
}

fn table(rows: &[Comparison]) -> String {
    let width = rows.iter().map(|row| row.direction.chars().count()).max().unwrap_or_default();
    let mut text = format!("{:width$} {:>17} {:>17} {:>17}\n", "", "reverse", "forward", "differences");
    for Comparison { direction, reverse, forward, differences, ok } in rows {
        let verdict = if *ok { "ok" } else { "MISMATCH" };
        text +=
            &format!("{direction:width$} {reverse:17.9e} {forward:17.9e} {differences:17.9e}  {verdict}\n");
    }
    text
}
