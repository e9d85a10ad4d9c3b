//! Lowers what keeps the tape: calls of the support code, and the steps of checkpointed loops.

use llvm_sys::core::*;

use super::{Lowerer, inherit};
use crate::ir::*;
use crate::llvm::emit::Emitter;
use crate::llvm::raw::{Linkage, NO_NAME, Ty, Val, c_string};

impl Lowerer<'_, '_> {
    pub(super) fn service(&mut self, data: &InstData, service: Service, args: &[Val]) -> Val {
        let result =
            data.results.first().map_or(self.shared.module.void(), |&result| self.ty(self.func.ty(result)));
        let place = (service == Service::Begin).then(|| self.name_of_place(data.loc));
        self.support(
            &format!("llgrad_{service:?}").to_lowercase(),
            result,
            &Vec::from_iter(place.into_iter().chain(args.iter().copied())),
        )
    }

    /// Where an instruction stands in the source, as text for a message.
    pub(super) fn name_of_place(&mut self, loc: Loc) -> Val {
        self.text(self.shared.program.location(loc).to_string())
    }

    pub(super) fn text(&mut self, text: String) -> Val {
        let make = |text: &String| {
            Val(unsafe { LLVMBuildGlobalString(self.emit.raw, c_string(text).as_ptr(), NO_NAME) })
        };
        *self.shared.texts.entry(text).or_insert_with_key(make)
    }

    /// Calls a step through a frame on the tape. A replay then runs the very same machine code, and so
    /// gives the same bits.
    pub(super) fn call_step(&mut self, step: Val, args: &[Val]) -> Vec<Val> {
        let module = self.shared.module;
        let leaves = module.leaves(step.value_type().result()).into_iter().map(|leaf| leaf.1);
        let types: Vec<_> =
            [module.ptr()].into_iter().chain(args.iter().map(|arg| arg.ty())).chain(leaves).collect();
        let offsets = types
            .iter()
            .scan(0, |end, &ty| Some(std::mem::replace(end, *end + module.size_of(ty).next_multiple_of(8))));
        let slots: Vec<_> = offsets.zip(types.iter().copied()).collect();
        let address = |emit: &Emitter, frame: Val, offset: u64| {
            emit.offset(frame, module.int(64).const_int(offset as i64))
        };
        let loosely = |access: Val| (access.set_alignment(8), access).1;
        let read = |emit: &Emitter, frame, slots: &[(u64, Ty)]| -> Vec<_> {
            slots.iter().map(|&(offset, ty)| loosely(emit.load(ty, address(emit, frame, offset)))).collect()
        };
        let write = |emit: &Emitter, frame, slots: &[(u64, Ty)], values: &[Val]| {
            slots
                .iter()
                .zip(values)
                .for_each(|(slot, &value)| _ = loosely(emit.store(value, address(emit, frame, slot.0))));
        };
        let (inputs, outputs) = slots[1..].split_at(args.len());

        let (ty, emit) = (Ty::function(module.void(), &[module.ptr()]), Emitter::new(module));
        let run = module.add_function(&format!("{}.run", step.name()), ty);
        run.set_linkage(Linkage::LLVMInternalLinkage);
        inherit(run, step);
        emit.at_end(run.append_block());
        let frame = run.params().next().expect("it has one");
        write(&emit, frame, outputs, &emit.unpack(emit.call(step, &read(&emit, frame, inputs))));
        emit.ret(&[]);

        let size = slots.last().map_or(0, |&(offset, ty)| offset + module.size_of(ty));
        let frame = self.support("llgrad_step", module.ptr(), &[run, module.int(64).const_int(size as i64)]);
        write(&self.emit, frame, inputs, args);
        self.emit.call_as(ty, read(&self.emit, frame, &slots[..1])[0], &[frame]);
        self.support("llgrad_stepped", module.void(), &[]);
        read(&self.emit, frame, outputs)
    }
}
