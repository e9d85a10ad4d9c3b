//! What consecutive instructions do, apart from the values that they do it to.

use rustc_hash::FxHashMap;

use crate::ir::*;

/// Code with the same tokens can be run by the same instructions.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Token<'f> {
    Op(&'f Op),
    Call(FuncId),
    /// Whether the instruction is linear, and has places that it reads and that it writes.
    Traits([bool; 3]),
    /// The location in a message that the instruction may stop with.
    At(u32),
    /// A parameter or a result, and whether it is an output.
    Definition(Type, Role, bool),
    /// The first use of an operand, and whether it is a number.
    Operand(Type, Role, bool),
    /// A use of the value that an earlier token brought.
    Again(usize),
    Constant(Value),
    Yields,
}

/// Where a value is used.
#[derive(Clone, Copy)]
pub enum Site {
    Arg(Inst, usize),
    Yield(Region, usize),
}

/// The values in which pieces of code with one shape differ.
#[derive(Default)]
pub struct Ports {
    /// What comes from outside, numbers included.
    pub operands: Vec<Value>,
    /// What is used later.
    pub outputs: Vec<Value>,
}

/// The last code that was read. It keeps its buffers.
pub struct Shape<'f> {
    func: &'f Func,
    pub tokens: Vec<Token<'f>>,
    pub ports: Ports,
    /// Each use of an operand, with its index.
    pub sites: Vec<(Site, usize)>,
    /// The token that brought each value, and its index if it is an operand.
    known: FxHashMap<Value, (usize, Option<usize>)>,
}

impl<'f> Shape<'f> {
    pub fn new(func: &'f Func) -> Self {
        let (tokens, ports, sites, known) = Default::default();
        Self { func, tokens, ports, sites, known }
    }

    pub fn read(&mut self, insts: &[Inst], is_output: &impl Fn(Value) -> bool) {
        self.tokens.clear();
        self.ports.operands.clear();
        self.ports.outputs.clear();
        self.sites.clear();
        self.known.clear();
        insts.iter().for_each(|&inst| self.inst(inst, is_output));
    }

    fn inst(&mut self, inst: Inst, is_output: &impl Fn(Value) -> bool) {
        let (func, data) = (self.func, &self.func[inst]);
        self.tokens.push(match data.op {
            Op::Call { callee, .. } => Token::Call(callee),
            _ => Token::Op(&data.op),
        });
        self.tokens.push(Token::Traits([data.linear, data.reads.is_empty(), data.writes.is_empty()]));
        self.tokens.extend((!is_silent(&data.op)).then_some(Token::At(data.loc.0)));
        for (position, &arg) in data.args.iter().enumerate() {
            self.used(arg, Site::Arg(inst, position), takes_any_number(&data.op));
        }
        for &region in &data.regions {
            func[region].params.iter().for_each(|&param| self.defined(param, false));
            func[region].insts.iter().for_each(|&inner| self.inst(inner, is_output));
            self.tokens.push(Token::Yields);
            for (position, &value) in func[region].yields.iter().enumerate() {
                self.used(value, Site::Yield(region, position), true);
            }
            self.tokens.push(Token::Yields);
        }
        data.results.iter().for_each(|&result| self.defined(result, is_output(result)));
    }

    fn defined(&mut self, value: Value, is_output: bool) {
        self.known.insert(value, (self.tokens.len(), None));
        self.tokens.push(Token::Definition(self.func.ty(value), self.func[value].role, is_output));
        self.ports.outputs.extend(is_output.then_some(value));
    }

    fn used(&mut self, value: Value, site: Site, may_vary: bool) {
        if let Some(&(token, operand)) = self.known.get(&value) {
            self.sites.extend(operand.map(|index| (site, index)));
            return self.tokens.push(Token::Again(token));
        }
        let is_number = number(self.func, value).is_some();
        match self.func.as_const(value) {
            None => {}
            Some(Const::Address(_)) if may_vary => {}
            Some(_) if may_vary && is_number => {}
            Some(_) => return self.tokens.push(Token::Constant(value)),
        }
        let index = self.ports.operands.len();
        if self.func.as_const(value).is_none() {
            self.known.insert(value, (self.tokens.len(), Some(index)));
        }
        self.tokens.push(Token::Operand(self.func.ty(value), self.func[value].role, is_number));
        self.ports.operands.push(value);
        self.sites.push((site, index));
    }
}

/// The bits of a constant that a table can hold.
pub fn number(func: &Func, value: Value) -> Option<u64> {
    match (func.as_const(value)?, func.ty(value)) {
        (Const::Float(bits), ty) if ty == Type::float(Float::Double) => Some(bits),
        (Const::Float(bits), ty) if ty == Type::float(Float::Single) && !f64::from_bits(bits).is_nan() => {
            Some((f64::from_bits(bits) as f32).to_bits().into())
        }
        (Const::Int(number), Type::I32 | Type::I64) => Some(number as u64),
        _ => None,
    }
}

/// Whether LLVM does the same with a variable as with a constant. `pow(x, 2)`, for one, is another routine.
fn takes_any_number(op: &Op) -> bool {
    use Math::*;
    matches!(
        op,
        Op::Math(Add | Sub | Mul | Div | Fma | MulAdd, _)
            | Op::Int(IntOp::Add | IntOp::Sub, _)
            | Op::Scale
            | Op::Compare(_)
            | Op::Select
            | Op::Offset { .. }
            | Op::Load(_)
            | Op::Store(_)
            | Op::Accumulate(..)
            | Op::Call { .. }
            | Op::For
    )
}

/// Whether an operation is sure never to report its location.
fn is_silent(op: &Op) -> bool {
    match op {
        Op::Merge(lanes) | Op::Accumulate(_, lanes) => lanes.is_some(),
        Op::Load(_) | Op::Store(_) | Op::Copy { .. } | Op::Fill(_) | Op::Undo(_) | Op::Call { .. } => true,
        Op::Alloc(Storage::Stack { .. } | Storage::Tape { .. }) | Op::If | Op::For | Op::While => true,
        _ => op.is_pure(),
    }
}
