//! Finds the adjoint of a loop's sum before the loop has run, as a formula in the request's seeds.

use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use crate::ir::*;

/// The most uses of values that one search looks at.
const STEPS: usize = 2_000;

#[derive(Clone, Debug, PartialEq)]
pub enum Weight {
    Zero,
    /// The adjoint of what a function returns or a loop's body yields, by position.
    Yielded(Region, usize),
    /// The seed that a write to the caller's shadow takes.
    Written(Inst),
    /// What a linear operation of one operand passes back.
    Through(Inst, Rc<Weight>),
    /// The first where a condition holds, and otherwise the second.
    Either(Value, Rc<[Weight; 2]>),
    Sum(Rc<[Weight; 2]>),
}

impl Weight {
    fn either(condition: Value, [a, b]: [Self; 2]) -> Self {
        if a == b { a } else { Self::Either(condition, Rc::new([a, b])) }
    }

    fn plus(self, other: Self) -> Self {
        match (self, other) {
            (Self::Zero, only) | (only, Self::Zero) => only,
            (Self::Either(condition, a), Self::Either(same, b)) if condition == same => {
                Self::either(condition, [0, 1].map(|side| a[side].clone().plus(b[side].clone())))
            }
            (a, b) => Self::Sum(Rc::new([a, b])),
        }
    }

    /// Offers each primal value that the formula needs.
    fn all_operands(&self, func: &Func, accepts: &mut impl FnMut(Value) -> bool) -> bool {
        match self {
            Self::Zero | Self::Yielded(..) | Self::Written(_) => true,
            Self::Through(inst, rest) => {
                func[*inst].args.iter().all(|&arg| func.is_linear(arg) || accepts(arg))
                    && rest.all_operands(func, accepts)
            }
            Self::Either(condition, _) if !accepts(*condition) => false,
            Self::Either(_, parts) | Self::Sum(parts) => {
                parts.iter().all(|part| part.all_operands(func, accepts))
            }
        }
    }
}

#[derive(Clone, Copy)]
enum Use {
    Argument(Inst, usize),
    Yield(Region, usize),
}

/// How to get, before a loop, a value that comes after it.
#[derive(Clone, Copy)]
pub enum Early {
    Repeat(Inst),
    Same(Value),
}

/// Each value follows those that it needs.
pub type Prelude = IndexMap<Value, Early>;

pub struct Scales<'a> {
    func: &'a Func,
    uses: FxHashMap<Value, Vec<Use>>,
    /// Where each instruction stands in the order written, and how many exits come before it.
    positions: FxHashMap<Inst, (usize, usize)>,
    /// The writes whose seeds are at hand.
    taken: &'a [Inst],
}

impl<'a> Scales<'a> {
    /// Knows the uses of values in a region.
    pub fn within(func: &'a Func, region: Region, taken: &'a [Inst]) -> Self {
        let (mut uses, mut positions, mut exits) =
            (FxHashMap::<_, Vec<_>>::default(), FxHashMap::default(), 0);
        let mut note = |values: &[Value], place: &dyn Fn(usize) -> Use| {
            let linear = values.iter().enumerate().filter(|&(_, &value)| func.is_linear(value));
            linear.for_each(|(position, &value)| uses.entry(value).or_default().push(place(position)));
        };
        note(&func[region].yields, &|position| Use::Yield(region, position));
        for (position, inst) in func.walk_region(region).into_iter().enumerate() {
            note(&func[inst].args, &|position| Use::Argument(inst, position));
            func[inst]
                .regions
                .iter()
                .for_each(|&region| note(&func[region].yields, &|position| Use::Yield(region, position)));
            positions.insert(inst, (position, exits));
            exits += usize::from(matches!(func[inst].op, Op::Exit { .. }));
        }
        Self { func, uses, positions, taken }
    }

    /// The adjoint of a linear value, where nothing but formulas lead from it to the seeds.
    pub fn weight(&self, value: Value) -> Option<Weight> {
        self.of(value, &mut { STEPS })
    }

    /// Whether a carried tangent is only added to.
    pub fn is_sum(&self, carried: &Carried) -> bool {
        self.passes_on(carried, &mut { STEPS })
    }

    /// A condition, and its truth, under which a carried tangent is dropped. Otherwise it passes on
    /// alone, as that of a minimum does.
    pub fn replaced_if(&self, carried: &Carried) -> Option<(Value, bool)> {
        let Weight::Either(condition, sides) = self.of(carried.param, &mut { STEPS })? else { return None };
        let dropped = sides.iter().position(|side| *side == Weight::Zero)?;
        (self.is_own_yield(carried, &sides[1 - dropped])
            && self.is_param_where(carried, condition, dropped == 1))
        .then_some((condition, dropped == 0))
    }

    /// Whether nothing is added to a carried value where a condition has some truth.
    fn is_param_where(&self, carried: &Carried, condition: Value, truth: bool) -> bool {
        fn terms(func: &Func, value: Value, test: (Value, bool), depth: u32, found: &mut Vec<Value>) {
            let side = usize::from(!test.1);
            match func.producer(value).map(|inst| &func[inst]).filter(|_| depth > 0) {
                Some(data) if data.op == Op::Select && data.args[0] == test.0 => {
                    terms(func, data.args[1 + side], test, depth - 1, found)
                }
                Some(data) if data.op == Op::If && data.args[0] == test.0 => {
                    let position = data.results.iter().position(|&result| result == value).expect("its own");
                    terms(func, func[data.regions[side]].yields[position], test, depth - 1, found)
                }
                Some(data) if matches!(data.op, Op::Math(Math::Add, _)) => {
                    data.args.iter().for_each(|&arg| terms(func, arg, test, depth - 1, found))
                }
                _ => found.extend((!func.is_zero(value)).then_some(value)),
            }
        }
        let mut found = Vec::new();
        terms(self.func, carried.next, (condition, truth), 4, &mut found);
        found == [carried.param]
    }

    fn passes_on(&self, carried: &Carried, steps: &mut usize) -> bool {
        self.of(carried.param, steps).is_some_and(|weight| self.is_own_yield(carried, &weight))
    }

    fn is_own_yield(&self, carried: &Carried, weight: &Weight) -> bool {
        let (func, ty) = (self.func, self.func.ty(carried.param));
        let body = func.home(carried.param).expect("a parameter has a region");
        let from_end =
            func[body].params.iter().rev().position(|&param| param == carried.param).expect("its own");
        ty.is_float()
            && ty.lanes.is_none()
            && *weight == Weight::Yielded(body, func[body].yields.len() - 1 - from_end)
    }

    fn of(&self, value: Value, steps: &mut usize) -> Option<Weight> {
        let (func, mut total) = (self.func, Weight::Zero);
        for &used in self.uses.get(&value).into_iter().flatten() {
            *steps = steps.checked_sub(1)?;
            let (mut weight, region) = match used {
                Use::Argument(inst, position) => {
                    (self.of_argument(inst, position, steps)?, func[inst].parent)
                }
                Use::Yield(side, position)
                    if let Some(owner) = func[side].owner.filter(|&owner| func[owner].op == Op::If) =>
                {
                    (self.of(func[owner].results[position], steps)?, side)
                }
                Use::Yield(region, position) => (Weight::Yielded(region, position), region),
            };
            for side in func.ancestors(region).take_while(|&outer| Some(outer) != func.home(value)) {
                let branch = func[side].owner.map(|owner| &func[owner]).filter(|owner| owner.op == Op::If)?;
                let sides =
                    [0, 1].map(|k| if branch.regions[k] == side { weight.clone() } else { Weight::Zero });
                weight = Weight::either(branch.args[0], sides);
            }
            total = total.plus(weight);
        }
        Some(total)
    }

    fn of_argument(&self, inst: Inst, position: usize, steps: &mut usize) -> Option<Weight> {
        let (func, data) = (self.func, &self.func[inst]);
        match data.op {
            _ if self.taken.contains(&inst) => Some(Weight::Written(inst)),
            Op::Math(Math::Add, _) => self.of(data.results[0], steps),
            Op::Scale | Op::Math(Math::Neg, _) | Op::Cast(Cast::FloatExt | Cast::FloatTrunc) => {
                Some(Weight::Through(inst, Rc::new(self.of(data.results[0], steps)?)))
            }
            Op::Select => {
                let mut sides = [Weight::Zero, Weight::Zero];
                sides[position - 1] = self.of(data.results[0], steps)?;
                Some(Weight::either(data.args[0], sides))
            }
            Op::For | Op::While => {
                let carried = func.carried(inst)[position - usize::from(data.op == Op::For)];
                self.passes_on(&carried, steps).then(|| self.of(carried.result, steps))?
            }
            _ => None,
        }
    }

    /// How to compute what some weights need before a loop. `changes` says whether memory may be
    /// written from that loop on.
    pub fn prelude<'w>(
        &self,
        inst: Inst,
        weights: impl IntoIterator<Item = &'w Weight>,
        changes: impl Fn(&Place) -> bool,
    ) -> Option<Prelude> {
        let (mut prelude, mut steps) = (Prelude::new(), STEPS);
        let mut accepts = |value| self.bring_forward(value, inst, &changes, &mut prelude, &mut steps);
        weights.into_iter().all(|weight| weight.all_operands(self.func, &mut accepts)).then_some(prelude)
    }

    fn bring_forward(
        &self,
        value: Value,
        to: Inst,
        changes: &impl Fn(&Place) -> bool,
        prelude: &mut Prelude,
        steps: &mut usize,
    ) -> bool {
        let func = self.func;
        let is_open = |region: Region| func.is_within(func[to].parent, region);
        let Some(inst) = func.producer(value).filter(|_| !prelude.contains_key(&value)) else {
            return func.home(value).is_none_or(is_open) || prelude.contains_key(&value);
        };
        let (data, around) = (&func[inst], func[inst].regions.iter().copied().find(|&side| is_open(side)));
        let ((position, exits), (start, earlier_exits)) = (self.positions[&inst], self.positions[&to]);
        let is_safe_load = |access: Access| {
            let within = func
                .walk_region(func[to].regions[0])
                .into_iter()
                .filter(|&inner| matches!(func[inner].op, Op::Exit { .. }));
            !access.is_pinned()
                && !changes(&data.reads)
                && is_open(data.parent)
                && exits == earlier_exits + within.count()
        };
        let (early, operands) = match (&data.op, around) {
            (_, Some(side)) => {
                let same = func[side].yields
                    [data.results.iter().position(|&result| result == value).expect("its own")];
                (Early::Same(same), vec![same])
            }
            _ if position < start && is_open(data.parent) => return true,
            (&Op::Load(access), _) if is_safe_load(access) => (Early::Repeat(inst), data.args.to_vec()),
            (op, _) if op.is_speculable() => (Early::Repeat(inst), data.args.to_vec()),
            _ => return false,
        };
        *steps = steps.saturating_sub(1);
        let is_ready = *steps > 0
            && operands.into_iter().all(|operand| self.bring_forward(operand, to, changes, prelude, steps));
        prelude.insert(value, early);
        is_ready
    }
}
