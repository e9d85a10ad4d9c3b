"""Chooses what to run, runs it and writes the reports."""

import signal
import sys
from argparse import Namespace
from collections.abc import Callable
from itertools import product
from typing import TypeVar

from . import catalogue, chart, compile_time, report, summary
from .build import Builder
from .measure import Schedule, measure
from .options import parse
from .process import Failure
from .variant import FLAG_SETS, ROUTES, Kind, Precision, Tool, Variant

FULL = Schedule(sizes=catalogue.SIZES, rounds=5, seconds=0.1)
MATRIX = Schedule(sizes=catalogue.SIZES, rounds=2, seconds=0.03)
QUICK = Schedule(sizes=("small",), rounds=1, seconds=0.01)

T = TypeVar("T")


def select(programs: list[T], name_of: Callable[[T], str], wanted: list[str]) -> list[T]:
    names = [name_of(program) for program in programs]
    for part in wanted:
        if not any(part in name for name in names):
            raise Failure(f"no program matches {part!r}; the programs are {', '.join(names)}")
    return [p for p in programs if not wanted or any(part in name_of(p) for part in wanted)]


def choose_variants(options: Namespace) -> list[Variant]:
    kinds = [Kind(options.kind)] if options.kind else list(Kind)
    precisions = [Precision(options.precision)] if options.precision else list(Precision)
    flag_sets = list(FLAG_SETS.values()) if options.flags is None else [options.flags]
    every = [Variant(k, p, flags) for flags, p, k in product(flag_sets, precisions, kinds)]
    return every if options.matrix else every[:1]


def choose_tools(options: Namespace) -> list[Tool]:
    tools = [Tool.PRIMAL]
    if options.tool != Tool.ENZYME:
        tools += [Tool.LLGRAD, Tool.RUST_PRIMAL, Tool.RUST]
    if options.tool != Tool.LLGRAD:
        tools.append(Tool.ENZYME)
    if options.save_everything:
        tools.append(Tool.SAVE_ALL)
    return tools + ROUTES if options.routes else tools


def run_all(options: Namespace, tools: list[Tool]) -> summary.Runs:
    schedule = QUICK if options.quick else MATRIX if options.matrix else FULL
    programs = catalogue.programs(options.operations)
    programs = [program for program in programs if set(program.sizes) & set(schedule.sizes)]
    programs = select(programs, lambda program: program.name, options.names)
    builder = Builder(tools, options.build_limit, reuse_peers=options.cache)
    runs: summary.Runs = {variant: [] for variant in choose_variants(options)}
    for number, program in enumerate(programs, start=1):
        print(f"[{number}/{len(programs)}] {program.name}", file=sys.stderr)
        suited = [tool for tool in tools if program.suits(tool)]
        if options.matrix:
            builder.build_at_once(program, suited, list(runs))
        for variant, results in runs.items():
            results.append(measure(program, variant, suited, builder, schedule))
    return runs


def main() -> int:
    options = parse()
    if options.compile_time:
        return compile_time.report(select(compile_time.sources(), lambda p: p.stem, options.names))
    tools = choose_tools(options)
    runs = run_all(options, tools)
    first = next(iter(runs))
    if options.matrix:
        parts = [text for run in runs.items() for text in report.failures(*run)]
    else:
        parts = [report.as_text(first, runs[first], tools)]
    print(*parts, summary.as_text(runs), sep="\n\n")
    if options.json:
        options.json.write_text(summary.as_json(runs, tools))
    if options.chart:
        options.chart.write_text(chart.as_svg(first, runs[first]))
    failed = {tool for results in runs.values() for result in results for tool in result.failures}
    # A program that Enzyme cannot handle is a result, not an error.
    return int(bool(failed - {Tool.ENZYME}))


if __name__ == "__main__":
    # Unwinds, so that the running compiler is stopped too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(main())
    except (Failure, OSError) as error:
        sys.exit(f"bench: {error}")
    except KeyboardInterrupt:
        sys.exit("bench: interrupted")
