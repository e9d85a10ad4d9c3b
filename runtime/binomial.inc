// How many of some steps to run before the next snapshot, where there may be `slots` with the first.
// This rule replays the fewest steps.
static size_t binomial_split(size_t steps, size_t slots) {
  if (steps <= slots + 1) return 1;
  size_t reach = 1, sweeps = 1;
  for (; reach * (slots + sweeps) / sweeps < steps; sweeps++) reach = reach * (slots + sweeps) / sweeps;
  size_t most = steps - reach * slots / (slots + sweeps - 1);
  return reach < most ? reach : most ? most : 1;
}
