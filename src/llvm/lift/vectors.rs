//! Expands LLVM's own intrinsics on vectors, lane by lane.

use crate::ir::*;

pub fn lanes(b: &Builder, vector: Value) -> u32 {
    b.ty(vector).lanes.unwrap_or(1)
}

pub fn math(b: &mut Builder, math: Math, args: &[Value]) -> Value {
    b.value(Op::Math(math, FastMath::empty()), args, b.ty(args[0]))
}

pub fn shuffle(b: &mut Builder, x: Value, y: Value, pick: impl Fn(u32) -> u32) -> Value {
    b.value(Op::Shuffle((0..lanes(b, x)).map(|lane| Some(pick(lane))).collect()), &[x, y], b.ty(x))
}

/// Builds a vector from its first `count` lanes. The others are zero.
pub fn from_lanes(
    b: &mut Builder,
    ty: Type,
    count: u32,
    mut each: impl FnMut(&mut Builder, u32) -> Value,
) -> Value {
    (0..count).fold(b.zero(ty), |vector, index| {
        let element = each(b, index);
        b.with_lane(vector, element, index)
    })
}

/// Expands an intrinsic, given without `llvm.` and its types.
pub fn expand(b: &mut Builder, name: &str, args: &[Value], flags: FastMath) -> Option<Values> {
    let result = match (name, args) {
        ("masked.load" | "masked.gather", &[address, mask, otherwise]) => {
            Some(load(b, &Addresses::Lanes(address), mask, otherwise))
        }
        ("masked.expandload", &[address, mask, otherwise]) => {
            Some(load(b, &Addresses::Packed(address, mask), mask, otherwise))
        }
        ("masked.store" | "masked.scatter", &[vector, address, mask]) => {
            store(b, &Addresses::Lanes(address), mask, vector);
            None
        }
        ("masked.compressstore", &[vector, address, mask]) => {
            store(b, &Addresses::Packed(address, mask), mask, vector);
            None
        }
        ("experimental.vector.compress", &[vector, mask, otherwise]) => {
            Some(compress(b, vector, mask, otherwise))
        }
        _ => Some(reduction(b, name, args, flags)?),
    };
    Some(result.into_iter().collect())
}

/// A reduction of floats, in order, from its start if it has one.
fn reduction(b: &mut Builder, name: &str, args: &[Value], flags: FastMath) -> Option<Value> {
    let operation = match name.strip_prefix("vector.reduce.")? {
        name @ ("fminimum" | "fmaximum") => &name[1..],
        name => name,
    };
    let operation = Math::ALL.iter().copied().find(|math| math.name() == operation)?;
    let (&vector, start) = args.split_last()?;
    let terms: Vec<_> =
        start.iter().copied().chain((0..lanes(b, vector)).map(|index| b.lane(vector, index))).collect();
    terms.into_iter().reduce(|so_far, term| b.value(Op::Math(operation, flags), &[so_far, term], b.ty(term)))
}

/// Where the lanes of a masked access lie.
pub enum Addresses {
    /// One after another, or each at its own lane of a vector of pointers.
    Lanes(Value),
    /// Those that a mask selects lie one after another.
    Packed(Value, Value),
    /// At a base plus each of some indices times a size.
    Indexed { base: Value, indices: Value, size: u64 },
}

impl Addresses {
    fn of(&self, b: &mut Builder, index: u32, element: Type) -> Value {
        let (base, position, size) = match *self {
            Self::Lanes(pointers) if b.ty(pointers).lanes.is_some() => return b.lane(pointers, index),
            Self::Lanes(base) => (base, b.index(index.into()), element.size()),
            Self::Packed(base, mask) => (base, selected_before(b, mask, index), element.size()),
            Self::Indexed { base, indices, size } => (base, b.lane(indices, index), size),
        };
        let position = b.resize(position, Type::I64, Cast::SExt);
        let bytes = b.times(position, size);
        b.offset(base, bytes, false)
    }

    /// The number of lanes, of a vector's, that have an address.
    fn count(&self, b: &Builder, vector: Value) -> u32 {
        match *self {
            Self::Indexed { indices, .. } => lanes(b, indices).min(lanes(b, vector)),
            Self::Lanes(_) | Self::Packed(..) => lanes(b, vector),
        }
    }
}

pub fn selected_before(b: &mut Builder, mask: Value, index: u32) -> Value {
    (0..index).fold(b.index(0), |count, index| {
        let on = b.lane(mask, index);
        let on = b.cast(Cast::ZExt, on, Type::I64);
        b.wrapping(IntOp::Add, count, on)
    })
}

pub fn load(b: &mut Builder, addresses: &Addresses, mask: Value, otherwise: Value) -> Value {
    let (ty, count) = (b.ty(otherwise), addresses.count(b, otherwise));
    from_lanes(b, ty, count, |b, index| {
        let (on, held, at) =
            (b.lane(mask, index), b.lane(otherwise, index), addresses.of(b, index, ty.element()));
        b.if_else(on, |b| vec![b.value(Op::Load(Access::aligned(1)), &[at], ty.element())], |_| vec![held])[0]
    })
}

pub fn store(b: &mut Builder, addresses: &Addresses, mask: Value, vector: Value) {
    for index in 0..addresses.count(b, vector) {
        let (on, held) = (b.lane(mask, index), b.lane(vector, index));
        let at = addresses.of(b, index, b.ty(held));
        b.when(on, |b| _ = b.inst(Op::Store(Access::aligned(1)), &[at, held], &[]));
    }
}

/// Moves the selected lanes to the front of `otherwise`.
pub fn compress(b: &mut Builder, vector: Value, mask: Value, otherwise: Value) -> Value {
    (0..lanes(b, vector)).fold(otherwise, |packed, index| {
        let (on, held, position) =
            (b.lane(mask, index), b.lane(vector, index), selected_before(b, mask, index));
        let longer = b.value(Op::Insert, &[packed, held, position], b.ty(packed));
        b.select(on, longer, packed)
    })
}
