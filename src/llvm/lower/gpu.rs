//! Lowers the operations of a GPU, and those of the host that drives one.

use llvm_sys::core::*;
use llvm_sys::{LLVMAtomicOrdering, LLVMAtomicRMWBinOp};

use super::{Lowerer, Shared};
use crate::ir::*;
use crate::llvm::raw::{Opcode, Ty, Val};
use crate::refusal::{DEVICE_SUFFIX, Location};

fn ptx_name(shuffle: Shuffle) -> &'static str {
    match shuffle {
        Shuffle::Up => "up",
        Shuffle::Down => "down",
        Shuffle::Xor => "bfly",
        Shuffle::Index => "idx",
    }
}

impl Shared<'_> {
    /// Whether a kernel needs a shadow beside the shared memory that its launch gives it.
    pub(super) fn doubles_shared_memory(&self, kernel: FuncId) -> bool {
        let program = self.program;
        let inside = program.insts_from(kernel, &program.funcs[kernel][Func::BODY].insts, |_| true);
        let used =
            inside.into_iter().flat_map(|site| program[site].args.iter().map(move |&arg| (site.0, arg)));
        used.filter_map(|(id, arg)| program.funcs[id].as_symbol(arg))
            .any(|symbol| self.launched_shadow(symbol).is_some())
    }

    /// The variable of which a symbol is the shadow, if its size comes from the launch.
    fn launched_shadow(&self, symbol: Symbol) -> Option<Symbol> {
        let SymbolKind::Shadow(primal) = self.program.symbols[symbol].kind else { return None };
        matches!(self.program.symbols[primal].kind, SymbolKind::Variable { size: 0, home: Home::Shared, .. })
            .then_some(primal)
    }
}

impl Lowerer<'_, '_> {
    pub(super) fn is_on_device(&self) -> bool {
        self.func.runs != Runs::Host
    }

    fn nvvm(&self, name: &str, result: Ty, args: &[Val]) -> Val {
        self.emit.call_named(&format!("llvm.nvvm.{name}"), result, args)
    }

    /// Calls the support code that runs on the device.
    pub(super) fn on_device(&self, name: &str, result: Ty, args: &[Val]) -> Val {
        self.emit.call_named(&format!("llgrad_gpu_{name}{DEVICE_SUFFIX}"), result, args)
    }

    pub(super) fn on_host(&mut self, name: &str, result: Ty, args: &[Val]) -> Val {
        self.support(&format!("llgrad_cuda_{name}"), result, args)
    }

    /// The address of a global, which differs between the host and the device.
    pub(super) fn address(&mut self, symbol: Symbol) -> Val {
        let ptr = self.shared.module.ptr();
        if let Some(primal) = self.shared.launched_shadow(symbol) {
            let start = self.shared.global(primal).as_generic();
            return self.on_device("shared_shadow", ptr, &[start]);
        }
        let global = self.shared.global(symbol);
        match global.ty().address_space() {
            0 => global,
            _ if self.is_on_device() => global.as_generic(),
            _ => self.on_host("address", ptr, &[global.as_generic()]),
        }
    }

    pub(super) fn gpu(&mut self, data: &InstData, operation: Gpu, args: &[Val]) -> Val {
        let module = self.shared.module;
        let (void, int) = (module.void(), module.int(32));
        let result = data.results.first().map_or(void, |&result| self.ty(self.func.ty(result)));
        match operation {
            Gpu::Id(id, axis) => {
                let register = ["tid", "ctaid", "ntid", "nctaid"][id as usize];
                self.nvvm(&format!("read.ptx.sreg.{register}.{}", char::from(b'x' + axis)), int, &[])
            }
            Gpu::Configure => args[0],
            Gpu::Wait(Wait::Block) => self.nvvm("barrier.cta.sync.aligned.all", void, &[int.zero()]),
            Gpu::Wait(Wait::Warp) => self.nvvm("bar.warp.sync", void, args),
            Gpu::Wait(Wait::Meet) => self.on_device("meet", void, args),
            Gpu::Wait(Wait::Stay) => {
                let has_changed = self.on_device("stay", module.int(1), args);
                self.stop_if(has_changed, Fault::RaggedBarrier, data.loc);
                has_changed
            }
            Gpu::Shuffle(mode) => {
                let (ty, name) = (self.func.ty(data.args[1]), format!("shfl.sync.{}.i32", ptx_name(mode)));
                let words = Type { lanes: Some(ty.bits() / 32), ..Type::I32 };
                self.each_lane(args[1], ty, words, |this, word| {
                    this.nvvm(&name, int, &[args[0], word, args[2], args[3]])
                })
            }
            Gpu::Unshuffle(mode) => {
                let (ty, mode) = (self.func.ty(data.args[1]), int.const_int(mode as i64));
                let Some(floats) = self.whole_floats(data.args[1], args[1], data.loc) else {
                    return result.zero();
                };
                let name = format!("unshuffle_{}", floats.element());
                self.each_lane(args[1], ty, floats, |this, float| {
                    this.on_device(&name, float.ty(), &[mode, args[0], float, args[2], args[3]])
                })
            }
            Gpu::Quit => self.nvvm("exit", void, args),
            Gpu::Ballot => self.nvvm("vote.ballot.sync", int, args),
            Gpu::Take => {
                let ty = self.func.ty(data.results[0]);
                let (word, size) =
                    (self.ty(ty.element().as_ints()), module.int(64).const_int(ty.element().size() as i64));
                let next = std::cell::Cell::new(args[0]);
                self.each_lane(result.zero(), ty, ty.as_ints(), |this, _| {
                    let at = next.replace(this.emit.offset(next.get(), size));
                    this.atomic(LLVMAtomicRMWBinOp::LLVMAtomicRMWBinOpXchg, at, word.zero())
                })
            }
            Gpu::Clear => self.on_device("clear", void, args),
            Gpu::Launched => self.on_device("launched", result, args),
            Gpu::Present => self.on_device("present", result, args),
            Gpu::Rank => self.on_device("rank", result, args),
            Gpu::Advance => self.on_device("advance", result, args),
            Gpu::Move(_) => self.on_host("copy", void, args),
            Gpu::Fold(kind) => {
                let width = kind
                    .filter(|kind| matches!(kind, Float::Single | Float::Double))
                    .map_or(1, |kind| kind.bits() / 8);
                let ty = Ty::function(void, &[module.ptr(), module.ptr(), module.int(64), int]);
                let kernel = module.declare(&format!("llgrad_gpu_fold{DEVICE_SUFFIX}"), ty);
                self.on_host("fold", void, &[args, &[int.const_int(width.into()), kernel]].concat())
            }
            Gpu::Host(service) => {
                // C passes no truth value as a single bit.
                let widen = |&arg: &Val| {
                    if arg.ty() == module.int(1) { self.emit.cast(Opcode::LLVMZExt, arg, int) } else { arg }
                };
                let args: Vec<_> = args.iter().map(widen).collect();
                self.on_host(&format!("{service:?}").to_lowercase(), result, &args)
            }
        }
    }

    fn atomic(&self, update: LLVMAtomicRMWBinOp, at: Val, operand: Val) -> Val {
        let relaxed = LLVMAtomicOrdering::LLVMAtomicOrderingMonotonic;
        Val(unsafe { LLVMBuildAtomicRMW(self.emit.raw, update, at.0, operand.0, relaxed, 0) })
    }

    /// Applies an operation to each lane of a value, whose bits are taken as `lanes`.
    fn each_lane(&self, value: Val, ty: Type, lanes: Type, apply: impl Fn(&Self, Val) -> Val) -> Val {
        let lanes = Type { lanes: lanes.lanes.or(Some(1)), ..lanes };
        let whole = (0..lanes.lanes.unwrap_or(1)).fold(self.reinterpret(value, lanes), |vector, lane| {
            let index = self.ty(Type::I64).const_int(lane.into());
            self.emit.with_lane(vector, apply(self, self.emit.lane(vector, index)), index)
        });
        self.reinterpret(whole, ty)
    }

    /// The floats in a tangent, if a GPU can add them. Otherwise the program stops unless it is zero.
    fn whole_floats(&mut self, value: Value, lowered: Val, loc: Loc) -> Option<Type> {
        let ty = self.func.ty(value);
        let kind = self.func[value].role.lanes().or(ty.as_float());
        let floats = kind
            .filter(|kind| matches!(kind, Float::Single | Float::Double))
            .and_then(|kind| ty.as_lanes_of(kind));
        if floats.is_none() {
            self.stop_if(self.is_nonzero(lowered, ty), Fault::UnknownLanes, loc);
        }
        floats
    }

    pub(super) fn add_with_rivals(&mut self, data: &InstData, rivals: Rivals, to: Val, addend: Val) {
        let ty = self.func.ty(data.args[1]);
        let (floats, rivals) = match ty.as_float() {
            Some(Float::Half | Float::Brain) => (ty, Rivals::Any),
            _ if let Some(floats) = self.whole_floats(data.args[1], addend, data.loc) => (floats, rivals),
            _ => return,
        };
        let (addend, word) = (self.reinterpret(addend, floats), self.ty(Type::I64));
        for lane in 0..i64::from(floats.lanes.unwrap_or(1)) {
            let to = self.emit.offset(to, word.const_int(lane * floats.element().size() as i64));
            let part = floats.lanes.map_or(addend, |_| self.emit.lane(addend, word.const_int(lane)));
            if rivals == Rivals::Warp {
                let generic = self.emit.cast(Opcode::LLVMAddrSpaceCast, to, self.shared.module.ptr());
                self.on_device(
                    &format!("add_{}", floats.element()),
                    self.shared.module.void(),
                    &[generic, part],
                );
            } else {
                self.atomic(LLVMAtomicRMWBinOp::LLVMAtomicRMWBinOpFAdd, to, part);
            }
        }
    }

    /// The arguments go in a frame of equal slots, which the support code can keep for a replay.
    pub(super) fn launch(&mut self, data: &InstData, kernel: FuncId, args: &[Val]) {
        let (module, word) = (self.shared.module, self.ty(Type::I64));
        let stride = args.iter().map(|arg| module.size_of(arg.ty())).fold(8, u64::max).next_multiple_of(8);
        let frame = self.emit.slot(word.array(args.len() as u64 * stride / 8));
        for (position, &arg) in (0..).zip(args) {
            self.emit
                .store(arg, self.emit.offset(frame, word.const_int(position * stride as i64)))
                .set_alignment(8);
        }
        let numbers = [args.len() as i64, stride as i64, self.shared.doubles_shared_memory(kernel).into()];
        let names = [self.shared.function(kernel), frame, self.name_of_place(data.loc)];
        self.on_host(
            "launch",
            module.void(),
            &[names, numbers.map(|number| word.const_int(number))].concat(),
        );
    }

    /// Fails as an assertion does, which is how a kernel can say why it ends.
    pub(super) fn stop_on_device(&mut self, fault: Fault, at: &Location) {
        let module = self.shared.module;
        let (file, line) = at.source.as_ref().map_or(("", 0), |at| (&at.file, at.line));
        let texts =
            [format!("llgrad: {}", fault.message()), file.into(), crate::refusal::demangle(&at.function)];
        let [message, file, function] = texts.map(|text| self.text(text));
        let (line, one) = (module.int(32).const_int(line.into()), module.int(64).const_int(1));
        self.emit.call_named("__assertfail", module.void(), &[message, file, line, function, one]);
    }
}
