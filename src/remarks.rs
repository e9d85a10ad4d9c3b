//! What `--explain` says of one gradient.

use std::fmt;

use crate::refusal::{Location, demangle};

#[derive(Debug)]
pub struct Remarks {
    /// The symbol of the function that is differentiated.
    pub function: String,
    pub saves_values: bool,
    /// In the order of the source.
    pub lines: Vec<(Location, String)>,
}

impl Remarks {
    pub fn title(&self) -> String {
        let summary = if self.saves_values { "saves these" } else { "saves nothing" };
        format!("the gradient of `{}` {summary}", demangle(&self.function))
    }
}

impl fmt::Display for Remarks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "remark: {}", self.title())?;
        self.lines.iter().try_for_each(|(at, text)| writeln!(f, "  {at}: {text}"))
    }
}
