//! Gives each barrier its mirror image in the reverse sweep, and clears the shadows of shared memory.
//!
//! A thread that returns early no longer ends there, since its reverse sweep is still to come. So in a
//! branch that some threads may skip, those keep step with the barriers of the others.

use indexmap::IndexMap;

use crate::analysis::threads::{Threads, Varies, is_vote_of_block};
use crate::ir::*;
use crate::refusal::{GpuLimit, Reason, Refusal};

pub fn is_of_block(op: &Op) -> bool {
    matches!(op, Op::Gpu(Gpu::Wait(Wait::Block | Wait::Stay | Wait::Meet)))
}

pub fn has_any(program: &Program) -> bool {
    program.insts().any(|(_, func, inst)| is_of_block(&func[inst].op))
}

pub fn mirror(program: &mut Program) -> Result<(), Refusal> {
    let mut divergent = Vec::new();
    find_divergent(&Threads::new(program), Func::BODY, 0, &mut divergent);
    let root = &program.funcs[Program::ROOT];
    let mut inside = divergent.iter().flat_map(|&(inst, _)| root.nest(inst)).map(|inst| &root[inst]);
    if let Some(vote) = inside.find(|data| is_vote_of_block(root, data)) {
        return Err(program.refuse(Reason::OnGpu(GpuLimit::LateVote), Program::ROOT, vote.loc));
    }
    drop(inside);
    let mut b = Builder::new(&mut program.funcs[Program::ROOT]);
    if let Some(deepest) = divergent.iter().map(|&(_, depth)| depth).max() {
        let (insts, size) = (b.reopen(Func::BODY), b.index(4));
        let count = b.alloc(Storage::Stack { align: 4 }, size);
        b.keep_all(insts);
        divergent.into_iter().for_each(|(inst, depth)| keep_step(&mut b, inst, count, [depth, deepest]));
    }
    for func in program.funcs.values_mut() {
        Builder::new(func).rewrite(Func::BODY, &mut |b, inst| {
            b.keep(inst);
            if matches!(b[inst].op, Op::Gpu(Gpu::Wait(_))) {
                let image = Copier::default().inst(b, inst);
                b[image].linear = true;
            }
        });
    }
    Ok(())
}

/// The branches and loops that hold barriers, and in which the threads of a block may part, each with the
/// number of those around it. None is sought within such a loop, whose threads may be in different iterations.
fn find_divergent(threads: &Threads, region: Region, depth: i64, found: &mut Vec<(Inst, i64)>) {
    let func = threads.func;
    let holds_barrier = |&inst: &Inst| {
        !func[inst].regions.is_empty() && func.nest(inst).any(|inner| is_of_block(&func[inner].op))
    };
    for inst in func[region].insts.iter().copied().filter(holds_barrier) {
        let parts = func.runs == Runs::Kernel && threads.control(inst).intersects(Varies::THREADS);
        found.extend(parts.then_some((inst, depth)));
        for &inner in func[inst].regions.iter().filter(|_| !parts || func[inst].op == Op::If) {
            find_divergent(threads, inner, depth + i64::from(parts), found);
        }
    }
}

/// The threads meet on both sides, since the reverse sweep leaves by the side on which this one enters.
fn keep_step(b: &mut Builder, inst: Inst, count: Value, depths: [i64; 2]) {
    for inner in Vec::from_iter(b.nest(inst)) {
        if b[inner].op == Op::Gpu(Gpu::Wait(Wait::Block)) {
            (b[inner].op, b[inner].args) = (Op::Gpu(Gpu::Wait(Wait::Stay)), [count][..].into());
        }
    }
    let ([depth, deepest], mut rest) = (depths.map(|depth| b.int(Type::I32, depth)), b.split_at(inst));
    b.inst(Op::Gpu(Gpu::Wait(Wait::Meet)), &[count, depth, deepest], &[]);
    b.keep(rest.remove(0));
    b.inst(Op::Gpu(Gpu::Wait(Wait::Meet)), &[count, depth, deepest], &[]);
    b.keep_all(rest);
}

/// The shadows of shared memory that a program uses, each with its size and a place that uses it.
pub fn shared_shadows(program: &Program) -> IndexMap<Symbol, (u64, Site)> {
    let mut found = IndexMap::new();
    for (id, func, inst) in program.insts() {
        for symbol in func.uses_of(inst).filter_map(|value| func.as_symbol(value)) {
            if let SymbolKind::Shadow(primal) = program.symbols[symbol].kind
                && let SymbolKind::Variable { size, home: Home::Shared, .. } = program.symbols[primal].kind
            {
                found.insert(symbol, (size, (id, inst)));
            }
        }
    }
    found
}

/// Has a function start by clearing some of them. A device function may have been called before.
pub fn clear(b: &mut Builder, shadows: Vec<(Symbol, u64)>) {
    if shadows.is_empty() {
        return;
    }
    let (insts, barrier) = (b.reopen(Func::BODY), Op::Gpu(Gpu::Wait(Wait::Block)));
    if b.runs == Runs::Device {
        b.inst(barrier.clone(), &[], &[]);
    }
    let may_lack_threads = b.int(Type::I32, (b.runs == Runs::Device).into());
    for (symbol, bytes) in shadows {
        let args =
            [b.constant(Type::PTR, Const::Address(symbol), Role::Primal), b.index(bytes), may_lack_threads];
        b.inst(Op::Gpu(Gpu::Clear), &args, &[]);
    }
    b.inst(barrier, &[], &[]);
    b.keep_all(insts);
}
