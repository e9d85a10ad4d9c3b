//! The transformations of programs, and their order. None knows of LLVM.

mod accumulate;
pub mod addresses;
mod apart;
mod checkpoint;
mod contexts;
mod dead;
mod device;
mod gather;
mod guards;
mod invariants;
mod lanes;
mod linearise;
pub mod loops;
mod originals;
mod prefetch;
mod relax;
mod reroll;
mod reversal;
mod share;
mod transpose;
mod undo;
mod unneeded;
mod unswitch;
mod winner;

pub use self::device::arguments;
pub use self::transpose::MARK_BYTES;
use crate::activity::Activity;
use crate::analysis::boundary::Boundary;
use crate::analysis::iterations::Loops;
use crate::analysis::places::Memory;
use crate::ir::{Program, Runs, verify};
use crate::options::Options;
use crate::refusal::Refusal;
use crate::request::Mode;
use crate::tbr::Fusion;

/// What becomes of a derivative.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// It runs.
    Final,
    /// It is differentiated again, so it must hold nothing that is only true of its values.
    Nested,
}

/// Turns a lifted program into its derivative.
pub fn derive(
    mut program: Program,
    boundary: &Boundary,
    purpose: Purpose,
    options: &Options,
) -> Result<Program, Refusal> {
    let after = |pass: &str, program: &Program| {
        if options.print_after_all {
            eprintln!("; after {pass}\n{program}");
        }
        verify(program).unwrap_or_else(|problem| panic!("llgrad has a bug: after {pass}: {problem}"));
    };
    after("lift", &program);
    program.funcs.values_mut().for_each(loops::count);
    device::prepare(&mut program);
    contexts::separate(&mut program);
    after("loops", &program);

    let memory = Memory::annotate(&mut program, boundary);
    let unneeded = unneeded::stores(&program, &memory, boundary);
    if purpose == Purpose::Final && !options.strict_fp {
        let mut seen = program.clone();
        seen.remove(|site, _| unneeded.contains(&site));
        relax::free_unseen_values(&mut program, seen, boundary);
    }
    let activity = Activity::new(&program, &memory, boundary)?;
    let loops = Loops { program: &program, memory: &memory };
    let (mut program, touched) = linearise::linearise(&program, &activity, boundary, options)?;
    let originals = originals::call_untouched(&mut program, &touched);
    program.remove(|site, _| unneeded.contains(&site));
    dead::remove(&mut program);
    if !options.save_everything {
        program.funcs.values_mut().for_each(winner::follow_winners);
    }
    after("linearise", &program);
    device::open(&mut program, options);
    if boundary.mode == Mode::Reverse {
        program = match program.funcs[Program::ROOT].runs {
            Runs::Host => reversal::reverse(program, &loops, &originals, purpose, options)?,
            Runs::Device | Runs::Kernel => device::reverse(program, &memory, boundary, options)?,
        };
        after("transpose", &program);
    } else {
        checkpoint::ignore_budgets(&mut program);
        dead::remove(&mut program);
        share::alike_copies(&mut program);
        if purpose == Purpose::Final && !options.save_everything {
            lanes::widen_loops(&mut program, &mut Fusion::default());
        }
    }
    if purpose == Purpose::Final {
        for func in program.funcs.values_mut() {
            invariants::hoist(func);
            // A second copy of a loop would part the threads of a GPU at its barriers.
            if func.runs == Runs::Host {
                [unswitch::on_likely_conditions, invariants::hoist, apart::reorder]
                    .iter()
                    .for_each(|pass| pass(func));
            }
            addresses::straighten(func);
        }
        reroll::long_regions(&mut program);
        guards::cheapen(&mut program, boundary.mode);
        program.funcs.values_mut().filter(|func| func.runs == Runs::Host).for_each(prefetch::scatters);
        dead::remove(&mut program);
        after("tune", &program);
    }
    Ok(program)
}
