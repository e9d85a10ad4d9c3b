//! Tracks the latest loads of a region that would still give the same. Careful code repeats them, so
//! that the plain code need not keep what they gave.

use crate::analysis::affine::Affine;
use crate::ir::*;

#[derive(Default)]
pub struct Loads(Vec<Inst>);

impl Loads {
    const MOST: usize = 128;
    /// How many operations may lie between a load and a product.
    pub const DEPTH: u32 = 3;

    pub fn pass(&mut self, func: &Func, inst: Inst) {
        match func[inst].op {
            Op::Load(access) if access.is_pinned() => self.0.clear(),
            Op::Load(_) if is_variable(func, func[inst].args[0]) => {}
            Op::Load(_) => {
                self.0.drain(..self.0.len().saturating_sub(Self::MOST));
                self.0.push(inst);
            }
            Op::Store(_) | Op::Accumulate(..) => {
                self.0.retain(|&load| !func[load].reads.overlaps(&func[inst].writes))
            }
            ref op if op.is_pure() => {}
            _ => self.0.clear(),
        }
    }

    /// Appends the loads behind a value, and says whether there were any.
    pub fn repeat(&self, b: &mut Builder, value: Value, copier: &mut Copier, depth: u32) -> bool {
        let Some(inst) = b.producer(value).filter(|_| !copier.0.contains_key(&value)) else {
            return copier.0.contains_key(&value);
        };
        match b[inst].op {
            // Volatile, or LLVM would use the first load again.
            Op::Load(access) if self.0.contains(&inst) => {
                let copy = copier.inst(b, inst);
                b[copy].op = Op::Load(Access { volatile: true, ..access });
                true
            }
            Op::Insert | Op::Extract | Op::Shuffle(_) | Op::Math(Math::Neg, _) if depth > 0 => {
                let args = b[inst].args.clone();
                let any =
                    args.into_iter().fold(false, |any, arg| self.repeat(b, arg, copier, depth - 1) | any);
                any.then(|| copier.inst(b, inst)).is_some()
            }
            _ => false,
        }
    }
}

/// Whether an address is a fixed place on the stack, which a volatile load would keep out of registers.
fn is_variable(func: &Func, address: Value) -> bool {
    let is_stack = |&base: &Value| matches!(func.made_by(base), Some((Op::Alloc(Storage::Stack { .. }), _)));
    Affine::of(func, address).terms.keys().all(is_stack)
}
