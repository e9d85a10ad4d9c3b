"""Compares the CPU time to build each library test with llgrad and without. Runs none of them.

The routes are those of `tests/libraries.rs`.
"""

import resource
import sys
import tempfile
from pathlib import Path

from .paths import CLANG, REPOSITORY, TARGET, find_llgrad
from .process import Command, Failure, run

LIBRARIES = REPOSITORY / "tests" / "libraries"
REQUESTS = REPOSITORY / "tests" / "common" / "subject"
SUFFIXES = (".cpp", ".f90", ".rs")
GOAL = 3
# Other work on the machine only ever adds time, so each figure is the least of some rounds.
ROUNDS = 3
# The flags that docs/cli.md gives for flang.
RUST_FLAGS = ("-Cno-vectorize-loops", "-Cno-vectorize-slp", "-Cllvm-args=-unroll-runtime=false")
FORTRAN_FLAGS = ("-fno-vectorize", "-fno-slp-vectorize", "-fno-unroll-loops")

Modes = tuple[str, ...]
COLUMNS: dict[str, Modes] = {"reverse": ("reverse",), "both modes": ("reverse", "forward")}
# Generates code for IR that is optimised already.
GENERATE = ("-O2", "-Xclang", "-disable-llvm-passes")


def sources() -> list[Path]:
    return sorted(path for path in LIBRARIES.iterdir() if path.suffix in SUFFIXES)


def cpu_seconds(*commands: Command) -> float:
    def so_far() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    start = so_far()
    for command in commands:
        run(command)
    return so_far() - start


def includes(modes: Modes) -> Command:
    return [f"--include={REQUESTS / mode}.h" for mode in modes]


def cargo(subcommand: str, *arguments: str) -> Command:
    package: Command = ["--manifest-path", LIBRARIES / "Cargo.toml"]
    output: Command = ["--release", "--target-dir", TARGET / "libraries"]
    return ["cargo", subcommand, "--locked", *package, *output, *arguments]


class Stopwatch:
    """Times builds in a scratch directory: with requests for some modes, or plainly for none."""

    def __init__(self, scratch: Path) -> None:
        self.llgrad = find_llgrad()
        self.scratch = scratch
        self.bitcode = scratch / "input.bc"
        self.main = scratch / "main.o"
        self.link: Command = [self.main, "-o", scratch / "program"]
        run([CLANG, "-c", "-xc", "-", "-o", self.main], stdin="int main(void) {}")

    def seconds(self, source: Path, modes: Modes) -> float:
        return {".cpp": self.cpp, ".f90": self.fortran, ".rs": self.rust}[source.suffix](
            source, modes
        )

    def cpp(self, source: Path, modes: Modes) -> float:
        compiler: Command = [self.llgrad, "c++", *includes(modes)] if modes else [CLANG]
        return cpu_seconds([*compiler, "-O2", "-I/usr/include/eigen3", source, *self.link])

    def fortran(self, source: Path, modes: Modes) -> float:
        flang: Command = ["flang-22", "-O2", "-module-dir", self.scratch]
        if not modes:
            return cpu_seconds([*flang, source, *self.link])
        emit: Command = [*flang, *FORTRAN_FLAGS, "-c", "-emit-llvm", source, "-o", self.bitcode]
        code = self.scratch / "input.o"
        return cpu_seconds(
            emit,
            *self.differentiate(modes),
            [CLANG, *GENERATE, "-c", self.bitcode, "-o", code],
            [*flang, code, *self.link],
        )

    def rust(self, source: Path, modes: Modes) -> float:
        """No time includes the dependencies, which are built beforehand."""
        run(cargo("build", "--package=nalgebra", "--package=ndarray"))
        run(cargo("clean", "--package=libraries"))
        rustc = cargo("rustc", "--example", source.stem)
        if not modes:
            return cpu_seconds(rustc)
        whole = TARGET / "libraries" / f"{source.stem}.bc"
        keep_f = ["-passes=internalize,globaldce", "-internalize-public-api-list=f"]
        return cpu_seconds(
            [*rustc, "--", *RUST_FLAGS, f"--emit=link,llvm-bc={whole}"],
            ["opt-22", *keep_f, whole, "-o", self.bitcode],
            *self.differentiate(modes),
            [CLANG, *GENERATE, self.bitcode, *self.link],
        )

    def differentiate(self, modes: Modes) -> list[Command]:
        """The commands that add derivatives to `self.bitcode`."""
        requests = self.scratch / "requests.bc"
        headers: Command = [f"-I{REPOSITORY}/api/include", *includes(modes)]
        return [
            [CLANG, *headers, "-xc", "/dev/null", "-c", "-emit-llvm", "-o", requests],
            ["llvm-link-22", self.bitcode, requests, "-o", self.bitcode],
            [self.llgrad, "opt", self.bitcode, "-o", self.bitcode],
        ]


def report(selected: list[Path]) -> int:
    """Prints a row as each program is done. Gives 1 if any failed to build."""
    failed = False
    with tempfile.TemporaryDirectory() as scratch:
        stopwatch = Stopwatch(Path(scratch))
        print(f"CPU seconds, and the ratio to the plain build; * marks a ratio of {GOAL} or more")
        print(f"{'program':24}{'plain':>7}", *(f"{title:>15} " for title in COLUMNS))
        for source in selected:
            try:
                builds = [(), *COLUMNS.values()]
                rounds = [[stopwatch.seconds(source, m) for m in builds] for _ in range(ROUNDS)]
            except Failure as failure:
                print(f"{source.stem}: {failure}", file=sys.stderr)
                failed = True
                continue
            plain, *others = map(min, zip(*rounds, strict=True))
            cells = [cell(seconds, plain) for seconds in others]
            print(f"{source.stem:24}{plain:7.1f}", *cells, flush=True)
    return int(failed)


def cell(seconds: float, plain: float) -> str:
    ratio = seconds / plain
    return f"{seconds:8.1f}{ratio:6.1f}x{'*' if ratio >= GOAL else ' '}"
