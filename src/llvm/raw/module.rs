//! A module: its globals, and the layout of its types.

use super::*;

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
