//! The links of computed values.
//!
//! Constant data has no shadow. In memory and in integers its link is zero, like a fresh shadow.
//! In a pointer its link is the pointer itself, which stays true under address arithmetic.

use super::Lineariser;
use crate::analysis::bytes::{moved_arguments, moves_bytes};
use crate::ir::*;

impl Lineariser<'_, '_> {
    pub(super) fn link(&mut self, value: Value) -> Value {
        let ty = self.source.ty(value);
        match (self.links.get(&value), self.source.as_const(value)) {
            (Some(&link), _) => link,
            (_, Some(Const::Address(symbol))) if let Some(&shadow) = self.storages.globals.get(&symbol) => {
                self.b.constant(ty, Const::Address(shadow), Role::Primal)
            }
            _ if ty.is_ptr() => value,
            _ => self.b.zero(ty),
        }
    }

    /// A link as an address: `primal` where it was zero.
    pub(super) fn as_address(&mut self, link: Value, primal: Value) -> Value {
        let zero = self.b.zero_like(link);
        if link == zero {
            return primal;
        }
        let constant = self.b.compare(Predicate::EQ, link, zero);
        self.b.select(constant, primal, link)
    }

    /// The inverse of [`Self::as_address`].
    pub(super) fn as_bits(&mut self, link: Value, primal: Value) -> Value {
        let zero = self.b.zero_like(link);
        if link == primal {
            return zero;
        }
        let constant = self.b.compare(Predicate::EQ, link, primal);
        self.b.select(constant, zero, link)
    }

    pub(super) fn derive_link(&mut self, data: &InstData, result: Value) {
        let (ty, first) = (self.source.ty(result), data.args[0]);
        let link = match data.op {
            Op::Cast(Cast::PtrToInt) => {
                let link = self.link(first);
                let link = self.as_bits(link, first);
                self.b.cast(Cast::PtrToInt, link, ty)
            }
            Op::Cast(Cast::IntToPtr) => {
                let link = self.link(first);
                let link = self.b.cast(Cast::IntToPtr, link, ty);
                self.as_address(link, result)
            }
            _ if moves_bytes(self.source, data) => {
                let mut args = data.args.clone();
                moved_arguments(&data.op).for_each(|k| args[k] = self.link(args[k]));
                self.b.value(data.op.clone(), &args, ty)
            }
            Op::Offset { .. } => {
                let [base, bytes] =
                    [0, 1].map(|k| self.address(data.args[k], k == usize::from(self.source.is_zero(first))));
                self.b.value(data.op.clone(), &[base, bytes], ty)
            }
            // As in a list whose nodes hold both neighbours in one word, or a compressed pointer.
            Op::Int(op @ (IntOp::Xor | IntOp::Mul | IntOp::Shl | IntOp::LShr | IntOp::AShr), _) => {
                let [a, b] = [0, 1].map(|k| self.address(data.args[k], true));
                let (link, zero) = (self.b.wrapping(op, a, b), self.b.zero(ty));
                // It may equal the primal by chance, and an outer derivative must still tell them apart.
                let [a, b] = [0, 1].map(|k| self.link(data.args[k]));
                let either = self.b.wrapping(IntOp::Or, a, b);
                let is_constant = self.b.compare(Predicate::EQ, either, zero);
                self.b.select(is_constant, zero, link)
            }
            // The shadow moves as far as the primal does. That also serves a mask that aligns it.
            Op::Int(op, _) => {
                let mut link = result;
                for (k, &arg) in data.args.iter().enumerate() {
                    let address = self.address(arg, true);
                    if address != arg {
                        let apart = self.b.wrapping(IntOp::Sub, address, arg);
                        link = self.b.wrapping(
                            if op == IntOp::Sub && k == 1 { IntOp::Sub } else { IntOp::Add },
                            link,
                            apart,
                        );
                    }
                }
                self.as_bits(link, result)
            }
            _ if ty.is_ptr() && self.source.ty(first) == ty => {
                let [to, from] =
                    [result, first].map(|pointer| self.b.cast(Cast::PtrToInt, pointer, ty.as_ints()));
                let (moved, link) = (self.b.wrapping(IntOp::Sub, to, from), self.link(first));
                self.b.offset(link, moved, false)
            }
            _ => return,
        };
        self.links.insert(result, link);
    }

    /// The address of a value's shadow if `wanted`, and otherwise the value.
    fn address(&mut self, value: Value, wanted: bool) -> Value {
        let link = self.link(value);
        match self.source.ty(value).is_ptr() {
            _ if !wanted => value,
            true => link,
            false => self.as_address(link, value),
        }
    }
}
