"""Turns one variant's results into tables. Runs nothing."""

from .measure import Result
from .table import (
    Row,
    Table,
    align,
    show_kilobytes,
    show_megabytes,
    show_ratio,
    show_seconds,
)
from .variant import ROUTES, Kind, Tool, Variant

MAIN_PAIRS = [(Tool.LLGRAD, Tool.PRIMAL), (Tool.ENZYME, Tool.PRIMAL), (Tool.ENZYME, Tool.LLGRAD)]


def run_times(results: list[Result]) -> list[Row]:
    return [
        Row(f"{r.program} {size}", {tool: t.seconds for tool, t in timings.items()}, r.failures)
        for r in results
        for size, timings in r.timings.items()
    ]


def peaks(results: list[Result]) -> list[Row]:
    """On the large size only: on the small, pages of code outweigh any tape."""
    return [
        Row(r.program, {tool: t.peak_bytes for tool, t in r.timings["large"].items()}, r.failures)
        for r in results
        if "large" in r.timings
    ]


def compile_times(results: list[Result]) -> list[Row]:
    return [Row(r.program, r.compile_seconds, r.failures) for r in results]


def added_code(results: list[Result]) -> list[Row]:
    rows = []
    for r in results:
        if primal := r.code_bytes.get(Tool.PRIMAL):
            added = {tool: count - primal for tool, count in r.code_bytes.items() if count > primal}
            rows.append(Row(r.program, added, r.failures))
    return rows


def tables(results: list[Result], tools: list[Tool]) -> list[Table]:
    main: list[Tool] = [tool for tool in tools if tool in (Tool.PRIMAL, Tool.LLGRAD, Tool.ENZYME)]
    times, builds = run_times(results), compile_times(results)
    made = [
        Table("compile time", builds, show_seconds, main, MAIN_PAIRS),
        Table("peak memory", peaks(results), show_megabytes, main, []),
        Table("run time", times, show_seconds, main, MAIN_PAIRS),
    ]
    if Tool.RUST in tools:
        twins = [row for row in times if Tool.RUST in {*row.figures, *row.failures}]
        pairs = [(Tool.RUST_PRIMAL, Tool.PRIMAL), (Tool.RUST, Tool.LLGRAD)]
        shown = [Tool.RUST_PRIMAL, Tool.RUST, Tool.PRIMAL, Tool.LLGRAD]
        made.append(Table("Rust twins", twins, show_seconds, shown, pairs))
    if Tool.PLUGIN in tools:
        shown, pairs = [Tool.LLGRAD, *ROUTES], [(route, Tool.LLGRAD) for route in ROUTES]
        made.append(Table("routes: compile time", builds, show_seconds, shown, pairs))
        made.append(Table("routes: run time", times, show_seconds, shown, pairs))
    if Tool.SAVE_ALL in tools:
        shown, pairs = [Tool.LLGRAD, Tool.SAVE_ALL], [(Tool.SAVE_ALL, Tool.LLGRAD)]
        made += [
            Table("plans: derivative's code", added_code(results), show_kilobytes, shown, pairs),
            Table("plans: compile time", builds, show_seconds, shown, pairs),
            Table("plans: peak memory", peaks(results), show_megabytes, shown, []),
            Table("plans: run time", times, show_seconds, shown, pairs),
        ]
    return [table for table in made if table.rows]


def over_differences(results: list[Result], tools: list[Tool]) -> list[str]:
    """A generated gradient's speed over one-sided differences, which take a primal for each
    parameter and one more."""
    shown = [tool for tool in tools if tool in (Tool.LLGRAD, Tool.ENZYME)]
    lines = []
    for result in results:
        for size, timings in result.timings.items():
            if result.generated and Tool.PRIMAL in timings:
                count = result.parameters[size]
                seconds = (count + 1) * timings[Tool.PRIMAL].seconds
                speeds = [seconds / timings[t].seconds if t in timings else None for t in shown]
                lines.append([f"{result.program} {size}", str(count), *map(show_ratio, speeds)])
    return (
        [align([["speed over finite differences", "parameters", *shown], *lines])] if lines else []
    )


def failures(variant: Variant, results: list[Result]) -> list[str]:
    return [
        f"{result.program}, {variant}, {tool}: {reason}"
        for result in results
        for tool, reason in result.failures.items()
    ]


def as_text(variant: Variant, results: list[Result], tools: list[Tool]) -> str:
    parts = [table.render() for table in tables(results, tools)]
    if variant.kind != Kind.FORWARD:
        parts += over_differences(results, tools)
    return "\n\n".join(parts + failures(variant, results))
