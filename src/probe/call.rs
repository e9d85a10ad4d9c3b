//! A function with its arguments: which derivatives that needs, and what they are derivatives of.

use anyhow::{Error, Result};
use inkwell::module::Module;
use llgrad::ir::Float;
use llgrad::llvm::prototype::{Passing, Scalar, Type};
use llgrad::llvm::raw::{Linkage, Mod, Opcode, Val};
use llgrad::llvm::{self, machine, requests, thunk};
use llgrad::options::Options;
use llgrad::refusal::Location;
use llgrad::request::{Activity, Mode, Request};

use super::array::{Array, position};
use super::runner::Entry;

pub struct Argument {
    pub name: String,
    pub ty: Type,
    pub value: Array,
    /// Whether the gradient is taken with respect to it.
    pub is_input: bool,
    /// Present for an output buffer.
    pub seed: Option<Array>,
}

/// A function, with what to pass to it.
pub struct Call {
    pub symbol: String,
    pub arguments: Vec<Argument>,
    pub result: Option<Scalar>,
    /// Whether the function rounds to less than double precision on the way.
    pub narrows: bool,
    pub is_kernel: bool,
}

/// The objective, or its tangent.
#[derive(Clone, Copy)]
pub struct Sum {
    pub value: f64,
    /// The sum of its terms' sizes, which bounds its rounding error.
    pub magnitude: f64,
}

impl Argument {
    /// The name of one of its elements, such as `x[1][0]`.
    pub fn label(&self, index: usize) -> String {
        let subscripts = position(&self.value.shape, index).into_iter().map(|at| format!("[{at}]"));
        std::iter::once(self.name.clone()).chain(subscripts).collect()
    }

    pub(super) fn activity(&self, mode: Mode) -> Activity {
        match self.ty.passing {
            _ if !self.ty.scalar.is_float() => Activity::Const,
            Passing::Value if !self.is_input => Activity::Const,
            Passing::Value if mode == Mode::Reverse => Activity::Active,
            _ if self.ty.read_only && !self.is_input && self.seed.is_none() => Activity::Const,
            // Any buffer that the function can write may hold intermediate results.
            _ => Activity::Duplicated,
        }
    }
}

impl Call {
    /// The type of a result that is a float.
    pub(super) fn active_result(&self) -> Option<Scalar> {
        self.result.filter(|scalar| scalar.is_float())
    }

    /// The narrowest type among the floats that come in and go out, and those that the function rounds to.
    pub fn precision(&self) -> Scalar {
        let used = self.arguments.iter().filter(|argument| argument.is_input || argument.seed.is_some());
        let mut scalars = used
            .map(|argument| argument.ty.scalar)
            .chain(self.result)
            .chain(self.narrows.then_some(Scalar::F32));
        scalars.find(|&scalar| scalar == Scalar::F32).unwrap_or(Scalar::F64)
    }

    /// The symbol of the function, or of a derivative.
    pub(super) fn symbol_of(&self, entry: Entry) -> String {
        match entry {
            Entry::Primal => self.symbol.clone(),
            Entry::Reverse => format!("{}.reverse", self.symbol),
            Entry::Forward => format!("{}.forward", self.symbol),
            Entry::Second => format!("{}.second", self.symbol),
        }
    }

    fn request(&self, entry: Entry) -> Request {
        match entry {
            Entry::Forward => self.first_order(Mode::Forward),
            Entry::Primal | Entry::Reverse => self.first_order(Mode::Reverse),
            Entry::Second => Request {
                name: self.symbol_of(entry),
                target: Entry::Reverse.symbol().into(),
                params: vec![Activity::Duplicated],
                arrays: Vec::new(),
                active_result: false,
                primal_result: false,
                ..self.first_order(Mode::Forward)
            },
        }
    }

    fn first_order(&self, mode: Mode) -> Request {
        let array = |(index, argument): (usize, &Argument)| match (argument.ty.passing, argument.ty.scalar) {
            (Passing::Pointer, Scalar::F32) => Some((index, Float::Single)),
            (Passing::Pointer, Scalar::F64) => Some((index, Float::Double)),
            _ => None,
        };
        Request {
            name: self.symbol_of(mode.into()),
            target: self.symbol.clone(),
            mode,
            params: self.arguments.iter().map(|argument| argument.activity(mode)).collect(),
            doubtful: Vec::new(),
            arrays: self.arguments.iter().enumerate().filter_map(array).collect(),
            active_result: self.active_result().is_some(),
            primal_result: self.active_result().is_some(),
            exported: self.is_kernel,
            at: Location::of(&self.symbol),
        }
    }

    /// Cuts a module down to this function and some derivatives. Each is a kernel, or is
    /// behind a thunk.
    pub fn prepare(&mut self, module: &Module, entries: &[Entry], options: &Options) -> Result<()> {
        let (raw, is_kernel) = (Mod::of(module), self.is_kernel);
        let expose = |entry: Entry, symbol: &str| {
            let function = raw.function(symbol).expect("it was found or declared");
            if is_kernel {
                function.set_linkage(Linkage::LLVMExternalLinkage);
            } else {
                thunk::add(raw, entry.symbol(), function);
            }
        };
        expose(Entry::Primal, &self.symbol);
        let root = if is_kernel { &self.symbol } else { Entry::Primal.symbol() };
        let only_reachable = format!("internalize<preserve-gv={root}>,globaldce");
        machine::run_passes(module, &only_reachable).map_err(Error::msg)?;
        self.narrows = raw
            .functions()
            .flat_map(Val::instructions)
            .any(|inst| inst.opcode() == Some(Opcode::LLVMFPTrunc) && raw.size_of(inst.ty().scalar()) < 8);

        let mut all = requests::collect(module)?;
        for &entry in entries {
            let request = self.request(entry);
            requests::declare(module, &request)?;
            expose(entry, &request.name);
            all.push(request);
        }
        Ok(llvm::define(module, &all, &Options { optimiser_follows: true, ..options.clone() })?)
    }

    /// The objective's formula, which also gives its tangent from tangents.
    pub(super) fn objective(&self, result: Option<f64>, buffers: &[Array]) -> Sum {
        let outputs = self.arguments.iter().zip(buffers);
        let seeded = outputs.filter_map(|(argument, buffer)| Some(buffer.times(argument.seed.as_ref()?)));
        let terms = result.into_iter().chain(seeded.flatten());
        let (value, magnitude) = terms.fold((0.0, 0.0), |(sum, size), term| (sum + term, size + term.abs()));
        Sum { value, magnitude }
    }
}
