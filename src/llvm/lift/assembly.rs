//! Lifts the inline assembly that we know.

use super::vectors::math;
use super::x86::extremum;
use crate::ir::*;

/// Assembly that only stops the optimiser, or that is one of the single instructions in Eigen.
pub fn expand(
    b: &mut Builder,
    text: &str,
    constraints: &str,
    args: &[Value],
    results: &[Type],
) -> Option<Values> {
    let words: Vec<_> = text.split([' ', ',', '\t', '\n']).filter(|word| !word.is_empty()).collect();
    let inputs: Vec<_> =
        constraints.split(',').filter(|constraint| !constraint.starts_with(['=', '~'])).collect();
    let operand = |name: &str| {
        let number = name.strip_prefix('$')?;
        let tied = inputs.iter().position(|&constraint| constraint == number);
        tied.or_else(|| number.parse::<usize>().ok()?.checked_sub(results.len()))
            .and_then(|index| args.get(index).copied())
    };
    match words[..] {
        _ if words.is_empty() || (text.starts_with('#') && !text.contains('\n')) => {
            (0..results.len()).map(|k| operand(&format!("${k}"))).collect()
        }
        ["vfmadd231pd" | "vfmadd231ps", x, y, "$0"] => {
            Some([math(b, Math::Fma, &[operand(x)?, operand(y)?, operand("$0")?])][..].into())
        }
        [instruction, second, first, ..]
            if let Some(operation @ ("min" | "max")) =
                instruction.trim_start_matches('v').strip_suffix(['s', 'd'])?.strip_suffix('p') =>
        {
            (words.len() <= 4 && words.last() == Some(&"$0")).then_some(())?;
            Some([extremum(b, operation, operand(first)?, operand(second)?)][..].into())
        }
        _ => None,
    }
}
