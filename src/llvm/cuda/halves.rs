//! Joins the shuffles of the two halves of a double, whose adjoints must be added as a whole.
//!
//! ```text
//! shuffle(low x), shuffle(high x)   =>   y = shuffle(x); low y, high y
//! ```

use crate::llvm::emit::Emitter;
use crate::llvm::raw::{Mod, Opcode, Slot, Val};

/// Before the name of NVVM's intrinsic, this stands for the same on 64 bits.
pub const WIDE: &str = "llgrad.wide.";

/// The shuffle of a word that an instruction is, without its type.
fn shuffle(inst: Val) -> Option<String> {
    let name = inst.is_call().then(|| inst.callee().name())?;
    Some(
        name.strip_prefix("llvm.")?
            .strip_suffix(".i32")
            .filter(|name| name.starts_with("nvvm.shfl.sync."))?
            .into(),
    )
}

/// The value of 64 bits of which a word is a half, and whether that is the high one.
fn whole(module: Mod, word: Val) -> Option<(Val, bool)> {
    let from = word.is_instruction().then(|| word.operands().next())??;
    match word.opcode()? {
        _ if module.size_of(from.ty()) != 8 => None,
        Opcode::LLVMTrunc if from.is(Opcode::LLVMLShr) && from.operand(1).as_int() == Some(32) => {
            Some((from.operand(0), true))
        }
        Opcode::LLVMTrunc => Some((from, false)),
        Opcode::LLVMExtractElement => Some((from, word.operand(1).as_int()? == 1)),
        _ => None,
    }
}

/// A shuffle that also says whether its source was in range becomes two, one for each result.
fn without_predicates(emit: &Emitter, function: Val) {
    for call in function.instructions().filter(|inst| inst.is_call()) {
        let name = call.callee().name();
        let Some(plain) = name.strip_suffix('p').filter(|name| name.starts_with("llvm.nvvm.shfl.sync."))
        else {
            continue;
        };
        let args: Vec<_> = call.arguments().collect();
        emit.before(call);
        let value = emit.call_named(plain, args[1].ty(), &args);
        let test = emit.call(call.callee(), &[args[0], args[1].ty().zero(), args[2], args[3]]);
        call.replace_uses(emit.insert(test, value, 0));
        call.erase();
    }
}

/// Needs a cleaned function, and says whether to clean it again.
pub fn join(module: Mod, function: Val) -> bool {
    let (emit, word, mut any) = (Emitter::new(module), module.int(64), false);
    without_predicates(&emit, function);
    for block in function.blocks() {
        let mut waiting = Vec::<Val>::new();
        for (second, name) in block.instructions().filter_map(|inst| Some((inst, shuffle(inst)?))) {
            any = true;
            let Some((value, is_high)) = whole(module, second.operand(1)) else { continue };
            let is_partner = |first: &Val| {
                first.callee() == second.callee()
                    && [0, 2, 3].iter().all(|&k| first.operand(k) == second.operand(k))
                    && whole(module, first.operand(1)) == Some((value, !is_high))
            };
            let Some(first) = waiting.iter().position(is_partner).map(|position| waiting.remove(position))
            else {
                waiting.push(second);
                continue;
            };
            emit.before(first);
            let args = [
                first.operand(0),
                emit.cast(Opcode::LLVMBitCast, value, word),
                first.operand(2),
                first.operand(3),
            ];
            let joined = emit.call_named(&format!("{WIDE}{name}.i64"), word, &args);
            joined.callee().copy_attributes(first.callee(), Slot::Function);
            let high = emit.binary(Opcode::LLVMLShr, joined, word.const_int(32));
            let halves = [joined, high].map(|bits| emit.cast(Opcode::LLVMTrunc, bits, module.int(32)));
            for (call, is_high) in [(first, !is_high), (second, is_high)] {
                call.replace_uses(halves[usize::from(is_high)]);
                call.erase();
            }
        }
    }
    any
}
