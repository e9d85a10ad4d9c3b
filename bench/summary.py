"""Sums up each variant in one line, as text or as JSON. Runs nothing."""

import json
from collections.abc import Callable
from dataclasses import asdict

from . import report
from .measure import Result
from .table import align, mean, ratios, show_ratio
from .variant import Tool, Variant

Runs = dict[Variant, list[Result]]

LARGE_TAPE_BYTES = 50e6
# Pages of code add up to half of this, so a smaller figure says nothing about the tape.
LEAST_BYTES = 1e6


def memory_ratios(results: list[Result]) -> dict[str, float]:
    """llgrad's peak over Enzyme's, where Enzyme's is large."""
    return {
        row.label: max(row.figures[Tool.LLGRAD], LEAST_BYTES) / row.figures[Tool.ENZYME]
        for row in report.peaks(results)
        if Tool.LLGRAD in row.figures and row.figures.get(Tool.ENZYME, 0) > LARGE_TAPE_BYTES
    }


def line(variant: Variant, results: list[Result]) -> dict[str, str]:
    times = report.run_times(results)
    speed, cost = ratios(times, Tool.ENZYME, Tool.LLGRAD), ratios(times, Tool.LLGRAD, Tool.PRIMAL)
    memory = memory_ratios(results)
    return {
        "variant": str(variant),
        "enzyme/llgrad": show_ratio(mean(speed)),
        "lowest": extreme(speed, min),
        "llgrad/primal": show_ratio(mean(cost)),
        "highest": extreme(cost, max),
        "memory (programs)": f"{show_ratio(mean(memory))} ({len(memory)})",
        "rust/llgrad": show_ratio(mean(ratios(times, Tool.RUST, Tool.LLGRAD))),
        "failures": str(sum(len(result.failures) for result in results)),
    }


def extreme(values: dict[str, float], choose: Callable[..., str]) -> str:
    if not values:
        return "-"
    label = choose(values, key=values.get)
    return f"{label} {show_ratio(values[label])}"


def as_text(runs: Runs) -> str:
    lines = [line(variant, results) for variant, results in runs.items()]
    return align([list(lines[0]), *(list(cells.values()) for cells in lines)])


def as_json(runs: Runs, tools: list[Tool]) -> str:
    variants = [
        {
            **asdict(variant),
            "programs": [asdict(result) for result in results],
            "geometric_means": {
                **{table.title: table.means() for table in report.tables(results, tools)},
                "peak memory": {"llgrad/enzyme": mean(memory_ratios(results))},
            },
        }
        for variant, results in runs.items()
    ]
    return json.dumps(variants, indent=2) + "\n"
