//! Turns a linearised program into its reverse derivative, as a plan says.
//!
//! Each function becomes two. The forward half is the primal with its links, and fills the tape.
//! The reverse half takes the address of its record, some of the primal parameters again, and the
//! adjoints of the results; it gives those of the parameters. The root is both halves in one.

mod forward;
mod fused;
mod order;
mod reverse;
mod rules;
mod tape;

use cranelift_entity::SecondaryMap;

pub use self::fused::{MARK_BYTES, release_tape};
use super::Purpose;
use crate::ir::*;
use crate::tbr::{Layout, Plan};

struct Context<'a> {
    linear: &'a Program,
    plan: &'a Plan<'a>,
    layout: Layout,
    /// The reverse half of each function that has one.
    reverses: SecondaryMap<FuncId, Option<FuncId>>,
}

pub fn transpose(mut linear: Program, plan: &Plan, purpose: Purpose) -> Program {
    let layout = Layout::new(&mut linear, plan, purpose == Purpose::Final);
    let (mut program, mut reverses) = (linear.clone(), SecondaryMap::new());
    for id in linear.reached().into_iter().filter(|&id| id != Program::ROOT && plan.reversed.contains(id)) {
        let func = &linear.funcs[id];
        reverses[id] = Some(program.funcs.push(func.sibling("reverse")));
    }
    let context = Context { linear: &linear, plan, layout, reverses };
    for id in linear.reached() {
        let records = forward::sweep(&context, id, &mut program.funcs[id]);
        match context.reverses[id] {
            Some(half) => reverse::half(&context, id, &mut program.funcs[half]),
            None if id == Program::ROOT => reverse::after_root(&context, &mut program.funcs[id], &records),
            None => {}
        }
    }
    program
}
