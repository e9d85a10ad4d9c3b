//! Variable arguments on x86-64. The caller puts them all in a buffer, and the callee's `va_list`
//! says that the registers are used up, so that it reads them there like any other memory.

use super::{Lifted, Lifter};
use crate::ir::*;
use crate::llvm::raw::{Slot, Val};

/// The offsets, in a `va_list`, at which the saved integer and float registers end.
const REGISTERS_USED_UP: [i64; 2] = [48, 176];
const LIST_BYTES: u64 = 24;

impl Lifter<'_, '_, '_> {
    /// Stores the arguments of a call after the first `fixed`, and gives their address.
    pub(super) fn spill_arguments(&mut self, call: Val, fixed: usize) -> Lifted<Value> {
        let module = self.shared.bridge.module;
        let (mut placed, mut size) = (Vec::new(), 0u64);
        for (index, arg) in call.arguments().enumerate().skip(fixed) {
            let by_value = call.type_attribute(Slot::Param(index), "byval");
            let ty = by_value.unwrap_or(arg.ty());
            size = size.next_multiple_of(module.align_of(ty).max(8).into());
            placed.push((size, self.one(arg)?, by_value.map(|ty| module.size_of(ty))));
            size += module.size_of(ty);
        }
        let (size, access) = (self.b.index(size), Access::aligned(8));
        let buffer = self.b.alloc(Storage::Stack { align: 64 }, size);
        for (offset, value, copied) in placed {
            let to = self.b.offset_by(buffer, offset);
            match copied.map(|bytes| self.b.index(bytes)) {
                Some(bytes) => self.b.inst(Op::Copy { access, may_overlap: false }, &[to, value, bytes], &[]),
                None => self.b.inst(Op::Store(access), &[to, value], &[]),
            };
        }
        Ok(buffer)
    }

    /// Lifts `va_start`, `va_copy` or `va_end`.
    pub(super) fn argument_list(&mut self, name: &str, args: &[Value]) {
        let b = &mut self.b;
        if name == "va_copy" {
            let bytes = b.index(LIST_BYTES);
            b.inst(
                Op::Copy { access: Access::aligned(8), may_overlap: false },
                &[args[0], args[1], bytes],
                &[],
            );
        } else if name == "va_start" {
            let [ints, floats] = REGISTERS_USED_UP.map(|offset| b.int(Type::I32, offset));
            let buffer = *b.params().last().expect("a variadic function takes a buffer");
            for (offset, field) in [(0, ints), (4, floats), (8, buffer)] {
                let to = b.offset_by(args[0], offset);
                b.inst(Op::Store(Access::aligned(4)), &[to, field], &[]);
            }
        }
    }
}
