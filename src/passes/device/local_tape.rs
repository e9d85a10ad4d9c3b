//! Puts what is left of the tape in a thread's local memory.

use crate::ir::*;

const ALIGN: u64 = 16;

/// How often a region runs in one call at most, if its loops say.
pub fn most_runs(func: &Func, region: Region) -> Option<u64> {
    let trips = |body: Region| Some(func.as_int(func.trips(func[body].owner?))? as u64);
    func.loops_around(region).try_fold(1, |runs: u64, body| runs.checked_mul(trips(body)?))
}

fn takes_tape(data: &InstData) -> bool {
    matches!(data.op, Op::Alloc(Storage::Tape { .. }))
}

/// `most` is the size of the tape, unless the program is known to need less.
pub fn confine(program: &mut Program, most: u64) {
    let root = &mut program.funcs[Program::ROOT];
    for inst in root.walk() {
        if let Op::Alloc(Storage::Tape { align }) = root[inst].op
            && root.as_int(root[inst].args[0]).is_some()
            && root.loops_around(root[inst].parent).next().is_none()
        {
            root[inst].op = Op::Alloc(Storage::Stack { align });
        }
    }
    let takers: Vec<_> = program
        .insts()
        .filter(|&(_, func, inst)| takes_tape(&func[inst]))
        .map(|(id, _, inst)| (id, inst))
        .collect();
    if takers.is_empty() {
        return;
    }
    let bytes = |&(id, inst): &Site| {
        let (func, data) = (&program.funcs[id], &program[(id, inst)]);
        let size = func.as_int(data.args[0]).filter(|_| id == Program::ROOT)? as u64;
        size.next_multiple_of(ALIGN).checked_mul(most_runs(func, data.parent)?)
    };
    let capacity =
        ALIGN + takers.iter().map(bytes).sum::<Option<u64>>().map_or(most, |needed| needed.min(most));
    let leads_to_taker = |id: FuncId| {
        let under = program.insts_from(id, &program.funcs[id][Func::BODY].insts, |_| true);
        under.into_iter().any(|site| takes_tape(&program[site]))
    };
    let users: Vec<_> = program.reached().into_iter().filter(|&id| leads_to_taker(id)).collect();
    let top = Place::from_iter([program.new_class()]);
    for &id in &users {
        let mut b = Builder::new(&mut program.funcs[id]);
        let tape = if id == Program::ROOT {
            open(&mut b, capacity, &top)
        } else {
            b.add_param(Func::BODY, Type::PTR, Role::Primal)
        };
        b.rewrite(Func::BODY, &mut |b, inst| match b[inst].op {
            _ if takes_tape(&b[inst]) => take(b, inst, tape, capacity, &top),
            Op::Call { callee, .. } if users.contains(&callee) => {
                b[inst].args.push(tape);
                b.keep(inst)
            }
            _ => b.keep(inst),
        });
    }
}

/// The tape starts with the number of its bytes in use.
fn open(b: &mut Builder, capacity: u64, top: &Place) -> Value {
    let (insts, capacity, used) = (b.reopen(Func::BODY), b.index(capacity), b.index(ALIGN));
    let tape = b.alloc(Storage::Stack { align: ALIGN as u32 }, capacity);
    b.store(tape, used, Access::aligned(8), top);
    b.keep_all(insts);
    tape
}

fn take(b: &mut Builder, inst: Inst, tape: Value, capacity: u64, top: &Place) {
    let around = b.loops_around(b.region).next().and_then(|body| b[body].owner);
    b.loc = b[around.unwrap_or(inst)].loc;
    let (spare, mask, capacity) = (b.index(ALIGN - 1), b.int(Type::I64, -(ALIGN as i64)), b.index(capacity));
    let padded = b.wrapping(IntOp::Add, b[inst].args[0], spare);
    let (size, start) = (
        b.wrapping(IntOp::And, padded, mask),
        b.load(tape, Type::I64, Role::Primal, Access::aligned(8), top),
    );
    let end = b.wrapping(IntOp::Add, start, size);
    let is_full = b.compare(Predicate::GT, end, capacity);
    b.when(is_full, |b| _ = b.inst(Op::Stop(Fault::TapeFull), &[], &[]));
    b.store(tape, end, Access::aligned(8), top);
    (b[inst].op, b[inst].args, b[inst].writes) =
        (Op::Offset { in_bounds: true }, [tape, start][..].into(), Place::default());
    b.keep(inst);
}
