"""JAX, with `jax.jit`."""

from collections.abc import Sequence

import jax  # type: ignore[import-not-found]

from .framework import Array, Arrays, Call, Function, Step


class Jax:
    xp = jax.numpy

    def __init__(self, on_gpu: bool) -> None:
        jax.config.update("jax_platforms", "cuda" if on_gpu else "cpu")
        jax.config.update("jax_enable_x64", True)
        # By default, a product of floats is rounded to the tensor cores' 10 bits.
        jax.config.update("jax_default_matmul_precision", "highest")

    def load(self, data: bytes, dtype: str) -> Array:
        return self.xp.frombuffer(data, dtype)

    def constant(self, values: Sequence[object], like: Array) -> Array:
        return self.xp.asarray(values, like.dtype)

    def truncate(self, x: Array) -> Array:
        return x.astype("int32")

    def normal_cdf(self, x: Array) -> Array:
        return jax.scipy.special.ndtr(x)

    def normals(self, step: Array, like: Array) -> Array:
        return jax.random.normal(jax.random.key(self.truncate(step)), like.shape, like.dtype)

    def scatter_add(self, into: Array, rows: Array, values: Array) -> Array:
        return into.at[rows].add(values)

    def repeat(self, step: Step, state: Array, count: int, *arguments: Array) -> Array:
        def body(state: Array, number: Array) -> tuple[Array, None]:
            return step(self, state, number, *arguments), None

        numbers = self.xp.arange(count, dtype=state.dtype)
        return jax.lax.scan(jax.checkpoint(body, prevent_cse=False), state, numbers)[0]

    def compile(
        self, function: Function, inputs: Arrays, tables: Arrays, seeds: Arrays
    ) -> tuple[Call, Call]:
        def pull_back(inputs: Arrays, tables: Arrays, seeds: Arrays) -> tuple[Arrays, Arrays]:
            outputs, transpose = jax.vjp(lambda *active: function(*active, *tables), *inputs)
            return transpose(seeds), outputs

        primal, gradient = jax.jit(function), jax.jit(pull_back)
        return (
            lambda: jax.block_until_ready(primal(*inputs, *tables)),
            lambda: jax.block_until_ready(gradient(inputs, tables, seeds))[0],
        )
