// Bodies for NVVM's intrinsics and for the functions that CUDA's driver provides.
//
// `llvm.nvvm.a.b` calls `emulated_a_b`, without any `.ftz`. A body may take the site of the call
// after its arguments. In place of a struct result it takes a pointer to one, before them.

#include "../interface.h"

#include <time.h>

#include "arithmetic.inc"
#include "warps.inc"

#define REGISTER(name, value) \
  unsigned emulated_read_ptx_sreg_##name(void) { return value; }
#define REGISTERS(name, values) \
  REGISTER(name##_x, values[0]) REGISTER(name##_y, values[1]) REGISTER(name##_z, values[2])

REGISTERS(tid, llgrad_thread->index)
REGISTERS(ntid, llgrad_grid.block_size)
REGISTERS(ctaid, llgrad_grid.block)
REGISTERS(nctaid, llgrad_grid.size)
REGISTER(dynamic_smem_size, llgrad_grid.dynamic_shared)
REGISTER(warpsize, WARP_SIZE)
REGISTER(laneid, llgrad_thread->lane)
REGISTER(warpid, llgrad_thread->warp)
REGISTER(nwarpid, 64)
REGISTER(smid, 0)
REGISTER(nsmid, 1)
REGISTER(gridid, 0)
REGISTER(envreg1, 0)
REGISTER(envreg2, 0)
REGISTER(lanemask_eq, own_lane())
REGISTER(lanemask_lt, own_lane() - 1)
REGISTER(lanemask_le, own_lane() * 2 - 1)
REGISTER(lanemask_ge, -own_lane())
REGISTER(lanemask_gt, -own_lane() * 2)

unsigned emulated_reserved_smem_offset_1(void) { return (uintptr_t)llgrad_reserved_shared; }

uint64_t emulated_read_ptx_sreg_globaltimer(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000ull + now.tv_nsec;
}

uint64_t emulated_read_ptx_sreg_clock64(void) { return emulated_read_ptx_sreg_globaltimer(); }
REGISTER(clock, emulated_read_ptx_sreg_globaltimer())

#define BARRIERS(suffix, is_aligned, count, ...)                                                               \
  void emulated_barrier_cta_sync_##suffix(__VA_ARGS__, struct site *site) {                                    \
    llgrad_barrier(site, id, count, is_aligned, false);                                                        \
  }                                                                                                            \
  unsigned emulated_barrier_cta_red_popc_##suffix(__VA_ARGS__, bool vote, struct site *site) {                 \
    return llgrad_barrier(site, id, count, is_aligned, vote);                                                  \
  }                                                                                                            \
  bool emulated_barrier_cta_red_or_##suffix(__VA_ARGS__, bool vote, struct site *site) {                       \
    return llgrad_barrier(site, id, count, is_aligned, vote);                                                  \
  }                                                                                                            \
  bool emulated_barrier_cta_red_and_##suffix(__VA_ARGS__, bool vote, struct site *site) {                      \
    return !llgrad_barrier(site, id, count, is_aligned, !vote);                                                \
  }

BARRIERS(all, false, 0, unsigned id)
BARRIERS(aligned_all, true, 0, unsigned id)
BARRIERS(count, false, count, unsigned id, unsigned count)
BARRIERS(aligned_count, true, count, unsigned id, unsigned count)

// The atomics that name a scope, such as `atomicAdd_block`. All others are instructions.
#define ATOMIC_IN(scope, name, suffix, type, updated, ...)                                                     \
  type emulated_atomic_##name##_##scope##_##suffix##_p0(type *address, __VA_ARGS__, struct site *site) {       \
    site->kind = WRITES | ATOMIC | UPDATES | POLLS, site->alignment = sizeof(type);                            \
    llgrad_access(site, (char *)address, sizeof(type), NULL);                                                  \
    type a = *address;                                                                                         \
    *address = updated;                                                                                        \
    return a;                                                                                                  \
  }
#define SCOPED(...) ATOMIC_IN(cta, __VA_ARGS__) ATOMIC_IN(sys, __VA_ARGS__)
#define SCOPED_INTEGERS(suffix, type)                          \
  SCOPED(add_gen_i, suffix, type, a + b, type b)               \
  SCOPED(and_gen_i, suffix, type, a & b, type b)               \
  SCOPED(or_gen_i, suffix, type, a | b, type b)                \
  SCOPED(xor_gen_i, suffix, type, a ^ b, type b)               \
  SCOPED(exch_gen_i, suffix, type, b, type b)                  \
  SCOPED(cas_gen_i, suffix, type, a == b ? c : a, type b, type c)

SCOPED_INTEGERS(i32, uint32_t)
SCOPED_INTEGERS(i64, uint64_t)
SCOPED(add_gen_f, f32, float, a + b, float b)
SCOPED(add_gen_f, f64, double, a + b, double b)

void emulated_membar_cta(void) { llgrad_fence(); }
void emulated_membar_gl(void) { llgrad_fence(); }
void emulated_membar_sys(void) { llgrad_fence(); }
void emulated_griddepcontrol_wait(void) {}
void emulated_griddepcontrol_launch_dependents(void) {}
void emulated_nanosleep(unsigned time) { llgrad_yield(); }

bool emulated_isspacep_shared(void *address) { return llgrad_space(address) == SHARED; }
bool emulated_isspacep_const(void *address) { return llgrad_space(address) == CONSTANT; }
bool emulated_isspacep_local(void *address) { return llgrad_space(address) == GENERIC; }
bool emulated_isspacep_global(void *address) {
  return llgrad_space(address) == GLOBAL || llgrad_space(address) >= ALLOCATED;
}

void emulated_exit(void) { llgrad_exit(); }
void emulated_llvm_trap(struct site *site) { llgrad_trap(site); }
void *emulated_malloc(size_t size) { return llgrad_device_malloc(size); }
void emulated_free(void *block) { llgrad_device_free(block); }
int emulated_vprintf(const char *format, const char *arguments) { return llgrad_print(format, arguments); }

void emulated___assertfail(const char *condition, const char *file, unsigned line, const char *function, size_t width) {
  llgrad_assertion(condition, file, line, function);
}

// libdevice asks whether to flush subnormals, and which shortcuts the GPU has.
int emulated___nvvm_reflect(const char *question) { return 0; }
