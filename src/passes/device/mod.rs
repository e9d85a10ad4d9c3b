//! Reverse mode on a GPU, where threads share adjoints and there is no room for a tape.
//!
//! A kernel's derivative runs both sweeps in one launch. What the reverse sweep needs stays in
//! registers, or is computed again from snapshots in the thread's local memory.

mod absent;
mod ballots;
mod barriers;
mod callers;
mod contract;
mod digits;
mod halvings;
mod history;
mod judge;
mod launches;
mod local_tape;
mod lockstep;
mod outputs;
mod overlap;
mod parts;
mod replay;
mod rivals;
mod schedule;
mod snapshots;
mod state;
mod tiles;

pub use self::callers::arguments;
pub use self::launches::{open, reverse_launches};
use self::replay::Replayer;
use super::{accumulate, dead};
use crate::analysis::boundary::Boundary;
use crate::analysis::places::Memory;
use crate::ir::*;
use crate::options::Options;
use crate::refusal::{GpuLimit, Reason, Refusal};

/// Readies the functions that run on a GPU for being differentiated.
pub fn prepare(program: &mut Program) {
    for id in program.funcs.keys() {
        if program.funcs[id].runs != Runs::Host {
            contract::fuse_products(&mut program.funcs[id]);
            halvings::count(&mut program.funcs[id]);
        }
        if program.funcs[id].runs == Runs::Kernel {
            absent::leave_out(program, id);
            lockstep::spell_out(program, id);
        }
    }
}

/// The reverse derivative of a kernel, or of a function that runs in one.
pub fn reverse(
    mut linear: Program,
    memory: &Memory,
    boundary: &Boundary,
    options: &Options,
) -> Result<Program, Refusal> {
    linear.funcs.values_mut().for_each(accumulate::recognise);
    dead::remove(&mut linear);
    let mut replayer = Replayer::new(&mut linear, memory, options, state::Outputs::Kept);
    barriers::mirror(&mut linear)?;
    let unread = outputs::unread(&linear);
    let shadows = rivals::settle(&mut linear, None, &boundary.arguments);
    overlap::check(&mut linear, &shadows, Fault::ShadowsOverlap);

    // A replay must find the inputs as they were, so the outputs then wait until the reverse sweep is over.
    let mut program = if unread.hinders_loops && unread.is_everything {
        let reverse = replayer.reverse(parts::without(&linear, &unread.writes));
        overlap::check(&mut linear, &unread.claims, Fault::ArraysOverlap);
        let primal = replayer.with_local_tape(parts::primal(&linear));
        in_turn(&linear, reverse, primal)
    } else {
        replayer.reverse(linear)
    };
    finish(&mut program)?;
    Ok(program)
}

/// A program that runs the reverse sweep, and then the primal.
fn in_turn(linear: &Program, reverse: Program, primal: Program) -> Program {
    let mut program = linear.rooted_at(linear.funcs[Program::ROOT].sibling("both"));
    let [reverse, primal] = [reverse, primal].map(|part| program.adopt(part));
    [reverse, primal].into_iter().for_each(|id| program.funcs[id].runs = Runs::Device);
    let mut root = program.funcs[Program::ROOT].clone();
    let mut b = Builder::new(&mut root);
    let params = parts::params_like(&mut b, &program.funcs[reverse], program.funcs[reverse].params());
    let adjoints = parts::call(&mut b, &program, reverse, &params);
    if barriers::has_any(linear) {
        b.inst(Op::Gpu(Gpu::Wait(Wait::Block)), &[], &[]);
    }
    let results = parts::call(&mut b, &program, primal, &params[..program.funcs[primal].params().len()]);
    b[Func::BODY].yields = [results, adjoints].concat();
    program.funcs[Program::ROOT] = root;
    program
}

/// Clears the shadows of shared memory first. A kernel ends by adding up the adjoints of its parameters.
fn finish(program: &mut Program) -> Result<(), Refusal> {
    let refuse = |limit, (id, inst): Site| program.refuse(Reason::OnGpu(limit), id, program[(id, inst)].loc);
    if let Some((id, _, inst)) =
        program.insts().find(|&(_, func, inst)| matches!(func[inst].op, Op::Free(Release::Deferred(_))))
    {
        return Err(refuse(GpuLimit::Malloc, (id, inst)));
    }
    let (shadows, has_barriers) = (barriers::shared_shadows(program), barriers::has_any(program));
    if let Some((_, &(_, site))) =
        shadows.first().filter(|_| program.funcs[Program::ROOT].runs == Runs::Device && !has_barriers)
    {
        return Err(refuse(GpuLimit::OwnShared, site));
    }
    let sums = Place::from_iter([program.new_class()]);
    program.visible.add(&sums);
    let mut b = Builder::new(&mut program.funcs[Program::ROOT]);
    barriers::clear(&mut b, shadows.into_iter().map(|(symbol, (bytes, _))| (symbol, bytes)).collect());
    if b.runs == Runs::Kernel {
        for adjoint in std::mem::take(&mut b[Func::BODY].yields) {
            let (to, kind) = (b.add_param(Func::BODY, Type::PTR, Role::Primal), b[adjoint].role.lanes());
            if !b.is_zero(adjoint) {
                b.write(
                    Op::Accumulate(Access { rivals: Rivals::Warp, ..Access::aligned(4) }, kind),
                    &[to, adjoint],
                    &sums,
                );
            }
        }
    }
    Ok(())
}
