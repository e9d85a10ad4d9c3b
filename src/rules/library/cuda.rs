//! CUDA's runtime, cuRAND, libdevice and NVVM's intrinsics, and our own calls in their models.

use super::{FENCE, FETCHES, Known, OBSERVES, Table, find, libm, writes};
use crate::ir::{Allocator, Effect, Gpu, Id, Math, Shuffle, Wait};

const HOST: Table = &[
    (
        Known::Alloc(Allocator { size: &[0], zeroed: false, on_device: true }),
        "llgrad_cuda_malloc llgrad_cuda_malloc_managed llgrad_cuda_malloc_host",
    ),
    (Known::Free, "llgrad_cuda_free"),
    (Known::Copy { may_overlap: false }, "llgrad_cuda_copy"),
    (Known::Fill, "llgrad_cuda_fill"),
    (Known::Gpu(Gpu::Configure), "llgrad_cuda_configure"),
    (Known::Constant, "llgrad_cuda_constant"),
    (FENCE, "cudaDeviceSynchronize cudaGetLastError cudaPeekAtLastError cudaSetDevice cudaDeviceSet*Config"),
    (FETCHES, "cudaGetErrorString cudaGetErrorName"),
    (
        OBSERVES,
        "__cudaPushCallConfiguration cudaStreamDestroy cudaStreamWaitEvent cudaEventRecord* cudaEventDestroy
        cudaFuncSet* cudaMemPrefetchAsync cudaMemAdvise curandSet* curandDestroyGenerator curandGenerateSeeds",
    ),
    (writes(&[0, 1, 2, 3]), "__cudaPopCallConfiguration"),
    (
        writes(&[0]),
        "cudaStreamCreate* cudaEventCreate* cudaEventElapsedTime* cudaGetDevice cudaGetDeviceCount
        cudaGetDeviceProperties* cudaDeviceGetAttribute cudaFuncGetAttributes cudaOccupancy* cuda*GetVersion
        cudaPointerGetAttributes curandCreateGenerator",
    ),
    (writes(&[0, 1]), "cudaMemGetInfo cudaDeviceGetStreamPriorityRange"),
    (writes(&[1]), "cudaStreamIsCapturing"),
];

/// After `llvm.nvvm.`.
const INTRINSICS: Table = &[
    (
        Known::Gpu(Gpu::Wait(Wait::Block)),
        "barrier.cta.sync.aligned.all barrier.cta.sync.all barrier.cta.red.*.all",
    ),
    (Known::Gpu(Gpu::Wait(Wait::Warp)), "bar.warp.sync"),
    (
        Known::Other(Effect::Vote),
        "vote.*.sync match.*.sync.* match.all.sync.* match.any.sync.* redux.sync.* shfl.sync.*p",
    ),
    (Known::Gpu(Gpu::Shuffle(Shuffle::Up)), "shfl.sync.up.*"),
    (Known::Gpu(Gpu::Shuffle(Shuffle::Down)), "shfl.sync.down.*"),
    (Known::Gpu(Gpu::Shuffle(Shuffle::Xor)), "shfl.sync.bfly.*"),
    (Known::Gpu(Gpu::Shuffle(Shuffle::Index)), "shfl.sync.idx.*"),
    (FENCE, "activemask nanosleep membar.cta griddepcontrol.*"),
    (Known::Other(Effect::Observe), "read.ptx.sreg.clock* read.ptx.sreg.globaltimer*"),
    (Known::AtomicAdd, "atomic.add.gen.f.*"),
    (Known::Coordinates, "bar* membar.* fence.* cluster.* mbarrier.* cp.async.*"),
];

/// After `__nv_`: those that have no derivative.
const STEPS: Table = &[(
    Known::Other(Effect::Step),
    "float2int_* float2uint_* float2ll_* float2ull_* double2int_* double2uint_* double2ll_* double2ull_*
    int2* uint2* ll2* ull2* isnan* isinf* isfinite* finitef signbit* llrint* llround* ilogb* nan nanf",
)];

pub fn host(name: &str) -> Option<Known> {
    find(HOST, name)
}

pub fn intrinsic(name: &str) -> Option<Known> {
    let id = || {
        let (register, axis) = name.strip_prefix("read.ptx.sreg.")?.split_once('.')?;
        let kinds =
            [("tid", Id::Thread), ("ctaid", Id::Block), ("ntid", Id::Threads), ("nctaid", Id::Blocks)];
        let kind = kinds.iter().find(|kind| kind.0 == register)?.1;
        Some(Known::Gpu(Gpu::Id(kind, "xyz".find(axis)? as u8)))
    };
    id().or_else(|| find(INTRINSICS, name))
}

/// The operations of which libdevice has a fast version in single precision.
pub fn has_fast_version(math: Math) -> bool {
    use Math::*;
    matches!(math, Exp | Exp10 | Log | Log2 | Log10 | Sin | Cos | Tan | Pow)
}

pub fn libdevice(name: &str) -> Option<Known> {
    match name {
        "fast_fdividef" => Some(Known::Fast(Math::Div)),
        "powi" | "powif" => Some(Known::Math(Math::PowInt)),
        "rsqrt" | "rsqrtf" => Some(Known::Math(Math::Rsqrt)),
        _ if let Some(Known::Math(math)) = name.strip_prefix("fast_").and_then(libm::lookup) => {
            Some(Known::Fast(math))
        }
        _ => find(STEPS, name).or_else(|| libm::lookup(name)),
    }
}
