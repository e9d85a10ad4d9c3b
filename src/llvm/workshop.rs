//! The module in which derivatives are built: a copy of the user's, so that theirs stays as it was.
//!
//! Everything that the user defined is `available_externally` here: it can be read and inlined,
//! and what is left of it at the end refers to the original.

use indexmap::IndexSet;
use inkwell::module::Module;
use llvm_sys::comdat::LLVMSetComdat;
use llvm_sys::core::*;
use rustc_hash::FxHashMap;

use super::emit::Emitter;
use super::labels::number_labels;
use super::lower::VECTOR_VARIANTS;
use super::machine::{run_passes, run_passes_on};
use super::outline;
use super::raw::{Linkage, Mod, Slot, Val};
use super::reach::{Pointers, behind_callbacks, is_address_taken, may_be_stored, reachable};
use super::{cuda, place, pseudo};
use crate::rules::library::{self, Known};

const ANCHOR: &str = "llgrad.anchor";

/// Inlines and simplifies. Nothing here vectorises, or carries a load around a loop, which would
/// turn a value that the reverse sweep can reload into one that it must save.
const CLEAN: &str = "globaldce,inferattrs,\
    function(lower-expect,simplifycfg,sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg),\
    cgscc(devirt<4>(inline,function(\
        sroa,early-cse<memssa>,correlated-propagation,simplifycfg,instcombine<no-verify-fixpoint>,\
        loop-mssa(loop-instsimplify,loop-simplifycfg,licm<no-allowspeculation>,loop-rotate,licm),\
        simplifycfg,instcombine<no-verify-fixpoint>,loop(indvars,loop-deletion,loop-unroll-full),\
        sroa,gvn<no-pre;no-load-pre>,sccp,instcombine<no-verify-fixpoint>,jump-threading,\
        lower-constant-intrinsics,adce,dse,loop-mssa(licm),simplifycfg,instcombine<no-verify-fixpoint>))),\
    globaldce";

/// Settles what descriptors hold before [`CLEAN`] looks for loops to unroll.
const FOLD_DESCRIPTORS: &str = "always-inline,\
    function(sroa,early-cse<memssa>,gvn<no-pre;no-load-pre>,sccp,instcombine<no-verify-fixpoint>,simplifycfg)";

/// Iterators need all of LLVM's simplification to become plain loops. This much of it does not vectorise.
const SIMPLIFY_RUST: &str = "thinlto-pre-link<O3>";

const CLEAN_AGAIN: &str = "adce,sroa,gvn<no-pre;no-load-pre>,loop-mssa(licm),instcombine<no-verify-fixpoint>";

/// The number of blocks in a function beyond which GVN's search for earlier loads takes seconds.
const MANY_BLOCKS: usize = 3_000;

/// Far above LLVM's usual 250: a call that stays hides its scratch memory from SROA.
const INLINE_THRESHOLD: &str = "1500";
/// To inline a function's only call copies nothing.
const ONLY_CALL_THRESHOLD: &str = "6000";

/// The number of instructions beyond which optimising derivatives twice costs more than it gains.
const LARGE: usize = 10_000;

pub struct Workshop<'u, 'ctx> {
    user: &'u Module<'ctx>,
    module: Module<'ctx>,
    locals: Locals,
    /// The globals whose address the user's module takes.
    taken: IndexSet<String>,
    /// The variables that unknown code can reach through callbacks that it was given earlier.
    called_back: IndexSet<String>,
    /// Whether the module is Rust that nothing has optimised.
    pub is_raw_rust: bool,
}

impl<'u, 'ctx> Workshop<'u, 'ctx> {
    /// `reached` holds the globals that derivatives may need.
    pub fn new(user: &'u Module<'ctx>, reached: &[Val]) -> Result<Self, String> {
        reached
            .iter()
            .filter(|global| global.is_function())
            .for_each(|&function| number_labels(Mod::of(user), function));
        let locals = Locals::expose(Mod::of(user));
        let taken = reached
            .iter()
            .copied()
            .filter(
                |&global| if global.is_function() { may_be_stored(global) } else { is_address_taken(global) },
            )
            .map(Val::name)
            .collect();
        let called_back = behind_callbacks(Mod::of(user), reached).into_iter().map(Val::name).collect();
        let module = unsafe { Module::new(LLVMCloneModule(user.as_mut_ptr())) };
        let workshop = Self { user, module, locals, taken, called_back, is_raw_rust: false };
        let names: IndexSet<_> = reached.iter().map(|global| global.name()).collect();
        let mut twins = cuda::twins(workshop.raw());
        twins.retain(|pair| names.contains(&pair.host.name()));
        workshop.disown();
        let copies: Vec<_> =
            reached.iter().filter_map(|global| workshop.raw().function(&global.name())).collect();
        super::library::add_models(&workshop.module, &copies)?;
        cuda::spell_out(workshop.raw(), &twins);
        Ok(workshop)
    }

    /// Whether code outside the user's module cannot reach a global unless it is given the means.
    pub fn is_local(&self, global: Val) -> bool {
        let name = global.name();
        (global.is_local() || self.locals.linkages.contains_key(&name)) && !self.called_back.contains(&name)
    }

    /// Whether a pointer that a request is given may hold a global's address.
    pub fn is_exposed(&self, global: Val) -> bool {
        self.taken.contains(&global.name())
            || (global.is_variable() && global.is_declaration() && !self.is_local(global))
    }

    pub fn raw(&self) -> Mod {
        Mod::of(&self.module)
    }

    fn disown(&self) {
        let module = self.raw();
        self.module.set_inline_assembly("");
        module.functions().filter(|function| function.is_declaration()).for_each(describe_library);
        for alias in module.aliases() {
            alias.replace_uses(alias.operand(0));
            alias.set_linkage(Linkage::LLVMInternalLinkage);
        }
        for global in module.functions().chain(module.variables()).filter(|global| !global.is_declaration()) {
            unsafe { LLVMSetComdat(global.0, std::ptr::null_mut()) };
            if global.linkage() == Linkage::LLVMAppendingLinkage {
                unsafe { LLVMDeleteGlobal(global.0) };
            } else if global.is_function()
                && library::lookup(&global.name()).is_some_and(Known::replaces_body)
            {
                global.set_linkage(Linkage::LLVMAvailableExternallyLinkage);
                global.remove_attribute(Slot::Function, "alwaysinline");
                global.add_attribute(Slot::Function, "noinline", 0);
            } else if global.is_function() || global.is_read_only() {
                global.set_linkage(Linkage::LLVMAvailableExternallyLinkage);
                if global.is_function() {
                    allow_inlining(global);
                }
            } else {
                unsafe { LLVMSetInitializer(global.0, std::ptr::null_mut()) };
                global.set_linkage(Linkage::LLVMExternalLinkage);
            }
        }
    }

    /// The name of a function with a body that does what a target does, which may be a library's.
    pub fn callable(&self, target: &str) -> String {
        let module = self.raw();
        let function = module.function(target).expect("the target is declared");
        if !function.is_declaration() {
            return target.to_owned();
        }
        let (wrapper, emit) =
            (module.add_function(&format!("{target}.call"), function.value_type()), Emitter::new(module));
        wrapper.set_linkage(Linkage::LLVMInternalLinkage);
        emit.at_end(wrapper.append_block());
        emit.ret(&emit.unpack(emit.call(function, &wrapper.params().collect::<Vec<_>>())));
        wrapper.name()
    }

    /// Drops all that the named functions do not reach, directly or through any pointer.
    pub fn keep(&self, roots: &[&str]) -> Result<(), String> {
        super::library::add_nested_support(&self.module)?;
        self.anchor(roots.iter().copied().chain(self.taken.iter().map(String::as_str)));
        run_passes(&self.module, "globaldce")?;
        place::name_scopes(self.raw());
        Ok(())
    }

    /// Prepares for lifting what some of the kept functions reach. LLVM is told to pass over the rest.
    pub fn clean(&self, roots: &[&str], pointers: Pointers) {
        const UNTOUCHED: [&str; 2] = ["optnone", "noinline"];
        let module = self.raw();
        let reached = IndexSet::<Val>::from_iter(reachable(
            module,
            roots.iter().filter_map(|&name| module.function(name)),
            pointers,
        ));
        let (mut marks, mut has_descriptors, launchers) = (Vec::new(), false, cuda::launchers(module));
        for function in module.functions().filter(|function| !function.is_declaration()) {
            if reached.contains(&function) && !function.has_attribute(Slot::Function, "noreturn") {
                let is_shared = function.users().nth(1).is_some();
                let threshold = if is_shared { INLINE_THRESHOLD } else { ONLY_CALL_THRESHOLD };
                function.add_string_attribute("function-inline-threshold", threshold);
                cuda::prepare(function, launchers.contains(&function));
                pseudo::hide_equalities(module, function);
                has_descriptors |= super::library::inline_on_local_descriptors(function);
            } else {
                let new = UNTOUCHED.into_iter().filter(|mark| !function.has_attribute(Slot::Function, mark));
                marks.extend(new.map(|mark| (function.name(), mark)));
            }
        }
        let marked = || marks.iter().filter_map(|(name, mark)| Some((module.function(name)?, *mark)));
        marked().for_each(|(function, mark)| function.add_attribute(Slot::Function, mark, 0));
        let mut pipeline = if has_descriptors { format!("{FOLD_DESCRIPTORS},{CLEAN}") } else { CLEAN.into() };
        if self.is_raw_rust {
            pipeline = format!("{SIMPLIFY_RUST},{pipeline}");
        }
        if reached.iter().any(|global| global.is_function() && global.blocks().count() > MANY_BLOCKS) {
            pipeline = pipeline.replace("gvn<", "gvn<no-memdep;");
        }
        run_passes(&self.module, &pipeline).expect("other passes have run on this target");
        for root in roots.iter().filter_map(|&name| module.function(name)) {
            while super::inlining::mark_wrapped_call(root) {
                run_passes(&self.module, "always-inline").expect("other passes have run on this target");
                run_passes_on(module, root, CLEAN_AGAIN).expect("other passes have run on this target");
            }
        }
        for function in
            module.functions().filter(|function| !function.has_attribute(Slot::Function, "optnone"))
        {
            super::swaps::straighten(module, function);
            if super::choices::load_both(module, function) | cuda::join_halves(module, function) {
                run_passes_on(module, function, CLEAN_AGAIN).expect("other passes have run on this target");
            }
        }
        marked().for_each(|(function, mark)| function.remove_attribute(Slot::Function, mark));
    }

    /// Drops the bodies of the user's functions. The calls of them that are left are of large ones.
    fn drop_originals(&self) -> Result<(), String> {
        let tables: Vec<_> = self
            .raw()
            .variables()
            .filter(|table| table.linkage() == Linkage::LLVMAvailableExternallyLinkage)
            .collect();
        tables.iter().for_each(|table| table.set_linkage(Linkage::LLVMExternalLinkage));
        run_passes(&self.module, "elim-avail-extern")?;
        tables.iter().for_each(|table| table.set_linkage(Linkage::LLVMAvailableExternallyLinkage));
        run_passes(&self.module, "globaldce")
    }

    /// Keeps the named functions from being dropped as unused, and the vector versions of routines,
    /// which nothing calls until the vectoriser runs.
    fn anchor<'a>(&self, roots: impl IntoIterator<Item = &'a str>) {
        let module = self.raw();
        let versions = module.functions().filter(|function| function.name().starts_with("_ZGV"));
        let mut roots: Vec<_> = roots
            .into_iter()
            .filter_map(|name| module.function(name))
            .chain(versions)
            .map(|root| root.0)
            .collect();
        self.delete_anchor();
        let list = Val(unsafe { LLVMConstArray2(module.ptr().0, roots.as_mut_ptr(), roots.len() as u64) });
        module.add_variable(ANCHOR, list).set_linkage(Linkage::LLVMExternalLinkage);
    }

    fn delete_anchor(&self) {
        self.raw().variable(ANCHOR).into_iter().for_each(|anchor| unsafe { LLVMDeleteGlobal(anchor.0) });
    }

    /// Has the user's optimiser keep what the anchor does.
    fn hand_over_anchor(&self) {
        match self.raw().variable(ANCHOR).filter(|anchor| anchor.operand(0).operands().next().is_some()) {
            Some(anchor) => {
                anchor.set_name("llvm.compiler.used");
                anchor.set_linkage(Linkage::LLVMAppendingLinkage);
                unsafe { LLVMSetSection(anchor.0, c"llvm.metadata".as_ptr()) };
            }
            None => self.delete_anchor(),
        }
    }

    fn optimise(&self) -> Result<(), String> {
        run_passes(&self.module, "default<O3>")?;
        self.delete_anchor();
        run_passes(&self.module, "globaldce")?;
        self.raw().functions().for_each(|function| super::twins::remove(self.raw(), function));
        for inst in self.raw().functions().flat_map(Val::instructions) {
            inst.set_metadata("tbaa", None);
            if inst.is_call() {
                inst.remove_string_attribute(VECTOR_VARIANTS);
            }
            pseudo::shield_address(self.raw(), inst);
        }
        Ok(())
    }

    /// Moves the derivatives and their support into the user's module. They are optimised first,
    /// unless they are large and that will be done anyway.
    pub fn hand_back(self, optimiser_follows: bool) -> Result<(), String> {
        let module = self.raw();
        self.anchor([]);
        self.drop_originals()?;
        self.module.strip_debug_info();
        pseudo::reveal_equalities(module);
        pseudo::reveal_arithmetic(module);
        module.functions().for_each(|function| function.remove_string_attribute("function-inline-threshold"));
        super::recursion::pin_pointers(module);
        super::inlining::mark_single_calls(module);
        super::library::add_support(&self.module)?;
        module.functions().try_for_each(|function| outline::split(module, function))?;
        self.module.verify().unwrap_or_else(|problem| panic!("llgrad has a bug: {problem}"));
        // Device code has its own optimiser, which always follows.
        let has_device_code =
            module.functions().any(|function| !function.is_declaration() && function.is_on_device());
        // What our tags promise holds within one call, so it must not outlive the inlining of that.
        if has_device_code
            || optimiser_follows && module.functions().flat_map(Val::instructions).count() > LARGE
        {
            run_passes(&self.module, "globaldce")?;
            let is_entry = |function: &Val| {
                !(function.is_declaration() || function.is_local() || function.is_on_device())
            };
            let entries = module.functions().filter(is_entry);
            entries.for_each(|entry| entry.add_attribute(Slot::Function, "noinline", 0));
            self.hand_over_anchor();
        } else {
            self.optimise()?;
        }
        self.user.link_in_module(self.module).map_err(|error| error.to_string())
    }
}

/// The user's local symbols, which are external while this lives.
struct Locals {
    module: Mod,
    linkages: FxHashMap<String, Linkage>,
}

impl Locals {
    fn expose(module: Mod) -> Self {
        let mut linkages = FxHashMap::default();
        for global in module.globals().filter(|global| global.is_local()) {
            if global.name().is_empty() {
                global.set_name("llgrad.unnamed");
            }
            linkages.insert(global.name(), global.linkage());
            global.set_linkage(Linkage::LLVMExternalLinkage);
        }
        Self { module, linkages }
    }
}

impl Drop for Locals {
    fn drop(&mut self) {
        for global in self.module.globals() {
            self.linkages.get(&global.name()).into_iter().for_each(|&linkage| global.set_linkage(linkage));
        }
    }
}

/// Tells LLVM that an allocator touches none of the program's memory, which it does not assume of
/// `operator new`. A loop that allocates then need not load its bound again. Nor does it know libdevice.
fn describe_library(function: Val) {
    /// LLVM's encodings of `inaccessiblemem: readwrite` and `argmem: readwrite`.
    const OWN: u64 = 3 << 2;
    const ARGUMENTS: u64 = 3;
    match library::lookup(&function.name()) {
        _ if function.has_attribute(Slot::Function, "memory") => {}
        _ if function.name().starts_with("__nv_")
            && function.params().all(|param| !param.ty().is_pointer()) =>
        {
            for marked in function.users().filter(|user| user.is_call()).chain([function]) {
                marked.remove_attribute(Slot::Function, "convergent");
                ["memory", "nounwind", "willreturn"]
                    .into_iter()
                    .for_each(|name| marked.add_attribute(Slot::Function, name, 0));
            }
        }
        Some(Known::Alloc(_)) => function.add_attribute(Slot::Function, "memory", OWN),
        Some(Known::Free) => function.add_attribute(Slot::Function, "memory", OWN | ARGUMENTS),
        _ => {}
    }
}

fn allow_inlining(function: Val) {
    for name in ["noinline", "optnone", "optsize", "minsize"] {
        function.remove_attribute(Slot::Function, name);
    }
    for call in function.instructions().filter(|inst| inst.is_call()) {
        call.remove_attribute(Slot::Function, "noinline");
    }
}
