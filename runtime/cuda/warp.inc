// Sums of the float type `T` across a warp.

static INLINE T TYPED(sum_of_warp)(T value) {
#pragma unroll
  for (int distance = 16; distance; distance /= 2) value += TYPED(read)(ALL, value, REGISTER(laneid) ^ distance);
  return value;
}

// The sum over each set of `peers`, which its lowest lane gets. In each round every other one of the
// remaining lanes adds the next.
static INLINE T TYPED(sum_of_peers)(unsigned mask, unsigned peers, T value) {
  if (peers == ALL) return TYPED(sum_of_warp)(value);
  unsigned rank = __builtin_popcount(peers & REGISTER(lanemask_lt));
#pragma nounroll
  for (peers &= REGISTER(lanemask_gt); __nvvm_vote_any_sync(mask, peers); rank /= 2) {
    T next = TYPED(read)(mask, value, peers ? __builtin_ctz(peers) : REGISTER(laneid));
    if (peers) value += next;
    peers &= ~__nvvm_vote_ballot_sync(mask, rank % 2);
  }
  return value;
}

// Adds to memory, with one atomic for all the lanes that have the same address. The address of a zero
// need not be valid.
INLINE void TYPED(llgrad_gpu_add)(T *to, T value) {
  if (__nvvm_isspacep_local(to)) {
    if (value != 0) *to += value;
    return;
  }
  unsigned mask = __nvvm_activemask(), peers = __nvvm_match_any_sync_i64(mask, (long)to);
  value = TYPED(sum_of_peers)(mask, peers, value);
  if (value != 0 && !(peers & REGISTER(lanemask_lt))) ATOMIC_ADD(to, value);
}

// The reverse of a shuffle. Where all lanes shift alike, each has one reader besides itself.
INLINE T TYPED(llgrad_gpu_unshuffle)(enum mode mode, unsigned mask, T adjoint, int operand, int clamp) {
  int lane = REGISTER(laneid), source = shuffle_int(mode, mask, lane, operand, clamp);
  unsigned present = __nvvm_vote_ballot_sync(mask, true);
  bool is_alike = __builtin_constant_p(operand) || __nvvm_vote_all_sync(mask, operand == read_int(mask, operand, __builtin_ctz(present)));
  if (mode != INDEX && is_alike) {
    int reader = (mode == UP ? lane + operand : mode == DOWN ? lane - operand : lane ^ operand) & 31;
    if (!(present >> reader & 1)) reader = lane;
    T passed = TYPED(read)(mask, source == lane ? 0 : adjoint, reader);
    return (read_int(mask, source, reader) == lane ? passed : 0) + (source == lane ? adjoint : 0);
  }
  if (present == ALL && __nvvm_vote_all_sync(ALL, source == read_int(ALL, source, 0))) {
    T sum = TYPED(sum_of_warp)(adjoint);
    return source == lane ? sum : 0;
  }
  T sum = 0;
#pragma nounroll
  for (; present; present &= present - 1) {
    T passed = TYPED(read)(mask, adjoint, __builtin_ctz(present));
    if (read_int(mask, source, __builtin_ctz(present)) == lane) sum += passed;
  }
  return sum;
}

#undef T
#undef TYPED
#undef ATOMIC_ADD
