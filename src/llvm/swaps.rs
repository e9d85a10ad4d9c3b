//! Turns swaps by exclusive or into plain ones, since the word in between holds two floats at once.
//!
//! ```text
//! *p ^= *q;  *q ^= *p;  *p ^= *q;   =>   a = *p;  b = *q;  *q = p == q ? 0 : a;  *p = p == q ? 0 : b;
//! ```
//!
//! LLVM does this itself only where it can tell `p` from `q`.

use llvm_sys::LLVMIntPredicate::LLVMIntEQ;
use llvm_sys::core::LLVMBuildICmp;

use super::emit::Emitter;
use super::raw::{Mod, NO_NAME, Opcode, Val};

/// Needs a cleaned function.
pub fn straighten(module: Mod, function: Val) {
    let is_ordered = |inst: &Val| {
        let accesses = [Opcode::LLVMLoad, Opcode::LLVMAtomicRMW, Opcode::LLVMAtomicCmpXchg];
        accesses.iter().any(|&opcode| inst.is(opcode)) || inst.ty().is_void() || inst.is_call()
    };
    for block in function.blocks() {
        let (accesses, mut start) = (block.instructions().filter(is_ordered).collect::<Vec<_>>(), 0);
        while let Some(&window) = accesses[start..].first_chunk() {
            start += if rewrite(module, window).is_some() { window.len() } else { 1 };
        }
    }
}

/// The address of a plain load or store of an aligned word, which another such either is or misses.
fn address(module: Mod, access: Val, opcode: Opcode) -> Option<Val> {
    access.is(opcode).then_some(())?;
    let (word, position) = if opcode == Opcode::LLVMStore { (access.operand(0), 1) } else { (access, 0) };
    (access.is_plain_access() && u64::from(access.alignment()) >= module.size_of(word.ty()))
        .then(|| access.operand(position))
}

fn rewrite(module: Mod, [one, other, first, q_again, second, p_again, third]: [Val; 7]) -> Option<()> {
    let loaded = |load| address(module, load, Opcode::LLVMLoad);
    let stored = |store| address(module, store, Opcode::LLVMStore);
    let stores_xor = |store: Val, x, y| {
        let value = store.operand(0);
        value.is(Opcode::LLVMXor) && [[x, y], [y, x]].contains(&[value.operand(0), value.operand(1)])
    };
    let (p, q) = (stored(first)?, stored(second)?);
    let (a, b) = if loaded(one)? == p { (one, other) } else { (other, one) };
    let is_swap = [loaded(a)?, loaded(b)?, loaded(q_again)?, loaded(p_again)?, stored(third)?]
        == [p, q, q, p, p]
        && stores_xor(first, a, b)
        && stores_xor(second, q_again, first.operand(0))
        && stores_xor(third, p_again, second.operand(0))
        && [q_again, p_again].iter().all(|load| load.users().count() == 1);
    is_swap.then_some(())?;

    let emit = Emitter::new(module);
    for (store, word) in [(second, a), (third, b)] {
        let (mixed, zero) = (store.operand(0), word.ty().zero());
        emit.before(mixed);
        let same = Val(unsafe { LLVMBuildICmp(emit.raw, LLVMIntEQ, p.0, q.0, NO_NAME) });
        mixed.replace_uses(emit.select(same, zero, word));
    }
    first.erase();
    Some(())
}
