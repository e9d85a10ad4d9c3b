//! The attributes of functions and calls.

use super::*;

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
