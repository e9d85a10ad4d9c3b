//! The transpose of each linear operation.

use super::reverse::Reverse;
use crate::ir::*;

impl Reverse<'_, '_> {
    pub fn transpose(&mut self, data: &InstData) {
        match data.results[..] {
            _ if let Op::Pullback(callee) = data.op => self.pull_back(data, callee),
            [] if let Op::Gpu(operation) = data.op => {
                let args = Vec::from_iter(data.args.iter().map(|&arg| self.fetch(arg)));
                let reverse = if let Gpu::Move(kind) = operation { Gpu::Fold(kind) } else { operation };
                let both: Place = data.reads.classes().chain(data.writes.classes()).collect();
                let inst = self.b.write(Op::Gpu(reverse), &args, &both);
                self.b[inst].reads = both;
            }
            [result] => {
                self.take(result).into_iter().for_each(|adjoint| self.of_value(data, result, adjoint))
            }
            _ => self.of_write(data),
        }
    }

    fn pull_back(&mut self, data: &InstData, callee: FuncId) {
        let (linear, primal): (Vec<_>, Vec<_>) =
            data.args.iter().partition(|&&arg| self.source.is_linear(arg));
        let args =
            [Vec::from_iter(primal.into_iter().map(|arg| self.fetch(arg))), self.take_all(&data.results)]
                .concat();
        self.call_reverse(callee, &args, &linear);
    }

    fn of_value(&mut self, data: &InstData, result: Value, adjoint: Value) {
        let args = &data.args[..];
        let (ty, zero) = (self.b.ty(adjoint), self.b.zero_like(adjoint));
        // Passes to the argument at `k` what an operation on the adjoint gives.
        let pass = |this: &mut Self, k: usize, op: Op, operands: &[Value]| {
            if this.source.as_const(args[k]).is_none() {
                let passed = this.b.value(op, operands, this.source.ty(args[k]));
                // A cast changes the kind of the floats.
                this.b[passed].role = this.source[args[k]].role;
                this.add(args[k], passed);
            }
        };
        match &data.op {
            Op::Math(Math::Add, _) | Op::Merge(_) | Op::Int(IntOp::Or, _) | Op::Freeze => {
                args.iter().for_each(|&arg| self.add(arg, adjoint))
            }
            Op::Math(Math::Neg, _) | Op::Cast(Cast::Bits) | Op::Vanish | Op::PlusZero | Op::Whole => {
                pass(self, 0, data.op.clone(), &[adjoint])
            }
            Op::Scale => {
                let factor = self.fetch(args[0]);
                pass(self, 1, Op::Scale, &[factor, adjoint]);
            }
            Op::Cast(cast) => {
                let opposite = match cast {
                    Cast::FloatExt => Cast::FloatTrunc,
                    Cast::FloatTrunc => Cast::FloatExt,
                    Cast::ZExt => Cast::Trunc,
                    _ => Cast::ZExt,
                };
                pass(self, 0, Op::Cast(opposite), &[adjoint]);
            }
            Op::Int(op, _) => {
                let opposite = match op {
                    IntOp::Shl => IntOp::LShr,
                    IntOp::LShr => IntOp::Shl,
                    _ => IntOp::And,
                };
                let constant = self.fetch(args[1]);
                pass(self, 0, Op::Int(opposite, Wrap::empty()), &[adjoint, constant]);
            }
            Op::Select => {
                let condition = self.fetch(args[0]);
                pass(self, 1, Op::Select, &[condition, adjoint, zero]);
                pass(self, 2, Op::Select, &[condition, zero, adjoint]);
            }
            Op::Extract => {
                let (empty, index) = (self.zero_for(args[0]), self.fetch(args[1]));
                pass(self, 0, Op::Insert, &[empty, adjoint, index]);
            }
            Op::Insert => {
                let (empty, index) = (self.zero_for(args[1]), self.fetch(args[2]));
                pass(self, 0, Op::Insert, &[adjoint, empty, index]);
                pass(self, 1, Op::Extract, &[adjoint, index]);
            }
            Op::Shuffle(mask) => {
                let (width, none) = (self.source.ty(args[0]).lanes.unwrap_or(1), ty.lanes.unwrap_or(1));
                for side in 0..2 {
                    // A lane that was picked several times gets its adjoints in as many rounds.
                    let readers = |lane: u32| {
                        (0..none).filter(move |&reader| mask[reader as usize] == Some(side * width + lane))
                    };
                    for round in 0..(0..width).map(|lane| readers(lane).count()).max().unwrap_or(0) {
                        let back = (0..width).map(|lane| readers(lane).nth(round).or(Some(none)));
                        pass(self, side as usize, Op::Shuffle(back.collect()), &[adjoint, zero]);
                    }
                }
            }
            &Op::Gpu(Gpu::Shuffle(mode)) => {
                let [mask, lane, clamp] = [0, 2, 3].map(|k| self.fetch(args[k]));
                pass(self, 1, Op::Gpu(Gpu::Unshuffle(mode)), &[mask, adjoint, lane, clamp]);
            }
            Op::Load(access) => {
                let at = self.fetch(args[0]);
                self.b.write(
                    Op::Accumulate(*access, self.source[result].role.lanes()),
                    &[at, adjoint],
                    &data.reads,
                );
            }
            op => unreachable!("{op:?} is not linear"),
        }
    }

    /// Reads the adjoint of what a store or an accumulation wrote. A store leaves zero there.
    pub fn seed_of(&mut self, data: &InstData, at: Value) -> Value {
        let (Op::Store(access) | Op::Accumulate(access, _)) = data.op else {
            unreachable!("it writes a value")
        };
        let (value, place) = (data.args[1], &data.writes);
        if matches!(data.op, Op::Store(_)) && access.rivals != Rivals::None {
            let take = self.b.write(Op::Gpu(Gpu::Take), &[at], place);
            (self.b[take].reads, self.b[take].linear) = (place.clone(), true);
            return self.b.add_result(take, self.source.ty(value), self.source[value].role);
        }
        let adjoint = self.b.load(at, self.source.ty(value), self.source[value].role, access, place);
        if matches!(data.op, Op::Store(_)) {
            let zero = self.zero_for(value);
            self.b.store(at, zero, access, place);
        }
        adjoint
    }

    fn of_write(&mut self, data: &InstData) {
        let (at, value, place) = (self.fetch(data.args[0]), data.args[1], &data.writes);
        match (&data.op, &data.args[2..]) {
            (Op::Store(_) | Op::Accumulate(..), _) => {
                let adjoint = self.seed_of(data, at);
                self.add(value, adjoint);
            }
            (&Op::Fill(access), &[bytes]) => {
                let bytes = self.fetch(bytes);
                self.b.clear(at, bytes, Role::Linear(None), access, place);
            }
            (&Op::Undo(access), []) => {
                let old = self.fetch(value);
                self.b.store(at, old, access, place);
            }
            (&Op::Undo(access), &[bytes]) => {
                let (old, bytes) = (self.fetch(value), self.fetch(bytes));
                self.b.copy(Op::Copy { access, may_overlap: false }, (at, place), (old, &data.reads), bytes);
            }
            (op, _) => unreachable!("{op:?} is not linear"),
        }
    }
}
