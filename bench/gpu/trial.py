"""The bundle's `run`: checks everything, times it, and prints the ratios within ten minutes.

Each step has a time limit, and one that fails does not stop the others.
"""

import argparse
import json
import math
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from ..process import Command, Failure, Overtime, run
from . import jobs
from .peers.workloads import WORKLOADS as WITH_PEERS
from .report import FRAMEWORKS, Timing, Timings, render

BUNDLE = Path(__file__).resolve().parents[2]
STEP_SECONDS = 60
# The seconds from the start by which each phase ends.
CHECKS_END, TIMINGS_END, PEERS_END = 150, 300, 570

Step = tuple[str, Callable[[], object]]


class Trial:
    def __init__(self, names: list[str], emulated: bool) -> None:
        self.emulated = emulated
        self.sizes = ["tiny"] if emulated else ["small", "medium", "full"]
        self.workloads, self.tests = (
            [path for path in sorted(BUNDLE.glob(f"{folder}/*")) if not names or path.name in names]
            for folder in ("workloads", "tests")
        )
        self.timings: Timings = {}
        self.passed: list[str] = []
        self.failures: dict[str, str] = {}
        self.start = self.end = time.monotonic()

    def run_all(self) -> None:
        """The twins share the host with the checks. What is timed on the GPU runs alone."""
        workers = max((os.cpu_count() or 1) // 2, 1)
        self.phase([*self.checks(), *self.twins(), *self.sanitizers()], CHECKS_END, workers)
        self.phase(list(self.gradients()), TIMINGS_END)
        self.phase(list(self.peers()), PEERS_END)

    def phase(self, steps: list[Step], end: float, workers: int = 1) -> None:
        self.end = self.start + end
        with ThreadPoolExecutor(workers) as pool:
            list(pool.map(self.attempt, steps))

    def attempt(self, step: Step) -> None:
        label, action = step
        try:
            action()
            self.passed.append(label)
        except Failure as failure:
            self.failures[label] = str(failure)
            print(f"FAILED {label}: {failure}", flush=True)

    def execute(self, command: Command) -> str:
        seconds = min(STEP_SECONDS, self.end - time.monotonic())
        if seconds < 1:
            raise Overtime("no time was left")
        return run(command, seconds=seconds).stdout

    def self_checking(self) -> dict[str, Command]:
        commands: dict[str, Command] = {path.name: [path, "check"] for path in self.workloads}
        return commands | {path.name: [path] for path in self.tests}

    def checks(self) -> Iterator[Step]:
        for name, command in self.self_checking().items():
            yield f"check {name}", partial(self.execute, command)
        for folder in sorted(BUNDLE.glob("jobs/*")):
            yield f"launch the {folder.name} kernel", partial(self.launch, folder)
        if not self.emulated and is_present("cupy", find_spec):
            example = [BUNDLE / "swish_cupy.py", BUNDLE / "jobs/cuda/swish.ptx"]
            yield "the CuPy example", partial(self.execute, [sys.executable, *example])

    def launch(self, folder: Path) -> None:
        mock = ["env", f"LD_LIBRARY_PATH={BUNDLE}"] if self.emulated else []
        output = self.execute([*mock, BUNDLE / "launch", folder / "swish.ptx", folder / "job.json"])
        jobs.verify(folder)
        print(f"the {folder.name} kernel ran on: {json.loads(output)['gpu']}", flush=True)

    def sanitizers(self) -> Iterator[Step]:
        if self.emulated or not is_present("compute-sanitizer", shutil.which):
            return
        for tool in ("memcheck", "racecheck"):
            options = [f"--tool={tool}", "--error-exitcode=1", "--log-file=/dev/stderr"]
            for name, command in self.self_checking().items():
                sanitized: Command = ["compute-sanitizer", *options, *command]
                yield f"{tool} {name}", partial(self.execute, sanitized)

    def twins(self) -> Iterator[Step]:
        def time_twin(program: Path, size: str) -> None:
            # The largest sizes can be out of a CPU's reach.
            with suppress(Overtime):
                self.measure(program, size, "twin", [program, "time-twin", size])

        for size in self.sizes:
            for program in self.workloads:
                yield f"time {program.name} {size} on the CPU", partial(time_twin, program, size)

    def gradients(self) -> Iterator[Step]:
        for size in reversed(self.sizes):
            for program in self.workloads:
                action = partial(self.measure, program, size, "llgrad", [program, "time", size])
                yield f"time {program.name} {size}", action

    def peers(self) -> Iterator[Step]:
        frameworks = [name for name in FRAMEWORKS if is_present(name, find_spec)]
        size, device = self.sizes[-1], ["--cpu"] if self.emulated else []
        for program in self.workloads:
            for framework in frameworks if program.name in WITH_PEERS else []:
                module = [sys.executable, "-B", "-P", "-m", "bench.gpu.peers"]
                command: Command = [*module, framework, program, size, *device]
                action = partial(self.measure, program, size, framework, command)
                yield f"time {program.name} in {framework}", action

    def measure(self, program: Path, size: str, tool: str, command: Command) -> None:
        """Keeps a timing if its gradient is that of the tools before it."""
        output = self.execute(command)
        try:
            timing = Timing(**json.loads(output))
        except json.JSONDecodeError as error:
            raise Failure(f"expected JSON, not {output[:200]!r}") from error
        tolerance = 0.01
        if program.name == "monte_carlo" and tool in FRAMEWORKS:
            # A framework draws other paths.
            tolerance = 0.05 if size == "full" else 1
        for other in ("twin", "llgrad"):
            if known := self.timings.get((program.name, size, other)):
                pairs = zip(timing.norms, known.norms, strict=True)
                if not all(math.isclose(a, b, rel_tol=tolerance) for a, b in pairs):
                    raise Failure(f"the norms are {timing.norms}, and {other} has {known.norms}")
        self.timings[program.name, size, tool] = timing

    def summary(self) -> str:
        tables = render(self.timings, [path.name for path in self.workloads], self.sizes)
        seconds = time.monotonic() - self.start
        lines = [tables, "", f"{len(self.passed)} steps passed in {seconds:.0f} s"]
        if self.failures:
            lines.append(f"{len(self.failures)} failed: {', '.join(self.failures)}")
        if self.emulated:
            lines.append("These are the emulator's times, and say nothing of a GPU.")
        return "\n".join(lines)

    def to_json(self) -> str:
        timings = {" ".join(key): asdict(timing) for key, timing in self.timings.items()}
        figures = {"timings": timings, "passed": self.passed, "failures": self.failures}
        return json.dumps(figures, indent=1)


def is_present(name: str, find: Callable[[str], object]) -> bool:
    if not (found := find(name)):
        print(f"skipped: {name} is not installed")
    return bool(found)


def main() -> None:
    parser = argparse.ArgumentParser(prog="run", description="Check and time gradients on a GPU.")
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="only these workloads and tests")
    add("--json", type=Path, metavar="FILE", help="also write every figure and failure there")
    add("--emulated", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    trial = Trial(options.names, options.emulated)
    if unknown := set(options.names) - set(trial.self_checking()):
        parser.error(f"the bundle has no program named {min(unknown)!r}")
    trial.run_all()
    print(f"\n{trial.summary()}")
    if options.json:
        options.json.write_text(trial.to_json())
    sys.exit(1 if trial.failures else 0)


if __name__ == "__main__":
    main()
