//! Gives values their places in a frame. The place of a dead value is used again, the latest first.

use rustc_hash::FxHashMap;

use crate::ir::*;

/// The alignment of the frame.
pub const ALIGNMENT: u64 = 16;

#[derive(Default)]
pub struct Frame {
    pub size: u64,
    offsets: FxHashMap<Value, u64>,
    /// By their size.
    free: FxHashMap<u64, Vec<u64>>,
}

fn slot_size(ty: Type) -> u64 {
    ty.size().next_power_of_two()
}

pub fn access(ty: Type) -> Access {
    Access::aligned(slot_size(ty).min(ALIGNMENT))
}

impl Frame {
    pub fn add(&mut self, value: Value, ty: Type) -> u64 {
        let size = slot_size(ty);
        let offset = self.free.get_mut(&size).and_then(Vec::pop).unwrap_or_else(|| {
            self.size = self.size.next_multiple_of(size) + size;
            self.size - size
        });
        self.offsets.insert(value, offset);
        offset
    }

    pub fn offset(&self, value: Value) -> Option<u64> {
        self.offsets.get(&value).copied()
    }

    pub fn remove(&mut self, value: Value, ty: Type) {
        self.free.entry(slot_size(ty)).or_default().extend(self.offsets.remove(&value));
    }
}
