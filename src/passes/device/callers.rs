//! Finds the additions of a request in device code that no other thread can disturb.
//!
//! The kernel around the request shows how its shadows move with the thread's number, and the derivative how far
//! it reaches from each. Whether two arrays lie apart is left to each thread, which adds atomically if not.

use indexmap::IndexMap;

use super::judge::{Alone, Judge};
use super::overlap::distance;
use crate::analysis::boundary::Argument;
use crate::analysis::iterations::polynomial::Polynomial;
use crate::analysis::threads::{Threads, Varies};
use crate::ir::*;
use crate::passes::loops;

/// What a lifted kernel passes to a derivative, if it calls that in just one place.
pub fn arguments(mut kernel: Program, is_derivative: impl Fn(Handle) -> bool) -> Option<Vec<Argument>> {
    kernel.funcs.values_mut().for_each(loops::count);
    let (judge, func) = (Judge::new(&kernel), &kernel.funcs[Program::ROOT]);
    let is_call = |&inst: &Inst| matches!(func[inst].op, Op::Opaque { handle, .. } if is_derivative(handle));
    let (calls, others): (Vec<_>, Vec<_>) = func.walk().into_iter().partition(is_call);
    let (&[call], None) = (&calls[..], kernel.calls(Program::ROOT).next()) else { return None };
    // Any plain access by another thread would be a race even with an atomic addition.
    let may_be_atomic = |&inst: &Inst| match func[inst].op {
        Op::Load(access) | Op::Store(access) => access.is_pinned(),
        Op::Opaque { effect, .. } => matches!(effect, Effect::Unknown | Effect::Confined),
        Op::Accumulate(..) => true,
        _ => false,
    };
    let is_undisturbed = !others.iter().any(may_be_atomic);
    let describe = |&value: &Value| match func.as_int(value) {
        Some(number) => Argument::Constant(number),
        None if is_on_stack(func, value) => Argument::Own,
        None => spacing(&judge, call, value).filter(|_| is_undisturbed).unwrap_or(Argument::Unknown),
    };
    Some(func[call].args.iter().map(describe).collect())
}

fn is_on_stack(func: &Func, address: Value) -> bool {
    match func.made_by(address) {
        Some((Op::Offset { .. } | Op::Cast(Cast::AddrSpace), args)) => is_on_stack(func, args[0]),
        made => matches!(made, Some((Op::Alloc(Storage::Stack { .. }), _))),
    }
}

fn spacing(judge: &Judge, call: Inst, address: Value) -> Option<Argument> {
    let threads = &judge.threads;
    let element = threads.element_at(call, address, 0).filter(|element| !threads.is_shared(element.base))?;
    let (stride, repeats) =
        (judge.index(&element, &element).0, threads.varies(address).contains(Varies::ITERATIONS));
    (stride == 0 || judge.is_numbered(&element) == Alone::InLine)
        .then_some(Argument::Spaced { stride, repeats })
}

/// The bytes around a shadow to which one call may add, and how that shadow is spaced.
#[derive(Clone, Copy)]
struct Window {
    start: i64,
    end: i64,
    stride: i64,
    repeats: bool,
}

/// The loads of tangents whose reverse may be a plain addition.
#[derive(Default)]
pub struct Private {
    /// Each has its shadow, unless that is in the thread's own memory.
    loads: IndexMap<Inst, Option<Value>>,
    /// All the shadows in other memory that the function adds to.
    windows: IndexMap<Value, Window>,
}

impl Private {
    /// `arguments` has one for each parameter, or none.
    pub fn new(program: &Program, judge: &Judge, arguments: &[Argument]) -> Self {
        let (threads, func, mut this) = (&judge.threads, judge.threads.func, Self::default());
        if arguments.len() != func.params().len() {
            return this;
        }
        let given = IndexMap::from_iter(func.params().iter().copied().zip(arguments.iter().copied()));
        let is_own = |&load: &Inst| {
            let bases = threads.bases(func[load].args[0]).unwrap_or_default();
            !bases.is_empty() && bases.iter().all(|base| given.get(base) == Some(&Argument::Own))
        };
        let (own, public): (Vec<_>, Vec<_>) = judge.loads.iter().copied().partition(is_own);
        this.loads.extend(own.into_iter().map(|load| (load, None)));

        let adds_otherwise = |(id, func, inst): (FuncId, &Func, Inst)| {
            let is_judged = id == Program::ROOT && judge.loads.contains(&inst);
            func[inst].linear && !threads.is_private(&func[inst].reads) && !is_judged
        };
        let window = |&load: &Inst| {
            let element = threads.element(load)?;
            let &Argument::Spaced { stride, repeats } = given.get(&element.base)? else { return None };
            let [start, last] = bounds(threads, &element.distance, &given)?;
            Some((
                load,
                element.base,
                Window { start, end: last.checked_add(element.size)?, stride, repeats },
            ))
        };
        let all: Option<Vec<_>> = public.iter().map(window).collect();
        let all = all.filter(|_| !program.insts().any(adds_otherwise)).unwrap_or_default();
        for &(_, base, window) in &all {
            let known = this.windows.entry(base).or_insert(window);
            (known.start, known.end) = (known.start.min(window.start), known.end.max(window.end));
        }
        // Nothing tells how far a loop over the grid goes, so no other array can be kept clear of it.
        let is_private = |base: Value| {
            let own = this.windows[&base];
            own.end.saturating_sub(own.start) <= own.stride
                && this.windows.iter().all(|(&other, window)| other == base || !window.repeats)
        };
        let private = all.into_iter().filter(|&(_, base, _)| is_private(base));
        this.loads.extend(Vec::from_iter(private.map(|(load, base, _)| (load, Some(base)))));
        this
    }

    pub fn alone(&self, load: Inst) -> Option<Alone> {
        self.loads.get(&load).map(|base| if base.is_some() { Alone::InLine } else { Alone::Always })
    }

    /// Has the function start by testing, for each load, whether its window lies in the array of another shadow.
    pub fn crowded(&self, b: &mut Builder) -> IndexMap<Inst, Value> {
        let (insts, mut tests) = (b.reopen(Func::BODY), IndexMap::new());
        let test = |(&load, &base): (&Inst, &Option<Value>)| {
            let base = base.filter(|_| self.windows.len() > 1)?;
            Some((load, *tests.entry(base).or_insert_with(|| self.meets_another(b, base))))
        };
        let crowded = self.loads.iter().filter_map(test).collect();
        b.keep_all(insts);
        crowded
    }

    fn meets_another(&self, b: &mut Builder, base: Value) -> Value {
        let [thread, block, threads, blocks] = [Id::Thread, Id::Block, Id::Threads, Id::Blocks].map(|id| {
            let register = b.value(Op::Gpu(Gpu::Id(id, 0)), &[], Type::I32);
            b.cast(Cast::ZExt, register, Type::I64)
        });
        let [first, count] = [block, blocks].map(|blocks| b.wrapping(IntOp::Mul, blocks, threads));
        let before = b.wrapping(IntOp::Add, first, thread);
        let (after, own) = (b.counted_down(before, count), self.windows[&base]);
        let is_below = |b: &mut Builder, gap: Value, threads: Value, stride: i64, spare: i64| {
            let (length, spare) = (b.times(threads, stride as u64), b.int(Type::I64, spare));
            let reach = b.wrapping(IntOp::Add, length, spare);
            b.compare(Predicate::LT.signed(), gap, reach)
        };
        self.windows.iter().filter(|&(&other, _)| other != base).fold(
            b.bool(false),
            |meets, (&other, window)| {
                let [up, down] = [distance(b, other, base), distance(b, base, other)];
                let tests = [
                    is_below(b, up, after, window.stride, window.end - own.start),
                    is_below(b, down, before, window.stride, own.end - window.start),
                ];
                let is_within = b.all(tests);
                b.wrapping(IntOp::Or, meets, is_within)
            },
        )
    }
}

/// The least and the greatest that a distance can be, if it is made of known numbers and counted loops' indices.
fn bounds(threads: &Threads, distance: &Polynomial, given: &IndexMap<Value, Argument>) -> Option<[i64; 2]> {
    let func = threads.func;
    let of_unknown = |value: Value| match (func[value].def, given.get(&value)) {
        (_, Some(&Argument::Constant(number @ 0..))) => Some([number; 2]),
        (Def::Param(body), _) if func[body].params[0] == value => {
            let trips = threads.polynomial(func.trips(func[body].owner?));
            Some([0, bounds(threads, &trips, given).filter(|bounds| bounds[0] >= 0)?[1].max(1) - 1])
        }
        _ => None,
    };
    distance.terms().try_fold([0i64; 2], |[least, most], (product, coefficient)| {
        let [a, b] = product.iter().try_fold([coefficient; 2], |[a, b], &unknown| {
            let [low, high] = of_unknown(threads.meaning(unknown))?;
            Some([a.checked_mul(low)?, b.checked_mul(high)?])
        })?;
        Some([least.checked_add(a.min(b))?, most.checked_add(a.max(b))?])
    })
}
