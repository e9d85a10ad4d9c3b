"""Lists the programs, written and generated."""

from dataclasses import dataclass
from pathlib import Path

from . import straight_line
from .paths import OUTPUT, PROGRAMS
from .variant import Tool

SIZES = ("small", "large")
SMALL_OPERATIONS = 2_000


@dataclass(frozen=True)
class Program:
    source: Path
    sizes: tuple[str, ...] = SIZES
    generated: bool = False

    @property
    def name(self) -> str:
        return self.source.stem

    @property
    def rust_twin(self) -> Path:
        return self.source.with_suffix(".rs")

    def suits(self, tool: Tool) -> bool:
        return tool not in (Tool.RUST_PRIMAL, Tool.RUST) or self.rust_twin.exists()


def programs(large_operations: int) -> list[Program]:
    """Straight-line code has its size built in, so each of its sizes is a program."""
    found = [Program(source) for source in sorted(PROGRAMS.glob("*.cpp"))]
    operations = {"small": SMALL_OPERATIONS, "large": large_operations}
    OUTPUT.mkdir(parents=True, exist_ok=True)
    for count in dict.fromkeys(operations.values()):
        source = OUTPUT / f"straight_line_{count}.cpp"
        source.write_text(straight_line.source(count))
        sizes = tuple(size for size in SIZES if operations[size] == count)
        found.append(Program(source, sizes, generated=True))
    return found
