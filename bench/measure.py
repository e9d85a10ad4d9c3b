"""Builds, times and checks one variant of one program. Gives data; prints nothing."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from .build import Builder
from .catalogue import Program
from .check import UNCHECKED, check_agreement, check_differences
from .process import Command, Failure, query
from .variant import ROUTES, Precision, Tool, Variant

# Whose derivative each tool's must agree with.
PEERS = {Tool.SAVE_ALL: Tool.LLGRAD, Tool.RUST: Tool.LLGRAD, Tool.LLGRAD: Tool.ENZYME}
PEERS |= dict.fromkeys(ROUTES, Tool.LLGRAD)


@dataclass(frozen=True)
class Schedule:
    sizes: tuple[str, ...]
    rounds: int
    seconds: float  # For one tool, in one round.


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_bytes: int


@dataclass
class Result:
    """A tool that failed at any point has a failure, and no other figure."""

    program: str
    generated: bool
    compile_seconds: dict[Tool, float] = field(default_factory=dict)
    code_bytes: dict[Tool, int] = field(default_factory=dict)
    parameters: dict[str, int] = field(default_factory=dict)
    timings: dict[str, dict[Tool, Timing]] = field(default_factory=dict)
    failures: dict[Tool, str] = field(default_factory=dict)


class Trial:
    """One program's executables, from which a tool drops out when it fails."""

    def __init__(self, program: Program, variant: Variant, builder: Builder) -> None:
        self.program = program
        self.variant = variant
        self.builder = builder
        self.result = Result(program.name, program.generated)
        self.executables: dict[Tool, Path] = {}

    @contextmanager
    def blaming(self, tool: Tool) -> Iterator[None]:
        try:
            yield
        except Failure as failure:
            result = self.result
            result.failures[tool] = str(failure)
            self.executables.pop(tool, None)
            result.compile_seconds.pop(tool, None)
            result.code_bytes.pop(tool, None)
            for timings in result.timings.values():
                timings.pop(tool, None)

    def build(self, tool: Tool) -> None:
        with self.blaming(tool):
            build = self.builder.build(self.program, tool, self.variant)
            if build.failure:
                raise Failure(build.failure)
            self.executables[tool] = build.executable
            self.result.compile_seconds[tool] = build.seconds
            self.result.code_bytes[tool] = build.code_bytes()

    def time(self, size: str, schedule: Schedule, derivatives: Path) -> None:
        """The tools take turns, in an order that flips each round, so that noise hits them all."""
        timings = self.result.timings[size] = {}
        for turn in range(schedule.rounds):
            for tool, executable in sorted(self.executables.items(), reverse=turn % 2 == 1):
                mode = self.variant.kind if tool.differentiates else "primal"
                command: Command = [executable, mode, size, str(schedule.seconds)]
                with self.blaming(tool):
                    figures = query([*command, derivatives / tool] if turn == 0 else command)
                    self.result.parameters[size] = int(figures["inputs"])
                    new = Timing(figures["seconds"], int(figures["peak_bytes"]))
                    old = timings.get(tool, new)
                    timings[tool] = Timing(
                        min(old.seconds, new.seconds), max(old.peak_bytes, new.peak_bytes)
                    )

    def check(self, size: str, derivatives: Path) -> None:
        precision = self.variant.precision
        if (self.program.name, size, precision) in UNCHECKED:
            return
        in_double = replace(self.variant, precision=Precision.DOUBLE)
        primal = self.builder.build(self.program, Tool.PRIMAL, in_double)
        for tool in [tool for tool in self.executables if tool.differentiates]:
            with self.blaming(tool):
                if primal.failure:
                    raise Failure("cannot be checked, since the primal in double failed to build")
                check_differences(primal.executable, derivatives / tool, size, precision)
        for tool, peer in PEERS.items():
            if {tool, peer} <= self.executables.keys():
                with self.blaming(tool):
                    check_agreement(derivatives / tool, derivatives / peer, peer, size, precision)


def measure(
    program: Program, variant: Variant, tools: list[Tool], builder: Builder, schedule: Schedule
) -> Result:
    trial = Trial(program, variant, builder)
    for tool in tools:
        trial.build(tool)
    for size in program.sizes:
        if size in schedule.sizes:
            with tempfile.TemporaryDirectory() as derivatives:
                trial.time(size, schedule, Path(derivatives))
                trial.check(size, Path(derivatives))
    return trial.result
