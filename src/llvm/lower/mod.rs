//! Lowers a program to functions of the module that it was lifted from. It decides nothing.

mod aliasing;
mod arithmetic;
mod cold;
mod control;
mod entry;
mod gpu;
mod hints;
mod maths;
mod memory;
mod spaces;
mod steps;

use cranelift_entity::SecondaryMap;
use llvm_sys::core::*;
use rustc_hash::FxHashMap;

use self::aliasing::Tags;
use self::cold::ColdCode;
pub use self::entry::lower;
pub use self::maths::VECTOR_VARIANTS;
use super::bridge::{Bridge, lower_type};
use super::cuda;
use super::emit::Emitter;
use super::raw::{Linkage, Mod, Slot, Ty, Val};
use crate::ir::*;
use crate::passes::Purpose;

/// What is shared by the functions of a program while they are lowered.
struct Shared<'a> {
    program: &'a Program,
    bridge: &'a Bridge,
    module: Mod,
    /// The name of the derivative, which its parts extend.
    name: &'a str,
    purpose: Purpose,
    tags: Tags,
    funcs: FxHashMap<FuncId, Val>,
    pending: Vec<FuncId>,
    /// Shadows and tables.
    shadows: FxHashMap<Symbol, Val>,
    texts: FxHashMap<String, Val>,
    access_group: Option<Val>,
    uses_tape: bool,
    /// Whether the program is so large that unrolling its loops would be slow to compile.
    is_large: bool,
}

/// Lowers one function.
struct Lowerer<'s, 'a> {
    shared: &'s mut Shared<'a>,
    func: &'a Func,
    emit: Emitter,
    values: SecondaryMap<Value, Option<Val>>,
    cold: ColdCode,
}

/// Makes a function compile as another does: for the same processor, with the same protections.
pub(super) fn inherit(function: Val, from: Val) {
    function.copy_attributes(from, Slot::Function);
    for name in ["memory", "speculatable", "willreturn", "norecurse", "nofree", "nosync", "noreturn", "cold"]
    {
        function.remove_attribute(Slot::Function, name);
    }
    for name in ["allocsize", "allockind", "alwaysinline", "inlinehint", "noinline"] {
        function.remove_attribute(Slot::Function, name);
    }
    for key in ["llgrad.launched", "alloc-family", "min-legal-vector-width", "function-inline-threshold"] {
        function.remove_string_attribute(key);
    }
}

impl Shared<'_> {
    fn types(&self, func: &Func, values: &[Value]) -> Vec<Ty> {
        values.iter().map(|&value| lower_type(self.module, func.ty(value))).collect()
    }

    /// The function for an id, whose body is lowered in due course.
    fn function(&mut self, id: FuncId) -> Val {
        if let Some(&function) = self.funcs.get(&id) {
            return function;
        }
        let func = &self.program.funcs[id];
        let results = self.types(func, func.returns());
        let result = if results.is_empty() { self.module.void() } else { self.module.tuple(&results) };
        let ty = Ty::function(result, &self.types(func, func.params()));
        let function = self.module.add_function(&format!("{}.{}", self.name, func.name), ty);
        function.set_linkage(Linkage::LLVMInternalLinkage);
        inherit(function, self.bridge.value(func.origin));
        function.set_kernel(func.runs == Runs::Kernel && id != Program::ROOT);
        self.funcs.insert(id, function);
        self.pending.push(id);
        function
    }

    /// Calls a function of the support code, which needs a scope of the tape.
    fn support(&mut self, emit: &Emitter, name: &str, result: Ty, args: &[Val]) -> Val {
        self.uses_tape = true;
        let call = emit.call_named(name, result, args);
        call.callee().add_attribute(Slot::Function, "nounwind", 0);
        call
    }

    fn lower_pending(&mut self) {
        while let Some(id) = self.pending.pop() {
            let (function, func, emit) =
                (self.funcs[&id], &self.program.funcs[id], Emitter::new(self.module));
            emit.at_end(function.append_block());
            let mut lowerer =
                Lowerer { shared: self, func, emit, values: SecondaryMap::new(), cold: ColdCode::default() };
            lowerer.bind(func.params(), function.params());
            let results = lowerer.region(Func::BODY);
            lowerer.emit.ret(&results);
            lowerer.finish_cold_code();
        }
    }

    fn global(&mut self, symbol: Symbol) -> Val {
        let data = &self.program.symbols[symbol];
        if let SymbolKind::Table(bytes) = &data.kind {
            return *self.shadows.entry(symbol).or_insert_with(|| self.module.add_table(&data.name, bytes));
        }
        let SymbolKind::Shadow(primal) = data.kind else { return self.bridge.globals[symbol] };
        let primal = self.bridge.globals[primal];
        *self.shadows.entry(symbol).or_insert_with(|| {
            // Adjoints are written, so those of a GPU's constants lie in its global memory.
            let shadow = match primal.home() {
                Home::Host => self.module.add_variable(&data.name, primal.value_type().zero()),
                Home::Device => self.module.add_variable_in(1, &data.name, primal.value_type().zero()),
                Home::Shared => {
                    let words = self.module.size_of(primal.value_type()).div_ceil(4);
                    self.module.add_variable_in(
                        cuda::SHARED,
                        &data.name,
                        self.module.int(32).array(words).poison(),
                    )
                }
            };
            shadow.set_alignment(primal.alignment().max(16));
            unsafe { LLVMSetThreadLocal(shadow.0, LLVMIsThreadLocal(primal.0)) };
            shadow
        })
    }
}

impl Lowerer<'_, '_> {
    fn ty(&self, ty: Type) -> Ty {
        lower_type(self.shared.module, ty)
    }

    fn bind(&mut self, values: &[Value], lowered: impl IntoIterator<Item = Val>) {
        values.iter().zip(lowered).for_each(|(&value, lowered)| self.values[value] = Some(lowered));
    }

    /// An integer in every lane.
    fn splat(&self, ty: Type, number: i64) -> Val {
        let lane = self.ty(ty.element()).const_int(number);
        ty.lanes.map_or(lane, |lanes| {
            Val(unsafe { LLVMConstVector(vec![lane.0; lanes as usize].as_mut_ptr(), lanes) })
        })
    }

    fn value(&mut self, value: Value) -> Val {
        let ty = self.ty(self.func.ty(value));
        match self.func.as_const(value) {
            None => self.values[value].expect("a value is defined before it is used"),
            Some(Const::Int(0)) => ty.zero(),
            Some(Const::Int(number)) => self.splat(self.func.ty(value), number),
            Some(Const::Float(bits)) => ty.const_float(f64::from_bits(bits)),
            Some(Const::Address(symbol)) => self.address(symbol),
            Some(Const::Foreign(handle)) => self.shared.bridge.value(handle),
        }
    }

    fn all(&mut self, values: &[Value]) -> Vec<Val> {
        values.iter().map(|&value| self.value(value)).collect()
    }

    /// Lowers a region whose parameters are bound, and gives what it yields.
    fn region(&mut self, region: Region) -> Vec<Val> {
        let func = self.func;
        for &inst in &func[region].insts {
            let data = &func[inst];
            let args = self.all(&data.args);
            let results = match &data.op {
                Op::If => self.branch(data, args[0]),
                Op::For | Op::While => self.repeat(inst, &args),
                Op::Call { callee, .. } => self.call(data, *callee, &args),
                Op::Opaque { handle, effect } => {
                    self.shared.uses_tape |= *effect == Effect::TapeScope;
                    self.clone_of(data, *handle, &args)
                }
                Op::Exit { cold, .. } => {
                    self.exit(*cold, &args);
                    Vec::new()
                }
                Op::Stop(fault) => {
                    self.stop(*fault, self.shared.program.location(data.loc));
                    self.emit.at_end(self.emit.new_block());
                    Vec::new()
                }
                Op::Load(_) | Op::Store(_) | Op::Accumulate(..) | Op::Copy { .. } | Op::Fill(_) => {
                    self.access(data, &args).into_iter().collect()
                }
                Op::Alloc(storage) => vec![self.alloc(data, *storage, &args)],
                Op::Free(release) => {
                    self.free(*release, &args);
                    Vec::new()
                }
                Op::Side => vec![self.side_shadow(args[0], args[1])],
                Op::IsPlanar => vec![self.in_spaces("llgrad_is_planar", self.ty(Type::BOOL), &args)],
                Op::Plane(plane) => {
                    let args = [args[0], self.splat(Type::I64, *plane as i64)];
                    vec![self.in_spaces("llgrad_plane", self.ty(Type::PTR), &args)]
                }
                Op::Tape(service) => vec![self.service(data, *service, &args)],
                Op::Gpu(operation) => vec![self.gpu(data, *operation, &args)],
                Op::Pullback(_) => unreachable!("transposing leaves none"),
                Op::Undo(_) => Vec::new(),
                Op::Prefetch => vec![self.prefetch(args[0])],
                Op::Capacity => vec![self.emit.call_named("malloc_usable_size", self.ty(Type::I64), &args)],
                Op::Int(..)
                | Op::Compare(_)
                | Op::Cast(_)
                | Op::Math(..)
                | Op::Scale
                | Op::Merge(_)
                | Op::Vanish
                | Op::Spoil
                | Op::Unspoilt
                | Op::PlusZero
                | Op::Whole
                | Op::Select
                | Op::Freeze
                | Op::Likely
                | Op::Extract
                | Op::Insert
                | Op::Shuffle(_)
                | Op::Offset { .. } => {
                    vec![self.compute(data, &args)]
                }
            };
            self.bind(&data.results, results);
        }
        self.all(&func[region].yields)
    }
}
