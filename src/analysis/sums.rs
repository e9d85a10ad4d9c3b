//! Finds the plain sums of a loop: those whose terms nothing else reads on the way.

use rustc_hash::FxHashMap;

use crate::ir::*;

/// For each such sum that a loop carries, by its parameter: the additions that lead to its next value.
pub fn plain_sums(func: &Func, inst: Inst) -> FxHashMap<Value, Vec<Inst>> {
    let body = func[inst].regions[0];
    let uses = func.use_counts(body);
    let follow = |carried: Carried| {
        let (mut sum, mut additions) = (carried.param, Vec::new());
        for &inner in &func[body].insts {
            let addends = match func[inner].op {
                Op::Math(Math::Add, _) => &func[inner].args[..],
                Op::Math(Math::Sub, _) => &func[inner].args[..1],
                Op::Math(Math::MulAdd, _) => &func[inner].args[2..],
                _ => &[],
            };
            if addends.contains(&sum) && uses[&sum] == 1 {
                sum = func[inner].results[0];
                additions.push(inner);
            }
        }
        (sum == carried.next && uses[&sum] == 1).then_some((carried.param, additions))
    };
    func.carried(inst).into_iter().filter_map(follow).collect()
}
