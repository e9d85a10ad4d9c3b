"""The bundle's figures, and the tables of their ratios."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..table import align, mean, show_ratio, show_seconds

FRAMEWORKS = ("torch", "jax")


@dataclass(frozen=True)
class Timing:
    """What `time` prints: seconds, and the norm of each input's gradient."""

    primal: float
    gradient: float
    norms: list[float]
    by_hand: float | None = None


# By workload, size and tool: llgrad, twin, or a framework.
Timings = dict[tuple[str, str, str], Timing]
# By workload.
Column = Mapping[str, float]


def column(timings: Timings, size: str, tool: str, figure: str = "gradient") -> Column:
    return {
        workload: seconds
        for (workload, *rest), timing in timings.items()
        if rest == [size, tool] and (seconds := getattr(timing, figure))
    }


def over(top: Column, bottom: Column) -> Column:
    return {workload: top[workload] / bottom[workload] for workload in top.keys() & bottom.keys()}


def least(columns: list[Column]) -> Column:
    workloads = {workload for each in columns for workload in each}
    return {w: min(each[w] for each in columns if w in each) for w in workloads}


def table(title: str, rows: list[str], times: dict[str, Column], ratios: dict[str, Column]) -> str:
    lines = [[title, *times, *ratios]]
    for row in rows:
        seconds = [show_seconds(each[row]) if row in each else "-" for each in times.values()]
        lines.append([row, *seconds, *(show_ratio(each.get(row)) for each in ratios.values())])
    means = [show_ratio(mean(each)) for each in ratios.values()]
    return align([*lines, ["geometric mean", *[""] * len(times), *means]])


def render(timings: Timings, workloads: list[str], sizes: list[str]) -> str:
    largest = sizes[-1]
    primal, gradient, by_hand = (
        column(timings, largest, "llgrad", figure) for figure in ("primal", "gradient", "by_hand")
    )
    peers = {framework: column(timings, largest, framework) for framework in FRAMEWORKS}
    times = {"primal": primal, "llgrad": gradient, "by hand": by_hand, **peers}
    ratios = {
        "llgrad/primal": over(gradient, primal),
        "llgrad/by hand": over(gradient, by_hand),
        "best peer/llgrad": over(least(list(peers.values())), gradient),
    }
    gains = {s: over(column(timings, s, "twin"), column(timings, s, "llgrad")) for s in sizes}
    speeds = table(f"{largest} size", workloads, times, ratios)
    return f"{speeds}\n\n{table('CPU/GPU gradient', workloads, {}, gains)}"
