//! Lowers accesses to memory, and its allocation.

use llvm_sys::LLVMAtomicOrdering;
use llvm_sys::core::*;

use super::Lowerer;
use crate::analysis::affine::Affine;
use crate::ir::*;
use crate::llvm::raw::{NO_NAME, Opcode, Slot, Ty, Val};
use crate::passes::Purpose;

impl Lowerer<'_, '_> {
    fn annotate(&self, inst: Val, access: Access, place: &Place) -> Val {
        inst.set_alignment(access.align);
        unsafe {
            LLVMSetVolatile(inst.0, access.volatile.into());
            // Safety: the number came from LLVM.
            LLVMSetOrdering(inst.0, std::mem::transmute::<u32, LLVMAtomicOrdering>(access.ordering.into()));
        }
        // The derivative of a device function is inlined, and its tags would outlive it.
        if self.shared.purpose == Purpose::Final
            && self.shared.program.funcs[Program::ROOT].runs != Runs::Device
        {
            self.shared.tags.apply(inst, place);
        }
        inst
    }

    pub(super) fn access(&mut self, data: &InstData, args: &[Val]) -> Option<Val> {
        let (raw, to) = (self.emit.raw, args[0]);
        match data.op {
            Op::Load(access) => {
                let load = self.emit.load(self.ty(self.func.ty(data.results[0])), args[0]);
                return Some(self.annotate(load, access, &data.reads));
            }
            Op::Store(Access { done: true, .. }) => {}
            Op::Store(access) => _ = self.annotate(self.emit.store(args[1], to), access, &data.writes),
            Op::Accumulate(access, lanes) => self.accumulate(data, access, lanes, to, args[1]),
            Op::Copy { access, .. } if access.anywhere => {
                _ = self.on_host("copy", self.shared.module.void(), args)
            }
            Op::Fill(access) if access.anywhere => {
                let byte = self.emit.cast(Opcode::LLVMZExt, args[1], self.ty(Type::I32));
                self.on_host("fill", self.shared.module.void(), &[to, byte, args[2]]);
            }
            Op::Copy { access, may_overlap } => {
                let build = if may_overlap { LLVMBuildMemMove } else { LLVMBuildMemCpy };
                let copy = Val(unsafe { build(raw, to.0, access.align, args[1].0, access.align, args[2].0) });
                // After a fill of the target alone, LLVM 22 drops a move of bytes down onto it.
                let [target, source] = [0, 1].map(|k| Affine::of(self.func, data.args[k]));
                if may_overlap && source.beyond(&target) > Some(0) && self.shared.purpose == Purpose::Final {
                    copy.set_operand(3, self.ty(Type::BOOL).const_int(-1));
                }
            }
            Op::Fill(access) => _ = unsafe { LLVMBuildMemSet(raw, to.0, args[1].0, args[2].0, access.align) },
            _ => unreachable!("{:?} is no access", data.op),
        }
        None
    }

    fn accumulate(&mut self, data: &InstData, access: Access, lanes: Option<Float>, to: Val, addend: Val) {
        let ty = self.func.ty(data.args[1]);
        if access.rivals != Rivals::None {
            return self.add_with_rivals(data, access.rivals, to, addend);
        }
        let old = self.annotate(self.emit.load(addend.ty(), to), access, &data.writes);
        let sum = self.merge(ty, lanes, old, addend, data.loc);
        self.annotate(self.emit.store(sum, to), access, &data.writes);
    }

    pub(super) fn prefetch(&self, address: Val) -> Val {
        let [read, nearest, data] = [0, 3, 1].map(|number| self.shared.module.int(32).const_int(number));
        self.emit.intrinsic("prefetch", &[address.ty()], &[address, read, nearest, data])
    }

    pub(super) fn alloc(&mut self, data: &InstData, storage: Storage, args: &[Val]) -> Val {
        let module = self.shared.module;
        match storage {
            Storage::Heap { call, .. } => self.clone_of(data, call, args)[0],
            Storage::Stack { align } => {
                let slot = match args[0].as_int() {
                    Some(size) if self.func.loops_around(data.parent).next().is_none() => {
                        self.emit.slot(Ty(unsafe { LLVMArrayType2(module.int(8).0, size as u64) }))
                    }
                    _ => Val(unsafe {
                        LLVMBuildArrayAlloca(self.emit.raw, module.int(8).0, args[0].0, NO_NAME)
                    }),
                };
                slot.set_alignment(align);
                slot
            }
            Storage::Tape { align } => {
                let outermost =
                    self.func.loops_around(data.parent).last().and_then(|body| self.func[body].owner);
                let place = self.name_of_place(outermost.map_or(data.loc, |owner| self.func[owner].loc));
                self.fresh("llgrad_tape_alloc", &[args[0], module.int(64).const_int(align.into()), place])
            }
            Storage::Scoped => self.fresh("llgrad_scoped_alloc", args),
            Storage::Planar => self.in_spaces("llgrad_planar_alloc", module.ptr(), args),
        }
    }

    pub(super) fn support(&mut self, name: &str, result: Ty, args: &[Val]) -> Val {
        self.shared.support(&self.emit, name, result, args)
    }

    /// Calls one of our allocators.
    fn fresh(&mut self, name: &str, args: &[Val]) -> Val {
        /// LLVM's encoding of `memory(inaccessiblemem: readwrite)`.
        const OWN_MEMORY_ONLY: u64 = 3 << 2;
        let call = self.support(name, self.shared.module.ptr(), args);
        call.callee().add_attribute(Slot::Return, "noalias", 0);
        call.callee().add_attribute(Slot::Function, "memory", OWN_MEMORY_ONLY);
        call
    }

    pub(super) fn free(&mut self, release: Release, args: &[Val]) {
        let (void, zero) = (self.shared.module.void(), self.ty(Type::I64).zero());
        match release {
            Release::Now(symbol) => {
                let deallocator = self.shared.global(symbol);
                let call = self.emit.call(deallocator, args);
                unsafe { LLVMSetInstructionCallConv(call.0, LLVMGetFunctionCallConv(deallocator.0)) };
                if deallocator.has_attribute(Slot::Function, "nobuiltin") {
                    call.add_attribute(Slot::Function, "builtin", 0);
                }
            }
            Release::Deferred(symbol) | Release::Pooled(symbol) => {
                let word = |index: usize| {
                    args.get(index).copied().filter(|arg| arg.ty() == zero.ty()).unwrap_or(zero)
                };
                let args = [self.shared.global(symbol), args[0], word(1), word(2)];
                self.support(
                    if release == Release::Pooled(symbol) { "llgrad_recycle" } else { "llgrad_defer" },
                    void,
                    &args,
                );
            }
            Release::Planar => _ = self.in_spaces("llgrad_planar_free", void, args),
            Release::Scoped => _ = self.support("llgrad_scoped_free", void, args),
        }
    }
}
