//! Lowers branches, loops, calls and opaque instructions.

use llvm_sys::LLVMIntPredicate::LLVMIntNE;
use llvm_sys::core::*;

use super::Lowerer;
use crate::ir::*;
use crate::llvm::bridge::data_operands;
use crate::llvm::raw::{Block, NO_NAME, Opcode, Slot, Ty, Val};
use crate::refusal::Location;

impl Lowerer<'_, '_> {
    /// Continues in `join`, with one phi for each position in the lists of values.
    fn join(&mut self, join: Block, arrivals: &[(Vec<Val>, Block)]) -> Vec<Val> {
        self.emit.at_end(join);
        let phi = |(position, first): (usize, &Val)| {
            let phi = self.emit.phi(first.ty());
            arrivals.iter().for_each(|(values, from)| phi.add_incoming(values[position], *from));
            phi
        };
        arrivals[0].0.iter().enumerate().map(phi).collect()
    }

    pub(super) fn branch(&mut self, data: &InstData, condition: Val) -> Vec<Val> {
        let [then, otherwise, join] = [(); 3].map(|()| self.emit.new_block());
        self.emit.branch(condition, then, otherwise);
        let arrivals = [(then, data.regions[0]), (otherwise, data.regions[1])].map(|(block, region)| {
            self.emit.at_end(block);
            let values = self.region(region);
            (values, self.emit.jump(join).block())
        });
        self.join(join, &arrivals)
    }

    pub(super) fn repeat(&mut self, inst: Inst, args: &[Val]) -> Vec<Val> {
        let (data, index_type) = (&self.func[inst], self.ty(Type::I64));
        let [head, after] = [(); 2].map(|()| self.emit.new_block());
        let (count, initial) = if data.op == Op::For { (Some(args[0]), &args[1..]) } else { (None, args) };
        let differs = |this: &Self, a: Val, b: Val| {
            Val(unsafe { LLVMBuildICmp(this.emit.raw, LLVMIntNE, a.0, b.0, NO_NAME) })
        };
        let before = match count {
            Some(count) => self.emit.branch(differs(self, count, index_type.zero()), head, after).block(),
            None => self.emit.jump(head).block(),
        };
        let params = self.join(head, &[([&[index_type.zero()], initial].concat(), before)]);
        self.bind(&self.func[data.regions[0]].params, params.iter().copied());
        let mut next = self.region(data.regions[0]);
        let trips = self.emit.binary(Opcode::LLVMAdd, params[0], index_type.const_int(1));
        unsafe {
            LLVMSetNSW(trips.0, 1);
            LLVMSetNUW(trips.0, 1);
        }
        let again = count.map_or_else(|| next.remove(0), |count| differs(self, trips, count));
        let jump = self.emit.branch(again, head, after);
        let latch = jump.block();
        self.hint_loop(jump, data.regions[0]);
        let counted = [&[trips], &next[..]].concat();
        params.iter().zip(&counted).for_each(|(phi, &value)| phi.add_incoming(value, latch));
        match count {
            Some(_) => self.join(after, &[(initial.to_vec(), before), (next, latch)]),
            None => self.join(after, &[(counted, latch)]),
        }
    }

    pub(super) fn call(&mut self, data: &InstData, callee: FuncId, args: &[Val]) -> Vec<Val> {
        if self.shared.program.funcs[callee].runs == Runs::Kernel {
            self.launch(data, callee, args);
            return Vec::new();
        }
        let function = self.shared.function(callee);
        if self.shared.program.funcs[callee].is_step {
            return self.call_step(function, args);
        }
        let call = self.call_or_invoke(data, function.value_type(), function, args);
        self.emit.unpack(call)
    }

    fn call_or_invoke(&mut self, data: &InstData, ty: Ty, callee: Val, args: &[Val]) -> Val {
        let Some(&unwinding) = data.regions.first() else { return self.emit.call_as(ty, callee, args) };
        let [normal, pad] = [(); 2].map(|()| self.emit.new_block());
        let call = self.emit.invoke(ty, callee, args, normal, pad);
        self.emit.at_end(pad);
        self.region(unwinding);
        self.emit.unreachable();
        self.emit.at_end(normal);
        call
    }

    /// Emits an instruction of the user's again, on new arguments.
    pub(super) fn clone_of(&mut self, data: &InstData, handle: Handle, args: &[Val]) -> Vec<Val> {
        let original = self.shared.bridge.value(handle);
        let mut operands: Vec<_> = original.operands().collect();
        let mut leaves = args.iter().copied();
        for index in data_operands(original) {
            operands[index] = self.emit.pack(operands[index].ty(), &mut leaves);
        }
        if !original.is_call() {
            let copy = self.emit.copy_of(original);
            operands.into_iter().enumerate().for_each(|(index, operand)| copy.set_operand(index, operand));
            return self.emit.unpack(copy);
        }
        let (count, callee) = (original.arguments().count(), operands[operands.len() - 1]);
        let call = self.call_or_invoke(data, original.called_type(), callee, &operands[..count]);
        for slot in [Slot::Function, Slot::Return].into_iter().chain((0..count).map(Slot::Param)) {
            call.copy_attributes(original, slot);
        }
        unsafe { LLVMSetInstructionCallConv(call.0, LLVMGetInstructionCallConv(original.0)) };
        self.emit.unpack(call)
    }

    /// Ends the current block, and the program, with a message.
    pub(super) fn stop(&mut self, fault: Fault, at: &Location) {
        let void = self.shared.module.void();
        if self.is_on_device() {
            self.stop_on_device(fault, at);
            self.emit.call_named("llvm.trap", void, &[]);
        } else {
            let message = self.text(format!("{at}: {}", fault.message()));
            self.emit.call_named("llgrad_stop", void, &[message]);
        }
        self.emit.unreachable();
    }

    pub(super) fn stop_if(&mut self, condition: Val, fault: Fault, loc: Loc) {
        let [stop, go_on] = [(); 2].map(|()| self.emit.new_block());
        self.emit.branch(condition, stop, go_on);
        self.emit.at_end(stop);
        self.stop(fault, self.shared.program.location(loc));
        self.emit.at_end(go_on);
    }
}
