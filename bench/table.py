"""Tables of figures by tool, with their ratios. Knows nothing of what was measured."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from statistics import geometric_mean

from .variant import Tool

Figures = Mapping[Tool, float]


@dataclass(frozen=True)
class Row:
    label: str
    figures: Figures
    failures: Mapping[Tool, str]


def ratios(rows: list[Row], top: Tool, bottom: Tool) -> dict[str, float]:
    """By label, for the rows that have both figures."""
    both = [row for row in rows if row.figures.get(top) and row.figures.get(bottom)]
    return {row.label: row.figures[top] / row.figures[bottom] for row in both}


def mean(values: Mapping[str, float]) -> float | None:
    return geometric_mean(values.values()) if values else None


@dataclass(frozen=True)
class Table:
    """A column for each tool's own figure, then one for each ratio of two tools."""

    title: str
    rows: list[Row]
    show: Callable[[float], str]
    tools: list[Tool]
    pairs: list[tuple[Tool, Tool]]

    def columns(self) -> dict[str, dict[str, float]]:
        pairs = [pair for pair in self.pairs if set(pair) <= set(self.tools)]
        return {f"{top}/{bottom}": ratios(self.rows, top, bottom) for top, bottom in pairs}

    def means(self) -> dict[str, float | None]:
        return {name: mean(values) for name, values in self.columns().items()}

    def render(self) -> str:
        columns = self.columns()
        lines = [[self.title, *self.tools, *columns]]
        for row in self.rows:
            own = [self.cell(row, tool) for tool in self.tools]
            relative = [show_ratio(values.get(row.label)) for values in columns.values()]
            lines.append([row.label, *own, *relative])
        if columns:
            blanks = [""] * len(self.tools)
            lines.append(["geometric mean", *blanks, *map(show_ratio, self.means().values())])
        return align(lines)

    def cell(self, row: Row, tool: Tool) -> str:
        if tool in row.figures:
            return self.show(row.figures[tool])
        return "failed" if tool in row.failures else "-"


def show_ratio(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}" if value >= 0.1 else f"{value:.3f}"


def show_seconds(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "us")
    return f"{seconds * scale:.2f} {unit}"


def show_megabytes(count: float) -> str:
    return f"{count / 1e6:.1f} MB"


def show_kilobytes(count: float) -> str:
    return f"{count / 1e3:.1f} kB"


def align(lines: list[list[str]]) -> str:
    first, *others = (max(map(len, column)) for column in zip(*lines, strict=True))
    return "\n".join(
        "  ".join([label.ljust(first), *map(str.rjust, cells, others)]) for label, *cells in lines
    )
