//! Reads one call or invoke of a request, and changes nothing.

use std::iter::successors;

use super::describe::{describe, hidden_result, passed, signature};
use super::ffi;
use super::trace::{Origin, calls_of, origins, receives_marker};
use crate::llvm::cuda;
use crate::llvm::raw::{Mod, Opcode, Slot, Val};
use crate::refusal::Location;
use crate::request::call::{Call, Certainty, Operand, Value};
use crate::request::names::{Marker, requested_mode};
use crate::request::plan::Plan;
use crate::request::types::Passed;
use crate::request::{Malformed, Mode};

/// How many calls may lie between the user's code and a request in a library.
const LIBRARY_DEPTH: usize = 16;

#[derive(Clone, Copy)]
pub struct Site {
    pub module: Mod,
    pub inst: Val,
    mode: Mode,
}

/// What a request means, if its target is this function.
pub struct Choice {
    pub target: Val,
    pub plan: Plan,
}

/// The request functions that a module declares.
pub fn request_functions(module: Mod) -> impl Iterator<Item = (Val, Mode)> {
    let declared = module.functions().filter(|function| function.is_declaration());
    declared.filter_map(|function| Some((function, requested_mode(&function.name())?)))
}

impl Site {
    /// Every request in a module, in the order of its text.
    pub fn all(module: Mod) -> Vec<Self> {
        let requests: Vec<_> = request_functions(module).collect();
        let calls = requests.iter().flat_map(|&(function, _)| calls_of(function));
        let callers: Vec<_> = calls.map(|call| call.block().function()).collect();
        (module.functions().filter(|function| callers.contains(function)))
            .flat_map(Val::instructions)
            .filter(|inst| inst.is_call())
            .filter_map(|inst| {
                let &(_, mode) = requests.iter().find(|&&(function, _)| function == inst.callee())?;
                Some(Self { module, inst, mode })
            })
            .collect()
    }

    pub fn function(self) -> Val {
        self.inst.block().function()
    }

    /// Where the user asks: for a request in a library, such as `llgrad.hpp`, at the first call of that.
    pub fn location(self) -> Location {
        let calls = successors(Some(self.inst), |inner| calls_of(inner.block().function()).pop());
        let mut places = calls.take(LIBRARY_DEPTH).map(Val::location);
        places.find(|at| !at.is_library()).unwrap_or_else(|| self.inst.location())
    }

    /// The place of the target among the call's arguments. [`Call::operands`] start after it.
    pub fn target_index(self) -> usize {
        usize::from(hidden_result(self.inst).is_some())
    }

    /// The place of an operand among the call's arguments.
    pub fn index_of(self, operand: usize) -> usize {
        self.target_index() + 1 + operand
    }

    /// One choice for each function that the target can be.
    pub fn read(self) -> Result<Vec<Choice>, Malformed> {
        let (targets, call) = (self.targets()?, self.call()?);
        let choose = |target: Val| {
            if cuda::twins(self.module).iter().any(|twins| twins.host == target) {
                return Err(Malformed::new(
                    "a request cannot launch a kernel, since it has no grid",
                    "make the request on a function that launches it",
                ));
            }
            Ok(Choice { target, plan: Plan::new(&call, &target.name(), &signature(self.module, target)?)? })
        };
        targets.into_iter().map(choose).collect()
    }

    /// The constant that an operand always is.
    pub fn constant(self, operand: usize) -> Option<Val> {
        match origins(self.inst.operand(self.index_of(operand)))[..] {
            [Origin::Constant(constant)] => Some(constant),
            _ => None,
        }
    }

    /// Whether the request reads well, and everything that it hopes to be evident is.
    pub fn is_settled(self) -> bool {
        let evident = |choice: &Choice| choice.plan.known.iter().all(|&(_, at)| self.constant(at).is_some());
        self.read().is_ok_and(|choices| choices.iter().all(evident))
    }

    /// Whether the callers of the enclosing function supply the target, a marker or a known value.
    pub fn needs_callers(self) -> bool {
        let params = |value| origins(value).into_iter().filter_map(|origin| origin.param());
        let known = self.read().into_iter().flatten().flat_map(|choice| choice.plan.known);
        let decisive = known.map(|(_, operand)| self.index_of(operand)).chain([self.target_index()]);
        decisive.filter_map(|index| self.inst.arguments().nth(index)).flat_map(params).next().is_some()
            || self.inst.arguments().flat_map(params).any(receives_marker)
    }

    fn targets(self) -> Result<Vec<Val>, Malformed> {
        let unknown = || {
            Malformed::new(
                "cannot tell at compile time which function to differentiate",
                "name it in the request, make the wrapper that receives it `static` or `inline`, or \
                 differentiate a function that calls the pointer",
            )
        };
        let mut targets = Vec::new();
        for origin in origins(self.inst.arguments().nth(self.target_index()).ok_or_else(unknown)?) {
            match origin {
                Origin::Constant(function) if function.is_function() => targets.push(function),
                Origin::Constant(unset) if ffi::is_null_or_undefined(unset) => {}
                _ => return Err(unknown()),
            }
        }
        if targets.is_empty() { Err(unknown()) } else { Ok(targets) }
    }

    fn call(self) -> Result<Call, Malformed> {
        let indices = self.index_of(0)..self.inst.arguments().count();
        Ok(Call {
            mode: self.mode,
            operands: indices.map(|index| self.operand(index)).collect::<Result<_, _>>()?,
            result: match hidden_result(self.inst) {
                Some(record) => Passed::InMemory(describe(self.module, record)),
                None => Passed::Direct(describe(self.module, self.inst.ty())),
            },
        })
    }

    fn operand(self, index: usize) -> Result<Operand, Malformed> {
        let value = self.inst.operand(index);
        match &origins(value)[..] {
            [Origin::Marker(name)] => Ok(Operand::Marker(Marker::named(name)?)),
            several if several.iter().any(|origin| matches!(origin, Origin::Marker(_))) => {
                Err(Malformed::new(
                    "a marker of this request is chosen at run time",
                    "write one request for each choice",
                ))
            }
            _ => Ok(Operand::Value(Value {
                passed: passed(self.module, self.inst, index, value),
                literal: value.as_int().and_then(|number| number.try_into().ok()),
                second_half: self.second_half(index),
            })),
        }
    }

    /// Clang loads the halves of a struct as the fields of an unnamed pair. Once that is optimised
    /// away, a hint remains: it marks every scalar argument `noundef`, but no piece of a struct.
    fn second_half(self, index: usize) -> Certainty {
        let (first, second) = (self.inst.operand(index - 1), self.inst.operand(index));
        let address = |value: Val| (value.is(Opcode::LLVMLoad)).then(|| value.operand(0));
        let is_piece = |index| {
            !["noundef", "byval"].iter().any(|name| self.inst.has_attribute(Slot::Param(index), name))
        };
        match address(second).map(|address| (address, address.opcode())) {
            Some((_, Some(Opcode::LLVMAlloca))) => Certainty::No,
            Some((field, Some(Opcode::LLVMGetElementPtr))) if ffi::is_struct(ffi::indexed_type(field)) => {
                let is_second = field.operands().skip(1).map(Val::as_int).eq([Some(0), Some(1)]);
                let is_half = is_second && ffi::is_unnamed_struct(ffi::indexed_type(field));
                if is_half && address(first).is_some() { Certainty::Yes } else { Certainty::No }
            }
            _ if is_piece(index - 1)
                && is_piece(index)
                && !is_piece(self.target_index())
                && describe(self.module, first.ty()).bytes <= 8 =>
            {
                Certainty::Maybe
            }
            _ => Certainty::No,
        }
    }
}
