//! Cuts programs into the parts that a derivative on a GPU is put together from.

use indexmap::IndexSet;

use crate::ir::*;
use crate::passes::dead;
use crate::tbr::Sites;

/// A linearised program without its tangents.
pub fn primal(linear: &Program) -> Program {
    let mut program = linear.clone();
    (0..program.classes).for_each(|class| program.visible.insert(class));
    without_tangents(program)
}

/// The same, with only the writes that are visible or that it reads itself.
pub fn without_tangents(mut program: Program) -> Program {
    program.remove(|_, data| data.linear && data.results.is_empty());
    let retain_primal = |func: &Func, values: &[Value]| {
        values.iter().copied().filter(|&value| !func.is_linear(value)).collect()
    };
    let root = &mut program.funcs[Program::ROOT];
    root[Func::BODY].yields = retain_primal(root, root.returns());
    dead::remove(&mut program);
    let root = &mut program.funcs[Program::ROOT];
    root[Func::BODY].params = retain_primal(root, root.params());
    program
}

/// What the tangents of a linearised program need of it, where nothing reads what some `writes` leave.
/// It has no primal results, prints nothing, and leaves its checks to the primal.
pub fn without(linear: &Program, writes: &Sites) -> Program {
    let mut program = linear.clone();
    let root = &mut program.funcs[Program::ROOT];
    root[Func::BODY].yields = root.returns().iter().copied().filter(|&value| root.is_linear(value)).collect();
    let silent: Sites = linear.reached().into_iter().flat_map(|id| only_reports(linear, id)).collect();
    program.remove(|site, _| writes.contains(&site) || silent.contains(&site));
    program.visible = Classes::default();
    for data in linear.insts().map(|(_, func, inst)| &func[inst]).filter(|data| data.linear) {
        [&data.reads, &data.writes].into_iter().for_each(|place| program.visible.add(place));
    }
    dead::remove(&mut program);
    program
}

fn only_reports(program: &Program, id: FuncId) -> impl Iterator<Item = Site> {
    let (func, uses) = (&program.funcs[id], program.funcs[id].use_counts(Func::BODY));
    let reports = move |&inst: &Inst| match func[inst].op {
        Op::Exit { .. } | Op::Stop(Fault::ShadowsOverlap) => true,
        Op::Opaque { effect: Effect::Observe | Effect::Fence, .. } => {
            func[inst].results.iter().all(|result| !uses.contains_key(result))
        }
        _ => false,
    };
    func.walk().into_iter().filter(reports).map(move |inst| (id, inst))
}

/// Some instructions of a function as the root of a program, with the same ids. Its parameters are
/// `params`, and then what it uses from outside: primal values first, and then tangents.
pub fn excerpt(program: &Program, insts: &[Inst], params: &[Value], yields: &[Value]) -> Program {
    let mut func = program.funcs[Program::ROOT].clone();
    let inside = insts.iter().flat_map(|&inst| func.nest(inst));
    let own = |inst: Inst| {
        func[inst].regions.iter().flat_map(|&region| &func[region].params).chain(&func[inst].results)
    };
    let mut known: IndexSet<Value> = inside.flat_map(own).chain(params).copied().collect();
    let (mut all_params, mut repeated) = (params.to_vec(), Vec::new());
    for value in insts.iter().flat_map(|&inst| func.uses_of(inst)).chain(yields.iter().copied()) {
        capture(&func, value, &mut known, &mut all_params, &mut repeated);
    }
    all_params.sort_by_key(|&param| func.is_linear(param));
    all_params.iter().for_each(|&param| func[param].def = Def::Param(Func::BODY));
    (func[Func::BODY].params, func[Func::BODY].yields, func.runs) =
        (all_params, yields.to_vec(), Runs::Device);
    let mut b = Builder::new(&mut func);
    b.reopen(Func::BODY);
    b.keep_all([&repeated, insts].concat());
    program.rooted_at(func)
}

/// Addresses and indices are computed again, so that it still shows where they lead.
fn capture(
    func: &Func,
    value: Value,
    known: &mut IndexSet<Value>,
    params: &mut Vec<Value>,
    repeated: &mut Vec<Inst>,
) {
    if func.as_const(value).is_some() || !known.insert(value) {
        return;
    }
    let is_index = |&inst: &Inst| {
        let data = &func[inst];
        data.op.is_speculable() && !data.linear && data.args.iter().all(|&arg| !func.ty(arg).is_float())
    };
    match func.producer(value).filter(is_index) {
        Some(inst) => {
            func[inst].args.iter().for_each(|&arg| capture(func, arg, known, params, repeated));
            repeated.push(inst);
        }
        None => params.push(value),
    }
}

/// Adds a parameter like each of some values of another function.
pub fn params_like(b: &mut Builder, source: &Func, values: &[Value]) -> Vec<Value> {
    values.iter().map(|&value| b.add_param(Func::BODY, source.ty(value), source[value].role)).collect()
}

pub fn call(b: &mut Builder, program: &Program, callee: FuncId, args: &[Value]) -> Vec<Value> {
    let (inst, func) = (b.inst(Op::Call { callee, site: None }, args, &[]), &program.funcs[callee]);
    func.returns().iter().map(|&value| b.add_result(inst, func.ty(value), func[value].role)).collect()
}
