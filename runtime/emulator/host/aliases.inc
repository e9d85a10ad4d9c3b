// The names by which programs call the API when each host thread has a default stream of its own.

#define ALIAS(name, suffix) extern "C" [[gnu::alias("cuda" #name)]] void cuda##name##suffix();
#define PTDS(name) ALIAS(name, _ptds)
#define PTSZ(name) ALIAS(name, _ptsz)

PTDS(Memcpy) PTDS(MemcpyToSymbol) PTDS(MemcpyFromSymbol) PTDS(Memcpy2D) PTDS(Memcpy3D) PTDS(Memset) PTDS(Memset2D)
PTDS(Memset3D)

PTSZ(StreamIsCapturing) PTSZ(MemcpyAsync) PTSZ(MemcpyToSymbolAsync) PTSZ(MemcpyFromSymbolAsync) PTSZ(Memcpy2DAsync)
PTSZ(Memcpy3DAsync) PTSZ(MemsetAsync) PTSZ(Memset2DAsync) PTSZ(Memset3DAsync) PTSZ(StreamQuery) PTSZ(EventRecord)
PTSZ(EventRecordWithFlags) PTSZ(StreamWaitEvent) PTSZ(StreamAddCallback) PTSZ(StreamAttachMemAsync)
PTSZ(StreamSynchronize) PTSZ(LaunchKernel) PTSZ(LaunchKernelExC) PTSZ(LaunchHostFunc) PTSZ(MemPrefetchAsync)
PTSZ(MallocAsync) PTSZ(FreeAsync) PTSZ(GetDriverEntryPointByVersion)
