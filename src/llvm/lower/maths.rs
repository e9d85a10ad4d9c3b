//! Lowers the operations on floats: to instructions, intrinsics, or routines of libm and libmvec.

use llvm_sys::core::*;

use super::Lowerer;
use crate::ir::*;
use crate::llvm::bridge::FLOAT_OPS;
use crate::llvm::emit::with_flags;
use crate::llvm::machine::vector_widths;
use crate::llvm::raw::{NO_NAME, Opcode, Slot, Ty, Val};
use crate::passes::Purpose;
use crate::rules::library;

/// The attribute that lists the vector versions of a call.
pub const VECTOR_VARIANTS: &str = "vector-function-abi-variant";

impl Lowerer<'_, '_> {
    pub(super) fn math(&mut self, math: Math, flags: FastMath, args: &[Val], ty: Type) -> Val {
        let may_use_vectors = flags.contains(FastMath::VECTOR);
        if let Some(result) = may_use_vectors.then(|| self.in_vector_calls(math, args, ty)).flatten() {
            return result;
        }
        let result = match (FLOAT_OPS.lower(math), library::intrinsic_of(math)) {
            (Some(Opcode::LLVMFNeg), _) => Val(unsafe { LLVMBuildFNeg(self.emit.raw, args[0].0, NO_NAME) }),
            (Some(opcode), _) => self.emit.binary(opcode, args[0], args[1]),
            (_, Some(name)) if !(self.is_on_device() && math.is_routine()) => self.intrinsic(name, args),
            _ => self.routine(math, flags, args, ty),
        };
        if may_use_vectors && result.is_call() && ty.lanes.is_none() {
            self.offer_vector_versions(result, math, ty);
        }
        with_flags(result, flags)
    }

    pub(super) fn intrinsic(&self, name: &str, args: &[Val]) -> Val {
        let name = format!("llvm.{name}");
        let mut types: Vec<_> = args.iter().map(|arg| arg.ty().0).collect();
        types.dedup();
        let function = unsafe {
            let id = LLVMLookupIntrinsicID(name.as_ptr().cast(), name.len());
            LLVMGetIntrinsicDeclaration(self.shared.module.0, id, types.as_mut_ptr(), types.len())
        };
        self.emit.call(Val(function), args)
    }

    /// Calls the maths library, which knows scalars of four widths.
    fn routine(&mut self, math: Math, flags: FastMath, args: &[Val], ty: Type) -> Val {
        if let Some(lanes) = ty.lanes {
            return (0..lanes.into()).fold(self.ty(ty).poison(), |vector, lane| {
                let index = self.ty(Type::I64).const_int(lane);
                let args: Vec<_> = args
                    .iter()
                    .map(|&arg| if arg.ty().is_vector() { self.emit.lane(arg, index) } else { arg })
                    .collect();
                let result = self.routine(math, flags, &args, ty.element());
                self.emit.with_lane(vector, result, index)
            });
        }
        let suffix = match ty.as_float() {
            Some(Float::Single) => "f",
            Some(Float::Double) => "",
            Some(Float::Quad) if self.shared.module.triple().starts_with("x86_64") => "f128",
            Some(Float::X87 | Float::Quad) => "l",
            _ => {
                let single = Type::float(Float::Single);
                let widen = |&arg: &Val| {
                    if arg.ty().is_float() {
                        self.emit.cast(Opcode::LLVMFPExt, arg, self.ty(single))
                    } else {
                        arg
                    }
                };
                let result = self.routine(math, flags, &args.iter().map(widen).collect::<Vec<_>>(), single);
                return self.emit.cast(Opcode::LLVMFPTrunc, result, self.ty(ty));
            }
        };
        let is_fast =
            suffix == "f" && flags.contains(FastMath::APPROXIMATE) && library::has_fast_version(math);
        let call = match self.is_on_device() {
            true if math == Math::Polygamma => {
                self.on_device(&format!("polygamma{suffix}"), self.ty(ty), args)
            }
            true if is_fast => {
                self.emit.call_named(&format!("__nv_fast_{}f", math.name()), self.ty(ty), args)
            }
            true => self.emit.call_named(&format!("__nv_{}{suffix}", math.name()), self.ty(ty), args),
            false => self.emit.call_named(&format!("{}{suffix}", math.name()), self.ty(ty), args),
        };
        ["memory", "nounwind", "willreturn"]
            .into_iter()
            .for_each(|name| call.add_attribute(Slot::Function, name, 0));
        call
    }

    /// The versions of a routine in glibc's libmvec that the function's processor can run, narrowest first.
    fn vector_versions(&self, math: Math, element: Type) -> Vec<(u32, Val)> {
        let (module, params) = (self.shared.module, "v".repeat(math.arity()));
        let has_library = module.triple().starts_with("x86_64") && module.triple().ends_with("linux-gnu");
        let suffix = match element.as_float() {
            _ if !(has_library
                && library::has_vector_version(math)
                && self.shared.purpose == Purpose::Final) =>
            {
                return Vec::new();
            }
            Some(Float::Double) => "",
            Some(Float::Single) => "f",
            _ => return Vec::new(),
        };
        let version = |(letter, bits): (char, u32)| {
            let lanes = bits / element.bits();
            let (name, vector) = (
                format!("_ZGV{letter}N{lanes}{params}_{}{suffix}", math.name()),
                self.ty(Type { lanes: Some(lanes), ..element }),
            );
            let function = module.declare(&name, Ty::function(vector, &vec![vector; math.arity()]));
            ["memory", "nounwind", "willreturn"]
                .into_iter()
                .for_each(|name| function.add_attribute(Slot::Function, name, 0));
            (lanes, function)
        };
        vector_widths(self.emit.block().function()).into_iter().map(version).collect()
    }

    /// Computes a routine on vectors, by as few calls of one of those versions as fit.
    fn in_vector_calls(&self, math: Math, args: &[Val], ty: Type) -> Option<Val> {
        let whole = ty.lanes.filter(|lanes| lanes.is_power_of_two())?;
        let (lanes, version) =
            self.vector_versions(math, ty.element()).into_iter().rfind(|version| version.0 <= whole)?;
        let part = |start: u32| {
            let args = args.iter().map(|&arg| self.shuffle(arg, arg, (start..start + lanes).map(Some)));
            self.emit.call(version, &args.collect::<Vec<_>>())
        };
        let mut parts: Vec<_> = (0..whole).step_by(lanes as usize).map(part).collect();
        while parts.len() > 1 {
            let joined = 2 * whole / parts.len() as u32;
            parts =
                parts.chunks(2).map(|pair| self.shuffle(pair[0], pair[1], (0..joined).map(Some))).collect();
        }
        Some(parts[0])
    }

    pub(super) fn shuffle(&self, a: Val, b: Val, lanes: impl Iterator<Item = Option<u32>>) -> Val {
        let int = self.ty(Type::I32);
        let mut mask: Vec<_> =
            lanes.map(|lane| lane.map_or(int.poison(), |lane| int.const_int(lane.into())).0).collect();
        unsafe {
            Val(LLVMBuildShuffleVector(
                self.emit.raw,
                a.0,
                b.0,
                LLVMConstVector(mask.as_mut_ptr(), mask.len() as u32),
                NO_NAME,
            ))
        }
    }

    /// Lets the vectoriser call them.
    fn offer_vector_versions(&self, call: Val, math: Math, ty: Type) {
        let (params, scalar) = ("v".repeat(math.arity()), call.callee().name());
        let offer =
            |(lanes, version): (u32, Val)| format!("_ZGV_LLVM_N{lanes}{params}_{scalar}({})", version.name());
        let versions: Vec<_> = self.vector_versions(math, ty).into_iter().map(offer).collect();
        if versions.is_empty() {
            return;
        }
        call.add_string_attribute(VECTOR_VARIANTS, &versions.join(","));
    }
}
