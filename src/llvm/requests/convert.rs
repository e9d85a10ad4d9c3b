//! Emits the conversions that [`Fit`] names, and moves values to and from loosely aligned memory.

use super::ffi;
use crate::llvm::emit::Emitter;
use crate::llvm::raw::{Ty, Val};
use crate::request::fit::Fit;

pub fn convert(emit: &Emitter, value: Val, to: Ty, fit: Fit) -> Val {
    if value.ty() == to {
        return value;
    }
    match fit {
        Fit::Scalars => {
            let mut scalars = scalars(emit, value).into_iter();
            assemble(emit, to, |ty| ffi::convert_scalar(emit, scalars.next().expect("they were counted"), ty))
        }
        Fit::Bytes => {
            let larger = std::cmp::max_by_key(value.ty(), to, |&ty| emit.module.size_of(ty));
            let slot = emit.slot(larger);
            ffi::zero_memory(emit, larger, slot);
            store_at(emit, value, slot, 0);
            load_at(emit, to, slot, 0)
        }
    }
}

/// 1.0 in every float, and zero elsewhere.
pub fn ones(emit: &Emitter, ty: Ty) -> Val {
    assemble(emit, ty, |scalar| if scalar.is_float() { scalar.const_float(1.0) } else { scalar.zero() })
}

fn scalars(emit: &Emitter, value: Val) -> Vec<Val> {
    let lanes = |leaf: Val| {
        let lane = move |lane| if leaf.ty().is_vector() { ffi::extract_lane(emit, leaf, lane) } else { leaf };
        (0..ffi::lanes(leaf.ty())).map(lane)
    };
    emit.unpack(value).into_iter().flat_map(lanes).collect()
}

/// Builds a value from its scalars, which are asked for in order.
fn assemble(emit: &Emitter, ty: Ty, mut scalar: impl FnMut(Ty) -> Val) -> Val {
    let mut leaves = emit.module.leaves(ty).into_iter().map(|(_, leaf)| {
        if !leaf.is_vector() {
            return scalar(leaf);
        }
        let insert = |vector, lane| ffi::insert_lane(emit, vector, scalar(leaf.element()), lane);
        (0..ffi::lanes(leaf)).fold(leaf.poison(), insert)
    });
    emit.pack(ty, &mut leaves)
}

pub fn address(emit: &Emitter, base: Val, offset: u64) -> Val {
    if offset == 0 { base } else { emit.offset(base, emit.module.int(64).const_int(offset as i64)) }
}

/// The ABI's piece of a struct can be more aligned than the struct, so this assumes no alignment.
pub fn load_at(emit: &Emitter, ty: Ty, base: Val, offset: u64) -> Val {
    let mut leaves = emit.module.leaves(ty).into_iter().map(|(at, leaf)| {
        let load = emit.load(leaf, address(emit, base, offset + at));
        load.set_alignment(1);
        load
    });
    emit.pack(ty, &mut leaves)
}

/// Writes no padding, and assumes no alignment.
pub fn store_at(emit: &Emitter, value: Val, base: Val, offset: u64) {
    for (leaf, (at, _)) in emit.unpack(value).into_iter().zip(emit.module.leaves(value.ty())) {
        emit.store(leaf, address(emit, base, offset + at)).set_alignment(1);
    }
}
