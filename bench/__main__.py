"""Time the primal, llgrad and Enzyme side by side, and check that the gradients agree."""

import argparse
import shlex
import sys
from pathlib import Path

from . import compile_time, report
from .build import PROGRAMS, Builder, Tool
from .measure import Schedule, measure
from .process import Failure

FLAGS = "-O3 -march=native -fno-math-errno"
FULL = Schedule(sizes=("small", "large"), rounds=5, seconds=0.1)
QUICK = Schedule(sizes=("small",), rounds=1, seconds=0.01)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description=__doc__,
        epilog="Set LLGRAD to use that binary and skip `cargo build --release`.",
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="only programs whose name contains one of these")
    add("--quick", action="store_true", help="a smoke run: small inputs, one short round")
    add("--tool", choices=[Tool.LLGRAD.value, Tool.ENZYME.value], help="leave the other tool out")
    add("--flags", default=FLAGS, type=shlex.split, help="for every build (default: %(default)s)")
    add("--cache", action="store_true", help="reuse Enzyme and primal builds of unchanged programs")
    add("--json", type=Path, metavar="FILE", help="also write every figure to this file")
    add("--compile-time", action="store_true", help="time the library tests' builds instead")
    return parser.parse_args()


def select_programs(sources: list[Path], names: list[str]) -> list[Path]:
    for name in names:
        if not any(name in source.stem for source in sources):
            known = ", ".join(source.stem for source in sources)
            raise Failure(f"no program matches {name!r}; the programs are {known}")
    return [source for source in sources if not names or any(n in source.stem for n in names)]


def main() -> int:
    arguments = parse_arguments()
    if arguments.compile_time:
        return compile_time.report(select_programs(compile_time.sources(), arguments.names))
    sources = select_programs(sorted(PROGRAMS.glob("*.cpp")), arguments.names)
    tools = [Tool.PRIMAL, Tool(arguments.tool)] if arguments.tool else list(Tool)
    builder = Builder(tools, arguments.flags, reuse_peers=arguments.cache)
    results = []
    for number, source in enumerate(sources, start=1):
        print(f"[{number}/{len(sources)}] {source.stem}", file=sys.stderr)
        results.append(measure(source, tools, builder, QUICK if arguments.quick else FULL))
    print(report.as_text(results, tools))
    if arguments.json:
        arguments.json.write_text(report.as_json(results, arguments.flags))
    # A program that Enzyme cannot handle is a result, not an error.
    return int(any(tool != Tool.ENZYME for result in results for tool in result.failures))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (Failure, OSError) as error:
        sys.exit(f"bench: {error}")
