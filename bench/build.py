"""Builds a program with each tool, under the same flags. Knows nothing of running it."""

import hashlib
import os
import sys
import time
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import assert_never

from . import enzyme
from .process import run

REPOSITORY = Path(__file__).resolve().parent.parent
PROGRAMS = REPOSITORY / "bench" / "programs"
TARGET = REPOSITORY / "target"
OUTPUT = TARGET / "bench"
CLANG = "clang++-22"


class Tool(StrEnum):
    PRIMAL = "primal"  # Plain clang, with no derivative: the baseline that neither tool touches.
    LLGRAD = "llgrad"
    ENZYME = "enzyme"


@dataclass(frozen=True)
class Build:
    executable: Path
    seconds: float


def find_llgrad() -> Path:
    if override := os.environ.get("LLGRAD"):
        return Path(override)
    print("building llgrad", file=sys.stderr)
    manifest = REPOSITORY / "Cargo.toml"
    run(["cargo", "build", "--release", "--manifest-path", manifest, "--target-dir", TARGET])
    return TARGET / "release" / "llgrad"


class Builder:
    def __init__(self, tools: list[Tool], flags: list[str], reuse_peers: bool) -> None:
        """Sets the tools up now, so that no compile time includes it."""
        OUTPUT.mkdir(parents=True, exist_ok=True)
        self.flags = flags
        self.reuse_peers = reuse_peers
        if Tool.LLGRAD in tools:
            self.llgrad = find_llgrad()
        if Tool.ENZYME in tools:
            self.wheel = enzyme.install(OUTPUT)

    def build(self, tool: Tool, source: Path) -> Build:
        executable = OUTPUT / f"{source.stem}-{tool}"
        # Holds the compile time, and its name says what the executable was built from.
        stamp = executable.with_suffix(f".{self.fingerprint(source)}")
        if self.reuse_peers and tool != Tool.LLGRAD and stamp.exists() and executable.exists():
            return Build(executable, float(stamp.read_text()))
        for stale in [executable, *OUTPUT.glob(f"{executable.name}.*")]:
            stale.unlink(missing_ok=True)
        start = time.perf_counter()
        self.compile(tool, source, executable)
        seconds = time.perf_counter() - start
        stamp.write_text(str(seconds))
        return Build(executable, seconds)

    def compile(self, tool: Tool, source: Path, executable: Path) -> None:
        match tool:
            case Tool.PRIMAL:
                run([CLANG, *self.flags, "-DBENCH_KIND=none", source, "-o", executable])
            case Tool.LLGRAD:
                run([self.llgrad, "c++", *self.flags, source, "-o", executable])
            case Tool.ENZYME:
                flags = [*self.flags, *enzyme.INPUT_FLAGS]
                ir = run([CLANG, *flags, "-S", "-emit-llvm", source, "-o", "-"]).stdout
                ir = enzyme.differentiate(self.wheel, ir)
                run([CLANG, *self.flags, "-w", "-xir", "-", "-o", executable], ir)
            case _:
                assert_never(tool)

    def fingerprint(self, source: Path) -> str:
        """Covers the source, the flags, the compiler and the recipe."""
        recipe = [Path(__file__), Path(enzyme.__file__), enzyme.WORKER]
        texts = [path.read_text() for path in [source, *sorted(PROGRAMS.rglob("*.h")), *recipe]]
        compiler = run([CLANG, "--version"]).stdout
        return hashlib.sha256(repr([texts, self.flags, compiler]).encode()).hexdigest()[:16]
