//! Builds vectors and takes them apart.

use super::*;

impl Builder<'_> {
    pub fn lane(&mut self, vector: Value, index: u32) -> Value {
        let index = self.index(index.into());
        self.value(Op::Extract, &[vector, index], self.ty(vector).element())
    }

    pub fn with_lane(&mut self, vector: Value, element: Value, index: u32) -> Value {
        let index = self.index(index.into());
        self.value(Op::Insert, &[vector, element, index], self.ty(vector))
    }

    /// Picks lanes of one vector.
    fn picked(&mut self, vector: Value, lanes: impl Iterator<Item = u32>) -> Value {
        let (mask, unused): (std::rc::Rc<[_]>, _) = (lanes.map(Some).collect(), self.zero_like(vector));
        let ty = Type { lanes: Some(mask.len() as u32), ..self.ty(vector) };
        self.value(Op::Shuffle(mask), &[vector, unused], ty)
    }

    /// A scalar in every lane, of which there are a power of two. The vector doubles in length
    /// until it is whole, so that the reverse adds halves.
    pub fn splat(&mut self, scalar: Value, lanes: u32) -> Value {
        let empty = self.zero_as(Type { lanes: Some(2), ..self.ty(scalar) }, self[scalar].role);
        let pair = (0..2).fold(empty, |pair, lane| self.with_lane(pair, scalar, lane));
        (1..lanes.ilog2()).fold(pair, |half, doublings| {
            self.picked(half, (0..2 << doublings).map(|lane| lane % (1 << doublings)))
        })
    }

    /// The sum of a power of two of floats, in any order.
    pub fn sum_of_lanes(&mut self, vector: Value) -> Value {
        let half = self.ty(vector).lanes.expect("a vector") / 2;
        if half == 0 {
            return self.lane(vector, 0);
        }
        let halves = [0, half].map(|start| self.picked(vector, start..start + half));
        let sum = self.math(Math::Add, &halves);
        self.sum_of_lanes(sum)
    }

    /// Gives each lane that a mask leaves out the primal values of one lane that it holds.
    pub fn fill_idle_lanes(&mut self, mut mask: Value, mut vectors: Vec<Value>) -> Vec<Value> {
        let lanes = self.ty(mask).lanes.expect("a vector");
        for distance in (0..lanes.ilog2()).map(|doublings| 1 << doublings) {
            let partners = |b: &mut Self, vector| b.picked(vector, (0..lanes).map(|lane| lane ^ distance));
            for vector in &mut vectors {
                if !self.is_linear(*vector) {
                    let others = partners(self, *vector);
                    *vector = self.select(mask, *vector, others);
                }
            }
            let others = partners(self, mask);
            mask = self.wrapping(IntOp::Or, mask, others);
        }
        vectors
    }

    /// Whether a condition holds in any lane.
    pub fn any(&mut self, mask: Value) -> Value {
        let bits = Type::int(self.ty(mask).bits());
        let (any, none) = (self.cast(Cast::Bits, mask, bits), self.zero(bits));
        self.compare(Predicate::NE, any, none)
    }
}
