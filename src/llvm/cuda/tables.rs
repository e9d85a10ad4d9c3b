//! Has device code fill in its local arrays of addresses, such as `double *tiles[2] = {a, b}`.
//!
//! clang copies them from a constant. But a constant has no shadow, and in PTX it cannot lead to shared memory.

use crate::llvm::emit::Emitter;
use crate::llvm::raw::{Mod, Val};

pub fn fill_tables(module: Mod) {
    let is_table =
        |table: &Val| table.name().starts_with("__const.") && table.initializer().is_some_and(names_variable);
    for table in Vec::from_iter(module.variables().filter(is_table)) {
        let (emit, contents) = (Emitter::new(module), table.initializer().expect("it is a table"));
        let spellings = table.users().filter(|user| !user.is_instruction()).chain([table]);
        let uses = spellings.flat_map(|spelling| spelling.users().map(move |user| (spelling, user)));
        for (spelling, copy) in Vec::from_iter(uses) {
            if spelling.without_casts() == table
                && copy.is_call()
                && copy.callee().name().starts_with("llvm.memcpy")
            {
                emit.before(copy);
                emit.store(contents, copy.operand(0)).set_alignment(table.alignment());
                copy.erase();
            }
        }
    }
}

fn names_variable(constant: Val) -> bool {
    match () {
        _ if constant.is_variable() => !constant.is_read_only(),
        _ => !constant.is_function() && constant.operands().any(names_variable),
    }
}
