//! Finds the writes of global memory that the reverse sweep can do without, since it never reads what they leave.

use num_integer::gcd;

use super::overlap::Claim;
use super::parts;
use crate::analysis::affine::within_one_step;
use crate::analysis::effects::overwritten;
use crate::analysis::places::primal_class;
use crate::analysis::threads::{Element, Threads, Varies};
use crate::ir::*;
use crate::tbr::Sites;

pub struct Unread {
    pub writes: Sites,
    /// What that rests on.
    pub claims: Vec<Claim>,
    /// Whether nothing else that the reverse sweep needs has an effect.
    pub is_everything: bool,
    /// Whether any of them may overwrite what a loop has read.
    pub hinders_loops: bool,
}

/// Whether an instruction writes primal memory that outlasts the kernel.
pub fn is_output(threads: &Threads, (id, inst): Site, data: &InstData) -> bool {
    overwritten(data).is_some_and(|place| {
        !threads.is_private(place) && place.classes().any(|class| class == primal_class(class))
    }) && !(id == Program::ROOT && !data.args.is_empty() && threads.is_in_shared(inst))
}

pub fn unread(linear: &Program) -> Unread {
    let (threads, root) = (Threads::new(linear), &linear.funcs[Program::ROOT]);
    let (uses, in_root) = (root.use_counts(Func::BODY), |inst| (Program::ROOT, inst));
    let can_go = |&inst: &Inst| {
        is_output(&threads, in_root(inst), &root[inst])
            && root[inst].results.iter().all(|result| !uses.contains_key(result))
    };
    let mut writes: Vec<_> = root.walk().into_iter().filter(can_go).collect();
    // Without a loop, a write that stays costs little, and nothing need be taken on trust.
    let may_claim = root.walk().into_iter().any(|inst| root[inst].op.is_loop());
    loop {
        let sites: Sites = writes.iter().copied().map(in_root).collect();
        let needed = parts::without(linear, &sites);
        let reads_of = |inst: Inst| {
            let under = if root[inst].regions.is_empty() {
                needed.insts_under(Program::ROOT, inst).collect()
            } else {
                Vec::new()
            };
            under
                .into_iter()
                .filter(|&site| !needed[site].linear)
                .flat_map(|site| needed[site].reads.classes())
                .collect::<Place>()
        };
        let reads: Vec<_> = needed.funcs[Program::ROOT]
            .walk()
            .into_iter()
            .map(|inst| (inst, reads_of(inst)))
            .filter(|read| !read.1.is_empty())
            .collect();
        let readers = |write: Inst| {
            reads.iter().filter(move |read| read.1.overlaps(&root[write].writes)).map(|read| read.0)
        };

        let (mut claims, before) = (Vec::new(), writes.len());
        writes.retain(|&write| {
            readers(write).all(|read| misses(&threads, read, write, may_claim.then_some(&mut claims)))
        });
        if writes.len() == before {
            let has_effect = |(id, func, inst): (FuncId, &Func, Inst)| {
                let observes = matches!(func[inst].op, Op::Opaque { effect: Effect::Observe, .. });
                observes || (!func[inst].linear && is_output(&threads, (id, inst), &func[inst]))
            };
            let is_in_loop = |read: Inst| root.loops_around(root[read].parent).next().is_some();
            let hinders_loops = writes.iter().any(|&write| readers(write).any(is_in_loop));
            return Unread {
                writes: sites,
                claims,
                is_everything: !needed.insts().any(has_effect),
                hinders_loops,
            };
        }
    }
}

/// Whether a read never finds what a write left, perhaps by a new claim.
fn misses(threads: &Threads, read: Inst, write: Inst, claims: Option<&mut Vec<Claim>>) -> bool {
    let loops = threads.common_loops(read, write);
    let cannot_follow = threads.precedes(read, write) || threads.opposite(read, write).is_some();
    if loops.is_empty() && cannot_follow && !threads.may_cross(read, write) {
        return true;
    }
    let (Some(read), Some(write)) = (threads.element(read), threads.element(write)) else { return false };
    let may_be_one = misses_in_one_array(threads, &read, &write, &loops);
    match claims {
        _ if read.base == write.base => may_be_one,
        _ if threads.is_shared(read.base)
            || [&read, &write].iter().all(|side| threads.variable(side.base).is_some()) =>
        {
            true
        }
        Some(claims) => {
            claims.push(Claim { sides: [read, write], may_be_one });
            true
        }
        None => false,
    }
}

/// As in a loop that updates one element in each iteration.
fn misses_in_one_array(threads: &Threads, read: &Element, write: &Element, loops: &[Region]) -> bool {
    let Some(apart) = read.beyond(write) else { return false };
    let step =
        write.distance.terms().filter(|term| !term.0.is_empty()).fold(0, |step, term| gcd(step, term.1));
    let moves = |&body: &Region| {
        let (func, index) = (threads.func, threads.func[body].params[0]);
        let is_size = |unknown| {
            matches!(
                func.made_by(threads.meaning(unknown)),
                Some((Op::Gpu(Gpu::Id(Id::Threads | Id::Blocks, _)), _))
            )
        };
        let is_steady = |unknown| !threads.varies(threads.meaning(unknown)).contains(Varies::ITERATIONS);
        let parts = write.distance.linear_in(cranelift_entity::EntityRef::index(index));
        parts.is_some_and(|(slope, rest)| {
            slope.terms().count() == 1 && slope.unknowns().all(is_size) && rest.unknowns().all(is_steady)
        }) && within_one_step(apart, [read.size, write.size], step)
    };
    let share_bytes = apart < write.size && -apart < read.size;
    let is_steady = write
        .distance
        .unknowns()
        .all(|unknown| !threads.varies(threads.meaning(unknown)).contains(Varies::ITERATIONS));
    // Past a barrier it may find what another thread wrote.
    if threads.may_wait_between(read.inst, write.inst) {
        return !share_bytes && within_one_step(apart, [read.size, write.size], step);
    }
    let in_other_iterations = loops.len() == 1 && loops.iter().all(moves) || loops.is_empty() && is_steady;
    in_other_iterations && (!share_bytes || threads.precedes(read.inst, write.inst))
}
