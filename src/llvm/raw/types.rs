//! Types, and their constants.

use super::*;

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
