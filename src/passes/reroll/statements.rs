//! Cuts a list of instructions into statements of few shapes. Emits no code.
//!
//! Each instruction starts as a statement. Neighbours then join, round by round, where their pair is common.

use std::cmp::Reverse;
use std::hash::BuildHasher;
use std::ops::Range;

use cranelift_entity::SecondaryMap;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::shape::{Ports, Shape, Site, number};
use crate::ir::*;

/// Each may double the length of a statement.
const ROUNDS: usize = 6;

/// The number of instructions beyond which statements join no more.
const LONGEST: usize = 64;

/// A pair is common if it occurs once in so many instructions, and no fewer than `FEWEST` times.
const RARITY: usize = 4_000;
const FEWEST: usize = 16;

pub struct Statement {
    /// Positions in [`Statements::insts`].
    pub range: Range<usize>,
    pub group: usize,
    pub ports: Ports,
}

/// The statements of one shape.
pub struct Group {
    pub members: Vec<usize>,
    /// The uses of operands in the first member.
    pub sites: Vec<(Site, usize)>,
    /// For each operand: whether it is the same for all members, and is there before any of them runs.
    pub is_fixed: Vec<bool>,
    size: usize,
}

pub struct Statements<'i> {
    pub insts: &'i [Inst],
    pub list: Vec<Statement>,
    /// The most common first.
    pub groups: Vec<Group>,
    /// The operands from outside that are neither fixed nor numbers.
    pub inputs: IndexSet<Value>,
    /// For each result of the instructions, the position after that of its last use.
    pub live_until: SecondaryMap<Value, usize>,
    /// The number of instructions, inner ones included.
    pub size: usize,
}

impl<'i> Statements<'i> {
    /// `kept` holds the values that are used afterwards.
    pub fn new(func: &Func, insts: &'i [Inst], kept: &[Value]) -> Self {
        let (mut live_until, mut is_own) = (SecondaryMap::new(), SecondaryMap::<Value, bool>::new());
        // The number of instructions before each position.
        let mut before = vec![0];
        for (position, &inst) in insts.iter().enumerate() {
            let (data, regions) = (&func[inst], func[inst].regions.iter());
            let uses =
                data.args.iter().copied().chain(regions.clone().flat_map(|&inner| func.uses_in(inner)));
            uses.filter(|&value| is_own[value]).for_each(|value| live_until[value] = position + 1);
            data.results.iter().for_each(|&result| is_own[result] = true);
            before.push(
                before[position] + 1 + regions.map(|&inner| func.walk_region(inner).len()).sum::<usize>(),
            );
        }
        kept.iter().filter(|&&value| is_own[value]).for_each(|&value| live_until[value] = usize::MAX);
        let (list, groups, inputs) = Default::default();
        let mut this = Self { insts, list, groups, inputs, live_until, size: before[insts.len()] };

        let size = |range: &Range<usize>| before[range.end] - before[range.start];
        let mut ranges: Vec<_> = (0..insts.len()).map(|position| position..position + 1).collect();
        for _ in 0..ROUNDS {
            ranges = this.join_common_pairs(func, &ranges, size);
        }
        this.group(func, ranges, size);
        for group in &mut this.groups {
            let operands = |member: usize| &this.list[member].ports.operands;
            for (index, &first) in operands(group.members[0]).iter().enumerate() {
                let all = group.members.iter().map(|&member| operands(member)[index]);
                let is_fixed = !is_own[first] && all.clone().all(|operand| operand == first);
                group.is_fixed.push(is_fixed);
                this.inputs.extend(
                    all.filter(|&value| !is_fixed && !is_own[value] && number(func, value).is_none()),
                );
            }
        }
        this
    }

    /// Roughly, the number of instructions that are left if each shape is emitted once.
    pub fn rerolled_size(&self) -> usize {
        self.inputs.len() + self.groups.iter().map(|group| group.size + group.is_fixed.len()).sum::<usize>()
    }

    fn read(&self, shape: &mut Shape, range: Range<usize>) {
        shape.read(&self.insts[range.clone()], &|value| self.live_until[value] > range.end);
    }

    /// Of two pairs that overlap, the more common one joins, so that a pattern is always cut alike.
    fn join_common_pairs(
        &self,
        func: &Func,
        ranges: &[Range<usize>],
        size: impl Fn(&Range<usize>) -> usize,
    ) -> Vec<Range<usize>> {
        let (mut shape, mut counts) = (Shape::new(func), FxHashMap::<u64, usize>::default());
        let mut hash = |pair: Range<usize>| {
            self.read(&mut shape, pair);
            let hash = FxBuildHasher.hash_one(&shape.tokens);
            *counts.entry(hash).or_default() += 1;
            hash
        };
        let pairs = ranges.windows(2).map(|pair| pair[0].start..pair[1].end);
        let hashes: Vec<_> = pairs.map(|pair| (size(&pair) <= LONGEST).then(|| hash(pair))).collect();
        let count = |pair: usize| hashes.get(pair).copied().flatten().map_or(0, |hash| counts[&hash]);
        let (mut joined, mut next) = (Vec::new(), 0);
        while next < ranges.len() {
            let joins = count(next) >= (self.size / RARITY).max(FEWEST) && count(next) >= count(next + 1);
            let last = next + usize::from(joins);
            joined.push(ranges[next].start..ranges[last].end);
            next = last + 1;
        }
        joined
    }

    fn group(&mut self, func: &Func, ranges: Vec<Range<usize>>, size: impl Fn(&Range<usize>) -> usize) {
        let (mut shape, mut groups) = (Shape::new(func), IndexMap::<_, Group, FxBuildHasher>::default());
        for range in ranges {
            self.read(&mut shape, range.clone());
            let group = groups.get_index_of(&shape.tokens).unwrap_or_else(|| {
                let (members, is_fixed) = Default::default();
                let group = Group { members, sites: shape.sites.clone(), is_fixed, size: size(&range) };
                groups.insert_full(shape.tokens.clone(), group).0
            });
            groups[group].members.push(self.list.len());
            self.list.push(Statement { range, group, ports: std::mem::take(&mut shape.ports) });
        }
        self.groups = groups.into_values().collect();
        self.groups.sort_by_key(|group| Reverse(group.members.len()));
        for (index, group) in self.groups.iter().enumerate() {
            group.members.iter().for_each(|&member| self.list[member].group = index);
        }
    }
}
