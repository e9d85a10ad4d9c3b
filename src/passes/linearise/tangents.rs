//! The tangents of computed values.

use rustc_hash::FxHashSet;

use super::{Done, Lineariser};
use crate::activity::{Planes, moved_arguments, moves_bytes};
use crate::ir::*;
use crate::refusal::Reason;
use crate::rules::maths::partials;

fn cuts(func: &Func, data: &InstData) -> bool {
    matches!(data.op, Op::Cast(Cast::Trunc) | Op::Int(IntOp::LShr | IntOp::Shl | IntOp::And, _))
        && moves_bytes(func, data)
}

/// The integers of which only some bytes are taken.
pub fn cut_up(func: &Func) -> FxHashSet<Value> {
    func.walk().into_iter().filter(|&inst| cuts(func, &func[inst])).map(|inst| func[inst].args[0]).collect()
}

impl Lineariser<'_, '_> {
    pub(super) fn tangent_shape(&self, value: Value) -> (Type, Role) {
        let (ty, planes) = (self.source.ty(value), self.activity.of(self.id, value));
        let declared =
            ty.as_float().filter(|&kind| planes.contains(Planes::of(kind)) || !planes.has_floats());
        (if ty.is_ptr() { ty.as_ints() } else { ty }, Role::Linear(declared.or(planes.lanes())))
    }

    pub(super) fn tangent_or_zero(&mut self, value: Value) -> Value {
        let (ty, role) = self.tangent_shape(value);
        self.tangents.get(&value).copied().unwrap_or_else(|| self.b.zero_as(ty, role))
    }

    pub(super) fn set_tangent(&mut self, value: Value, tangent: Value) {
        if self.b.is_zero(tangent) {
            return;
        }
        self.tangents.insert(value, tangent);
        // The adjoints of the pieces of one float must be joined as bytes before they are added as a float.
        if self.cut_up.contains(&value) && self.b[tangent].role.lanes().is_some_and(|kind| kind.bits() > 32) {
            let bytes = self.b.value(Op::Freeze, &[tangent], self.b.ty(tangent));
            self.b[bytes].role = Role::Linear(None);
            self.as_bytes.insert(value, bytes);
        }
    }

    pub(super) fn derive_tangent(&mut self, data: &InstData, result: Value) -> Done {
        let (ty, role) = self.tangent_shape(result);
        let active: Vec<_> =
            data.args.iter().enumerate().filter_map(|(k, arg)| Some((k, *self.tangents.get(arg)?))).collect();
        let mut tangent = self.b.zero_as(ty, role);
        match data.op {
            _ if active.is_empty() => {}
            Op::Cast(Cast::PtrToInt | Cast::IntToPtr | Cast::AddrSpace) => {
                tangent = self.b.resize(active[0].1, ty, Cast::ZExt)
            }
            _ if moves_bytes(self.source, data)
                || matches!(data.op, Op::Cast(Cast::FloatExt | Cast::FloatTrunc)) =>
            {
                let mut args = data.args.clone();
                for k in moved_arguments(&data.op) {
                    let bytes = self.as_bytes.get(&args[k]).copied().filter(|_| cuts(self.source, data));
                    args[k] = bytes.unwrap_or_else(|| self.tangent_or_zero(args[k]));
                }
                let op =
                    if let Op::Int(op, _) = data.op { Op::Int(op, Wrap::empty()) } else { data.op.clone() };
                tangent = self.b.value(op, &args, ty);
                self.b[tangent].role = role;
            }
            Op::Math(..) | Op::Scale => {
                let first_new = self.b[self.b.region].insts.len();
                let math = if let Op::Math(math, _) = data.op { math } else { Math::Mul };
                let partials = partials(&mut self.b, math, &data.args, result);
                self.allow_vector_math(first_new);
                for (k, linear) in active {
                    let term = self.b.scale(partials[k], linear);
                    tangent = self.b.add(tangent, term, ty.as_float());
                }
            }
            Op::Opaque { handle, .. }
                if data.args.iter().chain([&result]).any(|&value| self.source.ty(value).is_float()) =>
            {
                return Err(self.program.obstacles[&handle].clone());
            }
            // Integer arithmetic. Where the bits only might be a float's, they are tested at run time.
            _ => {
                let is_float = |&arg: &Value| matches!(self.source.made_by(arg), Some((Op::Cast(Cast::Bits), &[from])) if self.source.ty(from).is_float());
                if active.iter().any(|&(k, _)| is_float(&data.args[k])) {
                    return Err(Reason::FloatBits);
                }
                for (_, linear) in active {
                    let vanished = self.b.value(Op::Vanish, &[linear], ty);
                    tangent = self.b.add(tangent, vanished, None);
                }
            }
        }
        self.set_tangent(result, tangent);
        Ok(())
    }

    /// Lets the routines among the newest instructions use their vector versions.
    fn allow_vector_math(&mut self, first: usize) {
        for position in first..self.b[self.b.region].insts.len() {
            let inst = self.b[self.b.region].insts[position];
            if let Op::Math(math, flags) = &mut self.b[inst].op {
                flags.set(FastMath::VECTOR, math.is_routine() && !self.strict);
            }
        }
    }
}
