//! What the functions of C's, C++'s and Rust's libraries do, by name. Passes never test names.

use crate::ir::{Allocator, Effect, Math};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Known {
    Math(Math),
    Alloc(Allocator),
    Free,
    Capacity,
    Copy {
        may_overlap: bool,
    },
    Fill,
    /// Gives its first argument.
    Identity,
    /// A hint to the optimiser, which a derivative does without.
    Hint,
    /// Makes threads of a GPU work together.
    Collective,
    Other(Effect),
}

impl Known {
    /// Whether the row holds even where the program defines the function, as it may an allocator.
    /// Any other definition is the user's own function of that name.
    pub fn replaces_body(self) -> bool {
        matches!(self, Self::Alloc(_) | Self::Free)
    }
}

/// A symbol without the hash that Rust's allocator gets in each release.
pub fn plain_name(name: &str) -> &str {
    name.rfind("__rust_").filter(|_| name.starts_with("_R")).map_or(name, |start| &name[start..])
}

/// Looks up a function's symbol. An intrinsic's is given without its types.
pub fn lookup(name: &str) -> Option<Known> {
    match name.strip_prefix("llvm.") {
        Some(intrinsic) => self::intrinsic(intrinsic),
        None => {
            maths(name).map(Known::Math).or_else(|| memory(name)).or_else(|| effect(name).map(Known::Other))
        }
    }
}

/// The intrinsic that computes an operation, without its types.
pub fn intrinsic_of(math: Math) -> Option<&'static str> {
    use Math::*;
    match math {
        Min => Some("minnum"),
        Max => Some("maxnum"),
        Add | Sub | Mul | Div | Neg | Dim | Logb | Mod | Remainder | NextAfter | Cbrt | Hypot => None,
        Expm1 | Log1p | Asinh | Acosh | Atanh | Erf | Erfc | Gamma | LogGamma | Polygamma => None,
        J0 | J1 | Jn | Y0 | Y1 | Yn | Graft => None,
        _ => Some(math.name()),
    }
}

/// Whether glibc's libmvec computes an operation.
pub fn has_vector_version(math: Math) -> bool {
    use Math::*;
    matches!(math, Exp | Exp2 | Exp10 | Expm1 | Log | Log2 | Log10 | Log1p | Pow | Cbrt | Hypot | Erf | Erfc)
        || matches!(
            math,
            Sin | Cos | Tan | Asin | Acos | Atan | Atan2 | Sinh | Cosh | Tanh | Asinh | Acosh | Atanh
        )
}

fn intrinsic(name: &str) -> Option<Known> {
    if let Some(&math) = Math::ALL.iter().find(|&&math| intrinsic_of(math) == Some(name)) {
        return Some(Known::Math(math));
    }
    Some(match name {
        "memcpy" | "memcpy.inline" => Known::Copy { may_overlap: false },
        "memmove" => Known::Copy { may_overlap: true },
        "memset" | "memset.inline" => Known::Fill,
        "expect"
        | "expect.with.probability"
        | "threadlocal.address"
        | "ssa.copy"
        | "arithmetic.fence"
        | "launder.invariant.group"
        | "strip.invariant.group"
        | "ptr.annotation"
        | "canonicalize" => Known::Identity,
        "lifetime.start"
        | "lifetime.end"
        | "assume"
        | "experimental.noalias.scope.decl"
        | "invariant.start"
        | "invariant.end"
        | "var.annotation"
        | "sideeffect"
        | "donothing"
        | "prefetch"
        | "fake.use" => Known::Hint,
        "stacksave" | "stackrestore" | "debugtrap" | "readcyclecounter" => Known::Other(Effect::Fence),
        "lround" | "llround" | "lrint" | "llrint" | "fptosi.sat" | "fptoui.sat" | "is.fpclass" => {
            Known::Other(Effect::Observe)
        }
        // Comparisons, masks and conversions to integers.
        _ if name.starts_with("x86.")
            && ["cmp", "comi", "movmsk", "2si", "2dq", "round", "rndscale", "test"]
                .iter()
                .any(|part| name.contains(part)) =>
        {
            Known::Other(Effect::Observe)
        }
        _ if ["nvvm.bar", "nvvm.shfl", "nvvm.vote"].iter().any(|prefix| name.starts_with(prefix)) => {
            Known::Collective
        }
        _ => return None,
    })
}

/// Recognises a function of libm or of CUDA's libdevice, at any width.
fn maths(name: &str) -> Option<Math> {
    let name = name.strip_prefix("__nv_").unwrap_or(name);
    let named = |name: &str| {
        let name = match name {
            "scalbn" => "ldexp",
            "drem" => "remainder",
            "fadd" | "fsub" | "fmul" | "fdiv" | "fneg" | "fmuladd" | "powi" => return None,
            "minimum" | "maximum" | "minimumnum" | "maximumnum" => return None,
            other => other,
        };
        Math::ALL.iter().copied().find(|math| math.name() == name)
    };
    named(name).or_else(|| named(name.strip_suffix(['f', 'l'])?))
}

fn memory(name: &str) -> Option<Known> {
    let alloc = |size, zeroed| Some(Known::Alloc(Allocator { size, zeroed }));
    match plain_name(name) {
        "__rust_alloc_zeroed" => alloc(&[0], true),
        "__rust_no_alloc_shim_is_unstable_v2" => Some(Known::Hint),
        "malloc" | "valloc" | "__rust_alloc" => alloc(&[0], false),
        "calloc" => alloc(&[0, 1], true),
        "aligned_alloc" | "memalign" => alloc(&[1], false),
        "free" | "__rust_dealloc" => Some(Known::Free),
        "malloc_usable_size" => Some(Known::Capacity),
        "memcpy" => Some(Known::Copy { may_overlap: false }),
        "memmove" => Some(Known::Copy { may_overlap: true }),
        "memset" => Some(Known::Fill),
        _ if ["_Znwm", "_Znam"].iter().any(|new| name.starts_with(new)) && !name.ends_with("Pv") => {
            alloc(&[0], false)
        }
        _ if ["_ZdlPv", "_ZdaPv"].iter().any(|delete| name.starts_with(delete)) && !name.ends_with("S_") => {
            Some(Known::Free)
        }
        _ => None,
    }
}

/// Each row lists names. One that ends in `*` is the start of several.
const EFFECTS: &[(Effect, &str)] = &[
    (Effect::Observe, "printf fprintf vprintf puts fputs putchar fputc putc fwrite fflush perror"),
    (Effect::Observe, "__printf_chk __fprintf_chk llgrad_stop __ubsan_handle_*"),
    (Effect::Observe, "strlen strnlen strcmp strncmp memcmp bcmp memchr strchr strrchr strstr"),
    (Effect::Observe, "atoi atol atof toupper tolower __ctype_b_loc __errno_location"),
    (Effect::Observe, "ilogb* lround* llround* lrint* llrint* isnan isinf"),
    (Effect::Observe, "__isnan __isinf __finite __fpclassify __signbit"),
    (Effect::Observe, "__dynamic_cast _ZSt11_Hash_bytesPKvmm"),
    // Printing to a C++ stream.
    (Effect::Observe, "_ZNSols* _ZNSo9_M_insert* _ZNSo3put* _ZNSo5* _ZSt16__ostream_insert* _ZSt4endl*"),
    (Effect::Observe, "_ZStlsISt11char_traitsIcEERSt13basic_ostream* _ZStlsIcSt11char_traitsIcE*"),
    (Effect::Fence, "rand srand random srandom drand48 lrand48 srand48 clock"),
    (Effect::Fence, "omp_get_wtime omp_get_thread_num omp_get_num_threads omp_get_max_threads"),
    (Effect::Fence, "__cxa_guard_* __cxa_atexit __cxa_thread_atexit pthread_mutex_lock pthread_mutex_unlock"),
    (Effect::Fence, "_ZNSt6chrono3_V212steady_clock3nowEv _ZNSt6chrono3_V212system_clock3nowEv"),
    (Effect::Fence, "_ZNKSt5ctypeIcE13_M_widen_initEv"),
    (Effect::Write(1), "sprintf snprintf vsnprintf strcpy strncpy strcat rand_r time gettimeofday"),
    (Effect::Write(1), "_ZNKSt8__detail20_Prime_rehash_policy*"),
    (Effect::Write(2), "clock_gettime"),
    (Effect::Parse, "strtod strtof strtold strtol strtoul strtoll strtoull"),
    (Effect::TapeScope, "llgrad_enter llgrad_leave"),
];

fn effect(name: &str) -> Option<Effect> {
    let matches =
        |pattern: &str| pattern.strip_suffix('*').map_or(name == pattern, |start| name.starts_with(start));
    EFFECTS.iter().find(|(_, names)| names.split(' ').any(matches)).map(|row| row.0)
}
