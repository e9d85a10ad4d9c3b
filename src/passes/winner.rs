//! Takes the tangent of a loop's minimum or maximum from the winning iteration alone.
//!
//! ```text
//! for (i, m, dm) { v, dv = A(i); c = v < m; yield c ? v : m, c ? dv : dm }
//!   =>   for (i, m, w = -1) { v = A(i); c = v < m; yield c ? v : m, c ? i : w };  dm = w == -1 ? dm : dv of A(w)
//! ```

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::*;
use crate::tbr::Scales;

pub fn follow_winners(func: &mut Func) {
    let mut replaced = FxHashMap::default();
    Builder::new(func).rewrite(Func::BODY, &mut |b, inst| {
        b.keep(inst);
        if let Some(contest) = Contest::of(b, inst) {
            replaced.extend(contest.decide(b, inst));
        }
    });
    func.substitute(Func::BODY, &replaced);
}

struct Contest {
    /// The tangents that an iteration replaces where `condition` has the truth `wins`.
    tangents: Vec<Carried>,
    condition: Value,
    wins: bool,
    /// The instructions of the body that give their new values.
    slice: Vec<Inst>,
}

impl Contest {
    fn of(func: &Func, inst: Inst) -> Option<Self> {
        let body = *func[inst].regions.first().filter(|_| func[inst].op.is_loop())?;
        let tangents: Vec<_> =
            func.carried(inst).into_iter().filter(|one| func.is_linear(one.param)).collect();
        if tangents.is_empty() || !func.walk_region(body).into_iter().all(|inner| func[inner].op.only_reads())
        {
            return None;
        }
        let scales = Scales::within(func, body, &[]);
        let (condition, wins) =
            scales.replaced_if(&tangents[0]).filter(|&(condition, _)| func.home(condition) == Some(body))?;
        tangents.iter().all(|one| scales.replaced_if(one) == Some((condition, wins))).then_some(())?;

        let (mut needed, mut slice) = (FxHashSet::from_iter(tangents.iter().map(|one| one.next)), Vec::new());
        for &inner in func[body].insts.iter().rev() {
            if func[inner].results.iter().any(|result| needed.contains(result) && *result != condition) {
                slice.push(inner);
                needed.extend(func.uses_of(inner));
            }
        }
        slice.reverse();
        let stands_alone =
            func.carried(inst).iter().all(|one| func.is_linear(one.param) || !needed.contains(&one.param));
        stands_alone.then_some(Self { tangents, condition, wins, slice })
    }

    /// Appends the winner's tangents. Gives them, each after the result of the loop that it replaces.
    fn decide(self, b: &mut Builder, inst: Inst) -> Vec<(Value, Value)> {
        let (body, nobody) = (b[inst].regions[0], b.int(Type::I64, -1));
        let (index, (so_far, winner)) = (b[body].params[0], b.carry(inst, nobody));
        let (if_true, if_false) = if self.wins { (index, so_far) } else { (so_far, index) };
        let next = b.within(body, |b| b.select(self.condition, if_true, if_false));
        b[body].yields.push(next);

        let (has_winner, truth) = (b.compare(Predicate::NE, winner, nobody), b.bool(self.wins));
        let of_winner = |b: &mut Builder| {
            let mut copier =
                Copier(self.tangents.iter().map(|one| (one.param, b.zero_like(one.param))).collect());
            copier.0.insert(index, winner);
            for &inner in &self.slice {
                copier.0.insert(self.condition, truth);
                copier.inst(b, inner);
            }
            self.tangents.iter().map(|one| copier.get(one.next)).collect()
        };
        let tangents =
            b.if_else(has_winner, of_winner, |_| self.tangents.iter().map(|one| one.initial).collect());
        self.tangents.iter().map(|one| one.result).zip(tangents).collect()
    }
}
