//! Copies each instruction of a function to its place: in a piece, or in a new body that calls those.
//!
//! A value that is used outside its place is stored in the frame where it is defined, and loaded where
//! it is used. A piece returns the number of the exit that it took. Pieces have no source locations.

use llvm_sys::core::*;
use llvm_sys::debuginfo::{LLVMInstructionGetDebugLoc, LLVMInstructionSetDebugLoc};
use rustc_hash::{FxHashMap, FxHashSet};

use super::plan::{Plan, marks_lifetime};
use crate::llvm::emit::Emitter;
use crate::llvm::lower::inherit;
use crate::llvm::raw::{Block, Linkage, Mod, Opcode, Slot, Ty, Val};

/// The alignment of the frame, and the most that any of its slots has.
const ALIGNMENT: u32 = 16;

struct Rebuilder<'a> {
    plan: &'a Plan,
    emit: Emitter,
    function: Val,
    pieces: Vec<Val>,
    frame: Val,
    frame_bytes: u64,
    /// The offset in the frame of each value that has been needed outside its place.
    slots: FxHashMap<Val, u64>,
    copies: FxHashMap<Val, Val>,
    /// Where the copy of each block starts.
    heads: FxHashMap<Block, Block>,
    /// What a block has fetched from other places, and may use again.
    fetched: FxHashMap<(Block, Val), Val>,
    /// The switch on the result of the piece that is being filled.
    exits: Option<Val>,
}

pub fn rebuild(module: Mod, function: Val, plan: &Plan) {
    let (old, emit): (Vec<_>, _) = (function.blocks().collect(), Emitter::new(module));
    let pieces = plan.pieces.iter().map(|_| declare_piece(module, function)).collect();
    let entry = function.append_block();
    emit.at_end(entry);
    let frame = Val(unsafe { LLVMBuildAlloca(emit.raw, module.int(8).0, c"frame".as_ptr()) });
    frame.set_alignment(ALIGNMENT);
    let (slots, copies, fetched) = Default::default();
    let heads = FxHashMap::from_iter([(old[0], entry)]);
    let mut this = Rebuilder {
        plan,
        emit,
        function,
        pieces,
        frame,
        frame_bytes: 0,
        slots,
        copies,
        heads,
        fetched,
        exits: None,
    };
    old[1..].iter().for_each(|&block| this.add_head(block));
    this.copy_all();
    frame.set_operand(0, module.int(64).const_int(this.frame_bytes as i64));
    delete(plan, &old);
    // On long straight code LLVM 22's SLP vectoriser is slow, and can write a use before its definition.
    let straight = this.pieces.iter().filter(|&&piece| !jumps_back(piece));
    straight.for_each(|piece| piece.add_attribute(Slot::Function, "noimplicitfloat", 0));
}

fn jumps_back(function: Val) -> bool {
    let mut earlier = FxHashSet::default();
    function.blocks().any(|block| {
        earlier.insert(block) && block.terminator().successors().any(|next| earlier.contains(&next))
    })
}

fn declare_piece(module: Mod, function: Val) -> Val {
    let ty = Ty::function(module.int(32), &[module.ptr()]);
    let piece = module.add_function(&format!("{}.piece", function.name()), ty);
    piece.set_linkage(Linkage::LLVMInternalLinkage);
    inherit(piece, function);
    piece.add_attribute(Slot::Function, "noinline", 0);
    piece.add_attribute(Slot::Param(0), "noalias", 0);
    piece.append_block();
    piece
}

/// Blocks go whole: an instruction that is erased leaves its debug records behind.
fn delete(plan: &Plan, blocks: &[Block]) {
    plan.insts
        .iter()
        .filter(|inst| !inst.ty().is_void())
        .for_each(|inst| inst.replace_uses(inst.ty().poison()));
    for &block in blocks {
        let jump = block.terminator();
        (0..jump.successors().count()).for_each(|index| jump.set_successor(index, block));
    }
    blocks.iter().for_each(|block| unsafe { LLVMDeleteBasicBlock(block.0) });
}

impl Rebuilder<'_> {
    /// Adds the start of a block's copy, with its phis.
    fn add_head(&mut self, block: Block) {
        let before = self.plan.position(block.first()) - 1;
        let owner = self.plan.owner(self.plan.insts[before]);
        let head = owner.map_or(self.function, |piece| self.pieces[piece]).append_block();
        self.heads.insert(block, head);
        self.emit.at_end(head);
        self.copies.extend(block.phis().map(|phi| (phi, self.emit.phi(phi.ty()))));
    }

    fn copy_all(&mut self) {
        let (plan, mut inside, mut after) = (self.plan, None, None);
        for &inst in &plan.insts {
            if inst == inst.block().first() {
                self.emit.at_end(self.heads[&inst.block()]);
                unsafe { LLVMSetCurrentDebugLocation2(self.emit.raw, std::ptr::null_mut()) };
            }
            let owner = plan.owner(inst);
            if owner != inside {
                if let Some(after) = after {
                    self.emit.ret(&[self.emit.module.int(32).zero()]);
                    self.emit.at_end(after);
                }
                (inside, after) = (owner, owner.map(|piece| self.enter(self.pieces[piece])));
            }
            // A mark would have to be in the function that has its variable.
            if inst.opcode() != Some(Opcode::LLVMPHI) && !marks_lifetime(inst) {
                self.copy(inst);
            }
        }
    }

    /// Calls a piece, and goes on inside it. Gives the block that follows its end.
    fn enter(&mut self, piece: Val) -> Block {
        let (exit, after) = (self.emit.call(piece, &[self.frame]), self.emit.new_block());
        self.exits = Some(Val(unsafe { LLVMBuildSwitch(self.emit.raw, exit.0, after.0, 0) }));
        self.emit.at_end(piece.blocks().next().expect("a piece has an entry"));
        after
    }

    fn copy(&mut self, inst: Val) {
        if inst.is(Opcode::LLVMAlloca) && self.is_static(inst) {
            let entry = Emitter::new(self.emit.module);
            match self.plan.sole_user(inst) {
                Some(piece) => entry.at_start(self.pieces[piece]),
                None => entry.before(self.frame),
            }
            self.copies.insert(inst, entry.copy_of(inst));
            return;
        }
        let copy = self.copy_with_operands(inst);
        self.copies.insert(inst, copy);
        if copy.block().function() == self.function {
            unsafe { LLVMInstructionSetDebugLoc(copy.0, LLVMInstructionGetDebugLoc(inst.0)) };
        }
        if inst == inst.block().terminator() {
            for (index, target) in inst.successors().enumerate() {
                let edge = self.edge(copy, inst.block(), target);
                copy.set_successor(index, edge);
            }
        }
    }

    fn is_static(&self, alloca: Val) -> bool {
        alloca.block() == self.plan.insts[0].block() && alloca.operand(0).is_constant()
    }

    fn copy_with_operands(&mut self, inst: Val) -> Val {
        let operands: Vec<_> = inst.operands().map(|operand| self.fetch(operand)).collect();
        let copy = self.emit.copy_of(inst);
        operands.into_iter().enumerate().for_each(|(index, operand)| copy.set_operand(index, operand));
        copy
    }

    /// The block that the copy of a jump leads to, on its way from one old block to another.
    fn edge(&mut self, jump: Val, from: Block, to: Block) -> Block {
        let (head, here) = (self.heads[&to], jump.block().function());
        let leaves = head.function() != here;
        if to.is_landing_pad() || !leaves && jump.opcode() != Some(Opcode::LLVMInvoke) {
            self.emit.before(jump);
            self.feed_phis(from, to);
            return head;
        }
        let first = here.append_block();
        self.emit.at_end(first);
        if leaves {
            let (exits, outside) = (self.exits.expect("only pieces are left"), self.function.append_block());
            let number = self.emit.module.int(32).const_int(exits.successors().count() as i64);
            self.emit.ret(&[number]);
            unsafe { LLVMAddCase(exits.0, number.0, outside.0) };
            self.emit.at_end(outside);
        }
        self.emit.before(self.emit.jump(head));
        self.feed_phis(from, to);
        first
    }

    fn feed_phis(&mut self, from: Block, to: Block) {
        for phi in to.phis() {
            let (value, _) = phi.incoming().find(|edge| edge.1 == from).expect("a phi has each edge");
            let value = self.fetch(value);
            self.copies[&phi].add_incoming(value, self.emit.block());
        }
    }

    /// An old value, where the emitter stands.
    fn fetch(&mut self, value: Val) -> Val {
        let (copy, home) = match self.copies.get(&value) {
            Some(&copy) => (copy, copy.block().function()),
            None if value.is_argument() => (value, self.function),
            None => return value,
        };
        let here = self.emit.block();
        if home == here.function() {
            return copy;
        }
        if let Some(&fetched) = self.fetched.get(&(here, value)) {
            return fetched;
        }
        let fetched = if is_displacement(value) {
            self.copy_with_operands(value)
        } else {
            let offset = self.slots.get(&value).copied().unwrap_or_else(|| self.save(value, copy));
            let load = self.emit.load(value.ty(), self.slot(&self.emit, offset));
            load.set_alignment(self.alignment(value));
            load
        };
        self.fetched.insert((here, value), fetched);
        fetched
    }

    /// Stores a value in a new slot, as soon as it is defined.
    fn save(&mut self, value: Val, copy: Val) -> u64 {
        let (emit, offset) =
            (Emitter::new(self.emit.module), self.frame_bytes.next_multiple_of(self.alignment(value).into()));
        self.frame_bytes = offset + emit.module.size_of(value.ty());
        self.slots.insert(value, offset);
        let is_early = copy.is_argument() || copy.is(Opcode::LLVMAlloca) && self.is_static(value);
        emit.after(if is_early { self.frame } else { copy });
        emit.store(copy, self.slot(&emit, offset)).set_alignment(self.alignment(value));
        offset
    }

    fn alignment(&self, value: Val) -> u32 {
        self.emit.module.align_of(value.ty()).min(ALIGNMENT)
    }

    fn slot(&self, emit: &Emitter, offset: u64) -> Val {
        let here = emit.block().function();
        let frame = if here == self.function {
            self.frame
        } else {
            here.params().next().expect("a piece takes the frame")
        };
        emit.offset(frame, emit.module.int(64).const_int(offset as i64))
    }
}

/// Whether a value is a constant distance from a pointer that is not, so that it is free to compute again.
fn is_displacement(value: Val) -> bool {
    let is_offset = |value: Val| value.is(Opcode::LLVMGetElementPtr);
    is_offset(value) && !is_offset(value.operand(0)) && value.operands().skip(1).all(Val::is_constant)
}
