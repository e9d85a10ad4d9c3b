//! Finds what an operand can be, through casts, branches, simple stack slots and calls that return
//! a constant or an argument. It changes nothing, and says `Unknown` rather than guess.

use super::ffi;
use crate::llvm::raw::{Opcode, Val, ValueKind};
use crate::request::names::Marker;

#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    /// A function, a variable's address or a number.
    Constant(Val),
    /// A marker's name, whether it is passed by value or by address.
    Marker(String),
    /// A parameter of the enclosing function.
    Param(Val),
    /// What such a parameter points to.
    BehindParam(Val),
    Unknown,
}

impl Origin {
    pub fn param(&self) -> Option<Val> {
        match *self {
            Self::Param(param) | Self::BehindParam(param) => Some(param),
            _ => None,
        }
    }
}

/// How many values one search visits, which bounds its time and its depth.
const BUDGET: usize = 256;

/// Everything that a value can be, once each.
pub fn origins(value: Val) -> Vec<Origin> {
    let mut found = Vec::new();
    for origin in (Tracer { path: Vec::new(), budget: BUDGET }).trace(value) {
        if !found.contains(&origin) {
            found.push(origin);
        }
    }
    found
}

/// The calls of a function by its name.
pub fn calls_of(function: Val) -> Vec<Val> {
    function.users().filter(|user| user.is_call() && user.callee() == function).collect()
}

/// What a call passes for a parameter of its callee.
fn argument_for(call: Val, param: Val) -> Option<Val> {
    ffi::owner(param)
        .params()
        .zip(call.arguments())
        .find(|&(other, _)| other == param)
        .map(|(_, given)| given)
}

/// Whether some caller, however far up, passes a marker for this parameter.
pub fn receives_marker(param: Val) -> bool {
    let (mut params, mut next) = (vec![param], 0);
    while let Some(&param) = params.get(next) {
        let given = calls_of(ffi::owner(param)).into_iter().filter_map(|call| argument_for(call, param));
        for origin in given.flat_map(origins) {
            if matches!(origin, Origin::Marker(_)) {
                return true;
            }
            params.extend(origin.param().filter(|outer| !params.contains(outer)));
        }
        next += 1;
    }
    false
}

fn marker_name(value: Val) -> Option<String> {
    let name = value.name();
    let is_marker = if value.is_variable() {
        value.value_type().is_int() && Marker::is_reserved(&name)
    } else {
        value.is(Opcode::LLVMAlloca) && Marker::named(&name).is_ok()
    };
    is_marker.then_some(name).or_else(|| ffi::metadata_string(value))
}

/// Every value that a stack slot or a variable is given, unless something unseen can write it.
fn contents(place: Val) -> Option<Vec<Val>> {
    if place.is_variable() && place.is_read_only() {
        return Some(vec![place.initializer()?]);
    }
    let mut values = match place.opcode() {
        Some(Opcode::LLVMAlloca) => Vec::new(),
        _ if place.is_variable() && place.is_local() => vec![place.initializer()?],
        _ => return None,
    };
    for user in place.users() {
        match user.opcode()? {
            Opcode::LLVMLoad => {}
            Opcode::LLVMStore if user.operand(0) != place => values.push(user.operand(0)),
            Opcode::LLVMCall if user.callee().name().starts_with("llvm.lifetime.") => {}
            _ => return None,
        }
    }
    // Another function's parameters and slots mean nothing here.
    (place.is_instruction() || values.iter().all(|value| value.is_constant())).then_some(values)
}

/// What a load can read from a constant table of pointers, such as LLVM makes of a switch.
fn table_entries(address: Val, load: Val) -> Option<impl Iterator<Item = Val>> {
    let table = (address.opcode()? == Opcode::LLVMGetElementPtr).then(|| address.operand(0))?;
    let entries = (table.is_variable() && table.is_read_only()).then(|| table.initializer())??;
    let is_table =
        entries.kind() == ValueKind::LLVMConstantArrayValueKind && entries.ty().element() == load.ty();
    (is_table && load.ty().is_pointer()).then(|| entries.operands())
}

/// The member at `index` of an aggregate that is constant or built by `insertvalue`.
fn member(mut aggregate: Val, index: u32) -> Option<Val> {
    while aggregate.is(Opcode::LLVMInsertValue) {
        if ffi::member_index(aggregate)? == index {
            return Some(aggregate.operand(1));
        }
        aggregate = aggregate.operand(0);
    }
    aggregate.is_constant().then(|| ffi::constant_member(aggregate, index))?
}

struct Tracer {
    /// The values being traced, to notice cycles.
    path: Vec<Val>,
    budget: usize,
}

impl Tracer {
    fn trace(&mut self, value: Val) -> Vec<Origin> {
        if self.budget == 0 || self.path.contains(&value) {
            return vec![Origin::Unknown];
        }
        self.budget -= 1;
        self.path.push(value);
        let origins = self.step(value).unwrap_or_else(|| vec![Origin::Unknown]);
        self.path.pop();
        origins
    }

    fn trace_all(&mut self, values: impl IntoIterator<Item = Val>) -> Vec<Origin> {
        values.into_iter().flat_map(|value| self.trace(value)).collect()
    }

    fn step(&mut self, value: Val) -> Option<Vec<Origin>> {
        use Opcode::*;
        if let Some(name) = marker_name(value) {
            return Some(vec![Origin::Marker(name)]);
        }
        Some(match value.opcode() {
            Some(LLVMAddrSpaceCast | LLVMPtrToInt | LLVMIntToPtr | LLVMFreeze) => {
                self.trace(value.operand(0))
            }
            Some(LLVMSExt | LLVMZExt | LLVMTrunc) => {
                let origins = self.trace(value.operand(0));
                origins.iter().all(|origin| matches!(origin, Origin::Marker(_))).then_some(origins)?
            }
            Some(LLVMSelect) => self.trace_all(value.operands().skip(1)),
            Some(LLVMPHI) => self.trace_all(value.operands().filter(|&incoming| incoming != value)),
            Some(LLVMExtractValue) => self.trace(member(value.operand(0), ffi::member_index(value)?)?),
            Some(LLVMLoad) => self.load(value)?,
            Some(LLVMCall | LLVMInvoke) => self.result(value)?,
            _ if value.kind() == ValueKind::LLVMGlobalAliasValueKind => self.trace(value.operand(0)),
            _ if value.is_constant() => vec![Origin::Constant(value)],
            _ if value.is_argument() => vec![Origin::Param(value)],
            _ => return None,
        })
    }

    fn load(&mut self, load: Val) -> Option<Vec<Origin>> {
        let address = load.operand(0);
        if address.is(Opcode::LLVMAlloca) && marker_name(address).is_none() {
            return self.read(address, load);
        }
        if let Some(entries) = table_entries(address, load) {
            return Some(self.trace_all(entries));
        }
        let mut origins = Vec::new();
        for place in self.trace(address) {
            match place {
                Origin::Marker(_) => origins.push(place),
                Origin::Param(param) => origins.push(Origin::BehindParam(param)),
                Origin::Constant(variable) => origins.extend(self.read(variable, load)?),
                Origin::BehindParam(_) | Origin::Unknown => return None,
            }
        }
        Some(origins)
    }

    fn read(&mut self, place: Val, load: Val) -> Option<Vec<Origin>> {
        let values = contents(place).filter(|values| !values.is_empty())?;
        values.iter().all(|value| value.ty() == load.ty()).then(|| self.trace_all(values))
    }

    fn result(&mut self, call: Val) -> Option<Vec<Origin>> {
        let callee = Some(call.callee()).filter(|callee| callee.is_function() && !callee.is_declaration())?;
        let exits = callee.blocks().map(|block| block.terminator());
        let returned = exits.filter(|exit| exit.is(Opcode::LLVMRet)).flat_map(Val::operands);
        let mut origins = Vec::new();
        for origin in self.trace_all(returned) {
            match origin {
                Origin::Param(param) => origins.extend(self.trace(argument_for(call, param)?)),
                Origin::Constant(_) | Origin::Marker(_) => origins.push(origin),
                Origin::BehindParam(_) | Origin::Unknown => return None,
            }
        }
        (!origins.is_empty()).then_some(origins)
    }
}
