"""What the workloads need of an array framework, beyond the functions that both name alike."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

Array = Any
Arrays = Sequence[Array]
# Takes the differentiated inputs and then the tables, and gives the outputs.
Function = Callable[..., Arrays]
# Takes the framework, the state, the number of the step and further arguments; gives the new state.
Step = Callable[..., Array]
# A call that returns once the device has finished.
Call = Callable[[], Arrays]


class Framework(Protocol):
    xp: Any

    def load(self, data: bytes, dtype: str) -> Array: ...

    def constant(self, values: Sequence[object], like: Array) -> Array: ...

    def truncate(self, x: Array) -> Array: ...

    def normal_cdf(self, x: Array) -> Array: ...

    def normals(self, step: Array, like: Array) -> Array: ...

    def scatter_add(self, into: Array, rows: Array, values: Array) -> Array: ...

    def repeat(self, step: Step, state: Array, count: int, *arguments: Array) -> Array:
        """A time loop, whose reverse sweep keeps each state and computes the step again."""

    def compile(
        self, function: Function, inputs: Arrays, tables: Arrays, seeds: Arrays
    ) -> tuple[Call, Call]:
        """The primal, and a call that computes the outputs too but gives the gradient."""
