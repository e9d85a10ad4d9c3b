//! Makes `Scale` as cheap as a plain product, with the same results.
//!
//! The two differ only where the product is NaN. So scalar code multiplies plainly, tests what it
//! is about to pass on, and computes it again with care on finding a NaN. A loop that may be
//! vectorised must not branch: it keeps its masks, unless a factor is the same in every iteration
//! and a test before the loop shows that to be finite and other than zero.

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use crate::analysis::regular;
use crate::ir::*;

pub const PRODUCT: Op = Op::Math(Math::Mul, FastMath::DERIVATIVE);

/// The operands of a run stay alive until its test, so a long run would spill them.
const RUN_LENGTH: usize = 100;

pub fn cheapen(func: &mut Func) {
    let mut pass = Pass { uses: func.use_counts(Func::BODY), replaced: FxHashMap::default() };
    pass.region(&mut Builder::new(func), Func::BODY);
    func.substitute(Func::BODY, &pass.replaced);
}

pub fn is_guarded(func: &Func, inst: Inst) -> bool {
    func[inst].op == Op::Scale
        && !func[inst].args.iter().any(|&factor| func.as_float(factor).is_some_and(f64::is_normal))
}

/// The scalar factor of a guarded product that is the same in every iteration of a loop.
fn fixed_factor(func: &Func, scale: Inst, body: Region) -> Option<Value> {
    func[scale].args.iter().copied().find(|&factor| {
        is_guarded(func, scale) && func.ty(factor).lanes.is_none() && !func.is_inside(factor, body)
    })
}

/// Whether an innermost loop needs no guard once such factors are tested.
fn has_only_fixed_factors(func: &Func, body: Region) -> bool {
    func.walk_region(body).into_iter().all(|inst| {
        !func[inst].op.is_loop() && (!is_guarded(func, inst) || fixed_factor(func, inst, body).is_some())
    })
}

/// Appends a loop, with a copy for when its constant factors are ordinary numbers.
fn test_before(b: &mut Builder, inst: Inst) {
    let body = b[inst].regions[0];
    let factors: IndexSet<_> =
        b.walk_region(body).into_iter().filter_map(|scale| fixed_factor(b, scale, body)).collect();
    if factors.is_empty() {
        return b.keep(inst);
    }
    let mut tests = Vec::new();
    for factor in factors {
        let factor = as_primal(b, factor);
        let (size, ty) = (b.math(Math::Abs, &[factor]), b.ty(factor));
        let (zero, infinity) = (b.zero(ty), b.float(ty, f64::INFINITY));
        tests.extend([b.compare(Predicate::GT, size, zero), b.compare(Predicate::LT, size, infinity)]);
    }
    let ordinary = b.all(tests);
    b.version(inst, ordinary, |b, copy| {
        b.keep(copy);
        let body = b[copy].regions[0];
        for scale in b.walk_region(body) {
            if fixed_factor(b, scale, body).is_some() {
                b[scale].op = PRODUCT;
            }
        }
    });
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
                | Op::Opaque { effect: Effect::TapeScope | Effect::Stack, .. }
        ) || data.args.iter().any(|&arg| self.gives(arg))
            || self.waiting.iter().any(meets)
            || data.regions.iter().any(nested)
    }
}

impl Pass {
    fn region(&mut self, b: &mut Builder, region: Region) {
        let (outer, mut run) = (b.region, Run::default());
        for inst in b.reopen(region) {
            let data = &b[inst];
            let follows = data.args.iter().any(|&arg| run.gives(arg));
            let keeps_nan = matches!(
                data.op,
                Op::Scale
                    | Op::Math(Math::Add | Math::Neg, _)
                    | Op::Select
                    | Op::Extract
                    | Op::Insert
                    | Op::Shuffle(_)
                    | Op::Cast(Cast::FloatExt | Cast::FloatTrunc)
            );
            if is_guarded(b, inst) || follows && keeps_nan {
                let copy = run.plain.inst(b, inst);
                if b[copy].op == Op::Scale {
                    b[copy].op = PRODUCT;
                }
                run.originals.push(inst);
                if run.originals.len() == RUN_LENGTH {
                    self.test(b, std::mem::take(&mut run));
                }
            } else if matches!(data.op, Op::Store(_) | Op::Accumulate(..))
                && data.linear
                && !run.originals.is_empty()
                && (follows || !run.waiting.is_empty())
            {
                run.waiting.push(inst);
            } else {
                if !run.originals.is_empty() && run.precedes(b, inst) {
                    self.test(b, std::mem::take(&mut run));
                }
                if b[inst].op.is_loop()
                    && (regular::vectorises(b, inst) || has_only_fixed_factors(b, b[inst].regions[0]))
                {
                    test_before(b, inst);
                } else {
                    b[inst].regions.clone().into_iter().for_each(|inner| self.region(b, inner));
                    b.keep(inst);
                }
            }
        }
        self.test(b, run);
        b.region = outer;
    }

    fn test(&mut self, b: &mut Builder, run: Run) {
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
            let tests: Vec<_> =
                plain.chunk_by(|&x, &y| b.ty(x) == b.ty(y)).flat_map(|alike| alike.chunks(2)).collect();
            let tests: Vec<_> =
                tests.into_iter().map(|pair| are_numbers(b, pair[0], pair[pair.len() - 1])).collect();
            let sound = b.all(tests);
            let sound = b.likely(sound);
            let careful = |b: &mut Builder| {
                let mut careful = Copier::default();
                run.originals.iter().for_each(|&inst| _ = careful.inst(b, inst));
                careful.all(&outputs)
            };
            let tested = b.if_else(sound, |_| plain, careful);
            self.replaced.extend(outputs.iter().copied().zip(tested));
        }
        run.waiting.into_iter().for_each(|write| b.keep(write));
    }
}

/// Lets a branch look at a tangent, which is why this pass comes after the last derivative.
fn as_primal(b: &mut Builder, value: Value) -> Value {
    let primal = b.value(Op::Freeze, &[value], b.ty(value));
    b[primal].role = Role::Primal;
    primal
}

/// Whether no lane of two floats is NaN.
fn are_numbers(b: &mut Builder, x: Value, y: Value) -> Value {
    let [x, y] = [x, y].map(|side| as_primal(b, side));
    let unordered = b.compare(Predicate::UNORDERED, x, y);
    let any = b.any(unordered);
    b.not(any)
}
