//! Tells LLVM which accesses cannot overlap, as type tags: one per group of memory classes that
//! some access joins.

use llvm_sys::core::*;
use llvm_sys::prelude::LLVMMetadataRef;
use petgraph::unionfind::UnionFind;

use crate::ir::{Op, Place, Program};
use crate::llvm::raw::{Mod, Val};

pub struct Tags {
    module: Mod,
    groups: UnionFind<usize>,
    root: String,
}

impl Tags {
    /// Tags with different roots say nothing of each other, so each derivative has its own.
    pub fn new(module: Mod, program: &Program, root: &str) -> Self {
        let mut groups = UnionFind::new(program.classes);
        for (_, func, inst) in program.insts() {
            if matches!(func[inst].op, Op::Load(_) | Op::Store(_) | Op::Accumulate(..)) {
                let classes = || func[inst].reads.classes().chain(func[inst].writes.classes());
                classes().zip(classes().skip(1)).for_each(|(a, b)| _ = groups.union(a, b));
            }
        }
        Self { module, groups, root: root.to_owned() }
    }

    pub fn apply(&self, access: Val, place: &Place) {
        let Some(class) = place.classes().next() else { return };
        let context = self.module.context();
        let text = |text: &str| unsafe { LLVMMDStringInContext2(context, text.as_ptr().cast(), text.len()) };
        let node = |parts: &mut [LLVMMetadataRef]| unsafe {
            LLVMMDNodeInContext2(context, parts.as_mut_ptr(), parts.len())
        };
        let zero = unsafe { LLVMValueAsMetadata(self.module.int(64).zero().0) };
        let ty = node(&mut [text(&self.groups.find(class).to_string()), node(&mut [text(&self.root)]), zero]);
        access.set_metadata(
            "tbaa",
            Some(Val(unsafe { LLVMMetadataAsValue(context, node(&mut [ty, ty, zero])) })),
        );
    }
}
