"""The command line."""

import argparse
import shlex
from pathlib import Path

from .straight_line import LEAST_OPERATIONS
from .variant import FLAG_SETS, Kind, Precision, Tool

OPERATIONS, MATRIX_OPERATIONS = 100_000, 10_000


def flags(text: str) -> tuple[str, ...]:
    return FLAG_SETS.get(text) or tuple(shlex.split(text))


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description="Time the primal, llgrad and Enzyme side by side, and check the derivatives.",
        epilog="Set LLGRAD to use that binary and skip `cargo build --release`.",
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="only programs whose name contains one of these")
    add("--quick", action="store_true", help="a smoke run: small inputs, one short round")
    add("--tool", choices=[Tool.LLGRAD.value, Tool.ENZYME.value], help="leave the other tool out")
    add("--save-everything", action="store_true", help="also build with that setting of llgrad")
    add("--routes", action="store_true", help="also build through the plugin, in each host")
    add("--cache", action="store_true", help="reuse Enzyme and primal builds of unchanged programs")
    add(
        "--operations",
        type=int,
        metavar="N",
        help=f"of the large straight-line program (default: {OPERATIONS}, "
        f"or {MATRIX_OPERATIONS} in the matrix)",
    )
    add(
        "--build-limit",
        type=float,
        default=120,
        metavar="SECONDS",
        help="a build that takes longer has failed (default: %(default)s)",
    )
    add("--json", type=Path, metavar="FILE", help="also write every figure to this file")
    add("--chart", type=Path, metavar="FILE.svg", help="also draw Enzyme's time over llgrad's")
    add("--compile-time", action="store_true", help="time the library tests' builds instead")

    add = parser.add_argument_group(
        "variants", "By default: gradient, double, native."
    ).add_argument
    add("--kind", choices=[kind.value for kind in Kind], help="value is value with gradient")
    add("--precision", choices=[precision.value for precision in Precision])
    add("--flags", type=flags, help="native, plain, or clang's flags for every build")
    add("--matrix", action="store_true", help="every value of each of these that is not given")
    return parser


def parse() -> argparse.Namespace:
    parser = make_parser()
    options = parser.parse_args()
    if options.operations is None:
        options.operations = MATRIX_OPERATIONS if options.matrix else OPERATIONS
    if options.operations < LEAST_OPERATIONS:
        parser.error(f"--operations must be at least {LEAST_OPERATIONS}")
    if not 0 < options.build_limit <= 86_400:
        parser.error("--build-limit must be above zero and at most a day")
    if options.chart and options.tool:
        parser.error("--chart needs both tools")
    if (options.save_everything or options.routes) and options.tool == Tool.ENZYME:
        parser.error("--save-everything and --routes need llgrad")
    for file in (options.json, options.chart):
        if file and not file.parent.is_dir():
            parser.error(f"cannot write {file}: there is no such folder")
    return options
