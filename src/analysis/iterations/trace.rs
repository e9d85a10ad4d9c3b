//! Lists the accesses of one iteration of a loop, callees included, with polynomials for addresses.
//!
//! Index arithmetic of 32 bits or more counts as that of whole numbers: no array is so long that a
//! wrapped index would stay within it.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::polynomial::{Polynomial, Unknown};
use crate::analysis::effects::overwritten;
use crate::ir::*;

/// A longer iteration is not followed.
const INSTRUCTIONS: usize = 20_000;
/// Nor is a deeper one, in regions and calls, or in operands.
const DEPTH: usize = 60;
/// A longer polynomial becomes an unknown.
const TERMS: usize = 12;

/// A set of the loops around a point, with one bit for each depth. The traced loop has the lowest.
pub type Loops = u64;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Meaning {
    /// The index of a loop.
    Index(usize),
    Quotient(Polynomial, i64),
    /// The greater of this and 1, which is how LLVM counts a loop that runs at least once.
    AtLeastOne(Polynomial),
    /// Whether a difference passes a comparison with zero.
    Test(Predicate, Polynomial),
    Applied(Op, Type, Vec<Polynomial>),
    Other(usize),
}

/// A region around an access. Each is itself alone, so they compare by address.
pub enum Scope {
    Loop { index: Unknown, trips: Polynomial },
    Side { test: Polynomial, holds: bool },
}

pub struct Access {
    pub place: Place,
    pub writes: bool,
    /// Whether it surely touches all of its bytes.
    pub is_exact: bool,
    pub start: Polynomial,
    pub size: Polynomial,
    /// From the traced loop inwards.
    pub scopes: Vec<Rc<Scope>>,
}

#[derive(Default)]
pub struct Trace {
    /// In the order written.
    pub accesses: Vec<Access>,
    /// Each with the loops in whose iterations it may differ.
    unknowns: indexmap::IndexMap<Meaning, Loops, rustc_hash::FxBuildHasher>,
    /// Values that the program has left for cold code if they were negative.
    pub checked: Vec<Polynomial>,
}

impl Trace {
    /// `written` holds the classes that the loop writes.
    pub fn new(program: &Program, id: FuncId, inst: Inst, written: &Classes) -> Option<Self> {
        let mut tracer =
            Tracer { program, written, trace: Self::default(), scopes: Vec::new(), fuel: INSTRUCTIONS };
        let func = &program.funcs[id];
        let mut frame = Frame { func, values: FxHashMap::default() };
        let mut inner = inst;
        for region in func.ancestors(func[inst].parent) {
            for &earlier in func[region].insts.iter().take_while(|&&earlier| earlier != inner) {
                tracer.note_check(&mut frame, earlier);
            }
            inner = func[region].owner.unwrap_or(inner);
        }
        tracer.inst(&mut frame, inst, 0)?;
        Some(tracer.trace)
    }

    pub fn meaning(&self, unknown: Unknown) -> &Meaning {
        self.unknowns.get_index(unknown).expect("it is ours").0
    }

    pub fn varies(&self, polynomial: &Polynomial) -> Loops {
        polynomial.unknowns().fold(0, |loops, unknown| loops | self.unknowns[unknown])
    }
}

struct Frame<'p> {
    func: &'p Func,
    values: FxHashMap<Value, Polynomial>,
}

struct Tracer<'p> {
    program: &'p Program,
    written: &'p Classes,
    trace: Trace,
    scopes: Vec<Rc<Scope>>,
    fuel: usize,
}

fn is_index(ty: Type) -> bool {
    !ty.is_float() && ty.lanes.is_none() && (32..=64).contains(&ty.bits())
}

impl<'p> Tracer<'p> {
    fn named(&mut self, meaning: Meaning, varies: Loops) -> Polynomial {
        Polynomial::unknown(self.trace.unknowns.insert_full(meaning, varies).0)
    }

    fn fresh(&mut self, varies: Loops) -> Polynomial {
        self.named(Meaning::Other(self.trace.unknowns.len()), varies)
    }

    fn open_loops(&self) -> Loops {
        (1 << self.scopes.iter().filter(|scope| matches!(***scope, Scope::Loop { .. })).count()) - 1
    }

    fn note_check(&mut self, frame: &mut Frame, inst: Inst) {
        let (func, data) = (frame.func, &frame.func[inst]);
        if data.op == Op::If
            && func[data.regions[0]].insts.iter().any(|&inner| matches!(func[inner].op, Op::Exit { .. }))
            && let Some((&Op::Compare(test), &[value, zero])) = func.made_by(data.args[0])
            && test == Predicate::LT.signed()
            && func.is_zero(zero)
            && self.scopes.is_empty()
        {
            let value = self.value(frame, value, 0);
            self.trace.checked.push(value);
        }
    }

    /// Values of the iteration that no pure operation gives are set as the trace passes them.
    fn value(&mut self, frame: &mut Frame, value: Value, depth: usize) -> Polynomial {
        if let Some(known) = frame.values.get(&value) {
            return known.clone();
        }
        let func = frame.func;
        let polynomial = match (func.as_int(value), func.producer(value)) {
            (Some(number), _) => Polynomial::constant(number),
            (_, Some(inst)) if depth < DEPTH && func[inst].op.is_pure() && func[inst].results.len() == 1 => {
                self.computed(frame, inst, depth + 1)
            }
            (_, Some(inst)) if func[inst].op == Op::If => {
                self.in_optional_block(frame, inst, value, depth + 1).unwrap_or_else(|| self.fresh(0))
            }
            _ => self.fresh(0),
        };
        frame.values.insert(value, polynomial.clone());
        polynomial
    }

    /// An address in a block that is allocated unless its length is zero, as a vector's is.
    fn in_optional_block(
        &mut self,
        frame: &mut Frame,
        inst: Inst,
        value: Value,
        depth: usize,
    ) -> Option<Polynomial> {
        let (func, data) = (frame.func, &frame.func[inst]);
        let position = data.results.iter().position(|&result| result == value).filter(|_| depth < DEPTH)?;
        let test = self.value(frame, data.args[0], depth).as_unknown()?;
        let Meaning::Test(Predicate::EQ, length) = self.trace.meaning(test).clone() else { return None };
        let [empty, full] =
            [0, 1].map(|side| self.value(frame, func[data.regions[side]].yields[position], depth));
        let is_block = |&&inner: &&Inst| matches!(func[inner].op, Op::Alloc(_));
        let blocks = func[data.regions[1]].insts.iter().filter(is_block);
        let vanishes = |offset: &Polynomial| offset.is_zero() || offset.ratio_to(&length).is_some();
        let mut blocks = blocks.filter_map(|&block| frame.values.get(&func[block].results[0]));
        (vanishes(&empty) && blocks.any(|block| vanishes(&(&full - block)))).then_some(full)
    }

    fn computed(&mut self, frame: &mut Frame, inst: Inst, depth: usize) -> Polynomial {
        let (func, data) = (frame.func, &frame.func[inst]);
        let args: Vec<_> = data.args.iter().map(|&arg| self.value(frame, arg, depth)).collect();
        let varies = args.iter().fold(0, |loops, arg| loops | self.trace.varies(arg));
        let (ty, second) = (func.ty(data.results[0]), args.get(1).and_then(Polynomial::as_constant));
        let on_indices = data.args.last().is_some_and(|&last| is_index(func.ty(last)));
        let mut quotient = |divisor: i64| {
            let (whole, rest) = args[0].divided(divisor);
            if rest.is_zero() {
                whole
            } else {
                &whole + &self.named(Meaning::Quotient(rest, divisor), varies)
            }
        };
        let exact = match (&data.op, second) {
            _ if !on_indices => None,
            (&Op::Compare(test), _) => {
                let signed = test.signed && test.less != test.greater;
                Some(self.named(
                    Meaning::Test(Predicate { signed, unordered: false, ..test }, &args[0] - &args[1]),
                    varies,
                ))
                .filter(|_| signed || test.less == test.greater || args[1].is_zero())
            }
            _ if !is_index(ty) => None,
            (Op::Offset { .. } | Op::Int(IntOp::Add, _), _) => Some(&args[0] + &args[1]),
            (Op::Int(IntOp::Or, wrap), _) if wrap.contains(Wrap::DISJOINT) => Some(&args[0] + &args[1]),
            (Op::Int(IntOp::Sub, _), _) => Some(&args[0] - &args[1]),
            (Op::Int(IntOp::Xor, _), Some(-1)) => Some(&args[1] - &args[0]),
            (Op::Int(IntOp::And, _), Some(0xffff_ffff)) => Some(args[0].map(|wide| (wide as i32).into())),
            (Op::Int(IntOp::Mul, _), _) => Some(&args[0] * &args[1]),
            (Op::Int(IntOp::Shl, _), Some(by @ 0..32)) => {
                Some(args[0].map(|factor| factor.wrapping_shl(by as u32)))
            }
            (Op::Int(IntOp::UDiv, _), Some(divisor @ 1..)) => Some(quotient(divisor)),
            (Op::Int(IntOp::LShr | IntOp::AShr, _), Some(by @ 0..32)) => Some(quotient(1 << by)),
            (Op::Cast(Cast::Trunc), _) => Some(args[0].map(|wide| (wide as i32).into())),
            (Op::Cast(Cast::ZExt | Cast::SExt | Cast::PtrToInt | Cast::IntToPtr) | Op::Freeze, _) => {
                Some(args[0].clone())
            }
            (Op::Select, _) if self.is_at_least_one(&args) => {
                Some(self.named(Meaning::AtLeastOne(args[1].clone()), varies))
            }
            _ => None,
        };
        let is_short = |exact: &Polynomial| exact.unknowns().count() <= TERMS;
        exact
            .filter(is_short)
            .unwrap_or_else(|| self.named(Meaning::Applied(data.op.clone(), ty, args), varies))
    }

    fn is_at_least_one(&self, select: &[Polynomial]) -> bool {
        let above_one = Meaning::Test(Predicate::GT.signed(), &select[1] - &select[2]);
        select[2].as_constant() == Some(1)
            && select[0].as_unknown().is_some_and(|test| *self.trace.meaning(test) == above_one)
    }

    fn region(
        &mut self,
        frame: &mut Frame<'p>,
        region: Region,
        scope: Option<Scope>,
        depth: usize,
    ) -> Option<()> {
        let (func, outer) = (frame.func, self.scopes.len());
        self.scopes.extend(scope.map(Rc::new));
        let carried = func[region].params.iter().skip(1).filter(|_| region != Func::BODY);
        carried.for_each(|&param| _ = frame.values.insert(param, self.fresh(self.open_loops())));
        func[region].insts.iter().try_for_each(|&inst| self.inst(frame, inst, depth + 1))?;
        self.scopes.truncate(outer);
        Some(())
    }

    fn inst(&mut self, frame: &mut Frame<'p>, inst: Inst, depth: usize) -> Option<()> {
        self.fuel = self.fuel.checked_sub(1).filter(|_| depth < DEPTH)?;
        let (func, data) = (frame.func, &frame.func[inst]);
        let args: Vec<_> = data.args.iter().map(|&arg| self.value(frame, arg, 0)).collect();
        let mut results = Vec::new();
        match data.op {
            Op::If => {
                let mut varies = vec![self.trace.varies(&args[0]); data.results.len()];
                for (&side, holds) in data.regions.iter().zip([true, false]) {
                    self.region(frame, side, Some(Scope::Side { test: args[0].clone(), holds }), depth)?;
                    for (varies, &value) in varies.iter_mut().zip(&func[side].yields) {
                        let yielded = self.value(frame, value, 0);
                        *varies |= self.trace.varies(&yielded);
                    }
                }
                results.extend(varies.into_iter().map(|varies| self.fresh(varies)));
            }
            Op::For | Op::While => {
                let (outer, body) = (self.open_loops(), data.regions[0]);
                let index = self.named(Meaning::Index(self.trace.unknowns.len()), outer + 1);
                let trips = if data.op == Op::For { args[0].clone() } else { self.fresh(outer) };
                let scope = Scope::Loop { index: index.as_unknown()?, trips };
                frame.values.insert(func[body].params[0], index);
                self.region(frame, body, Some(scope), depth)?;
            }
            Op::Call { callee, .. } => {
                let func = &self.program.funcs[callee];
                let mut inner = Frame { func, values: func.params().iter().copied().zip(args).collect() };
                self.region(&mut inner, Func::BODY, None, depth)?;
                results.extend(func.returns().iter().map(|&value| self.value(&mut inner, value, 0)));
            }
            Op::Exit { .. } => {}
            _ if data.op.is_pure() && data.results.len() == 1 => results.push(self.computed(frame, inst, 0)),
            Op::Load(access) => {
                let ty = func.ty(data.results[0]);
                self.access(&data.reads, false, Some((&args[0], Polynomial::constant(ty.size() as i64))));
                if !access.is_pinned() && !self.written.touches(&data.reads) {
                    let varies = self.trace.varies(&args[0]);
                    results.push(self.named(Meaning::Applied(data.op.clone(), ty, args), varies));
                }
            }
            Op::Store(_) => {
                let size = Polynomial::constant(func.ty(data.args[1]).size() as i64);
                self.access(&data.writes, true, Some((&args[0], size)));
            }
            Op::Copy { .. } | Op::Fill(_) => {
                self.access(&data.reads, false, Some((&args[1], args[2].clone())));
                self.access(&data.writes, true, Some((&args[0], args[2].clone())));
            }
            _ => {
                self.access(&data.reads, false, None);
                overwritten(data).into_iter().for_each(|place| self.access(place, true, None));
            }
        }
        for (position, &result) in data.results.iter().enumerate() {
            let known = results.get(position).cloned().unwrap_or_else(|| self.fresh(self.open_loops()));
            frame.values.insert(result, known);
        }
        Some(())
    }

    fn access(&mut self, place: &Place, writes: bool, extent: Option<(&Polynomial, Polynomial)>) {
        if self.written.touches(place) {
            let (is_exact, anywhere) = (extent.is_some(), self.fresh(self.open_loops()));
            let (start, size) =
                extent.map_or((anywhere.clone(), anywhere), |(start, size)| (start.clone(), size));
            let (place, scopes) = (place.clone(), self.scopes.clone());
            self.trace.accesses.push(Access { place, writes, is_exact, start, size, scopes });
        }
    }
}
