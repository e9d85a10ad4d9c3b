// What the lanes of a warp do together. Each computes its own result from what all have brought.

#define EACH_LANE(lane, group) \
  for (unsigned rest = group, lane; rest && (lane = __builtin_ctz(rest), true); rest &= rest - 1)

// As a float, or as either half of a double beside itself, this is a NaN.
static const uint32_t UNDEFINED = ~0u;

struct flagged {
  uint32_t value;
  bool flag;
};

static lanes own_lane(void) { return 1u << llgrad_thread->lane; }

void emulated_bar_warp_sync(lanes mask, struct site *site) { llgrad_meet(site, SYNCHRONISE, mask, 0); }
lanes emulated_activemask(struct site *site) { return llgrad_meet(site, CONVERGE, ~0u, 0); }

enum direction { up, down, bfly, idx };

// `bounds` holds the last lane that may be read, and above that the bits of a lane that name its segment.
static struct flagged shuffle(enum direction direction, lanes mask, uint32_t value, int by, int bounds,
                              struct site *site) {
  lanes group = llgrad_meet(site, SHUFFLE, mask, value);
  int lane = llgrad_thread->lane, segment = bounds >> 8 & 31, first = lane & segment;
  int limit = first | (bounds & 31 & ~segment);
  by &= 31;
  int sources[] = {[up] = lane - by, [down] = lane + by, [bfly] = lane ^ by, [idx] = first | (by & ~segment)};
  int source = sources[direction];
  if (direction == up ? source < limit : source > limit) return (struct flagged){value, false};
  return (struct flagged){group >> source & 1 ? llgrad_thread->brought[source] : UNDEFINED, true};
}

#define SHUFFLES_OF(direction, name, type)                                                                     \
  void emulated_shfl_sync_##direction##_##name##p(struct flagged *out, lanes mask, type value, int by,         \
                                                  int bounds, struct site *site) {                             \
    *out = shuffle(direction, mask, CAST(uint32_t, value), by, bounds, site);                                  \
  }                                                                                                            \
  type emulated_shfl_sync_##direction##_##name(lanes mask, type value, int by, int bounds, struct site *site) { \
    return CAST(type, shuffle(direction, mask, CAST(uint32_t, value), by, bounds, site).value);                \
  }
#define SHUFFLES(direction) SHUFFLES_OF(direction, i32, uint32_t) SHUFFLES_OF(direction, f32, float)

SHUFFLES(up)
SHUFFLES(down)
SHUFFLES(bfly)
SHUFFLES(idx)

// The lanes that met, by whether they brought the same value as this one.
struct poll {
  lanes same, other;
};

static struct poll compare(enum purpose purpose, lanes mask, uint64_t value, struct site *site) {
  lanes group = llgrad_meet(site, purpose, mask, value), same = 0;
  EACH_LANE(lane, group) same |= (lanes)(llgrad_thread->brought[lane] == value) << lane;
  return (struct poll){same, group & ~same};
}

lanes emulated_vote_ballot_sync(lanes mask, bool vote, struct site *site) {
  struct poll poll = compare(VOTE, mask, vote, site);
  return vote ? poll.same : poll.other;
}

bool emulated_vote_any_sync(lanes mask, bool vote, struct site *site) {
  return emulated_vote_ballot_sync(mask, vote, site);
}

bool emulated_vote_all_sync(lanes mask, bool vote, struct site *site) {
  return !emulated_vote_any_sync(mask, !vote, site);
}

bool emulated_vote_uni_sync(lanes mask, bool vote, struct site *site) {
  return !compare(VOTE, mask, vote, site).other;
}

#define MATCHES(name, type)                                                                                    \
  lanes emulated_match_any_sync_##name(lanes mask, type value, struct site *site) {                            \
    return compare(MATCH, mask, value, site).same;                                                             \
  }                                                                                                            \
  void emulated_match_all_sync_##name##p(struct flagged *out, lanes mask, type value, struct site *site) {     \
    struct poll poll = compare(MATCH, mask, value, site);                                                      \
    *out = (struct flagged){poll.other ? 0 : poll.same, !poll.other};                                          \
  }

MATCHES(i32, uint32_t)
MATCHES(i64, uint64_t)

#define REDUCTION(name, type, combined)                                                                        \
  type emulated_redux_sync_##name(type a, lanes mask, struct site *site) {                                     \
    EACH_LANE(lane, llgrad_meet(site, REDUCE, mask, a) & ~own_lane()) {                                        \
      type b = llgrad_thread->brought[lane];                                                                   \
      a = combined;                                                                                            \
    }                                                                                                          \
    return a;                                                                                                  \
  }

REDUCTION(add, uint32_t, a + b)
REDUCTION(and, uint32_t, a & b)
REDUCTION(or, uint32_t, a | b)
REDUCTION(xor, uint32_t, a ^ b)
REDUCTION(min, int32_t, a < b ? a : b)
REDUCTION(max, int32_t, a > b ? a : b)
REDUCTION(umin, uint32_t, a < b ? a : b)
REDUCTION(umax, uint32_t, a > b ? a : b)
