//! Copies the code that never returns: throws, panics and clean-ups.
//!
//! Each cold block is copied once per function. Its values live in stack slots, so that any number
//! of exits can lead to it; LLVM puts them back in registers.

use llvm_sys::core::*;
use rustc_hash::FxHashMap;

use super::Lowerer;
use crate::ir::{Fault, Handle};
use crate::llvm::bridge::{Cold, base_name};
use crate::llvm::raw::{Block, Opcode, Val};
use crate::rules::library::{self, Known};

#[derive(Default)]
pub struct ColdCode {
    slots: FxHashMap<Val, Val>,
    copies: FxHashMap<Block, Block>,
    pending: Vec<(Block, Handle)>,
}

fn is_hint(inst: Val) -> bool {
    let callee = (inst.is(Opcode::LLVMCall) && inst.ty().is_void()).then(|| inst.callee());
    callee.is_some_and(|callee| {
        callee.is_function() && library::lookup(&base_name(callee)) == Some(Known::Hint)
    })
}

impl Lowerer<'_, '_> {
    pub(super) fn exit(&mut self, handle: Handle, args: &[Val]) {
        let cold = self.shared.bridge.cold(handle);
        self.land(cold.to);
        let mut leaves = args.iter().copied();
        for &value in &cold.live {
            self.set(value, self.emit.pack(value.ty(), &mut leaves));
        }
        self.cold_edge(handle, cold.from, cold.to);
        self.emit.at_end(self.emit.new_block());
    }

    pub(super) fn finish_cold_code(&mut self) {
        while let Some((block, handle)) = self.cold.pending.pop() {
            self.emit.at_end(self.cold.copies[&block]);
            for inst in block.instructions() {
                if !matches!(inst.opcode(), Some(Opcode::LLVMPHI | Opcode::LLVMLandingPad)) && !is_hint(inst)
                {
                    self.copy_cold(inst, handle);
                }
            }
        }
    }

    fn copy_cold(&mut self, inst: Val, handle: Handle) {
        let operands: Vec<_> = inst.operands().map(|operand| self.get(operand)).collect();
        let copy = self.emit.copy_of(inst);
        operands.into_iter().enumerate().for_each(|(index, operand)| copy.set_operand(index, operand));
        let keep_result = |this: &mut Self| {
            if !inst.ty().is_void() {
                this.set(inst, copy);
            }
        };
        if inst != inst.block().terminator() {
            return keep_result(self);
        }
        for (index, next) in inst.successors().enumerate() {
            let edge = self.emit.new_block();
            unsafe { LLVMSetSuccessor(copy.0, index as u32, edge.0) };
            self.emit.at_end(edge);
            self.land(next);
            if index == 0 {
                keep_result(self);
            }
            self.cold_edge(handle, Some(inst.block()), next);
        }
    }

    /// Starts the current block with the landing pad of another, if that has one.
    fn land(&mut self, block: Block) {
        if let Some(pad) = block.instructions().find(|inst| inst.is(Opcode::LLVMLandingPad)) {
            unsafe {
                LLVMSetPersonalityFn(self.emit.block().function().0, LLVMGetPersonalityFn(block.function().0))
            };
            self.set(pad, self.emit.copy_of(pad));
        }
    }

    fn cold_edge(&mut self, handle: Handle, from: Option<Block>, to: Block) {
        let Cold { warm, .. } = self.shared.bridge.cold(handle);
        if warm.contains(&to) || to.terminator().is(Opcode::LLVMRet) {
            let mut places = from.into_iter().chain([to]).flat_map(Block::instructions).map(Val::location);
            let at = places.find(|at| at.source.is_some()).unwrap_or_else(|| to.terminator().location());
            return self.stop(Fault::CaughtInside, &at);
        }
        let incoming = |phi: Val| {
            phi.incoming().find(|&(_, source)| Some(source) == from).expect("a phi covers each edge").0
        };
        let values: Vec<_> = to.phis().map(|phi| (phi, self.get(incoming(phi)))).collect();
        values.into_iter().for_each(|(phi, value)| self.set(phi, value));
        let copy = *self.cold.copies.entry(to).or_insert_with(|| {
            self.cold.pending.push((to, handle));
            self.emit.new_block()
        });
        self.emit.jump(copy);
    }

    fn slot(&mut self, value: Val) -> Val {
        *self.cold.slots.entry(value).or_insert_with(|| self.emit.slot(value.ty()))
    }

    fn set(&mut self, original: Val, value: Val) {
        let slot = self.slot(original);
        self.emit.store(value, slot);
    }

    fn get(&mut self, original: Val) -> Val {
        if !original.is_instruction() && !original.is_argument() {
            return original;
        }
        let slot = self.slot(original);
        self.emit.load(original.ty(), slot)
    }
}
