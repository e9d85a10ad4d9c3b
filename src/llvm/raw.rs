//! Copyable handles on LLVM's values, types and blocks, which read any IR that LLVM accepts.
//!
//! inkwell's enums panic on labels, metadata and tokens, so this goes to the C API. A handle is
//! valid while its module lives, and a method suits the kind of value that its name says.

use std::ffi::{CStr, CString, c_char};
use std::iter::successors;

use inkwell::module::Module;
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::target::*;
pub use llvm_sys::{
    LLVMLinkage as Linkage, LLVMOpcode as Opcode, LLVMTypeKind as TypeKind, LLVMValueKind as ValueKind,
};

/// The name of an unnamed value.
pub const NO_NAME: *const c_char = c"".as_ptr();

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Val(pub LLVMValueRef);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ty(pub LLVMTypeRef);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block(pub LLVMBasicBlockRef);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Mod(pub LLVMModuleRef);

/// Which attributes of a function or a call.
#[derive(Clone, Copy)]
pub enum Slot {
    Function,
    Return,
    Param(usize),
}

impl Slot {
    pub fn index(self) -> u32 {
        match self {
            Self::Function => u32::MAX,
            Self::Return => 0,
            Self::Param(index) => index as u32 + 1,
        }
    }
}

pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "")).expect("no NUL is left")
}

pub(super) unsafe fn text(start: *const c_char, length: usize) -> String {
    if length == 0 {
        return String::new();
    }
    String::from_utf8_lossy(unsafe { std::slice::from_raw_parts(start.cast(), length) }).into_owned()
}

pub(super) unsafe fn message(owned: *mut c_char) -> String {
    unsafe {
        let text = CStr::from_ptr(owned).to_string_lossy().into_owned();
        LLVMDisposeMessage(owned);
        text
    }
}

fn attribute_kind(name: &str) -> u32 {
    unsafe { LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()) }
}

/// Walks one of LLVM's intrusive lists. It is read whole, so the caller may delete its members.
fn list<T>(first: *mut T, next: unsafe extern "C" fn(*mut T) -> *mut T) -> impl Iterator<Item = *mut T> {
    let present = |item: *mut T| (!item.is_null()).then_some(item);
    successors(present(first), |&item| present(unsafe { next(item) })).collect::<Vec<_>>().into_iter()
}

impl Mod {
    pub fn of(module: &Module) -> Self {
        Self(module.as_mut_ptr())
    }

    pub fn context(self) -> LLVMContextRef {
        unsafe { LLVMGetModuleContext(self.0) }
    }

    pub fn is_gpu(self) -> bool {
        self.triple().starts_with("nvptx")
    }

    pub fn triple(self) -> String {
        unsafe { CStr::from_ptr(LLVMGetTarget(self.0)) }.to_string_lossy().into_owned()
    }

    pub fn functions(self) -> impl Iterator<Item = Val> {
        list(unsafe { LLVMGetFirstFunction(self.0) }, LLVMGetNextFunction).map(Val)
    }

    pub fn variables(self) -> impl Iterator<Item = Val> {
        list(unsafe { LLVMGetFirstGlobal(self.0) }, LLVMGetNextGlobal).map(Val)
    }

    pub fn aliases(self) -> impl Iterator<Item = Val> {
        list(unsafe { LLVMGetFirstGlobalAlias(self.0) }, LLVMGetNextGlobalAlias).map(Val)
    }

    pub fn globals(self) -> impl Iterator<Item = Val> {
        self.functions().chain(self.variables()).chain(self.aliases())
    }

    pub fn function(self, name: &str) -> Option<Val> {
        Val::some(unsafe { LLVMGetNamedFunctionWithLength(self.0, name.as_ptr().cast(), name.len()) })
    }

    pub fn variable(self, name: &str) -> Option<Val> {
        Val::some(unsafe { LLVMGetNamedGlobalWithLength(self.0, name.as_ptr().cast(), name.len()) })
    }

    /// Adds a function. LLVM changes the name if it is taken.
    pub fn add_function(self, name: &str, ty: Ty) -> Val {
        Val(unsafe { LLVMAddFunction(self.0, c_string(name).as_ptr(), ty.0) })
    }

    /// Adds an internal variable.
    pub fn add_variable(self, name: &str, contents: Val) -> Val {
        self.add_variable_in(0, name, contents)
    }

    pub fn add_variable_in(self, space: u32, name: &str, contents: Val) -> Val {
        let variable = Val(unsafe {
            LLVMAddGlobalInAddressSpace(self.0, contents.ty().0, c_string(name).as_ptr(), space)
        });
        unsafe { LLVMSetInitializer(variable.0, contents.0) };
        variable.set_linkage(Linkage::LLVMInternalLinkage);
        variable
    }

    /// Adds an internal constant, aligned for any scalar.
    pub fn add_table(self, name: &str, bytes: &[u8]) -> Val {
        let contents =
            unsafe { LLVMConstStringInContext2(self.context(), bytes.as_ptr().cast(), bytes.len(), 1) };
        let table = self.add_variable(name, Val(contents));
        unsafe { LLVMSetGlobalConstant(table.0, 1) };
        table.set_alignment(16);
        table
    }

    /// The function of this name, declared if it is absent.
    pub fn declare(self, name: &str, ty: Ty) -> Val {
        self.function(name).unwrap_or_else(|| self.add_function(name, ty))
    }

    fn layout(self) -> LLVMTargetDataRef {
        unsafe { LLVMGetModuleDataLayout(self.0) }
    }

    /// The distance between array elements of this type.
    pub fn size_of(self, ty: Ty) -> u64 {
        unsafe { LLVMABISizeOfType(self.layout(), ty.0) }
    }

    pub fn align_of(self, ty: Ty) -> u32 {
        unsafe { LLVMABIAlignmentOfType(self.layout(), ty.0) }
    }

    /// The members of a struct or an array, with their byte offsets. Other types have none.
    pub fn members(self, ty: Ty) -> Vec<(u64, Ty)> {
        match ty.kind() {
            TypeKind::LLVMStructTypeKind => {
                (0..unsafe { LLVMCountStructElementTypes(ty.0) }).map(|index| self.field(ty, index)).collect()
            }
            TypeKind::LLVMArrayTypeKind => {
                let (element, length) = (ty.element(), unsafe { LLVMGetArrayLength2(ty.0) });
                (0..length).map(|index| (index * self.size_of(element), element)).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The offset and the type of one field of a struct.
    pub fn field(self, ty: Ty, index: u32) -> (u64, Ty) {
        unsafe {
            (LLVMOffsetOfElement(self.layout(), ty.0, index), Ty(LLVMStructGetTypeAtIndex(ty.0, index)))
        }
    }

    /// The scalars and vectors in a type, in order, with their byte offsets.
    pub fn leaves(self, ty: Ty) -> Vec<(u64, Ty)> {
        if ty.is_aggregate() {
            let shifted =
                |(base, member)| self.leaves(member).into_iter().map(move |(at, leaf)| (base + at, leaf));
            self.members(ty).into_iter().flat_map(shifted).collect()
        } else if ty.is_void() {
            Vec::new()
        } else {
            vec![(0, ty)]
        }
    }

    pub fn void(self) -> Ty {
        Ty(unsafe { LLVMVoidTypeInContext(self.context()) })
    }

    pub fn int(self, bits: u32) -> Ty {
        Ty(unsafe { LLVMIntTypeInContext(self.context(), bits) })
    }

    pub fn ptr(self) -> Ty {
        Ty(unsafe { LLVMPointerTypeInContext(self.context(), 0) })
    }

    /// A constant struct.
    pub fn record(self, members: &[Val]) -> Val {
        let mut members: Vec<_> = members.iter().map(|member| member.0).collect();
        Val(unsafe {
            LLVMConstStructInContext(self.context(), members.as_mut_ptr(), members.len() as u32, 0)
        })
    }

    pub fn tuple(self, members: &[Ty]) -> Ty {
        let mut members: Vec<_> = members.iter().map(|ty| ty.0).collect();
        Ty(unsafe { LLVMStructTypeInContext(self.context(), members.as_mut_ptr(), members.len() as u32, 0) })
    }
}

impl Ty {
    pub fn function(result: Ty, params: &[Ty]) -> Ty {
        let mut params: Vec<_> = params.iter().map(|ty| ty.0).collect();
        Ty(unsafe { LLVMFunctionType(result.0, params.as_mut_ptr(), params.len() as u32, 0) })
    }

    pub fn kind(self) -> TypeKind {
        unsafe { LLVMGetTypeKind(self.0) }
    }

    pub fn is_void(self) -> bool {
        self.kind() == TypeKind::LLVMVoidTypeKind
    }

    pub fn is_pointer(self) -> bool {
        self.kind() == TypeKind::LLVMPointerTypeKind
    }

    pub fn is_int(self) -> bool {
        self.kind() == TypeKind::LLVMIntegerTypeKind
    }

    pub fn is_vector(self) -> bool {
        self.kind() == TypeKind::LLVMVectorTypeKind
    }

    pub fn is_aggregate(self) -> bool {
        matches!(self.kind(), TypeKind::LLVMStructTypeKind | TypeKind::LLVMArrayTypeKind)
    }

    /// Whether this is a float or a vector of floats.
    pub fn is_float(self) -> bool {
        use TypeKind::*;
        matches!(
            self.scalar().kind(),
            LLVMHalfTypeKind
                | LLVMBFloatTypeKind
                | LLVMFloatTypeKind
                | LLVMDoubleTypeKind
                | LLVMX86_FP80TypeKind
                | LLVMFP128TypeKind
        )
    }

    /// The element of a vector, or the type itself.
    pub fn scalar(self) -> Ty {
        if self.is_vector() { self.element() } else { self }
    }

    /// The element of an array or a vector.
    pub fn element(self) -> Ty {
        Ty(unsafe { LLVMGetElementType(self.0) })
    }

    pub fn address_space(self) -> u32 {
        unsafe { LLVMGetPointerAddressSpace(self.0) }
    }

    pub fn array(self, length: u64) -> Ty {
        Ty(unsafe { LLVMArrayType2(self.0, length) })
    }

    pub fn vector(self, lanes: u32) -> Ty {
        Ty(unsafe { LLVMVectorType(self.0, lanes) })
    }

    /// A constant array of this type's values.
    pub fn array_of(self, elements: &[Val]) -> Val {
        let mut elements: Vec<_> = elements.iter().map(|element| element.0).collect();
        Val(unsafe { LLVMConstArray2(self.0, elements.as_mut_ptr(), elements.len() as u64) })
    }

    pub fn int_bits(self) -> u32 {
        unsafe { LLVMGetIntTypeWidth(self.0) }
    }

    /// The result of a function type.
    pub fn result(self) -> Ty {
        Ty(unsafe { LLVMGetReturnType(self.0) })
    }

    /// The parameters of a function type.
    pub fn params(self) -> Vec<Ty> {
        let mut params = vec![std::ptr::null_mut(); unsafe { LLVMCountParamTypes(self.0) } as usize];
        unsafe { LLVMGetParamTypes(self.0, params.as_mut_ptr()) };
        params.into_iter().map(Ty).collect()
    }

    pub fn is_variadic(self) -> bool {
        unsafe { LLVMIsFunctionVarArg(self.0) != 0 }
    }

    pub fn zero(self) -> Val {
        Val(unsafe { LLVMConstNull(self.0) })
    }

    pub fn poison(self) -> Val {
        Val(unsafe { LLVMGetPoison(self.0) })
    }

    pub fn const_int(self, value: i64) -> Val {
        Val(unsafe { LLVMConstInt(self.0, value as u64, 1) })
    }

    /// A float, or a vector with that float in every lane.
    pub fn const_float(self, value: f64) -> Val {
        Val(unsafe { LLVMConstReal(self.0, value) })
    }
}

impl std::fmt::Display for Ty {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&unsafe { message(LLVMPrintTypeToString(self.0)) })
    }
}

impl std::fmt::Display for Val {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(unsafe { message(LLVMPrintValueToString(self.0)) }.trim())
    }
}

/// Any value.
impl Val {
    pub fn some(value: LLVMValueRef) -> Option<Self> {
        (!value.is_null()).then_some(Self(value))
    }

    pub fn kind(self) -> ValueKind {
        unsafe { LLVMGetValueKind(self.0) }
    }

    pub fn ty(self) -> Ty {
        Ty(unsafe { LLVMTypeOf(self.0) })
    }

    pub fn context(self) -> LLVMContextRef {
        unsafe { LLVMGetValueContext(self.0) }
    }

    pub fn name(self) -> String {
        let mut length = 0;
        unsafe { text(LLVMGetValueName2(self.0, &mut length), length) }
    }

    pub fn set_name(self, name: &str) {
        unsafe { LLVMSetValueName2(self.0, name.as_ptr().cast(), name.len()) }
    }

    pub fn is_function(self) -> bool {
        self.kind() == ValueKind::LLVMFunctionValueKind
    }

    pub fn is_variable(self) -> bool {
        self.kind() == ValueKind::LLVMGlobalVariableValueKind
    }

    pub fn is_instruction(self) -> bool {
        self.kind() == ValueKind::LLVMInstructionValueKind
    }

    pub fn is_argument(self) -> bool {
        self.kind() == ValueKind::LLVMArgumentValueKind
    }

    pub fn is_constant(self) -> bool {
        unsafe { LLVMIsConstant(self.0) != 0 }
    }

    /// The value of an integer constant of at most 64 bits, sign-extended.
    pub fn as_int(self) -> Option<i64> {
        if self.kind() != ValueKind::LLVMConstantIntValueKind || !self.ty().is_int() {
            return None;
        }
        let word = unsafe { LLVMInt64TypeInContext(self.context()) };
        let low = if self.ty().int_bits() > 64 { unsafe { LLVMConstTrunc(self.0, word) } } else { self.0 };
        Some(unsafe { LLVMConstIntGetSExtValue(low) }).filter(|&number| self.ty().const_int(number) == self)
    }

    /// The text of a string literal.
    pub fn as_text(self) -> Option<String> {
        let (contents, mut length) =
            ((self.is_variable() && self.is_read_only()).then(|| self.initializer())??, 0);
        let bytes = unsafe {
            let start =
                (LLVMIsConstantString(contents.0) != 0).then(|| LLVMGetAsString(contents.0, &mut length))?;
            std::slice::from_raw_parts(start.cast::<u8>(), length)
        };
        Some(CStr::from_bytes_until_nul(bytes).ok()?.to_string_lossy().into_owned())
    }

    /// A constant address, in the address space of ordinary pointers.
    pub fn as_generic(self) -> Val {
        Val(unsafe { LLVMConstPointerCast(self.0, LLVMPointerTypeInContext(self.context(), 0)) })
    }

    /// The inverse of [`Self::as_generic`].
    pub fn without_casts(self) -> Val {
        if self.is(Opcode::LLVMAddrSpaceCast) { self.operand(0) } else { self }
    }

    /// The text and the constraints of inline assembly.
    pub fn assembly(self) -> (String, String) {
        let mut length = 0;
        let code = unsafe { text(LLVMGetInlineAsmAsmString(self.0, &mut length), length) };
        (code, unsafe { text(LLVMGetInlineAsmConstraintString(self.0, &mut length), length) })
    }

    /// The opcode of an instruction or a constant expression.
    pub fn opcode(self) -> Option<Opcode> {
        match self.kind() {
            ValueKind::LLVMInstructionValueKind => Some(unsafe { LLVMGetInstructionOpcode(self.0) }),
            ValueKind::LLVMConstantExprValueKind => Some(unsafe { LLVMGetConstOpcode(self.0) }),
            _ => None,
        }
    }

    pub fn is(self, opcode: Opcode) -> bool {
        self.opcode() == Some(opcode)
    }

    pub fn operand(self, index: usize) -> Val {
        Val(unsafe { LLVMGetOperand(self.0, index as u32) })
    }

    pub fn operands(self) -> impl Iterator<Item = Val> {
        (0..unsafe { LLVMGetNumOperands(self.0) } as usize).map(move |index| self.operand(index))
    }

    pub fn set_operand(self, index: usize, value: Val) {
        unsafe { LLVMSetOperand(self.0, index as u32, value.0) }
    }

    pub fn users(self) -> impl Iterator<Item = Val> {
        list(unsafe { LLVMGetFirstUse(self.0) }, LLVMGetNextUse).map(|used| Val(unsafe { LLVMGetUser(used) }))
    }

    pub fn replace_uses(self, with: Val) {
        unsafe { LLVMReplaceAllUsesWith(self.0, with.0) }
    }

    /// The alignment of a global, an alloca, a load or a store.
    pub fn alignment(self) -> u32 {
        unsafe { LLVMGetAlignment(self.0) }
    }

    pub fn set_alignment(self, bytes: u32) {
        unsafe { LLVMSetAlignment(self.0, bytes) }
    }
}

/// Functions, variables and aliases.
impl Val {
    pub fn is_declaration(self) -> bool {
        unsafe { LLVMIsDeclaration(self.0) != 0 }
    }

    pub fn module(self) -> Mod {
        Mod(unsafe { LLVMGetGlobalParent(self.0) })
    }

    /// Deletes a function or a variable that nothing uses.
    pub fn delete(self) {
        unsafe { if self.is_function() { LLVMDeleteFunction(self.0) } else { LLVMDeleteGlobal(self.0) } }
    }

    /// Leaves a function without blocks.
    pub fn clear_body(self) {
        for inst in self.instructions().collect::<Vec<_>>() {
            if !inst.ty().is_void() {
                inst.replace_uses(inst.ty().poison());
            }
            inst.erase();
        }
        self.blocks().for_each(|block| unsafe { LLVMDeleteBasicBlock(block.0) });
    }

    pub fn set_section(self, name: &str) {
        unsafe { LLVMSetSection(self.0, c_string(name).as_ptr()) }
    }

    /// The type of a function, or of a variable's contents.
    pub fn value_type(self) -> Ty {
        Ty(unsafe { LLVMGlobalGetValueType(self.0) })
    }

    pub fn linkage(self) -> Linkage {
        unsafe { LLVMGetLinkage(self.0) }
    }

    pub fn set_linkage(self, linkage: Linkage) {
        unsafe { LLVMSetLinkage(self.0, linkage) }
    }

    pub fn is_local(self) -> bool {
        matches!(self.linkage(), Linkage::LLVMInternalLinkage | Linkage::LLVMPrivateLinkage)
    }

    pub fn initializer(self) -> Option<Val> {
        Val::some(unsafe { LLVMGetInitializer(self.0) })
    }

    /// A GPU's constants are not, since the host writes them.
    pub fn is_read_only(self) -> bool {
        unsafe { LLVMIsGlobalConstant(self.0) != 0 && LLVMIsExternallyInitialized(self.0) == 0 }
    }

    pub fn params(self) -> impl Iterator<Item = Val> {
        list(unsafe { LLVMGetFirstParam(self.0) }, LLVMGetNextParam).map(Val)
    }

    pub fn blocks(self) -> impl Iterator<Item = Block> {
        list(unsafe { LLVMGetFirstBasicBlock(self.0) }, LLVMGetNextBasicBlock).map(Block)
    }

    pub fn instructions(self) -> impl Iterator<Item = Val> {
        self.blocks().flat_map(Block::instructions)
    }

    pub fn append_block(self) -> Block {
        Block(unsafe { LLVMAppendBasicBlockInContext(self.context(), self.0, NO_NAME) })
    }
}

/// Instructions.
impl Val {
    pub fn block(self) -> Block {
        Block(unsafe { LLVMGetInstructionParent(self.0) })
    }

    pub fn next(self) -> Option<Val> {
        Val::some(unsafe { LLVMGetNextInstruction(self.0) })
    }

    pub fn previous(self) -> Option<Val> {
        Val::some(unsafe { LLVMGetPreviousInstruction(self.0) })
    }

    pub fn erase(self) {
        unsafe { LLVMInstructionEraseFromParent(self.0) }
    }

    pub fn is_call(self) -> bool {
        matches!(self.opcode(), Some(Opcode::LLVMCall | Opcode::LLVMInvoke))
    }

    /// Whether a load or a store is neither volatile nor atomic.
    pub fn is_plain_access(self) -> bool {
        unsafe { LLVMGetVolatile(self.0) == 0 && LLVMGetOrdering(self.0) as u8 == 0 }
    }

    pub fn callee(self) -> Val {
        Val(unsafe { LLVMGetCalledValue(self.0) })
    }

    pub fn called_type(self) -> Ty {
        Ty(unsafe { LLVMGetCalledFunctionType(self.0) })
    }

    pub fn arguments(self) -> impl Iterator<Item = Val> {
        self.operands().take(unsafe { LLVMGetNumArgOperands(self.0) } as usize)
    }

    /// The values of a phi, each with the block that it comes from.
    pub fn incoming(self) -> impl Iterator<Item = (Val, Block)> {
        (0..unsafe { LLVMCountIncoming(self.0) }).map(move |index| unsafe {
            (Val(LLVMGetIncomingValue(self.0, index)), Block(LLVMGetIncomingBlock(self.0, index)))
        })
    }

    pub fn add_incoming(self, mut value: Val, mut from: Block) {
        unsafe { LLVMAddIncoming(self.0, &mut value.0, &mut from.0, 1) }
    }

    pub fn successors(self) -> impl Iterator<Item = Block> {
        (0..unsafe { LLVMGetNumSuccessors(self.0) })
            .map(move |index| Block(unsafe { LLVMGetSuccessor(self.0, index) }))
    }

    pub fn set_successor(self, index: usize, block: Block) {
        unsafe { LLVMSetSuccessor(self.0, index as u32, block.0) }
    }

    fn metadata_kind(self, name: &str) -> u32 {
        unsafe { LLVMGetMDKindIDInContext(self.context(), name.as_ptr().cast(), name.len() as u32) }
    }

    pub fn metadata(self, kind: &str) -> Option<Val> {
        Val::some(unsafe { LLVMGetMetadata(self.0, self.metadata_kind(kind)) })
    }

    pub fn set_metadata(self, kind: &str, node: Option<Val>) {
        unsafe {
            LLVMSetMetadata(
                self.0,
                self.metadata_kind(kind),
                node.map_or(std::ptr::null_mut(), |node| node.0),
            )
        }
    }
}

/// The attributes of functions and calls.
impl Val {
    fn attribute(self, slot: Slot, name: &str) -> Option<LLVMAttributeRef> {
        let get = if self.is_function() { LLVMGetEnumAttributeAtIndex } else { LLVMGetCallSiteEnumAttribute };
        let attribute = unsafe { get(self.0, slot.index(), attribute_kind(name)) };
        (!attribute.is_null()).then_some(attribute)
    }

    pub fn has_attribute(self, slot: Slot, name: &str) -> bool {
        self.attribute(slot, name).is_some()
    }

    /// The number in an attribute such as `align`.
    pub fn int_attribute(self, slot: Slot, name: &str) -> Option<u64> {
        self.attribute(slot, name).map(|attribute| unsafe { LLVMGetEnumAttributeValue(attribute) })
    }

    /// The type in an attribute such as `byval` or `sret`.
    pub fn type_attribute(self, slot: Slot, name: &str) -> Option<Ty> {
        self.attribute(slot, name).map(|attribute| Ty(unsafe { LLVMGetTypeAttributeValue(attribute) }))
    }

    /// The text of one of a function's string attributes, such as `target-cpu`.
    pub fn string_attribute(self, key: &str) -> Option<String> {
        let mut length = 0;
        unsafe {
            let index = Slot::Function.index();
            let attribute =
                LLVMGetStringAttributeAtIndex(self.0, index, key.as_ptr().cast(), key.len() as u32);
            (!attribute.is_null())
                .then(|| text(LLVMGetStringAttributeValue(attribute, &mut length), length as usize))
        }
    }

    fn attach(self, slot: Slot, attribute: LLVMAttributeRef) {
        let add = if self.is_function() { LLVMAddAttributeAtIndex } else { LLVMAddCallSiteAttribute };
        unsafe { add(self.0, slot.index(), attribute) }
    }

    /// Adds an attribute. Those that take no number take 0.
    pub fn add_attribute(self, slot: Slot, name: &str, value: u64) {
        self.attach(slot, unsafe { LLVMCreateEnumAttribute(self.context(), attribute_kind(name), value) });
    }

    pub fn add_type_attribute(self, slot: Slot, name: &str, ty: Ty) {
        self.attach(slot, unsafe { LLVMCreateTypeAttribute(self.context(), attribute_kind(name), ty.0) });
    }

    pub fn add_string_attribute(self, key: &str, value: &str) {
        let attribute = unsafe {
            let (k, v) = (key.as_ptr().cast(), value.as_ptr().cast());
            LLVMCreateStringAttribute(self.context(), k, key.len() as u32, v, value.len() as u32)
        };
        self.attach(Slot::Function, attribute);
    }

    pub fn remove_string_attribute(self, key: &str) {
        let remove = if self.is_function() {
            LLVMRemoveStringAttributeAtIndex
        } else {
            LLVMRemoveCallSiteStringAttribute
        };
        unsafe { remove(self.0, Slot::Function.index(), key.as_ptr().cast(), key.len() as u32) }
    }

    pub fn remove_attribute(self, slot: Slot, name: &str) {
        let remove =
            if self.is_function() { LLVMRemoveEnumAttributeAtIndex } else { LLVMRemoveCallSiteEnumAttribute };
        unsafe { remove(self.0, slot.index(), attribute_kind(name)) }
    }

    /// Takes back what `-O0` asked of a function.
    pub fn allow_optimisation(self) {
        if self.has_attribute(Slot::Function, "optnone") {
            ["optnone", "noinline"].into_iter().for_each(|mark| self.remove_attribute(Slot::Function, mark));
        }
    }

    pub fn copy_parameter_attributes(self, index: usize, from: Val, its: usize, names: &[&str]) {
        let attributes = names.iter().filter_map(|name| from.attribute(Slot::Param(its), name));
        attributes.for_each(|attribute| self.attach(Slot::Param(index), attribute));
    }

    /// Gives this function or call every attribute that another has in a slot.
    pub fn copy_attributes(self, from: Val, slot: Slot) {
        let (count, get): (unsafe extern "C" fn(_, _) -> _, unsafe extern "C" fn(_, _, _)) =
            if from.is_function() {
                (LLVMGetAttributeCountAtIndex, LLVMGetAttributesAtIndex)
            } else {
                (LLVMGetCallSiteAttributeCount, LLVMGetCallSiteAttributes)
            };
        let mut attributes = vec![std::ptr::null_mut(); unsafe { count(from.0, slot.index()) } as usize];
        unsafe { get(from.0, slot.index(), attributes.as_mut_ptr()) };
        attributes.into_iter().for_each(|attribute| self.attach(slot, attribute));
    }
}

impl Block {
    pub fn function(self) -> Val {
        Val(unsafe { LLVMGetBasicBlockParent(self.0) })
    }

    pub fn instructions(self) -> impl Iterator<Item = Val> {
        list(unsafe { LLVMGetFirstInstruction(self.0) }, LLVMGetNextInstruction).map(Val)
    }

    pub fn first(self) -> Val {
        Val(unsafe { LLVMGetFirstInstruction(self.0) })
    }

    pub fn phis(self) -> impl Iterator<Item = Val> {
        successors(Val::some(self.first().0), |inst| inst.next()).take_while(|inst| inst.is(Opcode::LLVMPHI))
    }

    pub fn is_landing_pad(self) -> bool {
        let after_phis = self.phis().last().map_or(Some(self.first()), Val::next);
        after_phis.is_some_and(|inst| inst.is(Opcode::LLVMLandingPad))
    }

    /// The terminators that lead here, and any constant that holds the block's address.
    pub fn users(self) -> impl Iterator<Item = Val> {
        Val(unsafe { LLVMBasicBlockAsValue(self.0) }).users()
    }

    pub fn terminator(self) -> Val {
        Val(unsafe { LLVMGetBasicBlockTerminator(self.0) })
    }
}
