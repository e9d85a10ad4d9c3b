//! Evaluates a function of a module, and its derivatives, at numbers that the user gives.
//!
//! What is differentiated is one number, the *objective*: the function's result if that is a float,
//! plus the dot product of each output buffer with its seed.

pub mod array;
mod call;
pub mod differences;
mod kernel;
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
use runner::{Entry, Runner, Slot};

/// A change of one argument.
pub struct Direction {
    pub argument: usize,
    pub change: Array,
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
        let tangent = |index| (index == direction.argument).then_some(&direction.change);
        let results: Vec<_> = self.call.active_result().into_iter().flat_map(|scalar| [scalar; 2]).collect();
        let mut outcome = self.run(Some(Mode::Forward), self.values(), tangent, &results)?;
        Ok(self.call.objective(outcome.results.nth(1), &outcome.shadows))
    }

    pub fn reverse(&self) -> Result<Gradient> {
        let Call { arguments, .. } = &self.call;
        let is_active = |argument: &Argument| argument.activity(Mode::Reverse) == Activity::Active;
        // The result's seed is the last parameter, so its slot comes just before the results.
        let mut scalars: Vec<_> =
            self.call.active_result().into_iter().flat_map(|scalar| [scalar; 2]).collect();
        scalars
            .extend(arguments.iter().filter(|argument| is_active(argument)).map(|active| active.ty.scalar));
        let seed = |index: usize| arguments[index].seed.as_ref();
        let Outcome { finals, shadows: mut adjoints, mut results } =
            self.run(Some(Mode::Reverse), self.values(), seed, &scalars)?;

        let result = self.call.active_result().and_then(|_| results.nth(1));
        let by_value = adjoints.iter_mut().zip(arguments).filter(|(_, argument)| is_active(argument));
        by_value.zip(results).for_each(|((adjoint, _), value)| *adjoint = Array::number(value));
        Ok(Gradient { objective: self.call.objective(result, &finals), finals, adjoints })
    }

    fn values(&self) -> Vec<Array> {
        self.call.arguments.iter().map(|argument| argument.value.clone()).collect()
    }

    /// Calls the function, or a derivative. Shadows are zero where `shadow` gives none. The slots
    /// after the arguments have the types `trailing`, and start as ones; a kernel's are sums in memory.
    fn run<'a>(
        &self,
        mode: Option<Mode>,
        values: Vec<Array>,
        shadow: impl Fn(usize) -> Option<&'a Array>,
        trailing: &[Scalar],
    ) -> Result<Outcome> {
        let has_shadow = |argument: &Argument| mode.is_some_and(|mode| argument.activity(mode).has_shadow());
        let mut slots = Vec::new();
        for (index, (argument, array)) in self.call.arguments.iter().zip(values).enumerate() {
            let slot = |array| Slot { name: &argument.name, ty: argument.ty, array };
            let twin =
                has_shadow(argument).then(|| shadow(index).cloned().unwrap_or_else(|| array.filled(0.0)));
            slots.extend(std::iter::once(array).chain(twin).map(slot));
        }
        let (passing, start) =
            if self.call.is_kernel { (Passing::Pointer, 0.0) } else { (Passing::Value, 1.0) };
        let last = |&scalar| Slot { name: "", ty: Type::new(scalar, passing), array: Array::number(start) };
        slots.extend(trailing.iter().map(last));

        let entry = mode.map_or(Entry::Primal, Entry::from);
        let called = match &self.place {
            Place::Process(runner) => runner.call(entry, &mut slots),
            Place::Gpu(gpu) => gpu.call(entry, &mut slots),
        };
        called.with_context(|| format!("`{}` failed on these arguments", demangle(&self.call.symbol)))?;

        let mut arrays = slots.into_iter().map(|slot| slot.array);
        let (mut finals, mut shadows) = (Vec::new(), Vec::new());
        for argument in &self.call.arguments {
            finals.extend(arrays.next());
            shadows.extend(if has_shadow(argument) { arrays.next() } else { Some(Array::number(0.0)) });
        }
        Ok(Outcome {
            finals,
            shadows,
            results: arrays.flat_map(|array| array.values).collect::<Vec<_>>().into_iter(),
        })
    }
}
