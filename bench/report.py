"""Turns results into tables and JSON. Runs nothing."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from statistics import geometric_mean

from .build import Tool
from .measure import Result

Figures = Mapping[Tool, float]


@dataclass(frozen=True)
class Row:
    label: str
    figures: Figures
    failures: Mapping[Tool, str]


@dataclass(frozen=True)
class Table:
    """A column for each tool's own figure, then one for each ratio of two tools."""

    title: str
    rows: list[Row]
    show: Callable[[float], str]
    ratios: list[tuple[Tool, Tool]]

    def means(self) -> dict[str, float]:
        """Each ratio's geometric mean, over the rows that have both of its figures."""
        means = {}
        for top, bottom in self.ratios:
            values = [value for row in self.rows if (value := ratio(row.figures, top, bottom))]
            if values:
                means[f"{top}/{bottom}"] = geometric_mean(values)
        return means

    def render(self, tools: list[Tool]) -> str:
        ratios = [pair for pair in self.ratios if set(pair) <= set(tools)]
        names = [f"{top}/{bottom}" for top, bottom in ratios]
        lines = [[self.title, *tools, *names]]
        for row in self.rows:
            own = [self.cell(row, tool) for tool in tools]
            relative = [show_ratio(ratio(row.figures, *pair)) for pair in ratios]
            lines.append([row.label, *own, *relative])
        if means := self.means():
            blanks = [""] * len(tools)
            lines.append(["geometric mean", *blanks, *(show_ratio(means.get(n)) for n in names)])
        return align(lines)

    def cell(self, row: Row, tool: Tool) -> str:
        return "failed" if tool in row.failures else self.show(row.figures[tool])


def ratio(figures: Figures, top: Tool, bottom: Tool) -> float | None:
    return figures[top] / figures[bottom] if top in figures and bottom in figures else None


def show_ratio(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"


def show_seconds(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "us")
    return f"{seconds * scale:.2f} {unit}"


def show_bytes(count: float) -> str:
    return f"{count / 1e6:.1f} MB"


def align(lines: list[list[str]]) -> str:
    first, *others = (max(map(len, column)) for column in zip(*lines, strict=True))
    return "\n".join(
        "  ".join([label.ljust(first), *map(str.rjust, cells, others)]) for label, *cells in lines
    )


def tables(results: list[Result]) -> list[Table]:
    times, memory = [], []
    for result in results:
        for size, timings in result.timings.items():
            label = f"{result.program} {size}"
            seconds = {tool: timing.seconds for tool, timing in timings.items()}
            times.append(Row(label, seconds, result.failures))
            if size == "large":  # On the small size, pages of code outweigh any tape.
                peaks = {tool: timing.peak_bytes for tool, timing in timings.items()}
                memory.append(Row(label, peaks, result.failures))
    builds = [Row(result.program, compile_times(result), result.failures) for result in results]
    ratios = [(Tool.LLGRAD, Tool.PRIMAL), (Tool.ENZYME, Tool.PRIMAL), (Tool.ENZYME, Tool.LLGRAD)]
    return [
        Table("compile time", builds, show_seconds, ratios),
        Table("peak memory", memory, show_bytes, []),
        Table("run time", times, show_seconds, ratios),
    ]


def compile_times(result: Result) -> Figures:
    return {tool: s for tool, s in result.compile_seconds.items() if tool not in result.failures}


def as_text(results: list[Result], tools: list[Tool]) -> str:
    rendered = [table.render(tools) for table in tables(results) if table.rows]
    failures = [
        f"{result.program}, {tool}: {reason}"
        for result in results
        for tool, reason in result.failures.items()
    ]
    return "\n\n".join(rendered + failures)


def as_json(results: list[Result], flags: list[str]) -> str:
    report = {
        "flags": flags,
        "programs": [asdict(result) for result in results],
        "geometric_means": {t.title: t.means() for t in tables(results) if t.ratios},
    }
    return json.dumps(report, indent=2) + "\n"
