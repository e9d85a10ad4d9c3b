//! Replaces a request by a call of an adapter: a function with the request's own parameters and
//! result, which calls the derivative. Inlining it then suits a call and an invoke alike.

use super::convert::{address, convert, load_at, ones, store_at};
use super::describe::hidden_result;
use super::expose::mark_for_inlining;
use super::ffi;
use super::site::{Choice, Site};
use crate::llvm::emit::Emitter;
use crate::llvm::raw::{Linkage, Opcode, Slot, Ty, Val};
use crate::request::plan::Source;

pub struct Adapter {
    site: Site,
    emit: Emitter,
    function: Val,
    params: Vec<Val>,
}

impl Adapter {
    /// Starts the adapter of a request.
    pub fn new(site: Site) -> Self {
        let types: Vec<_> = arguments(site).into_iter().map(Val::ty).collect();
        let function = site.module.add_function("llgrad.adapter", Ty::function(site.inst.ty(), &types));
        function.set_linkage(Linkage::LLVMInternalLinkage);
        // Inlining drops the attributes of the caller that the callee lacks.
        function.copy_attributes(site.function(), Slot::Function);
        function.remove_attribute(Slot::Function, "presplitcoroutine");
        let emit = Emitter::new(site.module);
        emit.at_end(function.append_block());
        Self { site, emit, function, params: function.params().collect() }
    }

    /// Calls the derivative of whichever of the choices the target is.
    pub fn dispatch(&self, choices: &[(Val, Choice)]) {
        let (emit, target) = (&self.emit, self.params[self.site.target_index()]);
        for (index, (derivative, choice)) in choices.iter().enumerate() {
            let otherwise = (index + 1 < choices.len()).then(|| {
                let (then, otherwise) = (emit.new_block(), emit.new_block());
                let candidate = ffi::convert_scalar(emit, choice.target, target.ty());
                emit.branch(ffi::equal(emit, target, candidate), then, otherwise);
                emit.at_end(then);
                otherwise
            });
            self.call(choice, *derivative);
            if let Some(otherwise) = otherwise {
                emit.at_end(otherwise);
            }
        }
    }

    /// Stops the program with a message.
    pub fn stop(&self, message: &str) {
        let (emit, module) = (&self.emit, self.site.module);
        if !self.function.is_on_device() {
            let (stderr, length) =
                (module.int(32).const_int(2), module.int(64).const_int(message.len() as i64));
            emit.call_named("write", length.ty(), &[stderr, ffi::string(emit, message), length]);
        }
        emit.call_named("llvm.trap", module.void(), &[]);
        emit.unreachable();
    }

    /// Puts a call of the adapter in the request's place, and gives the adapter's name.
    pub fn install(self) -> String {
        let (request, arguments) = (self.site.inst, arguments(self.site));
        self.emit.before(request);
        let call = if request.is(Opcode::LLVMInvoke) {
            let edges: Vec<_> = request.successors().collect();
            self.emit.invoke(self.function.value_type(), self.function, &arguments, edges[0], edges[1])
        } else {
            self.emit.call(self.function, &arguments)
        };
        mark_for_inlining(call);
        request.replace_uses(call);
        request.erase();
        self.function.name()
    }

    fn operand(&self, operand: usize) -> Val {
        self.params[self.site.index_of(operand)]
    }

    fn call(&self, choice: &Choice, derivative: Val) {
        let (emit, plan) = (&self.emit, &choice.plan);
        // The target's parameter that each of the derivative's stands for. The seed has none.
        let activities = plan.request.params.iter().enumerate();
        let mut indices =
            activities.flat_map(|(index, activity)| vec![index; 1 + usize::from(activity.has_shadow())]);
        let arguments: Vec<_> = (plan.arguments.iter().zip(derivative.params()))
            .map(|(source, param)| {
                self.argument(source, param.ty(), choice.target, indices.next().unwrap_or(0))
            })
            .collect();
        let results = emit.call(derivative, &arguments);
        for delivery in &plan.deliveries {
            store_at(
                emit,
                emit.extract(results, delivery.result),
                self.operand(delivery.operand),
                delivery.offset,
            );
        }
        let declared = self.site.inst.ty();
        match (plan.returned, hidden_result(self.site.inst)) {
            (Some(fit), None) => return ffi::return_value(emit, convert(emit, results, declared, fit)),
            (Some(fit), Some(record)) => {
                store_at(emit, convert(emit, results, record, fit), self.params[0], 0)
            }
            (None, _) => {}
        }
        let zeros: Vec<_> = emit.module.leaves(declared).into_iter().map(|(_, leaf)| leaf.zero()).collect();
        emit.ret(&zeros);
    }

    /// An argument of type `ty`, for parameter `index` of the target or for its shadow.
    fn argument(&self, source: &Source, ty: Ty, target: Val, index: usize) -> Val {
        let emit = &self.emit;
        match *source {
            Source::Operand(operand, fit) => convert(emit, self.operand(operand), ty, fit),
            Source::Piece { operand, offset } => load_at(emit, ty, self.operand(operand), offset),
            Source::ResultBuffer { offset } => address(emit, self.params[0], offset),
            Source::Ones => ones(emit, ty),
            Source::Copy(operand) => {
                let (record, slot) = self.room(self.site.inst, self.site.index_of(operand));
                ffi::copy_memory(emit, record, self.operand(operand), slot);
                slot
            }
            Source::Gather(ref pieces) => {
                let (_, slot) = self.room(target, index);
                pieces
                    .iter()
                    .for_each(|&(operand, offset)| store_at(emit, self.operand(operand), slot, offset));
                slot
            }
            Source::Scratch => {
                let (record, slot) = self.room(target, index);
                ffi::zero_memory(emit, record, slot);
                slot
            }
        }
    }

    /// The struct behind a `byval` or `sret` parameter of a function or a call, and a slot for one.
    fn room(&self, owner: Val, index: usize) -> (Ty, Val) {
        let param = Slot::Param(index);
        let record = ["byval", "sret"].into_iter().find_map(|name| owner.type_attribute(param, name));
        let record = record.expect("the plan saw the struct");
        let slot = self.emit.slot(record);
        slot.set_alignment(slot.alignment().max(owner.int_attribute(param, "align").unwrap_or(1) as u32));
        (record, slot)
    }
}

/// The request's arguments, with a placeholder for each marker written as metadata.
fn arguments(site: Site) -> Vec<Val> {
    let passable =
        |value| if ffi::metadata_string(value).is_some() { site.module.ptr().zero() } else { value };
    site.inst.arguments().map(passable).collect()
}
