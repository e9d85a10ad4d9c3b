//! The order of the passes that turn a linearised program into its reverse derivative.

use super::originals::Originals;
use super::{Purpose, accumulate, checkpoint, dead, device, lanes, share, transpose, undo};
use crate::analysis::iterations::Loops;
use crate::ir::Program;
use crate::options::Options;
use crate::refusal::Refusal;
use crate::tbr::{self, Fusion, Plan, Sites, Stepping};

pub fn reverse(
    mut program: Program,
    loops: &Loops,
    originals: &Originals,
    purpose: Purpose,
    options: &Options,
) -> Result<Program, Refusal> {
    // The history of a device runs forward once, and then back.
    let is_clever = !options.save_everything && !program.uses_gpu();
    // An outer derivative cannot see through replays, and would only lose by vectors.
    let is_tuned = is_clever && purpose == Purpose::Final;
    program.funcs.values_mut().for_each(accumulate::recognise);
    dead::remove(&mut program);
    device::reverse_launches(&mut program, loops.memory, options)?;

    let mut fusion = if is_clever { Fusion::new(&program, loops) } else { Fusion::default() };
    let mut stepping = Stepping::default();
    if is_tuned && program.insts().any(|(_, func, inst)| func[inst].op.is_loop()) {
        let plan = Plan::new(&program, &fusion, &Sites::default(), false);
        stepping = Stepping::new(&originals.opened(&program), loops, &plan, options.tape_budget);
    }
    let mut explanation = (options.explain && purpose == Purpose::Final)
        .then(|| tbr::Explanation::of_loops(&program, &fusion, &stepping));
    let shedding = checkpoint::prepare(&mut program, &stepping, originals, options.tape_budget.unwrap_or(0));
    share::alike_copies(&mut program);
    let widened = if is_tuned { lanes::widen_loops(&mut program, &mut fusion) } else { Vec::new() };

    let undone = if is_clever { tbr::choose_undone(&program, &fusion) } else { Sites::default() };
    let first_of_tape = program.classes;
    undo::insert(&mut program, &undone);
    let mut plan = Plan::new(&program, &fusion, &undone, options.save_everything);
    plan.kept.absorb(&stepping.state);
    if let Some(explanation) = &mut explanation {
        explanation.add_tape(&program, &plan, &widened);
        options.tell(explanation.remarks());
    }
    let mut program = transpose::transpose(program, &plan, purpose);
    checkpoint::shed_tape(&mut program, &shedding, first_of_tape);
    dead::remove(&mut program);
    transpose::release_tape(&mut program, &fusion);
    Ok(program)
}
