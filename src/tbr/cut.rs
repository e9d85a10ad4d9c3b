//! The cheapest way to give one function's reverse what it needs, as a minimum cut.
//!
//! Each value is two nodes, *recomputed* and *available*, true on the sink's side. The source feeds
//! the first at the cost of recomputing, and the first feeds the second at the cost of saving.
//! Edges that cannot be cut make the operands of what is recomputed, and all needs, available.

mod network;

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use self::network::Network;
use super::reloads::Reloads;
use super::{FuncPlan, Fusion, Weights, cost_of_saving, is_at_hand};
use crate::ir::*;

const NEVER: u64 = 1 << 60;

/// The cost of computing an instruction again, if that gives the same bits where it must.
pub fn cost_of_repeating(func: &Func, data: &InstData) -> Option<u64> {
    // Float arithmetic may contract differently the second time, and a branch must not change.
    let is_arithmetic = |&arg: &Value| {
        matches!(
            func.made_by(arg),
            Some((Op::Math(..) | Op::Scale | Op::Select | Op::Cast(Cast::FloatExt | Cast::FloatTrunc), _))
        )
    };
    let decides =
        matches!(data.op, Op::Compare(_) | Op::Cast(Cast::FloatToSInt | Cast::FloatToUInt | Cast::Bits))
            || matches!(data.op, Op::Math(math, _) if math.is_step());
    match data.op {
        _ if decides && data.args.iter().any(|arg| func.ty(*arg).is_float() && is_arithmetic(arg)) => None,
        Op::Math(math, _) if math.is_routine() => Some(100),
        Op::Math(Math::Div | Math::Sqrt, _)
        | Op::Int(IntOp::UDiv | IntOp::SDiv | IntOp::URem | IntOp::SRem, _) => Some(12),
        Op::Math(..) | Op::Scale => Some(2),
        Op::Load(_) | Op::Side => Some(3),
        _ if data.op.is_pure() && data.regions.is_empty() => Some(1),
        _ => None,
    }
}

/// The values that only the reverse sweep uses. Computing them there moves the work, and adds none.
fn only_for_reverse(func: &Func, order: &[Inst]) -> FxHashSet<Inst> {
    let mut used: FxHashSet<Value> = func.returns().iter().copied().collect();
    used.extend(order.iter().flat_map(|&inst| &func[inst].regions).flat_map(|&region| &func[region].yields));
    let mut moved = FxHashSet::default();
    for &inst in order.iter().rev().filter(|&&inst| !func[inst].linear) {
        let data = &func[inst];
        // A sine beside its cosine comes cheaper than it would alone.
        let paired = matches!(data.op, Op::Math(Math::Sin | Math::Cos, _));
        if data.op.is_pure() && !paired && !data.results.iter().any(|result| used.contains(result)) {
            moved.insert(inst);
        } else {
            used.extend(&data.args);
        }
    }
    moved
}

pub fn choose(
    program: &Program,
    fusion: &Fusion,
    id: FuncId,
    needs: &[(Inst, Value)],
    weights: &Weights,
    reloads: &Reloads,
    save_everything: bool,
) -> FuncPlan {
    let func = &program.funcs[id];
    let order = func.walk();
    let position: FxHashMap<Inst, usize> =
        order.iter().enumerate().map(|(position, &inst)| (inst, position)).collect();

    // The values that may be wanted, each with the last position whose reverse may want it.
    let mut wanted = IndexMap::<Value, usize>::new();
    let is_missing =
        |user: Inst, value: Value| !is_at_hand(id, func, value, fusion.around(id, func, func[user].parent));
    let want = |wanted: &mut IndexMap<_, _>, user: Inst, value: Value, at: usize| {
        if is_missing(user, value) {
            wanted.entry(value).and_modify(|last: &mut usize| *last = at.max(*last)).or_insert(at);
        }
    };
    needs.iter().for_each(|&(inst, value)| want(&mut wanted, inst, value, position[&inst]));
    let (mut plan, mut repeatable) = (FuncPlan::default(), FxHashMap::default());
    for &inst in order.iter().rev().filter(|_| !save_everything) {
        let data = &func[inst];
        let Some(last) = data.results.iter().filter_map(|result| wanted.get(result)).copied().max() else {
            continue;
        };
        if matches!(data.op, Op::Load(_)) && !reloads.allows(id, inst, |write| position[&write] <= last) {
            plan.overwritten.push(inst);
        } else if let Some(cost) = cost_of_repeating(func, data) {
            repeatable.insert(inst, cost);
            data.args.iter().for_each(|&arg| want(&mut wanted, inst, arg, last));
        }
    }

    let moved = only_for_reverse(func, &order);
    let (mut graph, source, sink) = (Network::new(2 * wanted.len() + 2), 0, 1);
    let (recomputed, available) = (|k: usize| 2 * k + 2, |k: usize| 2 * k + 3);
    for (k, &value) in wanted.keys().enumerate() {
        let weight = weights.of(id, func, func.home(value).expect("constants are at hand"));
        let repeat = func.producer(value).and_then(|inst| Some((inst, *repeatable.get(&inst)?)));
        let cost = match repeat {
            Some((inst, _)) if moved.contains(&inst) => 0,
            Some((_, cost)) => cost * weight,
            None if func[value].def == Def::Param(Func::BODY) => weight,
            None => NEVER,
        };
        graph.add_edge(source, recomputed(k), cost);
        graph.add_edge(recomputed(k), available(k), cost_of_saving(func.ty(value)) * weight);
        let operands = repeat
            .iter()
            .flat_map(|&(inst, _)| func[inst].args.iter().filter(move |&&arg| is_missing(inst, arg)));
        for operand in operands.filter_map(|arg| wanted.get_index_of(arg)) {
            graph.add_edge(available(operand), recomputed(k), NEVER);
        }
    }
    let needed: indexmap::IndexSet<_> = needs
        .iter()
        .filter(|&&(inst, value)| is_missing(inst, value))
        .filter_map(|(_, value)| wanted.get_index_of(value))
        .collect();
    needed.into_iter().for_each(|k| graph.add_edge(available(k), sink, NEVER));

    let (cost, sink_side) = graph.cut(source, sink);
    plan.cost = cost;
    for (k, &value) in wanted.keys().enumerate().filter(|&(k, _)| sink_side[available(k)]) {
        match func[value].def {
            _ if !sink_side[recomputed(k)] => _ = plan.saved.insert(value),
            Def::Result(inst) if matches!(func[inst].op, Op::Load(_)) => plan.reloaded.push(inst),
            Def::Param(_) => plan.params.extend(func.params().iter().position(|&param| param == value)),
            Def::Result(_) | Def::Const(_) => {}
        }
    }
    plan
}
