//! Evaluates a function of a module, and its derivatives, at numbers that the user gives.
//!
//! What is differentiated is one number, the *objective*: the function's result if that is a float,
//! plus the dot product of each output buffer with its seed.

pub mod array;
mod call;
pub mod differences;
mod kernel;
mod matrices;
mod runner;

use anyhow::{Context, Result};
use inkwell::module::Module;
use llgrad::llvm::prototype::{Passing, Scalar, Type};
use llgrad::refusal::demangle;
use llgrad::request::{Activity, Mode};
use llgrad_launcher::{Gpu, Shape};

use crate::driver::{Clang, cuda};
use array::Array;
pub use call::{Argument, Call, Sum};
use kernel::{Launch, OnGpu};
pub use matrices::Matrix;
pub use runner::Entry;
use runner::{Runner, Slot};

/// A change of one argument.
pub struct Direction {
    pub argument: usize,
    pub change: Array,
}

impl Direction {
    fn of(&self, argument: usize) -> Option<&Array> {
        (argument == self.argument).then_some(&self.change)
    }
}

/// What reverse mode gives. The lists have one entry for each argument.
pub struct Gradient {
    pub objective: Sum,
    /// The arguments as the function left them.
    pub finals: Vec<Array>,
    pub adjoints: Vec<Array>,
}

pub struct Probe {
    pub call: Call,
    place: Place,
}

enum Place {
    Process(Runner),
    Gpu(OnGpu),
}

/// What a thunk gives back: for each argument its final value and shadow, and then its own results.
struct Outcome {
    finals: Vec<Array>,
    shadows: Vec<Array>,
    results: std::vec::IntoIter<f64>,
}

impl Probe {
    /// Compiles a module that [`Call::prepare`] has been through.
    pub fn build(call: Call, module: &Module, clang: &Clang, flags: &[String]) -> Result<Self> {
        Ok(Self { call, place: Place::Process(Runner::build(module, clang, flags)?) })
    }

    /// The same for a kernel. With no GPU it runs in the emulator.
    pub fn of_kernel(
        call: Call,
        module: Module,
        shape: Shape,
        settings: &cuda::Settings,
        gpu: Option<Gpu>,
    ) -> Result<Self> {
        let launches = Launch::all(&call, &module, shape);
        let place = match gpu {
            Some(gpu) => Place::Gpu(OnGpu::build(gpu, &module, launches, settings)?),
            None => Place::Process(kernel::emulated(module, &launches, settings)?),
        };
        let mut probe = Self { call, place };
        // A fault in the kernel itself is best found there: a derivative has no source lines.
        probe.echo(false);
        probe.run(None, probe.values(), |_| None, &[])?;
        probe.echo(true);
        Ok(probe)
    }

    /// Shows or hides what the function prints from now on.
    pub fn echo(&mut self, shows: bool) {
        if let Place::Process(runner) = &mut self.place {
            runner.echo = shows;
        }
    }

    /// The objective, a step along a direction away from the arguments.
    pub fn value(&self, direction: &Direction, step: f64) -> Result<Sum> {
        let mut values = self.values();
        let moved = values[direction.argument].values.iter_mut().zip(&direction.change.values);
        moved.for_each(|(value, change)| *value += step * change);
        let mut outcome = self.run(None, values, |_| None, self.call.result.as_slice())?;
        let result = self.call.active_result().and(outcome.results.next());
        Ok(self.call.objective(result, &outcome.finals))
    }

    /// The objective's derivative along a direction.
    pub fn forward(&self, direction: &Direction) -> Result<Sum> {
        let (result, shadows) = self.push_forward(direction)?;
        Ok(self.call.objective(result, &shadows))
    }

    /// The tangents of the result and of each argument.
    fn push_forward(&self, direction: &Direction) -> Result<(Option<f64>, Vec<Array>)> {
        let results: Vec<_> = self.call.active_result().into_iter().flat_map(|scalar| [scalar; 2]).collect();
        let mut outcome =
            self.run(Some(Mode::Forward), self.values(), |index| direction.of(index), &results)?;
        Ok((outcome.results.nth(1), outcome.shadows))
    }

    pub fn reverse(&self) -> Result<Gradient> {
        self.pull_back(1.0, |index| self.call.arguments[index].seed.as_ref())
    }

    /// `seed` is that of the result, and `seeds` gives those of the arguments.
    fn pull_back<'a>(&self, seed: f64, seeds: impl Fn(usize) -> Option<&'a Array>) -> Result<Gradient> {
        let slots = self.slots(Some(Mode::Reverse), self.values(), seeds, &self.reverse_results(), seed);
        Ok(self.gradient(self.call_with(Entry::Reverse, slots)?))
    }

    /// How the objective's gradient changes along a direction.
    fn gradient_along(&self, direction: &Direction) -> Result<Vec<Array>> {
        let (mode, results) = (Some(Mode::Reverse), self.reverse_results());
        let seeds = |index: usize| self.call.arguments[index].seed.as_ref();
        let change =
            |(index, value): (usize, Array)| direction.of(index).cloned().unwrap_or(value.filled(0.0));
        let changes = self.values().into_iter().enumerate().map(change).collect();
        let mut slots = self.slots(mode, self.values(), seeds, &results, 1.0);
        slots.extend(self.slots(mode, changes, |_| None, &results, 0.0));
        let mut arrays = self.call_with(Entry::Second, slots)?;
        Ok(self.gradient(arrays.split_off(arrays.len() / 2)).adjoints)
    }

    /// The result's seed is the last parameter, so its slot comes just before those of the results.
    fn reverse_results(&self) -> Vec<Scalar> {
        let by_value = self.call.arguments.iter().filter(|argument| is_active(argument));
        let result = self.call.active_result().into_iter().flat_map(|scalar| [scalar; 2]);
        result.chain(by_value.map(|active| active.ty.scalar)).collect()
    }

    /// Reads what the reverse thunk leaves in its slots.
    fn gradient(&self, arrays: Vec<Array>) -> Gradient {
        let Outcome { finals, shadows: mut adjoints, mut results } =
            self.outcome(Some(Mode::Reverse), arrays);
        let result = self.call.active_result().and_then(|_| results.nth(1));
        let by_value =
            adjoints.iter_mut().zip(&self.call.arguments).filter(|(_, argument)| is_active(argument));
        by_value.zip(results).for_each(|((adjoint, _), value)| *adjoint = Array::number(value));
        Gradient { objective: self.call.objective(result, &finals), finals, adjoints }
    }

    fn values(&self) -> Vec<Array> {
        self.call.arguments.iter().map(|argument| argument.value.clone()).collect()
    }

    /// Calls the function, or a derivative that takes no seed.
    fn run<'a>(
        &self,
        mode: Option<Mode>,
        values: Vec<Array>,
        shadow: impl Fn(usize) -> Option<&'a Array>,
        trailing: &[Scalar],
    ) -> Result<Outcome> {
        let slots = self.slots(mode, values, shadow, trailing, 0.0);
        Ok(self.outcome(mode, self.call_with(mode.map_or(Entry::Primal, Entry::from), slots)?))
    }

    /// Shadows are zero where `shadow` gives none. The slots after the arguments have the types `trailing`,
    /// and start as `seed`; a kernel's are sums in memory.
    fn slots<'a>(
        &self,
        mode: Option<Mode>,
        values: Vec<Array>,
        shadow: impl Fn(usize) -> Option<&'a Array>,
        trailing: &[Scalar],
        seed: f64,
    ) -> Vec<Slot<'_>> {
        let mut slots = Vec::new();
        for (index, (argument, array)) in self.call.arguments.iter().zip(values).enumerate() {
            let slot = |array| Slot { name: &argument.name, ty: argument.ty, array };
            let twin = has_shadow(argument, mode)
                .then(|| shadow(index).cloned().unwrap_or_else(|| array.filled(0.0)));
            slots.extend(std::iter::once(array).chain(twin).map(slot));
        }
        let (passing, start) =
            if self.call.is_kernel { (Passing::Pointer, 0.0) } else { (Passing::Value, seed) };
        let last = |&scalar| Slot { name: "", ty: Type::new(scalar, passing), array: Array::number(start) };
        slots.extend(trailing.iter().map(last));
        slots
    }

    /// Gives what the call leaves in the slots.
    fn call_with(&self, entry: Entry, mut slots: Vec<Slot>) -> Result<Vec<Array>> {
        let called = match &self.place {
            Place::Process(runner) => runner.call(entry, &mut slots),
            Place::Gpu(gpu) => gpu.call(entry, &mut slots),
        };
        called.with_context(|| format!("`{}` failed on these arguments", demangle(&self.call.symbol)))?;
        Ok(slots.into_iter().map(|slot| slot.array).collect())
    }

    fn outcome(&self, mode: Option<Mode>, arrays: Vec<Array>) -> Outcome {
        let (mut arrays, mut finals, mut shadows) = (arrays.into_iter(), Vec::new(), Vec::new());
        for argument in &self.call.arguments {
            finals.extend(arrays.next());
            shadows.extend(if has_shadow(argument, mode) { arrays.next() } else { Some(Array::number(0.0)) });
        }
        Outcome {
            finals,
            shadows,
            results: Vec::from_iter(arrays.flat_map(|array| array.values)).into_iter(),
        }
    }
}

fn is_active(argument: &Argument) -> bool {
    argument.activity(Mode::Reverse) == Activity::Active
}

fn has_shadow(argument: &Argument, mode: Option<Mode>) -> bool {
    mode.is_some_and(|mode| argument.activity(mode).has_shadow())
}
