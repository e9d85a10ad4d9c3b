"""Runs other programs, and turns each way that one can fail into a `Failure`."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path
from subprocess import PIPE

Command = list[str | Path]

TIME_LIMIT_SECONDS = 600


class Failure(Exception):
    """A build, a run or a check that failed, with a message for the user."""


class Overtime(Failure):
    """A program that was stopped at its time limit."""


def run(
    command: Command, stdin: str = "", seconds: float = TIME_LIMIT_SECONDS
) -> subprocess.CompletedProcess[str]:
    name = Path(command[0]).name
    try:
        # In a group of its own, so that a compiler can be stopped along with its children.
        process = subprocess.Popen(
            command, stdin=PIPE, stdout=PIPE, stderr=PIPE, errors="replace", process_group=0
        )
    except OSError as error:
        raise Failure(f"cannot run {command[0]}: {error.strerror}") from error
    with process:
        try:
            stdout, stderr = process.communicate(stdin, seconds)
        except subprocess.TimeoutExpired as error:
            raise Overtime(f"{name} took over {seconds:.0f} s") from error
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
    if code := process.returncode:
        ending = f"exit status {code}" if code > 0 else signal.strsignal(-code)
        raise Failure(f"{name}: {ending}\n{excerpt(stderr)}".strip())
    return subprocess.CompletedProcess(command, code, stdout, stderr)


def query(command: Command) -> dict[str, float]:
    """Runs a program that prints a JSON object of numbers."""
    output = run(command).stdout
    try:
        figures: dict[str, float] = json.loads(output)
    except json.JSONDecodeError as error:
        raise Failure(f"expected JSON, not {output[:200]!r}") from error
    return figures


class Deadline:
    """One time limit for several commands."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.start = time.perf_counter()

    def elapsed(self) -> float:
        return time.perf_counter() - self.start

    def run(self, command: Command, stdin: str = "") -> subprocess.CompletedProcess[str]:
        try:
            return run(command, stdin, self.seconds - self.elapsed())
        except Overtime as error:
            name = Path(command[0]).name
            raise Overtime(f"stopped in {name} at the limit of {self.seconds:g} s") from error


def excerpt(diagnostics: str) -> str:
    """The lines that name an error, or else the last few: a compiler may dump a whole module."""
    lines = diagnostics.splitlines()
    errors = [line for line in lines if "error:" in line.lower()]
    return "\n".join(line[:300] for line in errors[:5] or lines[-5:])
