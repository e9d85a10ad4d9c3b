//! Spells out the order that a kernel relies on, if the threads of a warp talk through volatile shared memory.
//!
//! Such code counts on the warp to keep in step. Its derivative has other branches, and threads that
//! had finished come back for the reverse sweep. So the threads that are together wait between accesses:
//!
//! ```text
//! if c { a; b }; d   =>   m = ballot(all, c); if c { a; wait m; b }; wait all; d
//! ```

use rustc_hash::FxHashSet;

use super::ballots;
use crate::analysis::threads::{Threads, Varies};
use crate::ir::*;

struct Steps {
    /// The volatile accesses, and the branches and loops around them.
    holders: FxHashSet<Inst>,
    /// Those of them in which the threads may part.
    divergent: FxHashSet<Inst>,
}

pub fn spell_out(program: &mut Program, kernel: FuncId) {
    let func = &program.funcs[kernel];
    let is_volatile = |&inst: &Inst| match (&func[inst].op, &func[inst].results[..], &func[inst].args[..]) {
        (Op::Load(access), &[value], _) | (Op::Store(access), _, &[_, value]) => {
            access.volatile && func.ty(value).is_float()
        }
        _ => false,
    };
    let mut accesses = Vec::from_iter(func.walk().into_iter().filter(is_volatile));
    if accesses.is_empty() {
        return;
    }
    let alone = program.rooted_at(func.clone());
    let threads = Threads::new(&alone);
    accesses.retain(|&access| threads.is_in_shared(access));
    let around = |&access: &Inst| func.ancestors(func[access].parent).filter_map(|region| func[region].owner);
    let owners: FxHashSet<_> = accesses.iter().flat_map(around).collect();
    let divergent = owners.iter().copied().filter(|&inst| threads.control(inst).intersects(Varies::THREADS));
    let divergent = divergent.collect();
    let steps = Steps { holders: owners.into_iter().chain(accesses).collect(), divergent };

    let mut b = Builder::new(&mut program.funcs[kernel]);
    let all = b.int(Type::I32, -1);
    steps.region(&mut b, Func::BODY, all);
}

fn wait(b: &mut Builder, mask: Value) {
    b.inst(Op::Gpu(Gpu::Wait(Wait::Warp)), &[mask], &[]);
}

impl Steps {
    /// `mask` has the lanes that run the region.
    fn region(&self, b: &mut Builder, region: Region, mask: Value) {
        let (outer, mut is_first) = (b.region, true);
        for inst in b.reopen(region) {
            if self.holders.contains(&inst) {
                b.loc = b[inst].loc;
                if !std::mem::take(&mut is_first) {
                    wait(b, mask);
                }
                self.inside(b, inst, mask);
            }
            b.keep(inst);
        }
        b.region = outer;
    }

    /// Comes before the instruction.
    fn inside(&self, b: &mut Builder, inst: Inst, mask: Value) {
        let parts = self.divergent.contains(&inst);
        for region in b[inst].regions.clone() {
            let mask = if parts { ballots::inside(b, region, mask) } else { mask };
            self.region(b, region, mask);
            if b[inst].op.is_loop() {
                b.within(region, |b| wait(b, mask));
            }
        }
    }
}
