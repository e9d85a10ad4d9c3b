//! Lifts a function, and all that it calls, from LLVM into our IR.

mod calls;
mod cfg;
mod constants;
mod instructions;
mod structure;

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;

use self::cfg::Cfg;
use super::bridge::{Bridge, Foreign, lift_type};
use super::raw::{Slot, Ty, Val};
use super::workshop::{Locals, Workshop};
use crate::ir::*;
use crate::refusal::{Location, Reason, Refusal};

type Lifted<T> = Result<T, Reason>;

/// What is shared by the functions of a program while they are lifted.
struct Shared<'w> {
    locals: &'w Locals,
    program: Program,
    bridge: Bridge,
    funcs: FxHashMap<Val, FuncId>,
    symbols: FxHashMap<Val, Symbol>,
    pending: Vec<(Val, FuncId)>,
}

/// Lifts one function.
struct Lifter<'s, 'w, 'f> {
    shared: &'s mut Shared<'w>,
    b: Builder<'f>,
    cfg: Cfg,
    /// The leaves of each LLVM value.
    env: FxHashMap<Val, Values>,
}

pub fn lift(workshop: &Workshop, root: Val) -> Result<(Program, Bridge), Refusal> {
    let bridge = Bridge { module: workshop.raw(), handles: PrimaryMap::new(), globals: PrimaryMap::new() };
    let (program, funcs, symbols, pending) = Default::default();
    let mut shared = Shared { locals: &workshop.locals, program, bridge, funcs, symbols, pending };
    let at = |function: Val| Location { function: function.name(), source: None };
    shared.program.locations.insert(at(root));
    if let Some(reason) = cfg::obstacle(root) {
        return Err(Refusal { reason, at: at(root) });
    }
    shared.func(root);
    while let Some((function, id)) = shared.pending.pop() {
        let mut func = shared.program.funcs[id].clone();
        let cfg = Cfg::new(function);
        let mut lifter =
            Lifter { shared: &mut shared, b: Builder::new(&mut func), cfg, env: FxHashMap::default() };
        let lifted = lifter.function(function);
        let loc = lifter.b.loc;
        lifted.map_err(|reason| shared.program.refuse(reason, loc))?;
        shared.program.funcs[id] = func;
    }
    Ok((shared.program, shared.bridge))
}

impl Shared<'_> {
    fn handle(&mut self, value: Val) -> Handle {
        self.bridge.handles.push(Foreign::Value(value))
    }

    /// The id of a function, which is lifted in due course.
    fn func(&mut self, function: Val) -> FuncId {
        if let Some(&id) = self.funcs.get(&function) {
            return id;
        }
        let func = Func::new(function.name(), self.handle(function));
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
        self.b[Func::BODY].yields = self.body(function)?;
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
        self.b.loc = Loc(self.shared.program.locations.insert_full(inst.location()).0 as u32);
    }
}
