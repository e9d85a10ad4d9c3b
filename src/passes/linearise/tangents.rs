//! The tangents of computed values.

use super::{Done, Lineariser};
use crate::activity::Planes;
use crate::analysis::bytes::{cut_at, moved_arguments, moves_bytes};
use crate::analysis::float_tricks::{is_float_bits, rebuilt_from, uncast};
use crate::ir::*;
use crate::refusal::Reason;
use crate::request::Mode;
use crate::rules::maths::partials;

/// Whether a cut at some bit falls inside a float.
fn splits(role: Role, bit: u32) -> bool {
    role.lanes().is_some_and(|kind| !bit.is_multiple_of(kind.bits()))
}

impl Lineariser<'_, '_> {
    pub(super) fn tangent_shape(&self, value: Value, layer: Planes) -> (Type, Role) {
        let (ty, planes) = (self.source.ty(value), self.activity.of(self.id, value) & layer);
        let declared =
            ty.as_float().filter(|&kind| planes.contains(Planes::of(kind)) || !planes.has_floats());
        (if ty.is_ptr() { ty.as_ints() } else { ty }, Role::Linear(declared.or(planes.lanes())))
    }

    pub(super) fn tangent_or_zero(&mut self, value: Value, layer: Planes) -> Value {
        let (ty, role) = self.tangent_shape(value, layer);
        self.tangents.get(&(value, layer)).copied().unwrap_or_else(|| self.b.zero_as(ty, role))
    }

    /// The tangents of all layers in one, as the caller has them.
    pub(super) fn whole_tangent(&mut self, value: Value) -> Value {
        let (ty, role) = self.tangent_shape(value, Planes::FLOATS);
        let mut whole = self.b.zero_as(ty, role);
        for layer in self.activity.layers_of(self.activity.of(self.id, value)) {
            let tangent = self.tangent_or_zero(value, layer);
            whole = self.b.add(whole, tangent, None);
        }
        self.checked(value, whole)
    }

    pub(super) fn set_tangent(&mut self, value: Value, layer: Planes, tangent: Value) {
        if self.b.is_zero(tangent) {
            return;
        }
        self.tangents.insert((value, layer), tangent);
        // The adjoints of the pieces of one float must be joined as bytes before they are added as a float.
        if self.cuts.grains.get(&value).is_some_and(|&grain| splits(self.b[tangent].role, grain)) {
            let ty = self.b.ty(tangent);
            let is_checked = self.mode == Mode::Reverse
                && ty.as_float().is_some_and(|kind| self.b[tangent].role.lanes() == Some(kind));
            let whole = if is_checked { self.b.value(Op::Whole, &[tangent], ty) } else { tangent };
            let bits = self.b.cast(Cast::Bits, whole, ty.as_ints());
            let bytes = self.b.value(Op::Freeze, &[bits], ty.as_ints());
            self.b[bytes].role = Role::Linear(None);
            self.as_bytes.insert((value, layer), bytes);
        }
    }

    /// The tangent from which the pieces of a value are taken, if it is cut inside a float.
    pub(super) fn bytes_of(&self, value: Value, layer: Planes) -> Option<Value> {
        self.as_bytes.get(&(uncast(self.source, value), layer)).copied()
    }

    /// The tangents of an instruction's arguments that feed one layer of its result, by position.
    fn feeding(&self, data: &InstData, layer: Planes) -> Vec<(usize, Value)> {
        let of_one = |(k, &arg): (usize, &Value)| {
            let planes = match data.op {
                Op::Math(..) | Op::Scale | Op::Cast(Cast::FloatExt | Cast::FloatTrunc) => {
                    Planes::declared(self.source.ty(arg))
                }
                Op::Cast(Cast::SIntToFloat | Cast::UIntToFloat) | Op::Opaque { .. } => Planes::FLOATS,
                _ => layer,
            };
            self.activity
                .layers_of(planes)
                .filter_map(move |layer| Some((k, *self.tangents.get(&(arg, layer))?)))
        };
        data.args.iter().enumerate().flat_map(of_one).collect()
    }

    pub(super) fn derive_tangent(&mut self, data: &InstData, result: Value, layer: Planes) -> Done {
        let ((ty, role), active) = (self.tangent_shape(result, layer), self.feeding(data, layer));
        let mut tangent = self.b.zero_as(ty, role);
        match data.op {
            Op::Cast(Cast::Bits)
                if rebuilt_from(self.source, data).is_some()
                    && self.activity.of(self.id, data.args[0]).has_floats()
                    && !self.activity.may_be_link(self.id, result) =>
            {
                return Err(Reason::FloatBits);
            }
            _ if active.is_empty() => {}
            Op::Cast(Cast::PtrToInt | Cast::IntToPtr | Cast::AddrSpace) => {
                tangent = self.b.resize(active[0].1, ty, Cast::ZExt)
            }
            Op::Cast(Cast::FloatExt | Cast::FloatTrunc) => {
                let linear = self.checked(data.args[0], active[0].1);
                tangent = self.b.value(data.op.clone(), &[linear], ty);
                self.b[tangent].role = role;
            }
            Op::Merge(lanes) => {
                let [old, addend] = [0, 1].map(|k| self.tangent_or_zero(data.args[k], layer));
                tangent = self.b.add(old, addend, role.lanes().or(lanes));
            }
            _ if moves_bytes(self.source, data) => {
                let mut args = data.args.clone();
                for k in moved_arguments(&data.op) {
                    let is_cut = cut_at(self.source, data).is_some() || self.cuts.pieces.contains(&result);
                    let bytes = self.bytes_of(args[k], layer).filter(|_| is_cut);
                    args[k] = bytes.unwrap_or_else(|| self.tangent_or_zero(args[k], layer));
                }
                let op =
                    if let Op::Int(op, _) = data.op { Op::Int(op, Wrap::empty()) } else { data.op.clone() };
                tangent = self.b.value(op, &args, ty);
                let is_askew = matches!(data.op, Op::Int(IntOp::LShr, _))
                    && cut_at(self.source, data).is_some_and(|bit| splits(role, bit));
                self.b[tangent].role = if is_askew { Role::Linear(None) } else { role };
                if data.op == Op::Select {
                    self.select_mantissas(data, result, layer);
                }
            }
            Op::Math(..) if let Some(limit) = self.roundings.get(&result) => {
                let (size, limit, zero) =
                    (self.b.math(Math::Abs, &[result]), self.b.float(ty, *limit), tangent);
                let rounds = self.b.compare(Predicate::LT, size, limit);
                tangent = self.b.select(rounds, zero, active[0].1);
            }
            Op::Math(..) | Op::Scale => {
                let first_new = self.b[self.b.region].insts.len();
                let math = if let Op::Math(math, _) = data.op { math } else { Math::Mul };
                let partials = partials(&mut self.b, math, &data.args, result);
                self.pass_on_freedoms(first_new, &data.op);
                for (k, linear) in active {
                    let linear = self.checked(data.args[k], linear);
                    let term = self.b.scale(partials[k], linear);
                    tangent = self.b.add(tangent, term, ty.as_float());
                }
            }
            Op::Opaque { handle, .. }
                if data.args.iter().chain([&result]).any(|&value| self.source.ty(value).is_float()) =>
            {
                return Err(self.program.obstacles[&handle].clone());
            }
            _ if self.may_be_trick(data, result, layer)
                && let Some(bits) = self.bit_trick(data, result, layer) =>
            {
                tangent = bits
            }
            _ if self.made_floats.contains(&result)
                && active.iter().any(|&(k, _)| is_float_bits(self.source, data.args[k])) =>
            {
                return Err(Reason::FloatBits);
            }
            _ => {
                tangent =
                    self.without_slope(result, &Vec::from_iter(active.iter().map(|&(_, linear)| linear)), ty)
            }
        }
        self.set_tangent(result, layer, tangent);
        Ok(())
    }

    /// Whether integer arithmetic is worth following as a trick on floats. Where the bits may as well
    /// be an address, a sum needs a sign of that: a float nearby, or a mask for the top of one.
    fn may_be_trick(&self, data: &InstData, result: Value, layer: Planes) -> bool {
        let low_bits = self.source.ty(result).element().bits().min(64) * 2 / 3;
        let is_sign = |&arg: &Value| {
            let is_mask = |mask: i64| {
                ![0, -1].contains(&mask)
                    && (mask.trailing_zeros() >= low_bits || mask.trailing_ones() >= low_bits)
            };
            is_float_bits(self.source, arg)
                || self.mantissas.contains_key(&(arg, layer))
                || self.source.as_int(arg).is_some_and(is_mask)
        };
        matches!(data.op, Op::Int(IntOp::And | IntOp::Or, _))
            || !self.activity.may_be_link(self.id, result)
            || data.args.iter().any(is_sign)
    }

    /// The tangent of integer arithmetic that has no rule. The program stops if that ever matters.
    pub(super) fn without_slope(&mut self, result: Value, tangents: &[Value], ty: Type) -> Value {
        let shares_link = self.activity.of(self.id, result).has_link() && !self.activity.is_separated;
        if self.mode == Mode::Forward && !shares_link && !self.source.ty(result).is_float() {
            return self.b.value(Op::Spoil, tangents, ty);
        }
        let vanished = Vec::from_iter(tangents.iter().map(|&linear| self.b.value(Op::Vanish, &[linear], ty)));
        vanished.into_iter().reduce(|sum, term| self.b.add(sum, term, None)).expect("something is active")
    }

    /// The tangent of a value that is about to be taken for a float.
    pub(super) fn checked(&mut self, value: Value, tangent: Value) -> Value {
        if self.activity.may_be_spoilt(self.id, value) && !self.b.is_zero(tangent) {
            self.b.value(Op::Unspoilt, &[tangent], self.b.ty(tangent))
        } else {
            tangent
        }
    }

    /// Lets the routines among the newest instructions use their vector versions. On a GPU, the
    /// partials of an approximation are approximate too.
    fn pass_on_freedoms(&mut self, first: usize, primal: &Op) {
        let is_rough = self.source.runs != Runs::Host
            && matches!(primal, Op::Math(_, flags) if flags.contains(FastMath::APPROXIMATE));
        for position in first..self.b[self.b.region].insts.len() {
            let inst = self.b[self.b.region].insts[position];
            if let Op::Math(math, flags) = &mut self.b[inst].op {
                flags.set(FastMath::VECTOR, math.is_routine() && !self.strict);
                flags.set(FastMath::APPROXIMATE, is_rough);
            }
        }
    }
}
