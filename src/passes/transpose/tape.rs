//! Reads and writes the slots of one record.

use crate::ir::*;
use crate::tbr::{Key, Record};

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    record: &'a Record,
    base: Value,
    /// For a record in columns: the iteration, and the number of them.
    column: Option<(Value, Value)>,
}

impl<'a> Cursor<'a> {
    pub fn single(record: &'a Record, base: Value) -> Self {
        Self { record, base, column: None }
    }

    /// The record of one of the `count` iterations of a counted loop.
    pub fn iteration(b: &mut Builder, record: &'a Record, base: Value, index: Value, count: Value) -> Self {
        if record.in_columns {
            return Self { record, base, column: Some((index, count)) };
        }
        let offset = b.times(index, record.size);
        Self::single(record, b.offset(base, offset, true))
    }

    pub fn has(&self, key: Key) -> bool {
        self.record.slots.contains_key(&key)
    }

    pub fn address(&self, b: &mut Builder, key: Key) -> Value {
        let slot = &self.record.slots[&key];
        let Some((index, count)) = self.column else { return b.offset_by(self.base, slot.offset) };
        let (start, within) = (b.times(count, slot.offset), b.times(index, slot.size));
        let column = b.offset(self.base, start, true);
        b.offset(column, within, true)
    }

    pub fn write(&self, b: &mut Builder, key: Key, value: Value) {
        let (to, slot) = (self.address(b, key), &self.record.slots[&key]);
        let value = b.cast(Cast::ZExt, value, stored(b.ty(value)));
        b.store(to, value, Access::aligned(slot.size.min(8)), &slot.place);
    }

    pub fn read(&self, b: &mut Builder, key: Key, ty: Type) -> Value {
        let (from, slot) = (self.address(b, key), &self.record.slots[&key]);
        let value = b.load(from, stored(ty), Role::Primal, Access::aligned(slot.size.min(8)), &slot.place);
        b.cast(Cast::Trunc, value, ty)
    }
}

/// LLVM does not vectorise accesses to single bits.
fn stored(ty: Type) -> Type {
    if ty == Type::BOOL { Type::BYTE } else { ty }
}
