//! The tangents of integer operations on the bits of floats: sign, exponent and mask tricks.
//!
//! Wherever a float's mantissa survives such operations, the result is that float times a signed
//! power of two, which is then the partial derivative. The operations are taken together, since
//! the values on the way need not be sensible floats.

use indexmap::IndexMap;

use super::Lineariser;
use crate::activity::Planes;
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
        let [mut first, second] = [0, 1].map(|k| self.mantissas_in(data.args[k], layer, ints));
        let mut mantissas = match op {
            // The exponent and the sign are constant between jumps.
            IntOp::LShr | IntOp::AShr
                if same_lanes && self.b.as_int(data.args[1]) >= Some(mantissa.into()) =>
            {
                return Some(self.b.zero_as(ty, role));
            }
            IntOp::And if first.is_empty() || second.is_empty() => {
                let mask = self.b.cast(Cast::Bits, data.args[usize::from(second.is_empty())], ints);
                let top = self.b.int(ints, 1 << (mantissa - 1));
                let masked = self.b.wrapping(IntOp::And, mask, top);
                let keeps = self.b.compare(Predicate::EQ, masked, top);
                first
                    .into_iter()
                    .chain(second)
                    .map(|(float, there)| (float, self.b.wrapping(IntOp::And, there, keeps)))
                    .collect()
            }
            IntOp::Sub if same_lanes && second.is_empty() => first,
            IntOp::Or | IntOp::Xor | IntOp::Add if same_lanes || *op != IntOp::Add => {
                let join = if *op == IntOp::Xor { IntOp::Xor } else { IntOp::Or };
                for (float, there) in second {
                    first
                        .entry(float)
                        .and_modify(|also| *also = self.b.wrapping(join, *also, there))
                        .or_insert(there);
                }
                first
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
            let term = self.b.scale(partial, linear);
            tangent = self.b.add(tangent, term, Some(kind));
        }
        // Two mantissas at once are no float. A later operation may yet take one out again.
        if *op == IntOp::Xor && mantissas.len() > 1 {
            let (mut any, mut several) =
                (self.b.zero(ints.of(Scalar::Int(1))), self.b.zero(ints.of(Scalar::Int(1))));
            for &there in mantissas.values() {
                let again = self.b.wrapping(IntOp::And, any, there);
                (any, several) =
                    (self.b.wrapping(IntOp::Or, any, there), self.b.wrapping(IntOp::Or, several, again));
            }
            let zero = self.b.zero_like(tangent);
            let (mixed, sound) =
                (self.b.select(several, tangent, zero), self.b.select(several, zero, tangent));
            let vanished = self.b.value(Op::Vanish, &[mixed], floats);
            tangent = self.b.add(sound, vanished, Some(kind));
        }
        self.mantissas.insert((result, layer), (ints, mantissas));
        Some(self.b.cast(Cast::Bits, tangent, ty))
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
