//! Adds links and tangents beside the values that have them. The result is the forward derivative.
//!
//! Links are primal values: they are computed going forward in either mode. Tangents are linear,
//! and an absent one is zero. The original values and instructions keep their ids.

mod access;
mod bits;
mod bulk;
mod float_copy;
mod links;
mod route;
mod storage;
mod tangents;

use cranelift_entity::EntitySet;
use rustc_hash::{FxHashMap, FxHashSet};

use self::storage::Storages;
use crate::activity::{Activity, Planes, is_differentiated, is_shadow_pointer};
use crate::analysis::boundary::Boundary;
use crate::analysis::cuts::Cuts;
use crate::analysis::float_tricks;
use crate::ir::*;
use crate::options::Options;
use crate::refusal::{Reason, Refusal};
use crate::request::{self, Mode};

type Done<T = ()> = Result<T, Reason>;

/// One of the things that may travel beside a value.
#[derive(Clone, Copy)]
enum Part {
    Link,
    /// The tangent for one of the activity's layers.
    Tangent(Planes),
}

impl Part {
    fn layer(self) -> Option<Planes> {
        if let Self::Tangent(layer) = self { Some(layer) } else { None }
    }
}

/// What is kept for each value in each layer.
type Layered<T> = FxHashMap<(Value, Planes), T>;

struct Lineariser<'a, 'f> {
    b: Builder<'f>,
    id: FuncId,
    program: &'a Program,
    /// The function as it was analysed.
    source: &'a Func,
    activity: &'a Activity<'a>,
    storages: &'a Storages,
    mode: Mode,
    strict: bool,
    links: FxHashMap<Value, Value>,
    tangents: Layered<Value>,
    /// The values that are cut into pieces smaller than their floats, and their tangents as bytes.
    cuts: Cuts,
    as_bytes: Layered<Value>,
    made_floats: FxHashSet<Value>,
    roundings: FxHashMap<Value, f64>,
    /// For the results of tricks on the bits of floats: their lanes, and what they were made from.
    mantissas: Layered<(Type, bits::Mantissas)>,
}

/// Gives the derivative, and the functions that it changed.
pub fn linearise(
    program: &Program,
    activity: &Activity,
    boundary: &Boundary,
    options: &Options,
) -> Result<(Program, EntitySet<FuncId>), Refusal> {
    let (mut linear, mut touched) = (program.clone(), EntitySet::new());
    linear.planes = if activity.is_separated { activity.layers.len() + 1 } else { 1 };
    let storages = Storages::new(&mut linear, activity);
    for id in program.reached() {
        let (source, (links, tangents, as_bytes, mantissas)) = (&program.funcs[id], Default::default());
        let (b, cuts, storages) = (Builder::new(&mut linear.funcs[id]), Cuts::new(source), &storages);
        let (mode, strict) = (boundary.mode, options.strict_fp);
        let mut this = Lineariser {
            b,
            id,
            program,
            source,
            activity,
            storages,
            mode,
            strict,
            links,
            tangents,
            cuts,
            as_bytes,
            mantissas,
            made_floats: float_tricks::made_floats(source),
            roundings: float_tricks::roundings(source),
        };
        let done = if id == Program::ROOT { this.root(boundary) } else { this.callee() };
        done.map_err(|reason| program.refuse(reason, id, this.b.loc))?;
        let func = &linear.funcs[id];
        if (func.insts.len(), func.params().len(), func.returns().len())
            != (source.insts.len(), source.params().len(), source.returns().len())
        {
            touched.insert(id);
        }
    }
    Ok((linear, touched))
}

impl Lineariser<'_, '_> {
    /// The parts of each value in a list that a region or a call passes on, by position.
    fn parts(&self, id: FuncId, values: &[Value]) -> Vec<(usize, Part)> {
        let of_one = |(position, &value)| {
            let planes = self.activity.of(id, value);
            let tangents = self.activity.layers_of(planes).map(Part::Tangent);
            planes
                .has_link()
                .then_some(Part::Link)
                .into_iter()
                .chain(tangents)
                .map(move |part| (position, part))
        };
        values.iter().enumerate().flat_map(of_one).collect()
    }

    /// The parts that a function returns: those that any of its calls needs.
    fn returned_parts(&self, id: FuncId) -> Vec<(usize, Part)> {
        self.parts(id, self.program.funcs[id].returns())
    }

    fn shape(&self, value: Value, part: Part) -> (Type, Role) {
        match part {
            Part::Link => (self.source.ty(value), Role::Primal),
            Part::Tangent(layer) => self.tangent_shape(value, layer),
        }
    }

    fn get(&mut self, value: Value, part: Part) -> Value {
        match part {
            Part::Link => self.link(value),
            Part::Tangent(layer) => self.tangent_or_zero(value, layer),
        }
    }

    fn set(&mut self, value: Value, part: Part, to: Value) {
        match part {
            Part::Link => _ = self.links.insert(value, to),
            Part::Tangent(layer) => self.set_tangent(value, layer, to),
        }
    }

    fn pass(&mut self, values: &[Value], parts: &[(usize, Part)]) -> Vec<Value> {
        parts.iter().map(|&(position, part)| self.get(values[position], part)).collect()
    }

    fn add_params(&mut self, region: Region, params: &[Value], parts: &[(usize, Part)]) {
        for &(position, part) in parts {
            let (ty, role) = self.shape(params[position], part);
            let param = self.b.add_param(region, ty, role);
            self.set(params[position], part, param);
        }
    }

    fn add_results(&mut self, inst: Inst, results: &[Value], parts: &[(usize, Part)]) {
        for &(position, part) in parts {
            let (ty, role) = self.shape(results[position], part);
            let result = self.b.add_result(inst, ty, role);
            self.set(results[position], part, result);
        }
    }

    /// Linearises a region, after `start` has run in it. It then yields `parts` of `yields` too.
    fn region(
        &mut self,
        region: Region,
        start: impl FnOnce(&mut Self),
        yields: &[Value],
        parts: &[(usize, Part)],
    ) -> Done {
        let outer = self.b.region;
        let insts = self.b.reopen(region);
        start(self);
        insts.into_iter().try_for_each(|inst| self.inst(inst))?;
        let mut passed = self.pass(yields, parts);
        let branch =
            self.source[region].owner.map(|owner| &self.source[owner]).filter(|data| data.op == Op::If);
        for (passed, &(position, part)) in passed.iter_mut().zip(parts) {
            let is_piece = branch.is_some_and(|data| self.cuts.pieces.contains(&data.results[position]));
            let bytes =
                part.layer().filter(|_| is_piece).and_then(|layer| self.bytes_of(yields[position], layer));
            *passed = bytes.unwrap_or(*passed);
        }
        self.b[region].yields.extend(passed);
        self.b.region = outer;
        Ok(())
    }

    fn callee(&mut self) -> Done {
        let (params, returns) = (self.source.params(), self.source.returns());
        let start = |this: &mut Self| this.add_params(Func::BODY, params, &this.parts(this.id, params));
        self.region(Func::BODY, start, returns, &self.returned_parts(self.id))?;
        self.leave();
        Ok(())
    }

    /// Gives the root a shadow for each leaf that its request says, whether it is live or not.
    fn root(&mut self, boundary: &Boundary) -> Done {
        let mut cleared = Ok(());
        let start = |this: &mut Self| {
            for (&param, input) in this.source.params().iter().zip(&boundary.inputs) {
                let ty = this.source.ty(param);
                if is_differentiated(ty, input.activity, this.mode) {
                    let (_, role) = this.tangent_shape(param, Planes::FLOATS);
                    let tangent = this.b.add_param(Func::BODY, ty, role);
                    for layer in this.activity.layers_of(this.activity.of(this.id, param)) {
                        this.set_tangent(param, layer, tangent);
                    }
                } else if input.activity != request::Activity::Const {
                    let link = this.b.add_param(Func::BODY, ty, Role::Primal);
                    if is_shadow_pointer(ty, input.activity, this.mode) {
                        this.links.insert(param, link);
                        for layer in this.activity.layers_of(this.activity.of(this.id, param)) {
                            let (ty, role) = this.tangent_shape(param, layer);
                            let tangent = this.b.value(Op::Cast(Cast::PtrToInt), &[link], ty);
                            this.b[tangent].role = role;
                            this.set_tangent(param, layer, tangent);
                        }
                    }
                }
            }
            cleared = this.clear_global_shadows();
        };
        self.region(Func::BODY, start, &[], &[])?;
        cleared?;
        let mut returns = if boundary.primal_result { self.source.returns().to_vec() } else { Vec::new() };
        for &value in self.source.returns().iter().filter(|_| boundary.active_result) {
            returns.push(match (self.source.ty(value), self.mode) {
                (ty, Mode::Reverse) if ty.is_ptr() => self.b.zero_as(ty, Role::Linear(None)),
                (ty, Mode::Forward) if ty.is_ptr() => self.link(value),
                _ => self.whole_tangent(value),
            });
        }
        self.b[Func::BODY].yields = returns;
        Ok(())
    }

    fn inst(&mut self, inst: Inst) -> Done {
        let (source, data) = (self.source, &self.source[inst]);
        self.b.loc = data.loc;
        match data.op {
            Op::If => {
                let parts = self.parts(self.id, &data.results);
                data.regions
                    .iter()
                    .try_for_each(|&side| self.region(side, |_| (), &source[side].yields, &parts))?;
                self.b.keep(inst);
                self.add_results(inst, &data.results, &parts);
            }
            Op::For | Op::While => {
                let (body, carried) = (data.regions[0], source.carried(inst));
                let list = |part: fn(&Carried) -> Value| carried.iter().map(part).collect::<Vec<_>>();
                let parts = self.parts(self.id, &list(|one| one.param));
                let initial = self.pass(&list(|one| one.initial), &parts);
                self.b[inst].args.extend(initial);
                self.region(
                    body,
                    |this| this.add_params(body, &list(|one| one.param), &parts),
                    &list(|one| one.next),
                    &parts,
                )?;
                self.b.keep(inst);
                self.add_results(inst, &list(|one| one.result), &parts);
            }
            Op::Call { callee, .. } => {
                let parts = self.parts(callee, self.program.funcs[callee].params());
                let mut args = self.pass(&data.args, &parts);
                for (arg, &(position, part)) in args.iter_mut().zip(&parts) {
                    if self.program.funcs[callee].runs == Runs::Kernel && part.layer().is_none() {
                        *arg = self.link_for_kernel(data.args[position], *arg);
                    }
                }
                self.b[inst].args.extend(args);
                self.b.keep(inst);
                self.add_results(inst, &data.results, &self.returned_parts(callee));
            }
            // Shadows change first, so that their reverse finds memory as the instruction found it.
            Op::Store(_) | Op::Accumulate(..) | Op::Copy { .. } | Op::Fill(_) => {
                self.write(inst)?;
                self.b.keep(inst);
            }
            Op::Load(access) => {
                self.b.keep(inst);
                self.load(inst, access)?;
            }
            Op::Alloc(storage) => {
                self.b.keep(inst);
                self.alloc(inst, storage)?;
            }
            Op::Capacity => {
                self.capacity(inst)?;
                self.b.keep(inst);
            }
            Op::Free(release) => {
                self.free(inst, release)?;
                self.b.keep(inst);
            }
            _ => {
                self.b.keep(inst);
                for &result in &data.results {
                    let planes = self.activity.of(self.id, result);
                    if planes.has_link() {
                        self.derive_link(data, result);
                    }
                    for layer in self.activity.layers_of(planes) {
                        self.derive_tangent(data, result, layer)?;
                    }
                }
            }
        }
        Ok(())
    }
}
