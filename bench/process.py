"""Runs other programs, and turns each way that one can fail into a `Failure`."""

import signal
import subprocess
from pathlib import Path

Command = list[str | Path]

TIME_LIMIT_SECONDS = 600


class Failure(Exception):
    """A build, a run or a check that failed, with a message for the user."""


def run(command: Command, stdin: str = "") -> subprocess.CompletedProcess[str]:
    name = Path(command[0]).name
    try:
        done = subprocess.run(
            command,
            input=stdin,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=TIME_LIMIT_SECONDS,
            check=False,
        )
    except OSError as error:
        raise Failure(f"cannot run {command[0]}: {error.strerror}") from error
    except subprocess.TimeoutExpired as error:
        raise Failure(f"{name} took over {TIME_LIMIT_SECONDS} s") from error
    if code := done.returncode:
        ending = f"exit status {code}" if code > 0 else signal.strsignal(-code)
        raise Failure(f"{name}: {ending}\n{excerpt(done.stderr)}".strip())
    return done


def excerpt(diagnostics: str) -> str:
    """The lines that name an error, or else the last few: a compiler may dump a whole module."""
    lines = diagnostics.splitlines()
    errors = [line for line in lines if "error:" in line.lower()]
    return "\n".join(line[:300] for line in errors[:5] or lines[-5:])
