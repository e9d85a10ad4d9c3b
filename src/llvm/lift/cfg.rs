//! Reads a function's control flow: which blocks are warm, and how they nest into loops.
//!
//! A block is warm if it lies on a path from the entry to a return on which nothing unwinds.

use std::rc::Rc;

use indexmap::IndexSet;
use petgraph::algo::{dominators, kosaraju_scc};
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::llvm::bridge::{Cold, base_name};
use crate::llvm::raw::{Block, Mod, Opcode, Slot, Val};
use crate::refusal::Reason;
use crate::rules::library::{self, Known};

/// Why a function cannot be lifted, if it cannot.
pub fn obstacle(module: Mod, function: Val) -> Option<Reason> {
    if function.name().starts_with("__kmpc_") {
        return Some(Reason::Unsupported("an OpenMP region (build this file without -fopenmp)".into()));
    }
    if function.is_declaration() {
        return Some(Reason::NoBody { callee: function.name() });
    }
    let what = function.instructions().find_map(|inst| match inst.opcode()? {
        Opcode::LLVMCallBr => Some("inline assembly"),
        Opcode::LLVMCatchSwitch | Opcode::LLVMCleanupPad => Some("Windows exception handling"),
        Opcode::LLVMCall if inst.has_attribute(Slot::Function, "returns_twice") => Some("setjmp"),
        _ => None,
    });
    let variadic = function.value_type().is_variadic() && !module.triple().starts_with("x86_64");
    let what = what.or(variadic.then_some("variable arguments"))?;
    Some(Reason::Unsupported(format!("`{}`, which uses {what}", crate::refusal::demangle(&function.name()))))
}

/// The distinct blocks that follow one when nothing unwinds.
pub fn successors(block: Block) -> IndexSet<Block> {
    let last = block.terminator();
    last.successors().take(if last.is_call() { 1 } else { usize::MAX }).collect()
}

/// All that can be reached from `start`, in order of discovery.
fn reach<I: IntoIterator<Item = Block>>(
    start: impl IntoIterator<Item = Block>,
    next: impl Fn(Block) -> I,
) -> IndexSet<Block> {
    let (mut found, mut done) = (IndexSet::from_iter(start), 0);
    while let Some(&block) = found.get_index(done) {
        found.extend(next(block));
        done += 1;
    }
    found
}

pub struct Cfg {
    pub entry: Block,
    pub blocks: Vec<Block>,
    pub warm: Rc<FxHashSet<Block>>,
}

impl Cfg {
    pub fn new(function: Val) -> Self {
        let entry = function.blocks().next().expect("a definition has a block");
        let reached = reach([entry], successors);
        let mut before: FxHashMap<Block, Vec<Block>> = FxHashMap::default();
        for &block in &reached {
            successors(block).into_iter().for_each(|next| before.entry(next).or_default().push(block));
        }
        let returns = reached.iter().copied().filter(|block| block.terminator().is(Opcode::LLVMRet));
        let warm: FxHashSet<_> =
            reach(returns, |block| before.get(&block).cloned().unwrap_or_default()).into_iter().collect();
        Self {
            entry,
            blocks: reached.into_iter().filter(|block| warm.contains(block)).collect(),
            warm: warm.into(),
        }
    }

    /// The cold code behind an edge.
    pub fn cold(&self, from: Option<Block>, to: Block) -> (Cold, ColdEffects) {
        let blocks =
            reach([to], |block| block.terminator().successors().filter(|next| !self.warm.contains(next)));
        let mut live = IndexSet::new();
        let mut effects = ColdEffects::default();
        for inst in blocks.iter().flat_map(|block| block.instructions()) {
            effects.reads_memory |= may_read(inst);
            effects.throws |= throws(inst, 2);
            if inst.is(Opcode::LLVMPHI) {
                let taken =
                    |source: Block| blocks.contains(&source) || (Some(source) == from && inst.block() == to);
                live.extend(inst.incoming().filter(|&(_, source)| taken(source)).map(|(value, _)| value));
            } else {
                live.extend(inst.operands());
            }
        }
        live.retain(|value: &Val| {
            value.is_argument() || (value.is_instruction() && self.warm.contains(&value.block()))
        });
        (Cold { from, to, live: live.into_iter().collect(), warm: self.warm.clone() }, effects)
    }
}

/// As in [`crate::ir::Op::Exit`].
#[derive(Default)]
pub struct ColdEffects {
    pub reads_memory: bool,
    pub throws: bool,
}

/// Whether an instruction is a `throw`, or calls a function that never returns and holds one.
fn throws(inst: Val, depth: u32) -> bool {
    let Some(callee) = inst.is_call().then(|| inst.callee()).filter(|callee| callee.is_function()) else {
        return false;
    };
    let within = || callee.instructions().any(|inner| throws(inner, depth - 1));
    library::throws_own_exception(&callee.name(), || inst.operand(1).name())
        || (depth > 0 && callee.has_attribute(Slot::Function, "noreturn") && within())
}

fn may_read(inst: Val) -> bool {
    if !inst.is_call() {
        return matches!(
            inst.opcode(),
            Some(Opcode::LLVMLoad | Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg)
        );
    }
    let known = inst.callee().is_function().then(|| library::lookup(&base_name(inst.callee()))).flatten();
    !matches!(known, Some(Known::Free | Known::Hint))
        && inst.arguments().any(|arg| arg.ty().is_pointer() && !arg.is_constant())
}

/// A block, or a loop with all its blocks.
pub struct Item {
    pub blocks: Vec<Block>,
    /// The blocks at which control arrives. An irreducible loop has several.
    pub entries: Vec<Block>,
    pub is_loop: bool,
    /// Whether a single edge leads here.
    pub single_edge: bool,
    /// The items that this one immediately dominates, in topological order.
    pub children: Vec<usize>,
}

/// The blocks of a function or of one iteration of a loop, as an acyclic graph of items.
pub struct Level {
    pub items: Vec<Item>,
    /// The items that no other dominates, in topological order.
    pub roots: Vec<usize>,
    /// The item of each block. An edge to an entry of the level leaves it, so they are absent.
    pub item_of: FxHashMap<Block, usize>,
}

impl Level {
    pub fn new(blocks: &[Block], entries: &[Block]) -> Self {
        let mut graph = DiGraph::<Block, ()>::new();
        let node: FxHashMap<_, _> = blocks.iter().map(|&block| (block, graph.add_node(block))).collect();
        for &block in blocks {
            for next in successors(block)
                .iter()
                .filter(|next| !entries.contains(next))
                .filter_map(|next| node.get(next))
            {
                graph.add_edge(node[&block], *next, ());
            }
        }
        let components: Vec<_> = kosaraju_scc(&graph).into_iter().rev().collect();
        let mut item_of = FxHashMap::default();
        let mut items = Vec::new();
        for (index, mut component) in components.into_iter().enumerate() {
            component.sort_unstable();
            let is_loop = component.len() > 1 || graph.contains_edge(component[0], component[0]);
            let blocks: Vec<_> = component.into_iter().map(|node| graph[node]).collect();
            item_of.extend(blocks.iter().map(|&block| (block, index)));
            items.push(Item {
                blocks,
                entries: Vec::new(),
                is_loop,
                single_edge: false,
                children: Vec::new(),
            });
        }

        let start = items.len();
        let inner =
            graph.raw_edges().iter().map(|edge| (item_of[&graph[edge.source()]], graph[edge.target()]));
        let mut acyclic = DiGraph::<(), ()>::new();
        (0..=start).for_each(|_| _ = acyclic.add_node(()));
        for (source, target) in entries.iter().map(|&entry| (start, entry)).chain(inner) {
            let item = &mut items[item_of[&target]];
            if source != item_of[&target] {
                item.single_edge = item.entries.is_empty();
                item.entries.extend((!item.entries.contains(&target)).then_some(target));
                acyclic.add_edge(NodeIndex::new(source), NodeIndex::new(item_of[&target]), ());
            }
        }
        let dominators = dominators::simple_fast(&acyclic, NodeIndex::new(start));
        let mut roots = Vec::new();
        for index in 0..start {
            let parent =
                dominators.immediate_dominator(NodeIndex::new(index)).expect("every item is reached").index();
            items.get_mut(parent).map_or(&mut roots, |item| &mut item.children).push(index);
        }
        item_of.retain(|block, _| !entries.contains(block));
        Self { items, roots, item_of }
    }
}
