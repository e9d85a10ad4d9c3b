//! `llgrad grad`: prints the value and the gradient of a function at a point.

use anyhow::Result;
use llgrad::llvm::prototype::Scalar;
use serde_json::{Map, Value, json};

use super::point;
use crate::probe::array::Array;
use crate::probe::{Argument, Entry};

pub const EXAMPLES: &str = "Examples:
  llgrad grad examples/rosenbrock.c rosenbrock '[-1.2, 1]' 2
  llgrad grad model.cpp predict @weights.npy '[0, 0]' --wrt w --output y=[1,0] --json
  llgrad grad examples/swish.cu swish '[1, 2]' '[0, 0]' 1.5 2 --output y --grid 1 --block 32";

pub fn run(args: &point::Args) -> Result<()> {
    let probe = args.probe(|_| Ok(vec![Entry::Reverse]))?;
    let (call, found) = (&probe.call, probe.reverse()?);
    let by_name = |arrays: &[Array], wanted: fn(&Argument) -> bool| -> Map<String, Value> {
        let chosen = call.arguments.iter().zip(arrays).filter(|(argument, _)| wanted(argument));
        chosen.map(|(argument, array)| (argument.name.clone(), array.to_json(argument.ty.scalar))).collect()
    };
    let gradient = by_name(&found.adjoints, |argument| argument.is_input);
    let outputs = by_name(&found.finals, |argument| argument.seed.is_some());
    let scalar = call.result.filter(|_| outputs.is_empty()).unwrap_or(Scalar::F64);
    let value = Array::number(found.objective.value).to_json(scalar);

    if args.json {
        let mut report = json!({ "value": value, "gradient": gradient });
        if !outputs.is_empty() {
            report["outputs"] = outputs.into();
        }
        return super::print(format!("{report}\n"));
    }
    let line = |label: String, value: &Value| {
        format!("{label} = {}\n", value.to_string().replace(',', ", ").replace('"', ""))
    };
    let mut text = line("value".into(), &value);
    text.extend(outputs.iter().map(|(name, output)| line(name.clone(), output)));
    text.extend(gradient.iter().map(|(name, adjoint)| line(format!("d/d {name}"), adjoint)));
    super::print(text)
}
