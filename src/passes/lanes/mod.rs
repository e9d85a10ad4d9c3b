//! Runs several independent iterations of a loop at once, in the lanes of vectors.
//!
//! It is for the loops that LLVM leaves scalar: those with loops inside, with gathers whose reverse
//! is a scatter, or with a sum that must be added in order. The tape then holds vectors.
//!
//! ```text
//! for n (i, s) { A }   =>   s = for n / 8 (g, s) { A for 8 * g .. 8 * g + 8 }; for n % 8 (i, s) { A }
//! ```
//!
//! Each lane computes the same bits as its iteration would have. Such a loop writes no memory.

mod cost;
mod regions;
mod shapes;
mod widen;

use self::shapes::Shapes;
use self::widen::Widener;
use crate::analysis::regular;
use crate::ir::*;
use crate::tbr::{Fused, Fusion};

/// How many instructions a loop may have, and how many all wide loops may add.
const BODY: usize = 1_500;
const GROWTH: usize = 12_000;

/// Gives the wide loops, each with its number of lanes.
pub fn widen_loops(program: &mut Program, fusion: &mut Fusion) -> Vec<(Site, u32)> {
    let mut pass = Pass {
        id: Program::ROOT,
        fusion,
        vector_bits: program.vector_bits,
        room: GROWTH,
        widened: Vec::new(),
    };
    for id in
        program.reached().into_iter().filter(|&id| program.funcs[id].runs == Runs::Host).collect::<Vec<_>>()
    {
        pass.id = id;
        pass.region(&mut Builder::new(&mut program.funcs[id]), Func::BODY);
    }
    pass.widened
}

struct Pass<'a> {
    id: FuncId,
    fusion: &'a mut Fusion,
    vector_bits: u32,
    room: usize,
    widened: Vec<(Site, u32)>,
}

impl Pass<'_> {
    fn region(&mut self, b: &mut Builder, region: Region) {
        let outer = b.region;
        for inst in b.reopen(region) {
            b.loc = b[inst].loc;
            if b[inst].op != Op::For || !self.widen(b, inst) {
                b[inst].regions.clone().into_iter().for_each(|inner| self.region(b, inner));
            }
            b.keep(inst);
        }
        b.region = outer;
    }

    /// Appends a wide loop if that pays, and leaves to the given one the iterations that remain.
    fn widen(&mut self, b: &mut Builder, inst: Inst) -> bool {
        let (body, count) = (b[inst].regions[0], b.trips(inst));
        let is_fused = self.fusion.has(self.id, inst);
        // On its own, the reverse of a loop with a sum in order is a loop that LLVM vectorises.
        let is_llvms = regular::vectorises(b, inst)
            || (!is_fused && regular::walks_in_order(b, inst) && !cost::is_heavy(b, body));
        let Some(shapes) = Shapes::new(b, inst, BODY).filter(|_| !is_llvms) else { return false };
        // A chain of arithmetic waits for its own results, so it has time for a second vector.
        let vectors = if shapes.is_pure_chain { 2 } else { 1 };
        let width = (self.vector_bits / shapes.float_bits).clamp(4, 8) * vectors;
        if b.as_int(count).is_some_and(|count| count < width.into()) {
            return false;
        }

        let (outer, trial) = (b.region, b.new_region());
        let (wide, results) = b.within(trial, |b| Widener::new(b, &shapes, width).whole_loop(inst));
        let size = b.walk_region(trial).len();
        if size > self.room || !cost::pays(b, inst, wide, width) {
            return false;
        }
        self.room -= size;
        self.widened.push(((self.id, wide), width));
        let insts = b.reopen(trial);
        b.region = outer;
        b.keep_all(insts);
        if is_fused {
            let (narrow, pairs) =
                (&self.fusion.loops[&inst], b.carried(inst).into_iter().zip(b.carried(wide)));
            let nexts = pairs.filter(|(one, _)| b.is_linear(one.param)).map(|(_, wide)| wide.next);
            let weights =
                nexts.zip(&narrow.weights).map(|(next, (_, weight))| (next, weight.clone())).collect();
            let (fused, position) =
                (Fused { weights, prelude: narrow.prelude.clone() }, self.fusion.loops.get_index_of(&inst));
            self.fusion.loops.shift_insert(position.expect("it is fused"), wide, fused);
        }
        let done = b.times(b.trips(wide), width.into());
        let left = b.arith(IntOp::Sub, Wrap::NUW, count, done);
        b[inst].args = [&[left], &results[..]].concat().into();
        b.start_at(inst, done);
        true
    }
}
