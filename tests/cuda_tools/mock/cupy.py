"""Stands in for CuPy: prints each launch, and changes no array."""

from collections.abc import Callable


def float32(value: float) -> str:
    return f"f32 {value}"


def int32(value: int) -> str:
    return f"i32 {value}"


def array(values: list[float], dtype: object) -> list[float]:
    assert dtype is float32
    return values


def zeros_like(other: list[float]) -> list[float]:
    return [0] * len(other)


def ones_like(other: list[float]) -> list[float]:
    return [1] * len(other)


class RawModule:
    def __init__(self, path: str) -> None:
        with open(path) as file:
            self.ptx = file.read()

    def get_function(self, name: str) -> Callable[..., None]:
        assert f".entry {name}(" in self.ptx
        return print
