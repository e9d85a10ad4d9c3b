//! A copy of tangents, spelt out as loads and stores so that it can be transposed.

use crate::ir::*;

#[derive(Clone, Copy)]
pub struct FloatCopy<'a> {
    pub to: (Value, &'a Place),
    pub from: (Value, &'a Place),
    pub access: Access,
    pub lanes: Option<Float>,
    /// Whether the bytes hold nothing but those floats.
    pub typed: bool,
}

impl FloatCopy<'_> {
    /// `is_whole` says that the copy is known to cut no float.
    pub fn emit(&self, b: &mut Builder, bytes: Value, is_whole: bool, may_overlap: bool) {
        let stride = self.lanes.map_or(1, |kind| Type::float(kind).stride() as i64);
        if is_whole || stride == 1 {
            return self.emit_lanes(b, bytes, may_overlap);
        }
        // A buffer that is copied in chunks may be cut inside a float.
        let (mask, zero) = (b.index(stride as u64 - 1), b.index(0));
        let [length, to, from] = [bytes, self.to.0, self.from.0].map(|number| {
            let number = b.cast(Cast::PtrToInt, number, Type::I64);
            let rest = b.wrapping(IntOp::And, number, mask);
            b.compare(Predicate::EQ, rest, zero)
        });
        let aligned = b.wrapping(IntOp::Or, to, from);
        let whole = b.all([length, aligned]);
        let as_bytes = Self { lanes: None, access: Access::aligned(1), ..*self };
        let side = |copy: Self| {
            move |b: &mut Builder| {
                copy.emit_lanes(b, bytes, may_overlap);
                Vec::new()
            }
        };
        b.if_else(whole, side(*self), side(as_bytes));
    }

    /// Emits a copy whose floats start `head` bytes in, and the bytes around them.
    pub fn emit_from(&self, b: &mut Builder, head: u64, size: u64) {
        let stride = self.lanes.map_or(1, |kind| Type::float(kind).stride());
        let tail = size - (size - head) % stride;
        for (start, end, lanes) in [(0, head, None), (head, tail, self.lanes), (tail, size, None)] {
            let [to, from] = [self.to, self.from].map(|(at, place)| (b.offset_by(at, start), place));
            let bytes = b.index(end - start);
            Self { to, from, lanes, access: Access::aligned(1), typed: false }.emit_lanes(b, bytes, false);
        }
    }

    fn emit_lanes(&self, b: &mut Builder, bytes: Value, may_overlap: bool) {
        // A run that ends inside a float is moved as bytes.
        let whole = |kind: &Float| {
            b.as_int(bytes).is_none_or(|bytes| bytes % Type::float(*kind).stride() as i64 == 0 || bytes == 10)
        };
        let (lanes, unit) = match self.lanes.filter(whole) {
            Some(kind) if self.typed => (Some(kind), Type::float(kind)),
            Some(kind) => (Some(kind), Type::float(kind).as_ints()),
            None if self.access.align >= 4 && b.as_int(bytes).is_none_or(|bytes| bytes % 4 == 0) => {
                (None, Type::I32)
            }
            None => (None, Type::BYTE),
        };
        let (stride, padding) = (b.index(unit.stride()), b.index(unit.stride() - unit.size()));
        let padded = b.wrapping(IntOp::Add, bytes, padding);
        let count = b.wrapping(IntOp::UDiv, padded, stride);
        let access = Access::aligned(u64::from(self.access.align).min(unit.stride()));
        let copy_all = |b: &mut Builder, descending: bool| {
            b.repeat(count, |b, index| {
                let index = if descending { b.counted_down(index, count) } else { index };
                let offset = b.times(index, unit.stride());
                let (from, to) = (b.offset(self.from.0, offset, true), b.offset(self.to.0, offset, true));
                let tangent = b.load(from, unit, Role::Linear(lanes), access, self.from.1);
                b.store(to, tangent, access, self.to.1);
            });
            Vec::new()
        };
        if may_overlap && self.to.1.overlaps(self.from.1) {
            let upwards = b.compare(Predicate::GT, self.to.0, self.from.0);
            b.if_else(upwards, |b| copy_all(b, true), |b| copy_all(b, false));
        } else {
            copy_all(b, false);
        }
    }
}
