//! Lifts a function, and all that it calls, from LLVM into our IR.

mod assembly;
mod atomics;
mod calls;
mod cfg;
mod constants;
mod gpu;
mod indirect;
mod instructions;
mod intrinsics;
mod rows;
mod structure;
mod variadic;
mod vectors;
mod x86;

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;

pub use self::cfg::Cfg;
use self::indirect::{Callees, Site};
pub use self::indirect::{OpenCall, Stops, stranger_obstacle};
use super::bridge::{Bridge, Foreign, lift_type};
use super::machine::vector_widths;
use super::place::Place;
use super::raw::{Slot, Ty, Val};
use super::workshop::Workshop;
use crate::ir::*;
use crate::refusal::{Location, Reason, Refusal};
use crate::rules::library;

type Lifted<T> = Result<T, Reason>;

/// What is shared by the functions of a program while they are lifted.
struct Shared<'w> {
    /// Whether a variable is local, and whether it is exposed.
    visibility: &'w dyn Fn(Val) -> (bool, bool),
    callees: &'w Callees,
    stops: &'w Stops,
    indirect: Vec<Site>,
    program: Program,
    bridge: Bridge,
    funcs: FxHashMap<Val, FuncId>,
    symbols: FxHashMap<Val, Symbol>,
    pending: Vec<(Val, FuncId)>,
    locs: FxHashMap<Place, Loc>,
}

/// Lifts one function.
struct Lifter<'s, 'w, 'f> {
    shared: &'s mut Shared<'w>,
    id: FuncId,
    b: Builder<'f>,
    cfg: Cfg,
    /// The leaves of each LLVM value.
    env: FxHashMap<Val, Values>,
    /// The lifetimes that have started in a region, and not yet ended there.
    alive: Vec<(Value, Region)>,
}

/// A lifted program.
pub struct Lift {
    pub program: Program,
    pub bridge: Bridge,
    pub open_calls: Vec<OpenCall>,
}

pub fn lift(workshop: &Workshop, root: Val, stops: &Stops) -> Result<Lift, Refusal> {
    let at = Location::of(root.name());
    if let Some(reason) = cfg::obstacle(workshop.raw(), root) {
        return Err(Refusal::new(reason, at));
    }
    let stored: Vec<_> = workshop
        .raw()
        .functions()
        .filter(|&function| {
            workshop.is_exposed(function)
                && (!function.is_declaration() || library::lookup(&function.name()).is_some())
        })
        .collect();
    let visibility =
        &|global| (workshop.is_local(global), workshop.is_exposed(global) && root.may_be_given(global));
    // Each new callee of an indirect call may show more of them.
    let mut callees = Callees::default();
    loop {
        let bridge =
            Bridge { module: workshop.raw(), handles: PrimaryMap::new(), globals: PrimaryMap::new() };
        let (program, funcs, symbols, pending, indirect) = Default::default();
        let mut shared = Shared {
            visibility,
            callees: &callees,
            stops,
            indirect,
            program,
            bridge,
            funcs,
            symbols,
            pending,
            locs: FxHashMap::default(),
        };
        shared.program.add_frame(at.clone(), None);
        shared.program.vector_bits = vector_widths(root).last().map_or(0, |widest| widest.1);
        shared.func(root);
        shared.lift_pending()?;
        let Shared { program, bridge, indirect, .. } = shared;
        if !callees.extend(&program, &bridge, &indirect, &stored, stops) {
            return Ok(Lift { program, bridge, open_calls: callees.open_calls(&stored, stops) });
        }
    }
}

impl Shared<'_> {
    fn lift_pending(&mut self) -> Result<(), Refusal> {
        while let Some((function, id)) = self.pending.pop() {
            let (mut func, cfg) = (self.program.funcs[id].clone(), Cfg::new(function));
            let mut lifter = Lifter {
                shared: self,
                id,
                b: Builder::new(&mut func),
                cfg,
                env: FxHashMap::default(),
                alive: Vec::new(),
            };
            let (lifted, loc) = (lifter.function(function), lifter.b.loc);
            lifted.map_err(|reason| self.program.refuse(reason, id, loc))?;
            self.program.funcs[id] = func;
        }
        Ok(())
    }

    fn handle(&mut self, value: Val) -> Handle {
        self.bridge.handles.push(Foreign::Value(value))
    }

    fn loc(&mut self, place: Place) -> Loc {
        if let Some(&loc) = self.locs.get(&place) {
            return loc;
        }
        let inlined_at = place.inlined_at().map(|call| self.loc(call));
        *self.locs.entry(place).or_insert(self.program.add_frame(place.location(), inlined_at))
    }

    /// The id of a function, which is lifted in due course.
    fn func(&mut self, function: Val) -> FuncId {
        if let Some(&id) = self.funcs.get(&function) {
            return id;
        }
        let mut func = Func::new(function.name(), self.handle(function));
        func.runs = function.runs();
        let id = self.program.funcs.push(func);
        self.funcs.insert(function, id);
        self.pending.push((function, id));
        id
    }
}

impl Lifter<'_, '_, '_> {
    fn function(&mut self, function: Val) -> Lifted<()> {
        for (index, param) in function.params().enumerate() {
            let types = self.types(param.ty())?;
            let mut leaves: Values =
                types.iter().map(|&ty| self.b.add_param(Func::BODY, ty, Role::Primal)).collect();
            if let Some(ty) = function.type_attribute(Slot::Param(index), "byval") {
                let align = function.int_attribute(Slot::Param(index), "align").unwrap_or(1);
                leaves[0] = self.own_copy(leaves[0], ty, align);
            }
            self.env.insert(param, leaves);
        }
        if function.value_type().is_variadic() {
            self.b.add_param(Func::BODY, Type::PTR, Role::Primal);
        }
        self.b[Func::BODY].yields = self.body(function)?;
        self.alive.iter().for_each(|(block, _)| _ = self.b.func.lifetimes.remove(block));
        Ok(())
    }

    /// Copies an argument that is passed by value to the stack.
    fn own_copy(&mut self, original: Value, ty: Ty, align: u64) -> Value {
        let module = self.shared.bridge.module;
        let size = self.b.index(module.size_of(ty));
        let copy = self.b.alloc(Storage::Stack { align: module.align_of(ty).max(align as u32) }, size);
        let access = Access::aligned(align.min(module.align_of(ty).into()));
        self.b.inst(Op::Copy { access, may_overlap: false }, &[copy, original, size], &[]);
        copy
    }

    fn ty(&self, ty: Ty) -> Lifted<Type> {
        lift_type(ty).ok_or_else(|| Reason::Unsupported(format!("code that uses the type `{ty}`")))
    }

    /// The types of the leaves of a value.
    fn types(&self, ty: Ty) -> Lifted<Vec<Type>> {
        self.shared.bridge.module.leaves(ty).into_iter().map(|(_, leaf)| self.ty(leaf)).collect()
    }

    fn leaves(&mut self, value: Val) -> Lifted<Values> {
        match self.env.get(&value) {
            Some(leaves) => Ok(leaves.clone()),
            None => self.constant(value),
        }
    }

    fn all_leaves(&mut self, values: impl IntoIterator<Item = Val>) -> Lifted<Vec<Value>> {
        let mut all = Vec::new();
        for value in values {
            all.extend(self.leaves(value)?);
        }
        Ok(all)
    }

    /// A value that is a scalar or a vector.
    fn one(&mut self, value: Val) -> Lifted<Value> {
        Ok(self.leaves(value)?[0])
    }

    fn locate(&mut self, inst: Val) {
        self.b.loc = self.shared.loc(Place::of(inst));
    }
}
