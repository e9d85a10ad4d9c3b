// What derivatives call on a GPU.

#include <stdbool.h>
#include <stddef.h>

#include "../binomial.inc"
#include "fold.inc"

#define INLINE __attribute__((always_inline))
#define REGISTER(name) (unsigned)__nvvm_read_ptx_sreg_##name()
#define ALL 0xffffffffu

void __assertfail(const char *message, const char *file, unsigned line, const char *function, size_t width);
unsigned dynamic_bytes(void) __asm__("llvm.nvvm.read.ptx.sreg.dynamic_smem_size");
int count_at_barrier(int barrier, bool vote) __asm__("llvm.nvvm.barrier.cta.red.popc.all");

// The launch gives twice the shared memory that the program asks for, and the shadow is the second half.
INLINE char *llgrad_gpu_shared_shadow(char *start) { return start + dynamic_bytes() / 2; }

INLINE size_t llgrad_gpu_launched(void) { return dynamic_bytes(); }

static INLINE unsigned threads_of_block(void) { return REGISTER(ntid_x) * REGISTER(ntid_y) * REGISTER(ntid_z); }

static INLINE unsigned number_in_block(void) {
  return (REGISTER(tid_z) * REGISTER(ntid_y) + REGISTER(tid_y)) * REGISTER(ntid_x) + REGISTER(tid_x);
}

INLINE size_t llgrad_gpu_present(void) { return (unsigned)count_at_barrier(0, true); }

// If some threads are absent, the others draw their numbers from a word that they then put back.
INLINE size_t llgrad_gpu_rank(int *word, size_t present) {
  if (present == threads_of_block()) return number_in_block();
  int kept = *word;
  llgrad_gpu_present();
  *word = 0;
  llgrad_gpu_present();
  unsigned rank = __nvvm_atom_add_gen_i(word, 1);
  llgrad_gpu_present();
  if (!rank) *word = kept;
  llgrad_gpu_present();
  return rank;
}

// Where some threads may have returned, and have, each of the others clears it all.
INLINE void llgrad_gpu_clear(int *start, size_t bytes, int may_lack_threads) {
  unsigned words = ((bytes ? bytes : dynamic_bytes() / 2) + 3) / 4;
  unsigned threads = threads_of_block(), first = number_in_block();
  if (may_lack_threads && llgrad_gpu_present() != threads) first = 0, threads = 1;
#pragma nounroll
  for (unsigned word = first; word < words; word += threads) start[word] = 0;
}

// A barrier that not all threads of the block come to. Says whether their number has changed.
INLINE bool llgrad_gpu_stay(int *count) {
  int before = *count;
  *count = count_at_barrier(0, true);
  return before && before != *count;
}

// Once no thread stays, the depths are called from the deepest up, and the first that answers goes on.
INLINE void llgrad_gpu_meet(int *count, int depth, int deepest) {
  for (int called = deepest + 1; called > depth;) called = count_at_barrier(0, false) ? deepest + 1 : called - 1;
  if (depth) count_at_barrier(0, true);
  *count = 0;
}

size_t llgrad_gpu_advance(size_t steps, size_t slots) { return binomial_split(steps, slots); }

enum mode { UP, DOWN, XOR, INDEX };

static INLINE int shuffle_int(enum mode mode, unsigned mask, int word, int lane, int clamp) {
  switch (mode) {
  case UP: return __nvvm_shfl_sync_up_i32(mask, word, lane, clamp);
  case DOWN: return __nvvm_shfl_sync_down_i32(mask, word, lane, clamp);
  case XOR: return __nvvm_shfl_sync_bfly_i32(mask, word, lane, clamp);
  case INDEX: return __nvvm_shfl_sync_idx_i32(mask, word, lane, clamp);
  }
}

static INLINE int read_int(unsigned mask, int word, int lane) { return shuffle_int(INDEX, mask, word, lane, 31); }

static INLINE float read_f32(unsigned mask, float value, int lane) {
  return __nvvm_shfl_sync_idx_f32(mask, value, lane, 31);
}

static INLINE double read_f64(unsigned mask, double value, int lane) {
  union { double value; int words[2]; } both = {value};
  for (int half = 0; half < 2; half++) both.words[half] = read_int(mask, both.words[half], lane);
  return both.value;
}

#define T float
#define TYPED(name) name##_f32
#define ATOMIC_ADD __nvvm_atom_add_gen_f
#include "warp.inc"

#define T double
#define TYPED(name) name##_f64
#define ATOMIC_ADD __nvvm_atom_add_gen_d
#include "warp.inc"

#define LIBM(name) __nv_##name
double __nv_log(double), __nv_tan(double), __nv_powi(double, int), __nv_floor(double), __nv_round(double);
#define POLYGAMMA llgrad_gpu_polygamma
#define REAL double
#include "../polygamma.inc"

float llgrad_gpu_polygammaf(int n, float x) { return llgrad_gpu_polygamma(n, x); }

__attribute__((nvptx_kernel)) void llgrad_gpu_fold(const char *copy, char *source, size_t count, int width) {
  size_t threads = (size_t)REGISTER(nctaid_x) * REGISTER(ntid_x);
  for (size_t k = (size_t)REGISTER(ctaid_x) * REGISTER(ntid_x) + REGISTER(tid_x); k < count; k += threads)
    if (!fold_one(copy + k * width, source + k * width, width)) __assertfail("llgrad: " UNKNOWN_LANES, "", 0, "", 1);
}
