//! Makes `Scale` as cheap as a plain product, with the same results.
//!
//! The two differ only where the product is NaN. So scalar code multiplies plainly, tests what it
//! is about to pass on, and computes it again with care on finding a NaN. So does a loop that writes
//! nothing, as a whole, and a derivative that leaves no trace. Any other that may be vectorised must not branch: it keeps its masks, unless
//! a test before the loop shows a fixed factor to be finite and other than zero.

mod loads;
mod loops;
mod whole;

use rustc_hash::FxHashMap;

use self::loads::Loads;
use crate::analysis::regular;
use crate::ir::*;
use crate::request::Mode;

pub const PRODUCT: Op = Op::Math(Math::Mul, FastMath::DERIVATIVE);

/// The operands of a run stay alive until its test, so a long run would spill them.
const RUN_LENGTH: usize = 100;

/// Those of a run no longer than this fit in registers.
const FEW: usize = 16;

pub fn cheapen(program: &mut Program, mode: Mode) {
    if mode == Mode::Forward && whole::can_run_twice(program) {
        return whole::test_after(program);
    }
    for func in program.funcs.values_mut() {
        let mut pass = Pass { uses: func.use_counts(Func::BODY), replaced: FxHashMap::default() };
        pass.region(&mut Builder::new(func), Func::BODY);
        func.substitute(Func::BODY, &pass.replaced);
    }
}

pub fn is_guarded(func: &Func, inst: Inst) -> bool {
    func[inst].op == Op::Scale
        && !func[inst].args.iter().any(|&factor| func.as_float(factor).is_some_and(f64::is_normal))
}

fn keeps_nan(op: &Op) -> bool {
    matches!(
        op,
        Op::Scale
            | Op::Math(Math::Add | Math::Neg, _)
            | Op::Select
            | Op::Extract
            | Op::Insert
            | Op::Shuffle(_)
            | Op::Cast(Cast::FloatExt | Cast::FloatTrunc)
    )
}

struct Pass {
    uses: FxHashMap<Value, usize>,
    replaced: FxHashMap<Value, Value>,
}

/// Arithmetic that has been emitted with plain products, and not yet tested.
#[derive(Default)]
struct Run {
    originals: Vec<Inst>,
    plain: Copier,
    /// The writes of its results, which wait for the test.
    waiting: Vec<Inst>,
}

impl Run {
    fn gives(&self, value: Value) -> bool {
        self.plain.0.contains_key(&value)
    }

    /// Whether an instruction must come after the test.
    fn precedes(&self, func: &Func, inst: Inst) -> bool {
        let data = &func[inst];
        let adds = |inst: Inst| matches!(func[inst].op, Op::Accumulate(..));
        let meets = |&write: &Inst| {
            [&data.reads, &data.writes].iter().any(|place| place.overlaps(&func[write].writes))
                && !(adds(write) && adds(inst))
        };
        let nested = |&region: &Region| {
            func[region].yields.iter().any(|&value| self.gives(value))
                || func[region].insts.iter().any(|&inner| self.precedes(func, inner))
        };
        matches!(
            data.op,
            Op::Call { .. }
                | Op::For
                | Op::While
                | Op::Free(_)
                | Op::Tape(_)
                | Op::Gpu(Gpu::Quit | Gpu::Wait(_) | Gpu::Take | Gpu::Fold(_) | Gpu::Host(_))
                | Op::Opaque { effect: Effect::TapeScope | Effect::Stack, .. }
        ) || data.args.iter().any(|&arg| self.gives(arg))
            || self.waiting.iter().any(meets)
            || data.regions.iter().any(nested)
    }
}

impl Pass {
    fn region(&mut self, b: &mut Builder, region: Region) {
        let (outer, mut run, mut loads) = (b.region, Run::default(), Loads::default());
        for inst in b.reopen(region) {
            let data = &b[inst];
            let follows = data.args.iter().any(|&arg| run.gives(arg));
            if is_guarded(b, inst) || follows && keeps_nan(&data.op) {
                let copy = run.plain.inst(b, inst);
                if b[copy].op == Op::Scale {
                    b[copy].op = PRODUCT;
                }
                run.originals.push(inst);
                if run.originals.len() == RUN_LENGTH {
                    self.test(b, std::mem::take(&mut run), &mut loads);
                }
            } else if matches!(data.op, Op::Store(_) | Op::Accumulate(..))
                && data.linear
                && !run.originals.is_empty()
                && (follows || !run.waiting.is_empty())
            {
                run.waiting.push(inst);
            } else {
                if !run.originals.is_empty() && run.precedes(b, inst) {
                    self.test(b, std::mem::take(&mut run), &mut loads);
                }
                loads.pass(b, inst);
                if b[inst].op.is_loop() && loops::can_run_twice(b, inst) {
                    loops::test_after(b, inst);
                } else if b[inst].op.is_loop()
                    && b.runs == Runs::Host
                    && (regular::vectorises(b, inst) || loops::has_only_fixed_factors(b, b[inst].regions[0]))
                {
                    loops::test_before(b, inst);
                } else {
                    b[inst].regions.clone().into_iter().for_each(|inner| self.region(b, inner));
                    b.keep(inst);
                }
            }
        }
        self.test(b, run, &mut loads);
        b.region = outer;
    }

    fn test(&mut self, b: &mut Builder, run: Run, loads: &mut Loads) {
        let mut uses_within = FxHashMap::<Value, usize>::default();
        run.originals
            .iter()
            .flat_map(|&inst| &b[inst].args)
            .for_each(|&arg| *uses_within.entry(arg).or_default() += 1);
        let results = run.originals.iter().map(|&inst| b[inst].results[0]);
        let outputs: Vec<_> =
            results.filter(|result| self.uses.get(result) != uses_within.get(result)).collect();
        if !outputs.is_empty() {
            let plain = run.plain.all(&outputs);
            let sound = are_all_numbers(b, &plain);
            let careful = |b: &mut Builder| {
                let mut careful = Copier::default();
                for &inst in &run.originals {
                    b[inst]
                        .args
                        .clone()
                        .into_iter()
                        .filter(|_| run.originals.len() > FEW)
                        .for_each(|arg| _ = loads.repeat(b, arg, &mut careful, Loads::DEPTH));
                    careful.inst(b, inst);
                }
                careful.all(&outputs)
            };
            let tested = b.if_else(sound, |_| plain, careful);
            self.replaced.extend(outputs.iter().copied().zip(tested));
        }
        for write in run.waiting {
            loads.pass(b, write);
            b.keep(write);
        }
    }
}

/// Lets a branch look at a tangent, which is why this pass comes after the last derivative.
fn as_primal(b: &mut Builder, value: Value) -> Value {
    let primal = b.value(Op::Freeze, &[value], b.ty(value));
    b[primal].role = Role::Primal;
    primal
}

/// The likely condition that some floats hold no NaN.
fn are_all_numbers(b: &mut Builder, values: &[Value]) -> Value {
    let pairs: Vec<_> =
        values.chunk_by(|&x, &y| b.ty(x) == b.ty(y)).flat_map(|alike| alike.chunks(2)).collect();
    let tests: Vec<_> = pairs.into_iter().map(|pair| are_numbers(b, pair[0], pair[pair.len() - 1])).collect();
    let sound = b.all(tests);
    b.likely(sound)
}

/// Whether no lane of two floats is NaN.
fn are_numbers(b: &mut Builder, x: Value, y: Value) -> Value {
    let [x, y] = [x, y].map(|side| as_primal(b, side));
    let unordered = b.compare(Predicate::UNORDERED, x, y);
    let any = b.any(unordered);
    b.not(any)
}
