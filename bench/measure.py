"""Builds, times and checks one program. Gives data; prints nothing."""

import json
import math
import tempfile
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from .build import Builder, Tool
from .process import Command, Failure, run

DIFFERENCE_TOLERANCE = 1e-5
# Sums of a million terms that cancel differ by 1e-9 when they are added in another order.
AGREEMENT_TOLERANCE = 1e-7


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
    """A tool that failed at any point has a failure, and no timing on any size."""

    program: str
    compile_seconds: dict[Tool, float] = field(default_factory=dict)
    timings: dict[str, dict[Tool, Timing]] = field(default_factory=dict)
    failures: dict[Tool, str] = field(default_factory=dict)


class Trial:
    """One program's executables, from which a tool drops out when it fails."""

    def __init__(self, program: str) -> None:
        self.result = Result(program)
        self.executables: dict[Tool, Path] = {}

    @contextmanager
    def blaming(self, tool: Tool) -> Iterator[None]:
        try:
            yield
        except Failure as failure:
            self.result.failures[tool] = str(failure)
            self.executables.pop(tool, None)
            for timings in self.result.timings.values():
                timings.pop(tool, None)

    def build(self, builder: Builder, tool: Tool, source: Path) -> None:
        with self.blaming(tool):
            build = builder.build(tool, source)
            self.executables[tool] = build.executable
            self.result.compile_seconds[tool] = build.seconds

    def check(self, size: str) -> None:
        for tool, executable in list(self.executables.items()):
            if tool != Tool.PRIMAL:
                with self.blaming(tool):
                    check_differences(executable, size)

    def time(self, size: str, schedule: Schedule, gradients: Path) -> None:
        """The tools take turns, in an order that flips each round, so that noise hits them all."""
        timings = self.result.timings[size] = {}
        for turn in range(schedule.rounds):
            for tool, executable in sorted(self.executables.items(), reverse=turn % 2 == 1):
                mode = "primal" if tool == Tool.PRIMAL else "gradient"
                command: Command = [executable, mode, size, str(schedule.seconds)]
                with self.blaming(tool):
                    figures = query([*command, gradients / tool] if turn == 0 else command)
                    new = Timing(figures["seconds"], int(figures["peak_bytes"]))
                    old = timings.get(tool, new)
                    timings[tool] = Timing(
                        min(old.seconds, new.seconds), max(old.peak_bytes, new.peak_bytes)
                    )

    def compare(self, size: str, gradients: Path) -> None:
        if {Tool.LLGRAD, Tool.ENZYME} <= self.executables.keys():
            with self.blaming(Tool.LLGRAD):
                check_agreement(gradients / Tool.LLGRAD, gradients / Tool.ENZYME, size)


def measure(source: Path, tools: list[Tool], builder: Builder, schedule: Schedule) -> Result:
    trial = Trial(source.stem)
    for tool in tools:
        trial.build(builder, tool, source)
    for size in schedule.sizes:
        with tempfile.TemporaryDirectory() as gradients:
            trial.check(size)
            trial.time(size, schedule, Path(gradients))
            trial.compare(size, Path(gradients))
    return trial.result


def query(command: Command) -> dict[str, float]:
    output = run(command).stdout
    try:
        figures: dict[str, float] = json.loads(output)
    except json.JSONDecodeError as error:
        raise Failure(f"expected JSON, not {output[:200]!r}") from error
    return figures


def check_differences(executable: Path, size: str) -> None:
    error = query([executable, "check", size])["error"]
    if error > DIFFERENCE_TOLERANCE:
        raise Failure(f"{size} gradient is off finite differences by {error:.2g} of its norm")


def check_agreement(our_file: Path, their_file: Path, size: str) -> None:
    """Entry by entry. An entry below the root mean square is held to that scale, not its own."""
    ours, theirs = array("d", our_file.read_bytes()), array("d", their_file.read_bytes())
    if len(ours) != len(theirs):
        raise Failure(f"{size} gradient has {len(ours)} entries, and Enzyme's has {len(theirs)}")
    floor = AGREEMENT_TOLERANCE * math.hypot(*theirs) / math.sqrt(len(theirs))
    for index, (our, their) in enumerate(zip(ours, theirs, strict=True)):
        if not math.isclose(our, their, rel_tol=AGREEMENT_TOLERANCE, abs_tol=floor):
            raise Failure(f"{size} gradient[{index}] is {our!r}, and Enzyme's is {their!r}")
