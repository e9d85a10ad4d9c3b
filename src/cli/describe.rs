//! Says how to launch a kernel or its derivative: as data, and as a comment for the top of the PTX.

use llgrad::llvm::prototype::{self, Passing, Scalar, Unsupported};
use llgrad::llvm::raw::{Slot, Val};
use llgrad::refusal::demangle;
use llgrad::request::{Activity, Mode, Request};
use llgrad_launcher::description::{Kernel, Kind, Parameter, Role};

/// Describes a kernel of the source, or its derivative. The rest is known only once that is built.
pub fn kernel(source: Val, request: Option<&Request>) -> Kernel {
    let mut parameters = Vec::new();
    let mut adjoints = Vec::new();
    for (index, primal) in self::parameters(source).into_iter().enumerate() {
        let pointer = |role| Parameter { role, pointer: true, bytes: 8, ..primal.clone() };
        let is_in_memory = primal.pointer || source.has_attribute(Slot::Param(index), "byval");
        parameters.push(primal.clone());
        match request.map_or(Activity::Const, |request| request.params[index]) {
            Activity::Const => {}
            Activity::Active => adjoints.push(pointer(Role::Adjoint)),
            Activity::Duplicated | Activity::DuplicatedNoNeed => parameters.push(match is_in_memory {
                true => pointer(Role::Shadow),
                false => Parameter { role: Role::Tangent, ..primal.clone() },
            }),
        }
    }
    parameters.extend(adjoints);
    Kernel {
        name: request.map_or_else(|| source.name(), |request| request.name.clone()),
        source: demangle(&source.name()),
        kind: match request.map(|request| request.mode) {
            None => Kind::Primal,
            Some(Mode::Reverse) => Kind::Reverse,
            Some(Mode::Forward) => Kind::Forward,
        },
        parameters,
        doubles_dynamic_shared: false,
        resources: Default::default(),
    }
}

fn parameters(kernel: Val) -> Vec<Parameter> {
    let described = prototype::Parameter::all(kernel).into_iter().zip(kernel.params()).enumerate();
    let describe = |(index, (declared, param)): (usize, (Result<prototype::Parameter, _>, Val))| {
        let (name, ty) = match declared {
            Ok(prototype::Parameter { name, ty, .. }) => (name, Some(ty)),
            Err(Unsupported::Parameter(name)) => (name, None),
            Err(Unsupported::Result) => (index.to_string(), None),
        };
        let flat = ty.filter(|ty| matches!(ty.passing, Passing::Value | Passing::Pointer));
        let by_value = kernel.type_attribute(Slot::Param(index), "byval");
        Parameter {
            name,
            role: Role::Primal,
            pointer: param.ty().is_pointer() && by_value.is_none(),
            ty: flat.map_or_else(|| "bytes".into(), |ty| type_name(ty.scalar)),
            bytes: kernel.module().size_of(by_value.unwrap_or(param.ty())),
        }
    };
    described.map(describe).collect()
}

fn type_name(scalar: Scalar) -> String {
    match scalar {
        Scalar::F32 => "f32".into(),
        Scalar::F64 => "f64".into(),
        Scalar::Bool => "bool".into(),
        Scalar::Int { bytes, signed: Some(false) } => format!("u{}", 8 * bytes),
        Scalar::Int { bytes, .. } => format!("i{}", 8 * bytes),
    }
}

/// PTX is ASCII, even in its comments.
pub fn comment(kernel: &Kernel) -> String {
    let parameter = |Parameter { name, role, pointer, ty, .. }: &Parameter| {
        let role = match role {
            Role::Primal => "",
            Role::Shadow => "shadow of ",
            Role::Tangent => "tangent of ",
            Role::Adjoint => "adjoint of ",
        };
        format!("{role}{}: {ty}{}", name.escape_default(), if *pointer { "*" } else { "" })
    };
    let mut text = format!(
        "// {}({})\n",
        kernel.name,
        Vec::from_iter(kernel.parameters.iter().map(parameter)).join(", ")
    );
    if kernel.doubles_dynamic_shared {
        text += "//   dynamic shared memory: twice the primal's, after rounding that up to 16 bytes\n";
    }
    if let bytes @ 1.. = kernel.resources.local_bytes {
        text += &format!("//   local memory: {bytes} bytes for each thread\n");
    }
    text
}
