//! Turns any control flow, irreducible too, into `If` and `While` regions, copying no code.
//!
//! Code nests as the dominator tree does. An edge that cannot nest becomes a flag, which travels
//! outwards, with the values for its target's phis, until the region that holds the target:
//!
//! ```text
//! if (a && b) x(); else y();   =>   to_y = if a { if b { x(); false } else { true } } else { true }
//!                                   if to_y { y() }
//! ```

use indexmap::{IndexMap, IndexSet};
use llvm_sys::core::LLVMGetSwitchCaseValue;
use rustc_hash::FxHashSet;

use super::cfg::{ColdEffects, Level, successors};
use super::{Lifted, Lifter};
use crate::ir::*;
use crate::llvm::bridge::Foreign;
use crate::llvm::raw::{Block, Opcode, Val};

/// Something that control carries out of a region.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Slot {
    /// Whether control is on its way to this block, or to the return. An absent flag is false.
    Going(Option<Block>),
    /// A leaf of a phi, for the edge being taken.
    Phi(Val, usize),
    /// A leaf of a value that is used after the loop at this depth.
    AfterLoop(usize, Val, usize),
    Returned(usize),
}

type Flow = IndexMap<Slot, Value>;

/// A loop that is being lifted.
struct OpenLoop {
    blocks: FxHashSet<Block>,
    used_after: Vec<Val>,
}

#[derive(Clone, Copy)]
struct Scope<'a> {
    level: &'a Level,
    loops: &'a [&'a OpenLoop],
}

impl Lifter<'_, '_, '_> {
    /// Lifts the blocks of a function, and gives what it returns.
    pub(super) fn body(&mut self, function: Val) -> Lifted<Vec<Value>> {
        let entry = self.cfg.entry;
        let flow = if self.cfg.blocks.is_empty() {
            self.exit(None, entry)?;
            Flow::new()
        } else {
            let level = Level::new(&self.cfg.blocks, &[entry]);
            let start = Flow::from([(Slot::Going(Some(entry)), self.b.bool(true))]);
            self.dispatch(Scope { level: &level, loops: &[] }, &level.roots, start)?
        };
        let types = self.types(function.value_type().result())?;
        Ok(types
            .into_iter()
            .enumerate()
            .map(|(leaf, ty)| self.take(&flow, Slot::Returned(leaf), ty))
            .collect())
    }

    fn take(&mut self, flow: &Flow, slot: Slot, ty: Type) -> Value {
        flow.get(&slot).copied().unwrap_or_else(|| self.b.zero(ty))
    }

    /// Whether control is on its way to one of these blocks.
    fn going_to(&mut self, flow: &Flow, blocks: &[Block]) -> Value {
        let flags = blocks.iter().filter_map(|&block| flow.get(&Slot::Going(Some(block))));
        flags.fold(self.b.bool(false), |any, &flag| self.b.wrapping(IntOp::Or, any, flag))
    }

    /// Lifts each item where control is on its way to it.
    fn dispatch(&mut self, scope: Scope, items: &[usize], mut flow: Flow) -> Lifted<Flow> {
        for &index in items {
            let entries = &scope.level.items[index].entries;
            let arrives = self.going_to(&flow, entries);
            let (own, rest): (Flow, Flow) = flow.into_iter().partition(|&(slot, _)| match slot {
                Slot::Going(block) => block.is_some_and(|block| entries.contains(&block)),
                Slot::Phi(phi, _) => entries.contains(&phi.block()),
                Slot::AfterLoop(..) | Slot::Returned(_) => false,
            });
            flow = if rest.keys().any(|slot| matches!(slot, Slot::Going(_))) {
                self.fork(arrives, |this| this.item(scope, index, own), |_| Ok(rest))?
            } else {
                self.item(scope, index, own)?
            };
        }
        Ok(flow)
    }

    fn nested(&mut self, region: Region, lift: impl FnOnce(&mut Self) -> Lifted<Flow>) -> Lifted<Flow> {
        let outer = std::mem::replace(&mut self.b.region, region);
        let flow = lift(self);
        self.b.region = outer;
        flow
    }

    fn fork(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Lifted<Flow>,
        otherwise: impl FnOnce(&mut Self) -> Lifted<Flow>,
    ) -> Lifted<Flow> {
        let (loc, regions) = (self.b.loc, [self.b.new_region(), self.b.new_region()]);
        // The regions have an owner from the start, so that `edge` can tell what is visible in them.
        let inst = self.b.inst(Op::If, &[condition], &regions);
        let flows = [self.nested(regions[0], then)?, self.nested(regions[1], otherwise)?];
        self.b.loc = loc;
        let mut merged = Flow::new();
        for &slot in flows.iter().flat_map(Flow::keys).collect::<IndexSet<_>>() {
            let present: Vec<_> = flows.iter().filter_map(|flow| flow.get(&slot).copied()).collect();
            let ty = self.b.ty(present[0]);
            let sides = [0, 1].map(|side| self.take(&flows[side], slot, ty));
            let value = if present
                .iter()
                .any(|&value| self.b.home(value).is_some_and(|home| regions.contains(&home)))
            {
                (0..2).for_each(|side| self.b[regions[side]].yields.push(sides[side]));
                self.b.add_result(inst, ty, Role::Primal)
            } else if present.len() == 1 && !matches!(slot, Slot::Going(_)) {
                present[0]
            } else {
                self.b.select(condition, sides[0], sides[1])
            };
            merged.insert(slot, value);
        }
        Ok(merged)
    }

    /// Lifts an item and all that it dominates.
    fn item(&mut self, scope: Scope, index: usize, arriving: Flow) -> Lifted<Flow> {
        let item = &scope.level.items[index];
        if item.is_loop {
            let flow = self.looped(scope, &item.blocks, &item.entries, arriving)?;
            return self.dispatch(scope, &item.children, flow);
        }
        let block = item.blocks[0];
        for inst in block.instructions() {
            self.locate(inst);
            let leaves = match inst.opcode() {
                Some(Opcode::LLVMPHI) => {
                    let types = self.types(inst.ty())?.into_iter().enumerate();
                    types.map(|(leaf, ty)| self.take(&arriving, Slot::Phi(inst, leaf), ty)).collect()
                }
                Some(Opcode::LLVMBr | Opcode::LLVMSwitch | Opcode::LLVMRet) => continue,
                _ => self.instruction(inst)?,
            };
            self.env.insert(inst, leaves);
        }
        let flow = self.terminator(scope, block)?;
        let joins: Vec<_> =
            item.children.iter().copied().filter(|&child| !scope.level.items[child].single_edge).collect();
        self.dispatch(scope, &joins, flow)
    }

    fn terminator(&mut self, scope: Scope, block: Block) -> Lifted<Flow> {
        let last = block.terminator();
        if last.is(Opcode::LLVMRet) {
            let returned = self.all_leaves(last.operands())?.into_iter().enumerate();
            let going = (Slot::Going(None), self.b.bool(true));
            return Ok(returned.map(|(leaf, value)| (Slot::Returned(leaf), value)).chain([going]).collect());
        }
        let mut warm = Vec::new();
        for target in successors(block) {
            if self.cfg.warm.contains(&target) {
                warm.push(target);
            } else if target.instructions().any(|inst| inst.opcode() != Some(Opcode::LLVMUnreachable)) {
                let taken = self.taken(last, target)?;
                self.fork(
                    taken,
                    |this| this.exit(Some(block), target).map(|()| Flow::new()),
                    |_| Ok(Flow::new()),
                )?;
            }
        }
        // A switch lists its default first, and that is the dearest test.
        if last.is(Opcode::LLVMSwitch) {
            warm.rotate_left(1);
        }
        self.choose(scope, block, &warm)
    }

    fn choose(&mut self, scope: Scope, from: Block, targets: &[Block]) -> Lifted<Flow> {
        let (&first, rest) = targets.split_first().expect("a warm block leads to another");
        if rest.is_empty() {
            return self.edge(scope, from, first);
        }
        let taken = self.taken(from.terminator(), first)?;
        self.fork(taken, |this| this.edge(scope, from, first), |this| this.choose(scope, from, rest))
    }

    /// Whether a conditional branch or a switch goes to a block.
    fn taken(&mut self, last: Val, target: Block) -> Lifted<Value> {
        let tested = self.one(last.operand(0))?;
        let first = last.successors().next() == Some(target);
        if last.is(Opcode::LLVMBr) {
            return Ok(if first { tested } else { self.b.not(tested) });
        }
        // The default is taken unless a case goes elsewhere.
        let mut any = self.b.bool(false);
        for (index, _) in last.successors().enumerate().skip(1).filter(|&(_, to)| (to == target) != first) {
            let case = self.one(Val(unsafe { LLVMGetSwitchCaseValue(last.0, index as u32) }))?;
            let hit = self.b.compare(Predicate::EQ, tested, case);
            any = self.b.wrapping(IntOp::Or, any, hit);
        }
        Ok(if first { self.b.not(any) } else { any })
    }

    fn edge(&mut self, scope: Scope, from: Block, to: Block) -> Lifted<Flow> {
        let mut flow = Flow::from([(Slot::Going(Some(to)), self.b.bool(true))]);
        for phi in to.phis() {
            let (value, _) =
                phi.incoming().find(|&(_, source)| source == from).expect("a phi covers each edge");
            flow.extend(
                self.leaves(value)?
                    .into_iter()
                    .enumerate()
                    .map(|(leaf, value)| (Slot::Phi(phi, leaf), value)),
            );
        }
        for (depth, left) in scope.loops.iter().enumerate().filter(|(_, open)| !open.blocks.contains(&to)) {
            let open: Vec<_> = self.b.ancestors(self.b.region).collect();
            for &value in &left.used_after {
                let leaves = self.env.get(&value).into_iter().flatten().enumerate();
                let visible =
                    leaves.filter(|&(_, &leaf)| self.b.home(leaf).is_none_or(|home| open.contains(&home)));
                flow.extend(visible.map(|(leaf, &lifted)| (Slot::AfterLoop(depth, value, leaf), lifted)));
            }
        }
        match scope.level.item_of.get(&to) {
            Some(&index) if scope.level.items[index].single_edge => self.item(scope, index, flow),
            _ => Ok(flow),
        }
    }

    fn looped(&mut self, scope: Scope, blocks: &[Block], entries: &[Block], arriving: Flow) -> Lifted<Flow> {
        let inside: FxHashSet<_> = blocks.iter().copied().collect();
        let used_after = (blocks.iter().flat_map(|block| block.instructions()))
            .filter(|inst| inst.users().any(|user| !inside.contains(&user.block())))
            .collect();
        let this = OpenLoop { blocks: inside, used_after };

        let (body, _) = self.b.new_body();
        let inst = self.b.inst(Op::While, &[], &[body]);
        self.b.add_result(inst, Type::I64, Role::Primal);
        let mut entering = Flow::new();
        for &entry in entries {
            let going = Slot::Going(Some(entry));
            let flag = self.take(&arriving, going, Type::BOOL);
            entering.insert(
                going,
                if entries.len() == 1 { self.b.bool(true) } else { self.b.carry(inst, flag).0 },
            );
            for phi in entry.phis() {
                for (leaf, ty) in self.types(phi.ty())?.into_iter().enumerate() {
                    let initial = self.take(&arriving, Slot::Phi(phi, leaf), ty);
                    entering.insert(Slot::Phi(phi, leaf), self.b.carry(inst, initial).0);
                }
            }
        }

        let (level, loops) = (Level::new(blocks, entries), [scope.loops, &[&this]].concat());
        let mut leaving = self.nested(body, |this| {
            let mut flow =
                this.dispatch(Scope { level: &level, loops: &loops }, &level.roots, entering.clone())?;
            let again = this.going_to(&flow, entries);
            this.b[body].yields.push(again);
            for (slot, &param) in &entering {
                let next = flow.shift_remove(slot).unwrap_or_else(|| this.b.zero_like(param));
                if this.b.as_const(param).is_none() {
                    this.b[body].yields.push(next);
                }
            }
            Ok(flow)
        })?;

        let single_exit = leaving.keys().filter(|slot| matches!(slot, Slot::Going(_))).count() == 1;
        for (slot, value) in &mut leaving {
            if single_exit && matches!(slot, Slot::Going(_)) {
                *value = self.b.bool(true);
            } else if self.b.home(*value) == Some(body) {
                let unset = self.b.zero_like(*value);
                self.b[body].yields.push(*value);
                *value = self.b.carry(inst, unset).1;
            }
        }
        for &value in &this.used_after {
            let types = self.types(value.ty())?.into_iter().enumerate();
            let leaves = types
                .map(|(leaf, ty)| self.take(&leaving, Slot::AfterLoop(scope.loops.len(), value, leaf), ty))
                .collect();
            self.env.insert(value, leaves);
        }
        leaving.retain(|slot, _| !matches!(*slot, Slot::AfterLoop(depth, ..) if depth == scope.loops.len()));
        Ok(leaving)
    }

    /// Leaves along an edge for cold code.
    pub(super) fn exit(&mut self, from: Option<Block>, to: Block) -> Lifted<()> {
        let (cold, ColdEffects { reads_memory, throws }) = self.cfg.cold(from, to);
        let args = self.all_leaves(cold.live.iter().copied())?;
        let cold = self.shared.bridge.handles.push(Foreign::Cold(cold));
        self.b.inst(Op::Exit { cold, reads_memory, throws }, &args, &[]);
        Ok(())
    }
}
