//! Gives a request's declaration its body: the call of the root, within a scope of the tape.

use llvm_sys::core::*;

use super::aliasing::Tags;
use super::{Shared, inherit};
use crate::ir::{Op, Program};
use crate::llvm::bridge::Bridge;
use crate::llvm::emit::Emitter;
use crate::llvm::raw::{NO_NAME, Slot, Ty, Val};
use crate::passes::{MARK_BYTES, Purpose};
use crate::refusal::{GpuLimit, Reason, Refusal};
use crate::request::Activity;

/// The number of instructions beyond which a program counts as large.
const LARGE: usize = 6_000;

/// Defines `entry`, whose signature is that of a [`crate::request::Request`] with these activities.
/// The root takes the same leaves, with the primal ones first.
pub fn lower(
    program: &Program,
    bridge: &Bridge,
    entry: Val,
    activities: &[Activity],
    purpose: Purpose,
) -> Result<(), Refusal> {
    let (module, name) = (bridge.module, entry.name());
    let (tags, (funcs, pending, shadows, texts)) = (Tags::new(module, program, &name), Default::default());
    let mut shared = Shared {
        program,
        bridge,
        module,
        name: &name,
        purpose,
        tags,
        funcs,
        pending,
        shadows,
        texts,
        access_group: None,
        uses_tape: false,
        is_large: program.insts().count() > LARGE,
    };
    let root = shared.function(Program::ROOT);
    shared.lower_pending();
    if purpose == Purpose::Nested
        && program
            .insts()
            .any(|(_, func, inst)| matches!(func[inst].op, Op::Gpu(operation) if !operation.is_pure()))
    {
        let reason = Reason::OnGpu(GpuLimit::Nested);
        return Err(program.refuse(reason, Program::ROOT, Default::default()));
    }

    inherit(entry, root);
    let target = bridge.value(program.funcs[Program::ROOT].origin);
    entry.set_kernel(target.is_kernel());
    if target.is_kernel() && shared.doubles_shared_memory(Program::ROOT) {
        entry.add_string_attribute("llgrad.shared-shadow", "");
    }
    root.add_attribute(Slot::Function, "alwaysinline", 0);
    let emit = Emitter::new(module);
    emit.at_end(entry.append_block());
    let (mut params, mut primal, mut shadows) = (entry.params(), Vec::new(), Vec::new());
    for (index, activity) in activities.iter().enumerate() {
        if target.is_kernel() {
            entry.copy_parameter_attributes(primal.len() + shadows.len(), target, index, &["byval", "align"]);
        }
        primal.extend(params.next());
        shadows.extend(activity.has_shadow().then(|| params.next()).flatten());
    }
    let args: Vec<_> =
        primal.into_iter().chain(shadows).chain(params).flat_map(|param| emit.unpack(param)).collect();
    let result =
        if shared.uses_tape { in_scope(&mut shared, &emit, root, &args) } else { emit.call(root, &args) };
    emit.ret(&emit.unpack(result));
    Ok(())
}

/// Calls the root, and releases the tape however it ends. When a nested derivative unwinds, the
/// outermost one does that.
fn in_scope(shared: &mut Shared, emit: &Emitter, root: Val, args: &[Val]) -> Val {
    let module = emit.module;
    let scope = emit.slot(Ty(unsafe { LLVMArrayType2(module.int(64).0, MARK_BYTES / 8) }));
    let notify = |name: &str| {
        emit.call_named(name, module.void(), &[scope]).callee().add_attribute(Slot::Function, "nounwind", 0)
    };
    notify("llgrad_enter");
    let result = if shared.purpose == Purpose::Nested || root.has_attribute(Slot::Function, "nounwind") {
        shared.wiping_sides(emit, || emit.call(root, args))
    } else {
        let [normal, unwinding] = [(); 2].map(|()| emit.new_block());
        let result = emit.invoke(root.value_type(), root, args, normal, unwinding);
        let personality = match unsafe { LLVMHasPersonalityFn(root.0) } {
            0 => module.declare("__gcc_personality_v0", Ty::function(module.int(32), &[])),
            _ => Val(unsafe { LLVMGetPersonalityFn(root.0) }),
        };
        emit.at_end(unwinding);
        let exception = module.tuple(&[module.ptr(), module.int(32)]);
        let pad = unsafe { LLVMBuildLandingPad(emit.raw, exception.0, personality.0, 0, NO_NAME) };
        unsafe { LLVMSetCleanup(pad, 1) };
        notify("llgrad_leave");
        unsafe { LLVMBuildResume(emit.raw, pad) };
        emit.at_end(normal);
        result
    };
    notify("llgrad_leave");
    result
}
