//! Rewrites inline PTX as plain instructions and NVVM's intrinsics.
//!
//! A block of PTX is rewritten whole or not at all. It may have registers and predicates, but no
//! branches. A register holds a value of whichever type was last written, so a float that is only
//! moved stays a float.

mod floats;
mod integers;
mod memory;
mod moves;
mod registers;
mod syntax;
mod threads;

use std::iter::successors;

use self::registers::Registers;
use self::syntax::{Instruction, Statement, Type};
use crate::llvm::emit::Emitter;
use crate::llvm::raw::{Opcode, Ty, Val, ValueKind};

/// Leaves the blocks of which it does not know every word.
pub fn expand(function: Val) {
    expand_with(function, |_, _| None);
}

/// Reads a special register that has no intrinsic.
type Reader = fn(&Emitter, &str) -> Option<Val>;

pub(super) fn expand_with(function: Val, reader: Reader) {
    let emit = Emitter::new(function.module());
    let is_assembly =
        |inst: &Val| inst.is(Opcode::LLVMCall) && inst.callee().kind() == ValueKind::LLVMInlineAsmValueKind;
    for call in function.instructions().filter(is_assembly).collect::<Vec<_>>() {
        let earlier = call.previous();
        emit.before(call);
        if translate(&emit, call, reader).is_some() {
            call.erase();
        } else {
            let partial: Vec<_> = successors(call.previous(), |inst| inst.previous())
                .take_while(|&inst| Some(inst) != earlier)
                .collect();
            partial.into_iter().for_each(Val::erase);
        }
    }
}

fn translate(emit: &Emitter, call: Val, reader: Reader) -> Option<()> {
    let (text, constraints) = call.callee().assembly();
    let statements = syntax::parse(&text)?;
    // An empty block without operands is a fence for the optimiser, on any target.
    (!statements.is_empty() || call.operands().count() > 1 || !call.ty().is_void()).then_some(())?;
    let mut code = Code { emit, registers: Registers::of(emit, call, &constraints, reader)?, carry: None };
    for statement in statements {
        match statement {
            Statement::Declaration(ty, names) => {
                let ty = Type::named(ty, emit.module)?.ty;
                names.into_iter().for_each(|name| code.registers.declare(name, ty));
            }
            Statement::Instruction(instruction) => code.translate(instruction)?,
        }
    }
    // The next block may be waiting for the carry.
    code.carry.is_none().then_some(())?;
    if !call.ty().is_void() {
        call.replace_uses(code.registers.results(call.ty())?);
    }
    Some(())
}

/// One block, as far as it is translated. A method gives `None` for what it does not know.
struct Code<'a> {
    emit: &'a Emitter,
    registers: Registers<'a>,
    /// One that no instruction has taken yet.
    carry: Option<Val>,
}

impl<'a> Code<'a> {
    fn translate(&mut self, mut it: Instruction<'a>) -> Option<()> {
        self.registers.guard(it.guard)?;
        let it = &mut it;
        match it.name {
            "mov" | "cvta" | "cvt" | "selp" | "setp" => self.move_value(it)?,
            "isspacep" => {
                let name = format!("isspacep.{}", it.take("global shared local const")?);
                let answer = self.emit.nvvm(&name, &self.inputs(it, self.emit.module.ptr())?)?;
                self.registers.write(it.operand(0)?, answer)?;
            }
            // These have effects, which only a branch could withhold.
            _ if it.guard.is_some() && (memory::knows(it.name) || threads::knows(it.name)) => return None,
            name if memory::knows(name) => self.access(it)?,
            name if threads::knows(name) => self.cooperate(it)?,
            _ => {
                let ty = self.take_type(it)?;
                let value = if ty.ty.is_float() { self.float(it, ty)? } else { self.integer(it, ty)? };
                self.registers.write(it.operand(0)?, value)?;
            }
        }
        it.modifiers.is_empty().then_some(())
    }

    /// Takes the first of the types that an instruction names.
    fn take_type(&self, it: &mut Instruction) -> Option<Type> {
        let named = |word: &&str| Type::named(word, self.emit.module);
        let (index, ty) =
            it.modifiers.iter().enumerate().find_map(|(index, word)| Some((index, named(word)?)))?;
        it.modifiers.remove(index);
        Some(ty)
    }

    fn input(&self, it: &Instruction, index: usize, ty: Ty) -> Option<Val> {
        self.registers.read(it.operand(index)?, ty)
    }

    /// All the operands after the first.
    fn inputs(&self, it: &Instruction, ty: Ty) -> Option<Vec<Val>> {
        (1..it.operands.len()).map(|index| self.input(it, index, ty)).collect()
    }

    fn int(&self, bits: u32) -> Ty {
        self.emit.module.int(bits)
    }

    /// Calls an intrinsic that LLVM overloads on the type of its first argument.
    fn portable(&self, name: &str, args: &[Val]) -> Val {
        self.emit.intrinsic(name, &[args[0].ty()], args)
    }
}
