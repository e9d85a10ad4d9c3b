//! Jacobians and Hessians, a row or a column for each call. Arrays count as their elements, in order.

use anyhow::Result;

use super::array::Array;
use super::runner::Entry;
use super::{Argument, Call, Direction, Probe};

pub type Matrix = Vec<Vec<f64>>;

/// An argument, and a position in it.
type Element = (usize, usize);

impl Call {
    fn elements(&self, wanted: fn(&Argument) -> bool) -> Vec<Element> {
        let chosen = self.arguments.iter().enumerate().filter(|(_, argument)| wanted(argument));
        chosen
            .flat_map(|(index, argument)| (0..argument.value.values.len()).map(move |at| (index, at)))
            .collect()
    }

    fn inputs(&self) -> Vec<Element> {
        self.elements(|argument| argument.is_input)
    }

    /// The result comes first, as `None`.
    fn outputs(&self) -> Vec<Option<Element>> {
        let written = self.elements(|argument| argument.seed.is_some()).into_iter().map(Some);
        self.active_result().map(|_| None).into_iter().chain(written).collect()
    }

    fn label(&self, (argument, at): Element) -> String {
        self.arguments[argument].label(at)
    }

    pub fn input_labels(&self) -> Vec<String> {
        self.inputs().into_iter().map(|input| self.label(input)).collect()
    }

    pub fn output_labels(&self) -> Vec<String> {
        self.outputs()
            .into_iter()
            .map(|output| output.map_or("result".into(), |output| self.label(output)))
            .collect()
    }

    /// The mode that takes fewer calls.
    pub fn jacobian_entry(&self) -> Entry {
        if self.inputs().len() <= self.outputs().len() { Entry::Forward } else { Entry::Reverse }
    }

    fn unit(&self, (argument, at): Element) -> Direction {
        let mut change = self.arguments[argument].value.filled(0.0);
        change.values[at] = 1.0;
        Direction { argument, change }
    }
}

fn pick(arrays: &[Array], (argument, at): Element) -> f64 {
    arrays[argument].values[at]
}

impl Probe {
    /// It has a row for each output, and a column for each input.
    pub fn jacobian(&mut self) -> Result<Matrix> {
        let (inputs, outputs) = (self.call.inputs(), self.call.outputs());
        if self.call.jacobian_entry() == Entry::Reverse {
            return self.each(&outputs, |this, output| {
                let seed = output.map(|output| this.call.unit(output));
                let found = this.pull_back(f64::from(seed.is_none()), |index| seed.as_ref()?.of(index))?;
                Ok(inputs.iter().map(|&input| pick(&found.adjoints, input)).collect())
            });
        }
        let columns = self.each(&inputs, |this, input| {
            let (result, shadows) = this.push_forward(&this.call.unit(input))?;
            Ok(outputs
                .iter()
                .filter_map(|output| output.map_or(result, |at| Some(pick(&shadows, at))))
                .collect())
        })?;
        Ok((0..outputs.len()).map(|row| columns.iter().map(|column| column[row]).collect()).collect())
    }

    /// That of the objective.
    pub fn hessian(&mut self) -> Result<Matrix> {
        let inputs = self.call.inputs();
        self.each(&inputs, |this, input| {
            let slopes = this.gradient_along(&this.call.unit(input))?;
            Ok(inputs.iter().map(|&input| pick(&slopes, input)).collect())
        })
    }

    /// Only the first call shows what the function prints.
    fn each<T: Copy>(&mut self, items: &[T], line: impl Fn(&Self, T) -> Result<Vec<f64>>) -> Result<Matrix> {
        items.iter().map(|&item| line(self, item).inspect(|_| self.echo(false))).collect()
    }
}
