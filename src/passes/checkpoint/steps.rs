//! Makes a loop into a loop of steps, each of which is a call that runs some of its iterations.
//!
//! ```text
//! for n (i, c) { A }
//!   =>   while (start, c) { k = min(pace, n - start); c = step(start, k, c); yield start + k < n }
//! ```

use crate::ir::*;
use crate::tbr::Stepped;

/// The number of iterations that a loop with a head runs before its first step.
const HEAD: u64 = 4096;

/// Where a loop stands: whether it goes on, how many iterations it has run, and what it carries.
struct Progress {
    again: Value,
    done: Value,
    carried: Vec<Value>,
}

impl Progress {
    fn listed(self) -> Vec<Value> {
        [vec![self.again, self.done], self.carried].concat()
    }
}

/// Gives the function of a step, and the loop of the first iterations if there is one.
pub fn split(program: &mut Program, id: FuncId, inst: Inst, stepped: &Stepped) -> (FuncId, Option<Inst>) {
    let (step, captured) = outline(&program.funcs[id], inst, &stepped.blocks);
    let step = program.funcs.push(step);
    let mut b = Builder::new(&mut program.funcs[id]);
    let (mut rest, carried) = (b.split_at(inst), b.carried(inst));
    b.loc = b[rest.remove(0)].loc;
    let (start, initial) = (b.index(0), Vec::from_iter(carried.iter().map(|one| one.initial)));
    let head = stepped.has_head.then(|| Copier::default().inst(&mut b, inst));
    let end = match head {
        Some(head) => {
            let (length, _) = (b.index(HEAD), b.split_at(head));
            let so_far = run_some(&mut b, head, start, length, &initial);
            let is_over = b.not(so_far.again);
            let (is_over, ended) = (b.likely(is_over), [&[so_far.done], &so_far.carried[..]].concat());
            b.if_else(
                is_over,
                |_| ended,
                |b| {
                    in_steps(
                        b,
                        step,
                        [HEAD, stepped.is_cheap.into()],
                        so_far.done,
                        &so_far.carried,
                        &captured,
                    )
                },
            )
            .to_vec()
        }
        None => in_steps(&mut b, step, [1, stepped.is_cheap.into()], start, &initial, &captured),
    };
    b.keep_all(rest);
    // The choices that have been made name the loop's results, so those keep their ids.
    for (old, new) in b[inst].results.clone().into_iter().rev().zip(end.into_iter().rev()) {
        b.rename(new, old);
    }
    (step, head)
}

/// Appends the loop of steps, after `Service::Begin`. Gives the number of iterations, and what
/// the loop carried.
fn in_steps(
    b: &mut Builder,
    step: FuncId,
    begin: [u64; 2],
    start: Value,
    initial: &[Value],
    captured: &[Value],
) -> Vec<Value> {
    let (begin, (body, _)) = (begin.map(|number| b.index(number)), b.new_body());
    b.inst(Op::Tape(Service::Begin), &begin, &[]);
    let initial = [&[start], initial].concat();
    b.within(body, |b| {
        let params: Vec<_> = initial.iter().map(|&value| b.param_like(body, value)).collect();
        let length = b.value(Op::Tape(Service::Pace), &[], Type::I64);
        let call =
            b.inst(Op::Call { callee: step, site: None }, &[&[length], &params[..], captured].concat(), &[]);
        let again = b.bool(true);
        b[body].yields = [again].iter().chain(&params).map(|&like| b.result_like(call, like)).collect();
    });
    b.control(Op::While, &initial, &[body])[1..].to_vec()
}

/// A function that takes a number of iterations, the first of them, what is carried and what is
/// captured. It gives a listed [`Progress`].
fn outline(source: &Func, inst: Inst, blocks: &[Value]) -> (Func, Vec<Value>) {
    let (body, carried) = (source[inst].regions[0], source.carried(inst));
    let count = source[inst].args.first().copied().filter(|_| source[inst].op == Op::For);
    let used = source
        .uses_in(body)
        .filter(|&value| !source.is_inside(value, body))
        .chain(count)
        .chain(blocks.iter().copied());
    let mut step = source.sibling("step");
    step.is_step = true;
    let (mut b, mut copier, mut captured) = (Builder::new(&mut step), Copier::default(), Vec::new());
    b.loc = source[inst].loc;
    let [length, start] = [(); 2].map(|()| b.add_param(Func::BODY, Type::I64, Role::Primal));
    let initial: Vec<_> = carried
        .iter()
        .map(|one| b.add_param(Func::BODY, source.ty(one.param), source[one.param].role))
        .collect();
    used.for_each(|value| capture(&mut b, source, value, &mut copier, &mut captured));
    super::notes::when_noting(&mut b, !blocks.is_empty(), |b| {
        for &block in blocks {
            let size = source
                .made_by(block)
                .and_then(|(_, args)| source.as_int(args[0]))
                .expect("its size is known");
            let size = b.index(size as u64);
            super::notes::note_once(b, copier.get(block), size);
        }
    });
    let copy = copier.import(&mut b, source, inst);
    b.split_at(copy);
    b[Func::BODY].yields = run_some(&mut b, copy, start, length, &initial).listed();
    (step, captured)
}

/// Gives a step a value from outside. Sums with constants are made again, so that LLVM still sees
/// which addresses lie together.
fn capture(b: &mut Builder, source: &Func, value: Value, copier: &mut Copier, captured: &mut Vec<Value>) {
    let (ty, role) = (source.ty(value), source[value].role);
    let is_cheap = |&inst: &Inst| {
        let data = &source[inst];
        let is_simple =
            matches!(data.op, Op::Offset { .. } | Op::Int(IntOp::Add, _) | Op::Cast(Cast::ZExt | Cast::SExt));
        is_simple && !data.linear && data.args[1..].iter().all(|&arg| source.as_const(arg).is_some())
    };
    if copier.0.contains_key(&value) {
        return;
    }
    if let Some(constant) = source.as_const(value) {
        copier.0.insert(value, b.constant(ty, constant, role));
    } else if let Some(inst) = source.producer(value).filter(is_cheap) {
        source[inst].args.iter().for_each(|&arg| capture(b, source, arg, copier, captured));
        copier.import(b, source, inst);
    } else {
        captured.push(value);
        copier.0.insert(value, b.add_param(Func::BODY, ty, role));
    }
}

/// Appends a loop that no region holds, changed to run at most `length` iterations from `start`.
fn run_some(b: &mut Builder, inst: Inst, start: Value, length: Value, initial: &[Value]) -> Progress {
    let (index, body, exact) = (b.start_at(inst, start), b[inst].regions[0], Wrap::NSW | Wrap::NUW);
    if b[inst].op == Op::For {
        let (count, carried) = (b.trips(inst), b[inst].results.to_vec());
        let left = b.arith(IntOp::Sub, Wrap::NUW, count, start);
        let length = b.least(length, left);
        b[inst].args = [&[length], initial].concat().into();
        b.keep(inst);
        let (again, done) =
            (b.compare(Predicate::NE, length, left), b.arith(IntOp::Add, exact, start, length));
        return Progress { again, done, carried };
    }
    let (carried, wants_more, one, truth) =
        (b[inst].results[1..].to_vec(), b[body].yields[0], b.index(1), b.bool(true));
    b[body].yields[0] = b.within(body, |b| {
        let next = b.arith(IntOp::Add, exact, index, one);
        let has_room = b.compare(Predicate::LT, next, length);
        b.all([wants_more, has_room])
    });
    b[body].yields.push(wants_more);
    b[inst].args = initial.into();
    b.keep(inst);
    let (again, trips) = (b.carry(inst, truth).1, b.trips(inst));
    Progress { again, done: b.arith(IntOp::Add, exact, start, trips), carried }
}
