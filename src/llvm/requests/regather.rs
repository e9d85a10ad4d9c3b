//! Has a request in device code pass each struct whole, as its target takes it.
//!
//! For a GPU, clang passes a struct through `...` as its members, each loaded from a copy and not marked `noundef`.

use super::ffi;
use super::site::Site;
use crate::llvm::emit::Emitter;
use crate::llvm::raw::{Opcode, Slot, Ty, Val};

pub fn structs(site: Site) {
    let (call, emit) = (site.inst, Emitter::new(site.module));
    let (mut kept, mut index) = (Vec::new(), 0);
    while index < call.arguments().count() {
        let whole = struct_at(site, index);
        kept.push((index, whole));
        index += whole.map_or(1, |(_, ty)| site.module.members(ty).len());
    }
    if call.is(Opcode::LLVMInvoke) || kept.iter().all(|(_, whole)| whole.is_none()) {
        return;
    }
    let arguments = kept.iter().map(|&(index, whole)| whole.map_or(call.operand(index), |(copy, _)| copy));
    emit.before(call);
    let new = emit.call_as(call.called_type(), call.callee(), &Vec::from_iter(arguments));
    new.set_metadata("dbg", call.metadata("dbg"));
    for (position, (index, whole)) in kept.into_iter().enumerate() {
        match whole {
            Some((_, ty)) => new.add_type_attribute(Slot::Param(position), "byval", ty),
            None => new.copy_parameter_attributes(position, call, index, &["noundef"]),
        }
    }
    call.replace_uses(new);
    call.erase();
}

/// The copy whose members are the arguments from this one on, and its type.
fn struct_at(site: Site, first: usize) -> Option<(Val, Ty)> {
    let member = |position: usize| {
        let load = site.inst.arguments().nth(first + position).filter(|value| value.is(Opcode::LLVMLoad))?;
        let field = Some(load.operand(0)).filter(|field| field.is(Opcode::LLVMGetElementPtr))?;
        let is_member = field.operands().skip(1).map(Val::as_int).eq([Some(0), Some(position as i64)])
            && ffi::is_struct(ffi::indexed_type(field))
            && !site.inst.has_attribute(Slot::Param(first + position), "noundef");
        is_member.then(|| (field.operand(0), ffi::indexed_type(field)))
    };
    let whole = member(0).filter(|(copy, _)| copy.is(Opcode::LLVMAlloca))?;
    (1..site.module.members(whole.1).len()).all(|position| member(position) == Some(whole)).then_some(whole)
}
