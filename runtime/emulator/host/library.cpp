// Stands in for libcudart and libcurand. It is compiled against the user's own toolkit, whose records it fills.
//
// Everything happens before the call that asks for it returns, and under one lock.

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <random>
#include <span>
#include <string>
#include <utility>
#include <vector>

extern "C" {
#include "../interface.h"
}

// Modules register themselves before ordinary constructors run.
#define EARLY [[gnu::init_priority(101)]]

// The machine. Each part uses only those before it.
#include "process.inc"
#include "regions.inc"
#include "fibers.inc"
#include "launch.inc"
#include "races.inc"
#include "scheduler.inc"
#include "accesses.inc"
#include "printing.inc"

// The API.
#include "errors.inc"
#include "kernels.inc"
#include "allocation.inc"
#include "copies.inc"
#include "streams.inc"
#include "devices.inc"
#include "aliases.inc"
#if __has_include(<curand.h>)
#include "random.inc"
#endif
