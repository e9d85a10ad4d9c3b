//! Calls compiled code in a fresh process, so that a crash is a message and no call sees another's state.

use std::io::Write;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use inkwell::module::Module;
use llgrad::llvm::file;
use llgrad::llvm::prototype::{Passing, Type};
use llgrad::request::Mode;

use super::array::Array;
use crate::driver::{Clang, Failed, Scratch, execute};

pub const SOURCE: &[u8] = include_bytes!("runner.c");

/// The outcomes of `runner.c`.
const RETURNED: u64 = u64::MAX;
const OVERRAN: u64 = 1 << 32;

/// The thunks that `runner.c` knows, in its order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Entry {
    Primal,
    Reverse,
    Forward,
    /// The forward derivative of the reverse thunk. It takes that one's slots, and then their tangents.
    Second,
}

impl From<Mode> for Entry {
    fn from(mode: Mode) -> Self {
        match mode {
            Mode::Reverse => Self::Reverse,
            Mode::Forward => Self::Forward,
        }
    }
}

impl Entry {
    pub const ALL: [Self; 3] = [Self::Primal, Self::Reverse, Self::Forward];

    pub fn symbol(self) -> &'static str {
        match self {
            Self::Primal => "llgrad_primal",
            Self::Reverse => "llgrad_reverse",
            Self::Forward => "llgrad_forward",
            Self::Second => "llgrad_second",
        }
    }
}

/// What one slot of a thunk holds, before a call and after it.
pub struct Slot<'a> {
    /// The parameter that it belongs to.
    pub name: &'a str,
    pub ty: Type,
    pub array: Array,
}

pub struct Runner {
    program: String,
    exchange: String,
    /// Whether a call that returns shows what it printed, on standard error. One that fails always does.
    pub echo: bool,
    /// Whether the program words its own errors, and then exits with 1.
    explains: bool,
    _scratch: Scratch,
}

impl Runner {
    pub fn build(module: &Module, clang: &Clang, flags: &[String]) -> Result<Self> {
        let scratch = Scratch::new()?;
        let source = scratch.write("runner.c", SOURCE)?;
        let bitcode = scratch.write("module.bc", &file::bitcode(module))?;
        let (object, program) = (scratch.path("runner.o"), scratch.path("runner"));
        execute(clang.command(&[]).args(["-w", "-c", "-x", "c", &source, "-o", &object]))?;
        execute(
            clang.command(&[]).args(["-w", "-O2", &bitcode, &object, "-o", &program]).args(flags).arg("-lm"),
        )?;
        Ok(Self::new(program, scratch, false))
    }

    pub fn new(program: String, scratch: Scratch, explains: bool) -> Self {
        Self { program, exchange: scratch.path("slots"), echo: true, explains, _scratch: scratch }
    }

    /// Calls a thunk, and updates the slots to what it left in them.
    pub fn call(&self, entry: Entry, slots: &mut [Slot]) -> Result<()> {
        let contents: Vec<_> = slots.iter().map(|slot| slot.array.encode(slot.ty.scalar)).collect();
        let headers = slots.iter().zip(&contents).flat_map(|(slot, bytes)| slot.header(bytes.len()));
        let mut message: Vec<_> = std::iter::once(slots.len())
            .chain(headers)
            .flat_map(|word| (word as u64).to_le_bytes())
            .collect();
        let start = message.len();
        contents.iter().for_each(|bytes| message.extend(bytes));
        std::fs::write(&self.exchange, message).context("cannot write the arguments")?;

        let mut command = Command::new(&self.program);
        let output = command.arg((entry as u8).to_string()).arg(&self.exchange).stdin(Stdio::null()).output();
        let output = output.context("cannot run the compiled function")?;
        let reply = std::fs::read(&self.exchange)?;
        let outcome = reply.first_chunk().map_or(0, |&word| u64::from_le_bytes(word));
        if self.echo || outcome != RETURNED {
            std::io::stderr().write_all(&[output.stdout, output.stderr].concat())?;
        }
        if outcome != RETURNED {
            match outcome.checked_sub(OVERRAN).and_then(|index| slots.get(index as usize)) {
                Some(Slot { name, array, .. }) => {
                    bail!("it went past the end of `{name}`, whose length is {}", array.values.len())
                }
                None if self.explains && output.status.code() == Some(1) => bail!(Failed { code: 1 }),
                None => bail!("it did not return, but ended with {}", output.status),
            }
        }

        let mut rest = &reply[start..];
        for (slot, before) in slots.iter_mut().zip(&contents) {
            slot.array
                .decode(slot.ty.scalar, rest.split_off(..before.len()).context("the reply is cut short")?);
        }
        Ok(())
    }
}

impl Slot<'_> {
    fn header(&self, bytes: usize) -> [usize; 3] {
        let passing = match self.ty.passing {
            Passing::Value => 0,
            Passing::Pointer => 1,
            Passing::Rows => 2,
            Passing::Vector => 3,
        };
        [passing, bytes, self.array.shape.first().copied().unwrap_or(1)]
    }
}
