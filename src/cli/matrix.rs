//! `llgrad jacobian` and `llgrad hessian`: print a matrix of derivatives at a point.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::point;
use crate::probe::array::Array;
use crate::probe::{Call, Entry, Matrix};

pub const JACOBIAN_EXAMPLE: &str =
    "Example:\n  llgrad jacobian polar.c polar '[2, 0.5]' '[0, 0]' --output xy";
pub const HESSIAN_EXAMPLE: &str = "Example:\n  llgrad hessian examples/rosenbrock.c rosenbrock '[-1.2, 1]' 2";

/// Each row or column is a run of the function, and each entry is printed.
const MOST_ENTRIES: usize = 25_000_000;

pub fn jacobian(args: &point::Args) -> Result<()> {
    let mut probe = args.probe(|call| {
        require_size(call.output_labels().len(), call)?;
        Ok(vec![call.jacobian_entry()])
    })?;
    let matrix = probe.jacobian()?;
    print(args, "jacobian", probe.call.output_labels(), &probe.call, matrix)
}

pub fn hessian(args: &point::Args) -> Result<()> {
    let mut probe = args.probe(|call| {
        ensure!(!call.is_kernel, "a kernel has no Hessian here; nest requests in device code");
        require_size(call.input_labels().len(), call)?;
        Ok(vec![Entry::Reverse, Entry::Second])
    })?;
    let matrix = probe.hessian()?;
    print(args, "hessian", probe.call.input_labels(), &probe.call, matrix)
}

fn require_size(rows: usize, call: &Call) -> Result<()> {
    let columns = call.input_labels().len();
    ensure!(
        rows * columns <= MOST_ENTRIES,
        "the matrix would be {rows} by {columns}, which is over {MOST_ENTRIES} entries; choose inputs with --wrt"
    );
    Ok(())
}

fn print(args: &point::Args, key: &str, rows: Vec<String>, call: &Call, matrix: Matrix) -> Result<()> {
    let columns = call.input_labels();
    let numbers =
        Array { shape: vec![rows.len(), columns.len()], values: matrix.concat() }.to_json(call.precision());
    if args.json {
        return super::print(format!("{}\n", json!({ "rows": rows, "columns": columns, key: numbers })));
    }
    let cells = |row: &Value| {
        Vec::from_iter(row.as_array().into_iter().flatten().map(|cell| cell.to_string().replace('"', "")))
    };
    let body = rows.into_iter().zip(numbers.as_array().into_iter().flatten().map(cells));
    let lines = Vec::from_iter([(String::new(), columns)].into_iter().chain(body));
    let label_width = lines.iter().map(|(label, _)| label.chars().count()).max().unwrap_or_default();
    let width =
        lines.iter().flat_map(|(_, cells)| cells).map(|cell| cell.chars().count()).max().unwrap_or_default();
    let line = |(label, cells): &(String, Vec<String>)| {
        format!(
            "{label:label_width$}{}\n",
            String::from_iter(cells.iter().map(|cell| format!("  {cell:>width$}")))
        )
    };
    super::print(String::from_iter(lines.iter().map(line)))
}
