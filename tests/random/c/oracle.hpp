// Prints every row that subject.h can print, by dual numbers alone.

template <class F, class Objective> static void oracle(F f, Objective objective, const Call *call) {
  real memory[ALL], constants[LEN];
  for (int i = 0; i < LEN; i++) constants[i] = call->constants[i];
  // The inner tangents are `u`, and the outer ones pick one input.
  auto start = [&](int input) {
    for (int i = 0; i < ALL; i++) memory[i] = {{call->memory[i], call->u[i]}, {double(i == input), 0}};
  };

  double gradient[ALL], hessian_u[ALL], v_hessian_u = 0;
  for (int i = 0; i < ALL; i++) {
    start(i);
    real result = objective(memory, constants, call);
    gradient[i] = result.d.v;
    hessian_u[i] = result.d.d;
    v_hessian_u += call->v[i] * result.d.d;
  }
  row(call, "gradient", gradient, ALL);
  row(call, "hessian u", hessian_u, ALL);
  row(call, "v hessian u", &v_hessian_u, 1);

  start(-1);
  real result = f(memory, memory + call->offset, constants, call->n);
  double values[ALL], tangents[ALL];
  for (int i = 0; i < ALL; i++) values[i] = memory[i].v.v, tangents[i] = memory[i].v.d;
  row(call, "value", &result.v.v, 1);
  row(call, "tangent", &result.v.d, 1);
  row(call, "memory", values, ALL);
  row(call, "memory tangents", tangents, ALL);
  row(call, "constants", call->constants, LEN);
}

#define DEFINE_RUN(seed, offset) \
  OBJECTIVE(seed)                \
  static void run_##seed(Call *call) { oracle(f_##seed, objective_##seed, call); }
