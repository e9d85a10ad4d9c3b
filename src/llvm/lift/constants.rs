//! Lifts constants, and the globals that they name.

use llvm_sys::core::*;
use smallvec::smallvec;

use super::{Lifted, Lifter, Shared};
use crate::ir::*;
use crate::llvm::raw::{Mod, Opcode, Ty, Val, ValueKind};

fn member(aggregate: Val, index: usize) -> Val {
    Val(unsafe { LLVMGetAggregateElement(aggregate.0, index as u32) })
}

/// The base of an address computation, and its terms: each an index, if any, times a size.
pub fn address_terms(module: Mod, gep: Val) -> (Val, Vec<(Option<Val>, u64)>) {
    let mut ty = Ty(unsafe { LLVMGetGEPSourceElementType(gep.0) });
    let mut terms = Vec::new();
    for (position, index) in gep.operands().skip(1).enumerate() {
        if position > 0 && ty.kind() == crate::llvm::raw::TypeKind::LLVMStructTypeKind {
            let field = index.as_int().or_else(|| member(index, 0).as_int()).expect("a field is a constant");
            let (offset, inner) = module.field(ty, field as u32);
            terms.push((None, offset));
            ty = inner;
        } else {
            ty = if position > 0 { ty.element() } else { ty };
            terms.push((Some(index), module.size_of(ty)));
        }
    }
    (gep.operand(0), terms)
}

impl Shared<'_> {
    pub(super) fn symbol(&mut self, global: Val) -> Symbol {
        if let Some(&symbol) = self.symbols.get(&global) {
            return symbol;
        }
        let symbol =
            self.program.symbols.push(SymbolData { name: global.name(), kind: SymbolKind::Function });
        self.bridge.globals.push(global);
        self.symbols.insert(global, symbol);
        if global.is_variable() {
            let contents = global.value_type();
            self.program.symbols[symbol].kind = match global.initializer().filter(|_| global.is_read_only()) {
                Some(value) => {
                    let mut addresses = Vec::new();
                    self.find_addresses(value, 0, &mut addresses);
                    SymbolKind::Constant { addresses }
                }
                None => {
                    let size = if unsafe { LLVMTypeIsSized(contents.0) } != 0 {
                        self.bridge.module.size_of(contents)
                    } else {
                        0
                    };
                    let (local, exposed) = (self.visibility)(global);
                    SymbolKind::Variable { size, local, exposed, home: global.home() }
                }
            };
        }
        symbol
    }

    fn find_addresses(&mut self, value: Val, at: i64, found: &mut Vec<(i64, Symbol, i64)>) {
        let module = self.bridge.module;
        match value.kind() {
            ValueKind::LLVMFunctionValueKind | ValueKind::LLVMGlobalVariableValueKind => {
                found.push((at, self.symbol(value), 0));
            }
            ValueKind::LLVMConstantStructValueKind | ValueKind::LLVMConstantArrayValueKind => {
                for (index, (offset, _)) in module.members(value.ty()).into_iter().enumerate() {
                    self.find_addresses(member(value, index), at + offset as i64, found);
                }
            }
            ValueKind::LLVMConstantExprValueKind => {
                let first = found.len();
                self.find_addresses(value.operand(0), at, found);
                if value.is(Opcode::LLVMGetElementPtr) {
                    let terms = address_terms(module, value).1.into_iter();
                    let addend: i64 = terms
                        .map(|(index, size)| index.and_then(Val::as_int).unwrap_or(1) * size as i64)
                        .sum();
                    found[first..].iter_mut().for_each(|address| address.2 += addend);
                }
            }
            _ => {}
        }
    }
}

impl Lifter<'_, '_, '_> {
    /// Whatever its address space, as an ordinary pointer.
    pub(super) fn address_of(&mut self, global: Val) -> Value {
        let symbol = self.shared.symbol(global.canonical());
        self.b.constant(Type::PTR, Const::Address(symbol), Role::Primal)
    }

    pub(super) fn constant(&mut self, value: Val) -> Lifted<Values> {
        use ValueKind::*;
        if value.ty().is_aggregate() {
            let count = self.shared.bridge.module.members(value.ty()).len();
            return Ok(self.all_leaves((0..count).map(|index| member(value, index)))?.into());
        }
        let ty = self.ty(value.ty())?;
        let constant = match value.kind() {
            LLVMUndefValueValueKind | LLVMPoisonValueKind => return Ok(smallvec![self.b.zero(ty)]),
            _ if unsafe { LLVMIsNull(value.0) } != 0 => return Ok(smallvec![self.b.zero(ty)]),
            LLVMFunctionValueKind | LLVMGlobalVariableValueKind => {
                let address = self.address_of(value);
                return Ok(smallvec![self.b.cast(Cast::AddrSpace, address, ty)]);
            }
            LLVMConstantExprValueKind => return self.instruction(value),
            LLVMConstantVectorValueKind
                if value.operands().any(|lane| lane.ty().is_pointer() || lane.opcode().is_some()) =>
            {
                let mut vector = self.b.zero(ty);
                for (index, lane) in value.operands().enumerate() {
                    let args = [vector, self.one(lane)?, self.b.index(index as u64)];
                    vector = self.b.value(Op::Insert, &args, ty);
                }
                return Ok(smallvec![vector]);
            }
            _ => number(value, ty).unwrap_or_else(|| Const::Foreign(self.shared.handle(value))),
        };
        Ok(smallvec![self.b.constant(ty, constant, Role::Primal)])
    }
}

/// The number in a constant, or in every lane of it, if we can hold that exactly.
fn number(value: Val, ty: Type) -> Option<Const> {
    let first = if ty.lanes.is_some() { member(value, 0) } else { value };
    if (1..ty.lanes.unwrap_or(1)).any(|lane| member(value, lane as usize) != first) {
        return None;
    }
    if first.kind() != ValueKind::LLVMConstantFPValueKind {
        return first.as_int().map(Const::Int);
    }
    let mut inexact = 0;
    let float = unsafe { LLVMConstRealGetDouble(first.0, &mut inexact) };
    (inexact == 0 && !float.is_nan()).then_some(Const::Float(float.to_bits()))
}
