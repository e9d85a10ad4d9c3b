//! Where an instruction stands in the source, and which calls it was inlined through.
//!
//! LLVM's inliner records that in debug locations. [`name_scopes`] makes it do so for all code.

use std::iter::successors;
use std::path::PathBuf;
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use llvm_sys::core::*;
use llvm_sys::debuginfo::*;
use llvm_sys::prelude::*;

use super::raw::{Mod, Val, text};
use crate::refusal::{Location, SourcePoint, own_frame};

static WORKING_FOLDER: LazyLock<PathBuf> = LazyLock::new(|| std::env::current_dir().unwrap_or_default());

/// Where LLVM keeps the fields of a scope among its operands.
mod field {
    pub const PARENT: usize = 1;
    pub const NAME: usize = 2;
    pub const SYMBOL: usize = 3;
}

/// A debug location, if there is one, in the function that now holds its code.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Place {
    function: Val,
    node: Option<LLVMMetadataRef>,
}

impl Place {
    pub fn of(inst: Val) -> Self {
        Self {
            function: inst.block().function(),
            node: present(unsafe { LLVMInstructionGetDebugLoc(inst.0) }),
        }
    }

    /// The call that brought this code into its caller.
    pub fn inlined_at(self) -> Option<Self> {
        let call = present(unsafe { LLVMDILocationGetInlinedAt(self.node?) })?;
        Some(Self { node: Some(call), ..self })
    }

    pub fn location(self) -> Location {
        Location { function: self.symbol().unwrap_or_else(|| self.function.name()), source: self.point() }
    }

    /// The function in which the code was written, if that is not the one that holds it.
    fn symbol(self) -> Option<String> {
        let scope = unsafe { LLVMDILocationGetScope(self.node?) };
        let subprogram = successors(Some(scope), |&inner| self.field(inner, field::PARENT))
            .find(|&scope| unsafe { LLVMGetMetadataKind(scope) } as u32 == SUBPROGRAM)
            .filter(|&subprogram| subprogram != unsafe { LLVMGetSubprogram(self.function.0) })?;
        let name = self.field(subprogram, field::SYMBOL).or_else(|| self.field(subprogram, field::NAME))?;
        let mut length = 0;
        Some(unsafe { text(LLVMGetMDString(as_value(self.function, name), &mut length), length as usize) })
    }

    fn field(self, node: LLVMMetadataRef, field: usize) -> Option<LLVMMetadataRef> {
        let node = as_value(self.function, node);
        let mut operands = vec![null_mut(); unsafe { LLVMGetMDNodeNumOperands(node) } as usize];
        unsafe { LLVMGetMDNodeOperands(node, operands.as_mut_ptr()) };
        Val::some(*operands.get(field)?).map(|operand| unsafe { LLVMValueAsMetadata(operand.0) })
    }

    fn point(self) -> Option<SourcePoint> {
        let (node, mut length) = (self.node?, 0);
        unsafe {
            let line = Some(LLVMDILocationGetLine(node)).filter(|&line| line != 0)?;
            let file = present(LLVMDIScopeGetFile(LLVMDILocationGetScope(node)));
            // The verifier lets any node stand for the file of a block.
            let file = file.filter(|&file| LLVMGetMetadataKind(file) as u32 == FILE)?;
            let name = text(LLVMDIFileGetFilename(file, &mut length), length as usize);
            let path =
                PathBuf::from(text(LLVMDIFileGetDirectory(file, &mut length), length as usize)).join(name);
            let file = path.strip_prefix(&*WORKING_FOLDER).unwrap_or(&path).to_string_lossy().into_owned();
            Some(SourcePoint { file, line, column: LLVMDILocationGetColumn(node) })
        }
    }
}

const FILE: u32 = LLVMMetadataKind::LLVMDIFileMetadataKind as u32;
const SUBPROGRAM: u32 = LLVMMetadataKind::LLVMDISubprogramMetadataKind as u32;

impl Val {
    /// Where an instruction stands: in the user's own code, if it was inlined there from a library's.
    pub fn location(self) -> Location {
        let places = successors(Some(Place::of(self)), |place| place.inlined_at());
        let frames: Vec<_> = places.map(Place::location).collect();
        own_frame(&frames).expect("there is a frame").clone()
    }
}

/// Makes the scope of each function hold its symbol, which line tables leave out. A function with
/// no debug information gets a scope without lines.
pub fn name_scopes(module: Mod) {
    let builder = unsafe { LLVMCreateDIBuilder(module.0) };
    let (file, ty) = unsafe { start_unit(builder) };
    for function in module.functions().filter(|function| !function.is_declaration()) {
        let scope = present(unsafe { LLVMGetSubprogram(function.0) }).unwrap_or_else(|| unsafe {
            let scope =
                LLVMDIBuilderCreateFunction(builder, file, null(), 0, null(), 0, file, 0, ty, 0, 1, 0, 0, 0);
            LLVMSetSubprogram(function.0, scope);
            let nowhere = LLVMDIBuilderCreateDebugLocation(module.context(), 0, 0, scope, null_mut());
            function.instructions().for_each(|inst| LLVMInstructionSetDebugLoc(inst.0, nowhere));
            scope
        });
        let name = function.name();
        unsafe {
            let symbol = LLVMMDStringInContext2(module.context(), name.as_ptr().cast(), name.len());
            LLVMReplaceMDNodeOperandWith(as_value(function, scope), field::SYMBOL as u32, symbol);
        }
    }
    unsafe {
        LLVMDIBuilderFinalize(builder);
        LLVMDisposeDIBuilder(builder);
    }
}

/// Adds an anonymous compile unit, and gives a file and a function type for its scopes.
#[rustfmt::skip]
unsafe fn start_unit(builder: LLVMDIBuilderRef) -> (LLVMMetadataRef, LLVMMetadataRef) {
    let (language, kind) =
        (LLVMDWARFSourceLanguage::LLVMDWARFSourceLanguageC, LLVMDWARFEmissionKind::LLVMDWARFEmissionKindNone);
    unsafe {
        let file = LLVMDIBuilderCreateFile(builder, c"-".as_ptr(), 1, null(), 0);
        LLVMDIBuilderCreateCompileUnit(
            builder, language, file, null(), 0, 0, null(), 0, 0, null(), 0, kind, 0, 0, 0, null(), 0, null(), 0,
        );
        (file, LLVMDIBuilderCreateSubroutineType(builder, file, null_mut(), 0, 0))
    }
}

fn present(node: LLVMMetadataRef) -> Option<LLVMMetadataRef> {
    (!node.is_null()).then_some(node)
}

fn as_value(beside: Val, node: LLVMMetadataRef) -> LLVMValueRef {
    unsafe { LLVMMetadataAsValue(beside.context(), node) }
}
