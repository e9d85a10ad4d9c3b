"""PyTorch, with `torch.compile`."""

from collections.abc import Sequence
from functools import partial

import torch  # type: ignore[import-not-found]
from torch.utils.checkpoint import checkpoint  # type: ignore[import-not-found]

from .framework import Array, Arrays, Call, Function, Step


class Torch:
    xp = torch

    def __init__(self, on_gpu: bool) -> None:
        self.device = torch.device("cuda" if on_gpu else "cpu")
        # The compiler would unroll a loop, so it gets the body alone.
        self.run_step = torch.compile(partial(checkpoint, use_reentrant=False), dynamic=False)
        self.run_loop = torch.compiler.disable(self.loop)

    def load(self, data: bytes, dtype: str) -> Array:
        return torch.frombuffer(bytearray(data), dtype=getattr(torch, dtype)).to(self.device)

    def constant(self, values: Sequence[object], like: Array) -> Array:
        return torch.tensor(values, dtype=like.dtype, device=like.device)

    def truncate(self, x: Array) -> Array:
        return x.int()

    def normal_cdf(self, x: Array) -> Array:
        return torch.special.ndtr(x)

    def normals(self, step: Array, like: Array) -> Array:
        return torch.randn_like(like)

    def scatter_add(self, into: Array, rows: Array, values: Array) -> Array:
        return into.index_add(0, rows, values)

    def repeat(self, step: Step, state: Array, count: int, *arguments: Array) -> Array:
        return self.run_loop(step, state, count, arguments)

    def loop(self, step: Step, state: Array, count: int, arguments: Arrays) -> Array:
        state = state.contiguous()
        for number in torch.arange(count, dtype=state.dtype, device=self.device):
            state = self.run_step(step, self, state, number, *arguments)
        return state

    def compile(
        self, function: Function, inputs: Arrays, tables: Arrays, seeds: Arrays
    ) -> tuple[Call, Call]:
        compiled = torch.compile(function, dynamic=False)
        leaves = [x.detach().requires_grad_() for x in inputs]
        return (
            lambda: self.finish(compiled(*inputs, *tables)),
            lambda: self.finish(torch.autograd.grad(compiled(*leaves, *tables), leaves, seeds)),
        )

    def finish(self, results: Arrays) -> Arrays:
        if self.device.type == "cuda":
            torch.cuda.synchronize()
        return results
