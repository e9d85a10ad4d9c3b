//! Reads the names and source types of parameters from debug information.
//!
//! The C API gives most fields of a node only as numbered operands, and some only in its printed form.

use std::iter::successors;

use llvm_sys::LLVMDbgRecordKind;
use llvm_sys::core::*;
use llvm_sys::debuginfo::*;
use llvm_sys::prelude::*;

use super::{Passing, Scalar, Type};
use crate::llvm::raw::{Val, text};

/// How deep types are followed. LLVM's verifier lets a type contain itself.
const DEEPEST: usize = 64;

/// DWARF's tags.
mod tag {
    pub const ARRAY: u16 = 0x01;
    pub const CLASS: u16 = 0x02;
    pub const ENUMERATION: u16 = 0x04;
    pub const MEMBER: u16 = 0x0d;
    pub const POINTER: u16 = 0x0f;
    pub const REFERENCE: u16 = 0x10;
    pub const STRUCTURE: u16 = 0x13;
    pub const TYPEDEF: u16 = 0x16;
    pub const INHERITANCE: u16 = 0x1c;
    pub const BASE_TYPE: u16 = 0x24;
    pub const CONST: u16 = 0x26;
    pub const VOLATILE: u16 = 0x35;
    pub const RESTRICT: u16 = 0x37;
}

/// Where LLVM keeps fields among the operands of their nodes.
mod field {
    pub const VARIABLE_SCOPE: usize = 0;
    pub const VARIABLE_NAME: usize = 1;
    pub const VARIABLE_TYPE: usize = 3;
    pub const TEMPLATE_ARGUMENT: usize = 1;
    pub const TYPE_NAME: usize = 2;
    pub const SUBPROGRAM_TYPE: usize = 4;
    pub const SUBPROGRAM_UNIT: usize = 5;
    pub const SUBROUTINE_TYPES: usize = 5;
    pub const BASE_TYPE: usize = 5;
    pub const ELEMENTS: usize = 6;
    pub const TEMPLATE_PARAMS: usize = 8;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Node(Val);

pub struct Subprogram {
    function: Val,
    node: Node,
    params: Vec<Option<Node>>,
}

impl Subprogram {
    /// Absent unless the source's parameters are LLVM's, one for one.
    pub fn of(function: Val) -> Option<Self> {
        Self::declared(function).filter(|this| this.params.len() == function.params().count())
    }

    pub fn declared(function: Val) -> Option<Self> {
        let node = Node::new(function, unsafe { LLVMGetSubprogram(function.0) })?;
        let types = node.get(field::SUBPROGRAM_TYPE)?.get(field::SUBROUTINE_TYPES)?.operands();
        Some(Self { function, node, params: types.get(1..)?.to_vec() })
    }

    pub fn count(&self) -> usize {
        self.params.len()
    }

    pub fn is_rust(&self) -> bool {
        self.node.get(field::SUBPROGRAM_UNIT).is_some_and(|unit| unit.0.to_string().contains("DW_LANG_Rust"))
    }

    /// The declared type of a parameter, unless it says nothing: `void *`.
    pub fn param(&self, index: usize) -> Option<Node> {
        let pointee = |ty: Node| ty.bare()?.base()?.bare();
        self.params[index]
            .filter(|&ty| ty.bare().is_some_and(|bare| !bare.is_pointer()) || pointee(ty).is_some())
    }

    pub fn name(&self, index: usize) -> Option<String> {
        let position = format!(" arg: {},", index + 1);
        let variables = self.function.instructions().flat_map(variables);
        let mut own = variables.filter(|variable| variable.get(field::VARIABLE_SCOPE) == Some(self.node));
        own.find(|variable| variable.0.to_string().contains(&position))?.string(field::VARIABLE_NAME)
    }
}

/// The names and the types of the fields of a function's first variable with some name.
pub fn fields(function: Val, name: &str) -> Option<Vec<(String, Node)>> {
    let mut all = function.instructions().flat_map(variables);
    let variable =
        all.find(|variable| variable.string(field::VARIABLE_NAME).is_some_and(|own| own == name))?;
    let members = variable.get(field::VARIABLE_TYPE)?.bare()?.members()?;
    members
        .map(|member| Some((member.string(field::TYPE_NAME).unwrap_or_default(), member.base()?)))
        .collect()
}

/// The variables that the debug records before an instruction describe.
fn variables(inst: Val) -> impl Iterator<Item = Node> {
    let present = |record: LLVMDbgRecordRef| (!record.is_null()).then_some(record);
    let first = present(unsafe { LLVMGetFirstDbgRecord(inst.0) });
    successors(first, move |&record| present(unsafe { LLVMGetNextDbgRecord(record) }))
        .filter(|&record| {
            !matches!(unsafe { LLVMDbgRecordGetKind(record) }, LLVMDbgRecordKind::LLVMDbgRecordLabel)
        })
        .filter_map(move |record| Node::new(inst, unsafe { LLVMDbgVariableRecordGetVariable(record) }))
}

/// Any node.
impl Node {
    fn new(beside: Val, metadata: LLVMMetadataRef) -> Option<Self> {
        (!metadata.is_null()).then(|| Self(Val(unsafe { LLVMMetadataAsValue(beside.context(), metadata) })))
    }

    fn metadata(self) -> LLVMMetadataRef {
        unsafe { LLVMValueAsMetadata(self.0.0) }
    }

    fn operands(self) -> Vec<Option<Self>> {
        let mut operands = vec![std::ptr::null_mut(); unsafe { LLVMGetMDNodeNumOperands(self.0.0) } as usize];
        unsafe { LLVMGetMDNodeOperands(self.0.0, operands.as_mut_ptr()) };
        operands.into_iter().map(|operand| Val::some(operand).map(Self)).collect()
    }

    fn get(self, field: usize) -> Option<Self> {
        *self.operands().get(field)?
    }

    fn string(self, field: usize) -> Option<String> {
        let (string, mut length) = (self.get(field)?, 0);
        Some(unsafe { text(LLVMGetMDString(string.0.0, &mut length), length as usize) })
    }

    fn tag(self) -> u16 {
        unsafe { LLVMGetDINodeTag(self.metadata()) }
    }
}

/// Types.
impl Node {
    /// `None` for a type that is not made of one kind of number.
    pub fn describe(self) -> Option<Type> {
        let ty = self.bare()?;
        if let Some(scalar) = ty.scalar() {
            return Some(Type::new(scalar, Passing::Value));
        }
        let pointee = if ty.is_pointer() { ty.base()? } else { ty.vector_element().and(Some(ty))? };
        let (passing, element, qualified) = match pointee.bare()? {
            row if row.is_pointer() => (Passing::Rows, row.base()?, row.base()?),
            vector if let Some(element) = vector.vector_element() => (Passing::Vector, element, pointee),
            _ => (Passing::Pointer, pointee, pointee),
        };
        let read_only = qualified.aliases().any(|alias| alias.tag() == tag::CONST);
        Some(Type { scalar: element.uniform(DEEPEST)?, passing, read_only })
    }

    /// For a Rust slice, the type of its numbers and how many of them an item has.
    pub fn describe_slice(self) -> Option<(Type, usize)> {
        let name = self
            .string(field::TYPE_NAME)
            .filter(|name| name.starts_with("&[") || name.starts_with("&mut ["))?;
        let pointer = (self.tag() == tag::STRUCTURE).then(|| self.members())??.next()?.base()?;
        let ty = Type { read_only: !name.starts_with("&mut"), ..pointer.describe()? };
        (ty.passing == Passing::Pointer).then_some((ty, pointer.base()?.bytes() / ty.scalar.bytes()))
    }

    /// For an array or a struct of one kind of number.
    pub fn describe_in_memory(self) -> Option<Type> {
        Some(Type::new(self.uniform(DEEPEST)?, Passing::Pointer))
    }

    fn bytes(self) -> usize {
        (unsafe { LLVMDITypeGetSizeInBits(self.metadata()) }) as usize / 8
    }

    fn base(self) -> Option<Self> {
        self.get(field::BASE_TYPE)
    }

    fn is_pointer(self) -> bool {
        matches!(self.tag(), tag::POINTER | tag::REFERENCE)
    }

    fn is_alias(self) -> bool {
        matches!(self.tag(), tag::TYPEDEF | tag::CONST | tag::VOLATILE | tag::RESTRICT | tag::ENUMERATION)
    }

    /// This type, and those under its qualifiers and typedefs.
    fn aliases(self) -> impl Iterator<Item = Self> {
        successors(Some(self), |ty| ty.is_alias().then(|| ty.base())?).take(DEEPEST)
    }

    /// The type without qualifiers and typedefs. `None` for void.
    fn bare(self) -> Option<Self> {
        self.aliases().find(|ty| !ty.is_alias())
    }

    fn scalar(self) -> Option<Scalar> {
        let printed = (self.tag() == tag::BASE_TYPE).then(|| self.0.to_string())?;
        let encoding = printed.split("DW_ATE_").nth(1)?.split(['_', ',', ')']).next()?;
        match (encoding, self.bytes()) {
            ("float", 4) => Some(Scalar::F32),
            ("float", 8) => Some(Scalar::F64),
            ("boolean", 1) => Some(Scalar::Bool),
            ("signed" | "unsigned", bytes @ (1 | 2 | 4 | 8)) => {
                Some(Scalar::Int { bytes, signed: Some(encoding == "signed") })
            }
            _ => None,
        }
    }

    /// The one kind of number in a scalar, an array or a struct.
    fn uniform(self, depth: usize) -> Option<Scalar> {
        let (ty, depth) = (self.bare()?, depth.checked_sub(1)?);
        match ty.tag() {
            tag::ARRAY => ty.base()?.uniform(depth),
            tag::STRUCTURE | tag::CLASS => {
                let members = ty.members()?;
                members.map(|member| member.base()?.uniform(depth)).reduce(|a, b| a.filter(|_| a == b))?
            }
            _ => ty.scalar(),
        }
    }

    /// The fields and the bases of a struct.
    fn members(self) -> Option<impl Iterator<Item = Self>> {
        let elements = self.get(field::ELEMENTS)?.operands().into_iter().flatten();
        Some(elements.filter(|element| matches!(element.tag(), tag::MEMBER | tag::INHERITANCE)))
    }

    fn vector_element(self) -> Option<Self> {
        let name = (self.tag() == tag::CLASS).then(|| self.string(field::TYPE_NAME))??;
        let is_vector = name.starts_with("vector<") && name.contains("allocator<") && !name.contains("bool");
        is_vector.then(|| self.get(field::TEMPLATE_PARAMS)?.get(0)?.get(field::TEMPLATE_ARGUMENT))?
    }
}
