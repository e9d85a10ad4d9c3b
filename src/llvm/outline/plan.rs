//! Chooses the pieces of a function: runs of its instructions that are entered only at their start.
//!
//! Needs every block to be reachable, and emits no code. A loop that fits in a piece is never cut.

use std::ops::Range;

use indexmap::IndexSet;
use petgraph::graphmap::DiGraphMap;
use petgraph::visit::DfsPostOrder;

use crate::llvm::raw::{Block, Opcode, Val};

/// The weight below which a piece would not repay its call.
const LEAST: usize = 50;

/// The weight from which a piece ends where it can, and that at which it must. An instruction weighs one.
const USUAL: usize = 500;
const MOST: usize = 2_000;

/// The most that a call weighs, as a longer callee is unlikely to be inlined.
const INLINED: usize = 50;

/// The starts of the names of intrinsics that concern the frame of the function that calls them.
const FRAME_INTRINSICS: [&str; 7] = [
    "llvm.stack",
    "llvm.va_start",
    "llvm.returnaddress",
    "llvm.addressofreturnaddress",
    "llvm.frameaddress",
    "llvm.local",
    "llvm.eh.",
];

pub struct Plan {
    /// Each definition comes before its uses, other than those in phis.
    pub insts: IndexSet<Val, rustc_hash::FxBuildHasher>,
    /// Positions in `insts`, in order. No piece starts or ends at a phi. The rest stays in the function.
    pub pieces: Vec<Range<usize>>,
}

impl Plan {
    /// A plan with no pieces yet.
    pub fn new(function: Val) -> Self {
        Self {
            insts: in_order(function).into_iter().flat_map(Block::instructions).collect(),
            pieces: Vec::new(),
        }
    }

    /// The most instructions on a path that repeats none.
    pub fn longest_path(&self) -> usize {
        let mut lengths = vec![0; self.insts.len()];
        for (position, &inst) in self.insts.iter().enumerate() {
            lengths[position] = 1 + if inst == inst.block().first() {
                inst.block().users().map(|jump| lengths[self.position(jump)]).max().unwrap_or(0)
            } else {
                lengths[position - 1]
            };
        }
        lengths.into_iter().max().unwrap_or(0)
    }

    pub fn choose_pieces(&mut self) {
        let mut start = 0;
        while start < self.insts.len() {
            let (piece, weight) = self.piece_from(start);
            start = piece.end.max(start + 1);
            self.pieces.extend((weight >= LEAST).then_some(piece));
        }
    }

    /// The piece that can have a variable to itself, because the variable's life is within one of its blocks.
    pub fn sole_user(&self, alloca: Val) -> Option<usize> {
        let marks: Vec<_> = alloca.users().filter(|&user| marks_lifetime(user)).collect();
        let [one, other] = marks[..] else { return None };
        let piece = self.owner(one).filter(|_| one.block() == other.block())?;
        alloca.users().all(|user| self.owner(user) == Some(piece)).then_some(piece)
    }

    /// The piece that holds an instruction.
    pub fn owner(&self, inst: Val) -> Option<usize> {
        let position = self.insts.get_index_of(&inst)?;
        let index = self.pieces.partition_point(|piece| piece.end <= position);
        self.pieces.get(index).filter(|piece| piece.contains(&position)).map(|_| index)
    }

    pub fn position(&self, inst: Val) -> usize {
        self.insts.get_index_of(&inst).expect("every block is reachable")
    }

    /// The best piece that starts at a position, and its weight. It ends where its branches have
    /// met again, if they do so soon enough.
    fn piece_from(&self, start: usize) -> (Range<usize>, usize) {
        let mut best = (start..start, 0);
        // The last of the jumps into what has been passed, and the last of the places that it jumps to.
        let (mut last_source, mut last_target) = (0, 0);
        let mut weight = 0;
        for position in start..self.insts.len() {
            let inst = self.insts[position];
            if position > start && inst == inst.block().first() {
                for source in inst.block().users().map(|jump| self.position(jump)) {
                    if source < start {
                        return best;
                    }
                    last_source = last_source.max(source);
                }
            }
            let is_phi = inst.is(Opcode::LLVMPHI);
            if inst.is(Opcode::LLVMLandingPad) || is_phi && position == start {
                break;
            }
            if !is_phi && last_source < position {
                best = (start..position, weight);
                if weight >= USUAL && last_target <= position {
                    break;
                }
            }
            if stays(inst) || weight >= MOST {
                break;
            }
            if inst == inst.block().terminator() {
                let targets = inst.successors().map(|target| self.position(target.first()));
                last_target = targets.fold(last_target, usize::max);
            }
            let callee = inst.is_call().then(|| inst.callee());
            let body = callee.filter(|callee| callee.is_function() && !callee.is_declaration());
            weight += body.map_or(1, |body| body.instructions().take(INLINED).count());
        }
        best
    }
}

/// Whether an instruction means something only in the function itself.
fn stays(inst: Val) -> bool {
    use Opcode::*;
    match inst.opcode() {
        Some(LLVMAlloca | LLVMRet | LLVMInvoke | LLVMLandingPad | LLVMResume) => true,
        Some(LLVMCall) => {
            let name = inst.callee().name();
            FRAME_INTRINSICS.iter().any(|start| name.starts_with(start))
        }
        _ => false,
    }
}

pub fn marks_lifetime(inst: Val) -> bool {
    inst.is_call() && inst.callee().name().starts_with("llvm.lifetime.")
}

/// The blocks in reverse postorder. The first successor of a branch, often a loop's body, comes first.
fn in_order(function: Val) -> Vec<Block> {
    let blocks: IndexSet<_> = function.blocks().collect();
    let mut graph = DiGraphMap::<usize, ()>::new();
    graph.add_node(0);
    for (from, block) in blocks.iter().enumerate() {
        graph
            .extend(block.terminator().successors().filter_map(|to| Some((from, blocks.get_index_of(&to)?))));
    }
    let mut search = DfsPostOrder::new(&graph, 0);
    let mut order: Vec<_> = std::iter::from_fn(|| search.next(&graph)).map(|index| blocks[index]).collect();
    order.reverse();
    order
}
