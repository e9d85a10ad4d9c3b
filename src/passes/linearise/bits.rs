//! The tangents of integer operations on the bits of floats: sign, exponent and mask tricks.
//!
//! Wherever a float's mantissa survives such operations, the result is that float times a signed
//! power of two, which is then the partial derivative. The operations are taken together, since
//! the values on the way need not be sensible floats.

use indexmap::IndexMap;

use super::Lineariser;
use crate::activity::Planes;
use crate::analysis::float_tricks::is_float_bits;
use crate::ir::*;

/// For each float that some bits were made from, whether its mantissa is still in them.
pub type Mantissas = IndexMap<Value, Value>;

impl Lineariser<'_, '_> {
    /// The tangent of `result`, if its operation has a rule.
    pub(super) fn bit_trick(&mut self, data: &InstData, result: Value, layer: Planes) -> Option<Value> {
        let (ty, role) = self.tangent_shape(result, layer);
        let (Op::Int(op, _), Some(kind)) = (&data.op, role.lanes()) else { return None };
        let (floats, mantissa) = (ty.as_lanes_of(kind)?, kind.mantissa_bits()?);
        let (ints, same_lanes) = (floats.as_ints(), floats.lanes == ty.lanes);
        let [first, second] = [0, 1].map(|k| self.mantissas_in(data.args[k], layer, ints));
        let mut mantissas = match op {
            // The exponent and the sign are constant between jumps, also where a shift makes them.
            IntOp::LShr | IntOp::AShr | IntOp::Shl
                if same_lanes && self.b.as_int(data.args[1]) >= Some(mantissa.into()) =>
            {
                return Some(self.b.zero_as(ty, role));
            }
            IntOp::And => {
                let sides = [0, 1].map(|k| self.b.cast(Cast::Bits, data.args[k], ints));
                self.masked([first, second], sides, mantissa)
            }
            IntOp::Sub if same_lanes && second.is_empty() => first,
            IntOp::Or | IntOp::Xor | IntOp::Add if same_lanes || *op != IntOp::Add => {
                self.joined(if *op == IntOp::Xor { IntOp::Xor } else { IntOp::Or }, first, second)
            }
            _ => return None,
        };

        let (mut tangent, unit) = (self.b.zero_as(floats, role), self.unit(result, floats, mantissa));
        for (&float, &mut there) in &mut mantissas {
            let (own, zero) = (self.unit(float, floats, mantissa), self.b.zero(floats));
            let ratio = self.b.math(Math::Div, &[unit, own]);
            let (partial, linear) = (
                self.b.select(there, ratio, zero),
                self.b.cast(Cast::Bits, self.tangents[&(float, layer)], floats),
            );
            let linear = if is_float_bits(self.source, float) {
                linear
            } else {
                self.b.value(Op::PlusZero, &[linear], floats)
            };
            let term = self.b.scale(partial, linear);
            tangent = self.b.add(tangent, term, Some(kind));
        }
        // Two mantissas at once are no float. A later operation may yet take one out again.
        if matches!(op, IntOp::Xor | IntOp::And) && mantissas.len() > 1 {
            let several = self.several(&mantissas, ints);
            let zero = self.b.zero_like(tangent);
            // Selected on both sides, so that tangents and adjoints alike reach the test only there.
            let mixed = self.b.select(several, tangent, zero);
            let vanished = self.without_slope(result, &[mixed], floats);
            tangent = self.b.select(several, vanished, tangent);
        }
        self.mantissas.insert((result, layer), (ints, mantissas));
        Some(self.b.cast(Cast::Bits, tangent, ty))
    }

    /// Whether more than one mantissa is there. A bare sign, though it be active, has none.
    fn several(&mut self, mantissas: &Mantissas, ints: Type) -> Value {
        let b = &mut self.b;
        let (zero, one, no) = (b.zero(ints), b.int(ints, 1), b.zero(ints.of(Scalar::Int(1))));
        let (mut any, mut several) = (no, no);
        for (&float, &there) in mantissas {
            let bits = b.cast(Cast::Bits, float, ints);
            let unsigned = b.wrapping(IntOp::Shl, bits, one);
            let is_number = b.compare(Predicate::NE, unsigned, zero);
            let counts = b.wrapping(IntOp::And, there, is_number);
            let again = b.wrapping(IntOp::And, any, counts);
            (any, several) = (b.wrapping(IntOp::Or, any, counts), b.wrapping(IntOp::Or, several, again));
        }
        several
    }

    fn joined(&mut self, op: IntOp, mut first: Mantissas, second: Mantissas) -> Mantissas {
        for (float, there) in second {
            first.entry(float).and_modify(|also| *also = self.b.wrapping(op, *also, there)).or_insert(there);
        }
        first
    }

    /// The mantissas that survive an `and`: those whose top bit the other side keeps.
    ///
    /// Where both sides are active, only run time shows which is the mask. A mask's own mantissa is
    /// some ones and then zeros, and of two such the longer is the mask. With no mask, both survive.
    fn masked(&mut self, mut sides: [Mantissas; 2], bits: [Value; 2], width: u32) -> Mantissas {
        let (ints, both) = (self.b.ty(bits[0]), sides.iter().all(|side| !side.is_empty()));
        let b = &mut self.b;
        let [zero, one, top, all] =
            [0, 1, 1 << (width - 1), (1 << width) - 1].map(|number| b.int(ints, number));
        // The bits that each side would clear, and whether those are all at the low end.
        let cleared = bits.map(|side| {
            let kept = b.wrapping(IntOp::And, side, all);
            b.wrapping(IntOp::Xor, kept, all)
        });
        let is_mask = cleared.map(|cleared| {
            let next = b.wrapping(IntOp::Add, cleared, one);
            let scattered = b.wrapping(IntOp::And, cleared, next);
            b.compare(Predicate::EQ, scattered, zero)
        });
        for (own, other) in [(0, 1), (1, 0)] {
            let mut survives = b.compare(Predicate::LT, cleared[other], top);
            if both {
                let (is_float, is_shorter) =
                    (b.not(is_mask[own]), b.compare(Predicate::LE, cleared[other], cleared[own]));
                let under_mask = b.wrapping(IntOp::And, is_mask[other], is_shorter);
                let is_masked = b.wrapping(IntOp::Or, is_float, under_mask);
                let beside_float = b.not(is_mask[other]);
                let kept = b.wrapping(IntOp::Or, survives, beside_float);
                survives = b.wrapping(IntOp::And, kept, is_masked);
            }
            sides[own].values_mut().for_each(|there| *there = b.wrapping(IntOp::And, *there, survives));
        }
        let [first, second] = sides;
        self.joined(IntOp::Or, first, second)
    }

    /// Lets the mantissas in the results of tricks pass through a select.
    pub(super) fn select_mantissas(&mut self, data: &InstData, result: Value, layer: Planes) {
        let Some(&(ints, _)) = data.args[1..]
            .iter()
            .find_map(|&arg| self.mantissas.get(&(arg, layer)))
            .filter(|known| known.0 == self.source.ty(result))
        else {
            return;
        };
        let sides = [1, 2].map(|k| self.mantissas_in(data.args[k], layer, ints));
        let absent = self.b.zero(ints.of(Scalar::Int(1)));
        let chosen = sides.iter().flat_map(Mantissas::keys).map(|&float| {
            let [a, b] = [0, 1].map(|side| sides[side].get(&float).copied().unwrap_or(absent));
            (float, self.b.select(data.args[0], a, b))
        });
        let chosen = chosen.collect();
        self.mantissas.insert((result, layer), (ints, chosen));
    }

    fn mantissas_in(&mut self, value: Value, layer: Planes, ints: Type) -> Mantissas {
        match self.mantissas.get(&(value, layer)) {
            Some((shape, mantissas)) if *shape == ints => mantissas.clone(),
            _ if self.tangents.contains_key(&(value, layer)) => {
                Mantissas::from([(value, self.b.int(ints.of(Scalar::Int(1)), 1))])
            }
            _ => Mantissas::new(),
        }
    }

    /// The float with the sign and the exponent of some bits, and no mantissa. It is finite and normal.
    fn unit(&mut self, value: Value, floats: Type, mantissa: u32) -> Value {
        let (b, ints) = (&mut self.b, floats.as_ints());
        let (bits, sign_bit) = (b.cast(Cast::Bits, value, ints), 1i64 << (ints.element().bits() - 1));
        let (least, all) = (1i64 << mantissa, sign_bit.wrapping_sub(1 << mantissa));
        let [sign, exponent] = [sign_bit, all].map(|mask| {
            let mask = b.int(ints, mask);
            b.wrapping(IntOp::And, bits, mask)
        });
        let exponent =
            [(0, least), (all, all - least)].into_iter().fold(exponent, |exponent, (extreme, nearest)| {
                let (extreme, nearest) = (b.int(ints, extreme), b.int(ints, nearest));
                let is_extreme = b.compare(Predicate::EQ, exponent, extreme);
                b.select(is_extreme, nearest, exponent)
            });
        let unit = b.wrapping(IntOp::Or, sign, exponent);
        b.cast(Cast::Bits, unit, floats)
    }
}
