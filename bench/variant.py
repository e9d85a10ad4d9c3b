"""The ways in which one program can be built: the variants, and the tools."""

from dataclasses import dataclass
from enum import StrEnum


class Kind(StrEnum):
    GRADIENT = "gradient"
    VALUE = "value"  # The value with the gradient.
    FORWARD = "forward"


class Precision(StrEnum):
    DOUBLE = "double"
    FLOAT = "float"


FLAG_SETS = {"native": ("-O3", "-march=native", "-fno-math-errno"), "plain": ("-O2",)}


@dataclass(frozen=True)
class Variant:
    kind: Kind = Kind.GRADIENT
    precision: Precision = Precision.DOUBLE
    flags: tuple[str, ...] = FLAG_SETS["native"]

    @property
    def words(self) -> tuple[str, str, str]:
        names = {flags: name for name, flags in FLAG_SETS.items()}
        return self.kind, self.precision, names.get(self.flags, "custom")

    @property
    def suffix(self) -> str:
        """For a file's name: the words that differ from the default's."""
        return "".join(f"-{word}" for word in self.words if word not in Variant().words)

    def __str__(self) -> str:
        return " ".join(self.words)


class Tool(StrEnum):
    PRIMAL = "primal"  # Plain clang, with no derivative: the baseline that neither tool touches.
    LLGRAD = "llgrad"
    ENZYME = "enzyme"
    SAVE_ALL = "save-all"  # llgrad with --save-everything.
    RUST_PRIMAL = "rust-primal"
    RUST = "rust"  # llgrad on the program's Rust twin.
    PLUGIN = "plugin"  # In clang.
    CFLAGS = "cflags"  # In clang, with link-time optimisation.
    OPT = "opt"
    LLD = "lld"  # At the link, as for a request that needs other files.

    @property
    def differentiates(self) -> bool:
        return self not in (Tool.PRIMAL, Tool.RUST_PRIMAL)

    @property
    def uses_llgrad(self) -> bool:
        return self.differentiates and self != Tool.ENZYME


ROUTES = [Tool.PLUGIN, Tool.CFLAGS, Tool.OPT, Tool.LLD]
