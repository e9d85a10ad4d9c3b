//! Appends instructions to a region, folding those that are trivial.
//!
//! A result is linear where an argument is, so passes that build tangents need not say so.

use std::ops::{Deref, DerefMut};

use super::func::RegionData;
use super::*;

pub struct Builder<'f> {
    pub func: &'f mut Func,
    /// Where instructions go.
    pub region: Region,
    pub loc: Loc,
}

impl Deref for Builder<'_> {
    type Target = Func;
    fn deref(&self) -> &Func {
        self.func
    }
}

impl DerefMut for Builder<'_> {
    fn deref_mut(&mut self) -> &mut Func {
        self.func
    }
}

/// Instructions and regions.
impl<'f> Builder<'f> {
    pub fn new(func: &'f mut Func) -> Self {
        Self { func, region: Func::BODY, loc: Loc::default() }
    }

    /// Appends an instruction that has no results yet.
    pub fn inst(&mut self, op: Op, args: &[Value], regions: &[Region]) -> Inst {
        let mixed = !regions.is_empty() || matches!(op, Op::Call { .. });
        let linear = !mixed && args.iter().any(|&arg| self.is_linear(arg));
        let (reads, writes, results) = Default::default();
        let (args, parent, loc) = (args.into(), self.region, self.loc);
        let data =
            InstData { op, args, results, regions: regions.into(), parent, linear, reads, writes, loc };
        let inst = self.func.insts.push(data);
        regions.iter().for_each(|&region| self.func[region].owner = Some(inst));
        self.keep(inst);
        inst
    }

    /// Appends an instruction that exists already.
    pub fn keep(&mut self, inst: Inst) {
        self.func[inst].parent = self.region;
        self.func[self.region].insts.push(inst);
    }

    /// Appends an instruction with one result.
    pub fn value(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        let role = args.iter().map(|&arg| self[arg].role).find(|&role| role != Role::Primal);
        let inst = self.inst(op, args, &[]);
        self.add_result(inst, ty, role.unwrap_or(Role::Primal))
    }

    /// Appends an instruction like one of any function, on other arguments. Its regions are left out.
    pub fn like(&mut self, model: &InstData, args: &[Value], results: &[Type]) -> Inst {
        let inst = self.inst(model.op.clone(), args, &[]);
        let data = &mut self[inst];
        (data.reads, data.writes, data.loc) = (model.reads.clone(), model.writes.clone(), model.loc);
        for &ty in results {
            self.add_result(inst, ty, Role::Primal);
        }
        inst
    }

    pub fn new_region(&mut self) -> Region {
        self.func.regions.push(RegionData::default())
    }

    /// Runs `build` with instructions going to the end of another region.
    pub fn within<T>(&mut self, region: Region, build: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.region, region);
        let built = build(self);
        self.region = outer;
        built
    }

    /// Empties a region and sends instructions there. Gives what it held, to `keep` or to drop.
    pub fn reopen(&mut self, region: Region) -> Vec<Inst> {
        self.region = region;
        std::mem::take(&mut self.func[region].insts)
    }

    /// Sends instructions to just before one. Gives it and those after it, for `keep_all`.
    pub fn split_at(&mut self, inst: Inst) -> Vec<Inst> {
        self.region = self[inst].parent;
        let insts = &mut self.func[self.region].insts;
        insts.split_off(insts.iter().position(|&other| other == inst).expect("it is in its region"))
    }

    pub fn keep_all(&mut self, insts: Vec<Inst>) {
        insts.into_iter().for_each(|inst| self.keep(inst));
    }

    /// Makes a value within branches visible after them. It is zero where they went another way.
    pub fn bring_out(&mut self, value: Value) -> Value {
        let home = self.home(value).filter(|&home| home != Func::BODY);
        let Some(branch) = home.and_then(|home| self[home].owner) else { return value };
        for side in self[branch].regions.clone() {
            let yielded = if Some(side) == home { value } else { self.zero_like(value) };
            self[side].yields.push(yielded);
        }
        let result = self.result_like(branch, value);
        self.bring_out(result)
    }

    /// Offers each instruction to `visit`, inner ones first, which must `keep` those that stay.
    pub fn rewrite(&mut self, region: Region, visit: &mut impl FnMut(&mut Self, Inst)) {
        let outer = self.region;
        for inst in self.reopen(region) {
            self[inst].regions.clone().into_iter().for_each(|inner| self.rewrite(inner, visit));
            self.loc = self[inst].loc;
            visit(self, inst);
        }
        self.region = outer;
    }

    /// Appends an `If` or a loop over finished regions, with results like what they yield.
    pub fn control(&mut self, op: Op, args: &[Value], regions: &[Region]) -> Values {
        let counts_trips = op == Op::While;
        let inst = self.inst(op, args, regions);
        for (k, value) in self[regions[0]].yields.clone().into_iter().enumerate() {
            let ty = if counts_trips && k == 0 { Type::I64 } else { self.ty(value) };
            let role = self[value].role;
            self.add_result(inst, ty, role);
        }
        self[inst].results.clone()
    }

    pub fn if_else(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Vec<Value>,
        otherwise: impl FnOnce(&mut Self) -> Vec<Value>,
    ) -> Values {
        let regions = [self.new_region(), self.new_region()];
        self.func[regions[0]].yields = self.within(regions[0], then);
        self.func[regions[1]].yields = self.within(regions[1], otherwise);
        self.control(Op::If, &[condition], &regions)
    }

    pub fn when(&mut self, condition: Value, then: impl FnOnce(&mut Self)) {
        let then = |b: &mut Self| {
            then(b);
            Vec::new()
        };
        self.if_else(condition, then, |_| Vec::new());
    }

    /// A new loop body, and its index.
    pub fn new_body(&mut self) -> (Region, Value) {
        let body = self.new_region();
        (body, self.add_param(body, Type::I64, Role::Primal))
    }

    /// Repeats `body`, which takes the index.
    pub fn repeat(&mut self, count: Value, body: impl FnOnce(&mut Self, Value)) {
        let (region, index) = self.new_body();
        self.within(region, |b| body(b, index));
        self.control(Op::For, &[count], &[region]);
    }

    /// Adds `start` to the index of a finished loop. Gives the count from zero.
    pub fn start_at(&mut self, inst: Inst, start: Value) -> Value {
        self.reindex(inst, |b, count| b.arith(IntOp::Add, Wrap::NSW | Wrap::NUW, start, count))
    }

    /// Replaces the index of a finished loop by a function of the count from zero, and gives that count.
    pub fn reindex(&mut self, inst: Inst, index: impl FnOnce(&mut Self, Value) -> Value) -> Value {
        let (outer, body) = (self.region, self[inst].regions[0]);
        let (insts, count) = (self.reopen(body), self.add_param(body, Type::I64, Role::Primal));
        let (old, index) = (self[body].params.swap_remove(0), index(self, count));
        self.keep_all(insts);
        self.substitute(body, &[(old, index)].into_iter().collect());
        self.region = outer;
        count
    }

    /// Makes a finished loop carry one more value, whose `next` the caller pushes on the yields.
    pub fn carry(&mut self, inst: Inst, initial: Value) -> (Value, Value) {
        let body = self[inst].regions[0];
        self[inst].args.push(initial);
        (self.param_like(body, initial), self.result_like(inst, initial))
    }
}

/// Constants and arithmetic.
impl Builder<'_> {
    pub fn int(&mut self, ty: Type, number: i64) -> Value {
        let unused = 64u32.saturating_sub(ty.element().bits());
        self.constant(ty, Const::Int(number << unused >> unused), Role::Primal)
    }

    pub fn index(&mut self, number: u64) -> Value {
        self.int(Type::I64, number as i64)
    }

    pub fn bool(&mut self, truth: bool) -> Value {
        self.int(Type::BOOL, truth.into())
    }

    pub fn float(&mut self, ty: Type, number: f64) -> Value {
        self.constant(ty, Const::Float(number.to_bits()), Role::Primal)
    }

    pub fn zero_as(&mut self, ty: Type, role: Role) -> Value {
        self.constant(ty, if ty.is_float() { Const::Float(0) } else { Const::Int(0) }, role)
    }

    pub fn zero(&mut self, ty: Type) -> Value {
        self.zero_as(ty, Role::Primal)
    }

    pub fn zero_like(&mut self, value: Value) -> Value {
        self.zero_as(self.ty(value), self[value].role)
    }

    pub fn arith(&mut self, op: IntOp, wrap: Wrap, a: Value, b: Value) -> Value {
        use IntOp::*;
        let ty = self.ty(a);
        let narrow = ty.element().bits() <= 64;
        match (op, self.as_int(a), self.as_int(b)) {
            (Add, Some(x), Some(y)) if narrow => self.int(ty, x.wrapping_add(y)),
            (Sub, Some(x), Some(y)) if narrow => self.int(ty, x.wrapping_sub(y)),
            (Mul, Some(x), Some(y)) if narrow => self.int(ty, x.wrapping_mul(y)),
            (UDiv, Some(x @ 0..), Some(y @ 1..)) => self.int(ty, x / y),
            (Add | Sub | Or | Xor | Shl | LShr, _, Some(0)) | (And, _, Some(-1)) => a,
            (Mul | UDiv, _, Some(1)) | (Mul | And, Some(0), _) => a,
            (Add | Or | Xor, Some(0), _)
            | (And, Some(-1), _)
            | (Mul, Some(1), _)
            | (Mul | And, _, Some(0)) => b,
            _ => self.value(Op::Int(op, wrap), &[a, b], ty),
        }
    }

    /// Integer arithmetic that may wrap.
    pub fn wrapping(&mut self, op: IntOp, a: Value, b: Value) -> Value {
        self.arith(op, Wrap::empty(), a, b)
    }

    /// The product of an index and a size.
    pub fn times(&mut self, index: Value, size: u64) -> Value {
        let size = self.int(self.ty(index), size as i64);
        self.arith(IntOp::Mul, Wrap::NSW, index, size)
    }

    /// The index that lies as far from the end of `count` as this one does from the start.
    pub fn counted_down(&mut self, index: Value, count: Value) -> Value {
        let one = self.index(1);
        let last = self.wrapping(IntOp::Sub, count, one);
        self.wrapping(IntOp::Sub, last, index)
    }

    /// The lesser of two unsigned integers.
    pub fn least(&mut self, a: Value, b: Value) -> Value {
        let is_less = self.compare(Predicate::LT, a, b);
        self.select(is_less, a, b)
    }

    pub fn not(&mut self, truth: Value) -> Value {
        let ones = self.int(self.ty(truth), -1);
        match self.made_by(truth) {
            Some((Op::Int(IntOp::Xor, _), &[inner, mask])) if mask == ones => inner,
            _ => self.wrapping(IntOp::Xor, truth, ones),
        }
    }

    pub fn likely(&mut self, truth: Value) -> Value {
        self.value(Op::Likely, &[truth], Type::BOOL)
    }

    pub fn all(&mut self, truths: impl IntoIterator<Item = Value>) -> Value {
        truths.into_iter().fold(self.bool(true), |all, truth| self.wrapping(IntOp::And, all, truth))
    }

    pub fn compare(&mut self, predicate: Predicate, a: Value, b: Value) -> Value {
        let ty = self.ty(a).of(Scalar::Int(1));
        self.value(Op::Compare(predicate), &[a, b], ty)
    }

    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        let same_shape = self.ty(condition) == self.ty(a) && !self.is_linear(a);
        match (self.as_int(condition), self.as_int(a), self.as_int(b)) {
            _ if a == b => a,
            (Some(0), ..) => b,
            (Some(_), ..) => a,
            (_, Some(-1), Some(0)) if same_shape => condition,
            (_, Some(0), Some(-1)) if same_shape => self.not(condition),
            _ => self.value(Op::Select, &[condition, a, b], self.ty(a)),
        }
    }

    pub fn cast(&mut self, cast: Cast, value: Value, to: Type) -> Value {
        match (cast, self.as_int(value)) {
            _ if self.ty(value) == to => value,
            _ if self.is_zero(value) && cast != Cast::AddrSpace => self.zero_as(to, self[value].role),
            (Cast::Trunc | Cast::SExt, Some(number)) => self.int(to, number),
            _ => self.value(Op::Cast(cast), &[value], to),
        }
    }

    /// Truncates an integer, or widens it in the given way.
    pub fn resize(&mut self, value: Value, to: Type, widen: Cast) -> Value {
        self.cast(if to.bits() < self.ty(value).bits() { Cast::Trunc } else { widen }, value, to)
    }

    pub fn offset(&mut self, base: Value, bytes: Value, in_bounds: bool) -> Value {
        let ty = Type { lanes: self.ty(base).lanes.or(self.ty(bytes).lanes), ..self.ty(base) };
        if self.is_zero(bytes) && ty == self.ty(base) {
            return base;
        }
        self.value(Op::Offset { in_bounds }, &[base, bytes], ty)
    }

    pub fn offset_by(&mut self, base: Value, bytes: u64) -> Value {
        let bytes = self.index(bytes);
        self.offset(base, bytes, true)
    }

    /// Arithmetic on partials, tangents or adjoints.
    pub fn math(&mut self, math: Math, args: &[Value]) -> Value {
        let ty = self.ty(*args.iter().find(|&&arg| self.ty(arg).is_float()).expect("a float operand"));
        let exact = matches!(ty.as_float(), Some(Float::Single | Float::Double));
        let numbers: Option<Vec<f64>> = args.iter().map(|&arg| self.as_float(arg)).collect();
        match (math, numbers.as_deref()) {
            (Math::Neg, Some(&[a])) if !self.is_linear(args[0]) => self.float(ty, -a),
            (Math::Div, Some(&[a, b])) if exact => self.float(ty, a / b),
            _ => self.value(Op::Math(math, FastMath::DERIVATIVE), args, ty),
        }
    }

    /// A factor times a tangent or an adjoint, where zero times anything is zero.
    pub fn scale(&mut self, factor: Value, linear: Value) -> Value {
        let ty = self.ty(linear);
        if let Some((Op::Select, &[condition, a, b])) = self.made_by(factor)
            && self.as_float(a).is_some()
            && self.as_float(b).is_some()
        {
            let (a, b) = (self.scale(a, linear), self.scale(b, linear));
            return self.select(condition, a, b);
        }
        match self.as_float(factor) {
            Some(0.0) => self.zero_like(linear),
            Some(1.0) => linear,
            Some(-1.0) => self.math(Math::Neg, &[linear]),
            _ => self.value(Op::Scale, &[factor, linear], ty),
        }
    }

    /// The sum of two tangents or adjoints whose bits hold floats of the given kind.
    pub fn add(&mut self, a: Value, b: Value, lanes: Option<Float>) -> Value {
        let ty = self.ty(a);
        match () {
            _ if self.is_zero(a) => b,
            _ if self.is_zero(b) => a,
            _ if lanes.is_some() && lanes == ty.as_float() => self.math(Math::Add, &[a, b]),
            _ => self.value(Op::Merge(lanes.filter(|&kind| ty.as_lanes_of(kind).is_some())), &[a, b], ty),
        }
    }
}

/// Memory.
impl Builder<'_> {
    pub fn load(&mut self, from: Value, ty: Type, role: Role, access: Access, place: &Place) -> Value {
        let inst = self.inst(Op::Load(access), &[from], &[]);
        self[inst].reads = place.clone();
        self[inst].linear = role != Role::Primal;
        self.add_result(inst, ty, role)
    }

    /// Appends an instruction that writes memory and has no result.
    pub fn write(&mut self, op: Op, args: &[Value], place: &Place) -> Inst {
        let inst = self.inst(op, args, &[]);
        self[inst].writes = place.clone();
        inst
    }

    pub fn store(&mut self, to: Value, value: Value, access: Access, place: &Place) {
        self.write(Op::Store(access), &[to, value], place);
    }

    /// Zeroes memory. With a linear role, that is an operation on tangents.
    pub fn clear(&mut self, to: Value, bytes: Value, role: Role, access: Access, place: &Place) {
        let zero = self.zero_as(Type::BYTE, role);
        self.write(Op::Fill(access), &[to, zero, bytes], place);
    }

    /// Copies `from` to `to`, each a pointer with its place.
    pub fn copy(&mut self, op: Op, to: (Value, &Place), from: (Value, &Place), bytes: Value) -> Inst {
        let inst = self.write(op, &[to.0, from.0, bytes], to.1);
        self[inst].reads = from.1.clone();
        inst
    }

    pub fn alloc(&mut self, storage: Storage, bytes: Value) -> Value {
        self.value(Op::Alloc(storage), &[bytes], Type::PTR)
    }
}
