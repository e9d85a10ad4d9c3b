"""Each workload as array code, for either framework.

A function takes the arguments of its CUDA program, less outputs and scratch, and gives the outputs.
Every array is flat, and a number passed by value is an array of one.
"""

import math
from collections.abc import Callable

from .framework import Array, Arrays, Framework

ASSETS, TIMES, LEVELS = 10, 6, 6
LINEAR_VISCOSITY, QUADRATIC_VISCOSITY, HOURGLASS_DAMPING = 0.25, 2, 0.05
# By mode and corner, as `sign` in hydro.cu gives them.
SIGNS = [[(-1) ** (~corner & axes).bit_count() for corner in range(8)] for axes in range(8)]
MOVES = [(q % 3 - 1, q // 3 - 1) for q in range(9)]


def gaussian(f: Framework, x: Array, mean: Array, sigma: Array, n: int) -> Arrays:
    z = (x - mean) / sigma
    return [f.xp.exp(-0.5 * z * z) / (sigma * math.sqrt(2 * math.pi))]


def product(f: Framework, x: Array, n: int) -> Arrays:
    return [x.prod().reshape(1)]


def black_scholes(
    f: Framework, spot: Array, strike: Array, years: Array, rate: Array, volatility: Array, n: int
) -> Arrays:
    deviation, discounted = volatility * f.xp.sqrt(years), strike * f.xp.exp(-rate * years)
    d1 = (f.xp.log(spot / strike) + (rate + 0.5 * volatility * volatility) * years) / deviation
    call = spot * f.normal_cdf(d1) - discounted * f.normal_cdf(d1 - deviation)
    return [call, call - spot + discounted]


def contraction(f: Framework, a: Array, b: Array, n: int) -> Arrays:
    return [f.xp.einsum("ikj,lkm->ijlm", a.reshape(n, n, n), b.reshape(n, n, n)).ravel()]


def matmul(f: Framework, a: Array, b: Array, n: int) -> Arrays:
    return [(a.reshape(n, n) @ b.reshape(n, n)).ravel()]


def reduction(f: Framework, x: Array, y: Array, slope: Array, n: int) -> Arrays:
    return [((slope * x - y) ** 2).sum().reshape(1)]


def advance_paths(
    f: Framework,
    log_spots: Array,
    step: Array,
    factor: Array,
    surfaces: Array,
    carry: Array,
    dt: Array,
) -> Array:
    row = step * dt * (TIMES - 1)
    column = (f.xp.clip(log_spots, -1, 1) + 1) * ((LEVELS - 1) / 2)
    i, j = f.truncate(row), f.xp.clip(f.truncate(column), 0, LEVELS - 2)
    node = (f.constant(range(ASSETS), like=j) * TIMES + i) * LEVELS + j
    before, after = (
        surfaces[at] + (column - j) * (surfaces[at + 1] - surfaces[at])
        for at in (node, node + LEVELS)
    )
    sigma = before + (row - i) * (after - before)
    shocks = f.normals(step, like=log_spots) @ factor.T
    return log_spots + (carry - sigma * sigma / 2) * dt + sigma * f.xp.sqrt(dt) * shocks


def monte_carlo(
    f: Framework,
    spots: Array,
    weights: Array,
    dividends: Array,
    cholesky: Array,
    surfaces: Array,
    rate: Array,
    strike: Array,
    paths: int,
    steps: int,
) -> Arrays:
    rows = [[a * (a + 1) // 2 + b for b in range(ASSETS)] for a in range(ASSETS)]
    factor = f.xp.tril(cholesky[f.truncate(f.constant(rows, like=spots))])
    start = f.xp.broadcast_to(f.xp.log(spots), (paths, ASSETS))
    dt = f.constant([1 / steps], like=spots)
    end = f.repeat(advance_paths, start, steps, factor, surfaces, rate - dividends, dt)
    basket = (weights * f.xp.exp(end)).sum(1)
    return [f.xp.exp(-rate) * f.xp.clip(basket - strike, 0, None).mean()]


def signs(f: Framework, axes: int, like: Array) -> Array:
    return f.constant(SIGNS[axes], like).reshape(8, 1, 1)


def mode(f: Framework, values: Array, axes: int) -> Array:
    """`values` are by corner, element and axis."""
    return (signs(f, axes, values) * values).sum(0) / 4


def measure(f: Framework, x: Array) -> tuple[Array, Array]:
    a, b, c = mode(f, x, 1), mode(f, x, 2), mode(f, x, 4)
    bc, ca, ab = f.xp.linalg.cross(b, c), f.xp.linalg.cross(c, a), f.xp.linalg.cross(a, b)
    normals = (signs(f, 1, x) * bc + signs(f, 2, x) * ca + signs(f, 4, x) * ab) / 4
    return (a * bc).sum(1), normals


def hydro(
    f: Framework,
    positions: Array,
    velocities: Array,
    energies: Array,
    gamma: Array,
    dt: Array,
    element_masses: Array,
    node_masses: Array,
    element_nodes: Array,
    first_corners: Array,
    node_corners: Array,
    walls: Array,
    elements: int,
    nodes: int,
) -> Arrays:
    x, v = positions.reshape(nodes, 3), velocities.reshape(nodes, 3)
    corners = element_nodes.reshape(elements, 8).T
    corner_v = v[corners]
    volume, normals = measure(f, x[corners])
    length, density = volume ** (1 / 3), element_masses / volume
    pressure = (gamma - 1) * density * energies
    sound = f.xp.sqrt(gamma * pressure / density)
    jump = f.xp.clip(length * (normals * corner_v).sum((0, 2)) / volume, None, 0)
    viscosity = density * jump * (QUADRATIC_VISCOSITY * jump - LINEAR_VISCOSITY * sound)
    drag = -HOURGLASS_DAMPING * density * sound * length * length
    hourglass = sum(signs(f, axes, v) * mode(f, corner_v, axes) for axes in (3, 5, 6, 7))
    forces = (pressure + viscosity)[:, None] * normals + drag[:, None] * hourglass

    force = f.scatter_add(f.xp.zeros_like(v), corners.ravel(), forces.reshape(-1, 3))
    free = walls[:, None] & f.constant([1, 2, 4], like=walls) == 0
    v = f.xp.where(free, v + dt / node_masses[:, None] * force, 0)
    x = x + dt * v

    after, _ = measure(f, x[corners])
    half = (gamma - 1) * (after - volume) / 2
    heat = -viscosity * (after - volume) / element_masses
    energy = (energies * (1 - half / volume) + heat) / (1 + half / after)
    return [x.ravel(), v.ravel(), f.xp.clip(energy, 0, None)]


def stream_and_collide(
    f: Framework, state: Array, step: Array, omega: Array, force: Array, solid: Array
) -> Array:
    def by_direction(values: list[float]) -> Array:
        return f.constant(values, like=state).reshape(9, 1, 1)

    cx, cy = by_direction([x for x, _ in MOVES]), by_direction([y for _, y in MOVES])
    weights = by_direction([(1 if x else 4) * (1 if y else 4) / 36 for x, y in MOVES])
    moved = f.xp.stack([f.xp.roll(state[q], (y, x), (0, 1)) for q, (x, y) in enumerate(MOVES)])
    density = moved.sum(0)
    ux, uy = ((cx * moved).sum(0) + force / omega) / density, (cy * moved).sum(0) / density
    along = 3 * (cx * ux + cy * uy)
    equilibrium = weights * density * (1 + along + (along * along - 3 * (ux * ux + uy * uy)) / 2)
    return f.xp.where(solid, f.xp.flip(moved, (0,)), moved + omega * (equilibrium - moved))


def lattice_boltzmann(
    f: Framework, start: Array, omega: Array, force: Array, solid: Array, n: int, steps: int
) -> Arrays:
    state, obstacles = start.reshape(9, n, n), solid.reshape(n, n) != 0
    return [f.repeat(stream_and_collide, state, steps, omega, force, obstacles).ravel()]


WORKLOADS: dict[str, Callable[..., Arrays]] = {
    function.__name__: function
    for function in (
        gaussian,
        product,
        black_scholes,
        contraction,
        matmul,
        reduction,
        monte_carlo,
        hydro,
        lattice_boltzmann,
    )
}
