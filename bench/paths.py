"""Where the benchmark's sources, outputs and compilers are."""

import os
import sys
from pathlib import Path

from .process import run

REPOSITORY = Path(__file__).resolve().parent.parent
PROGRAMS = REPOSITORY / "bench" / "programs"
TARGET = REPOSITORY / "target"
OUTPUT = TARGET / "bench"
CLANG = "clang++-22"


def find_llgrad() -> Path:
    if override := os.environ.get("LLGRAD"):
        return Path(override)
    print("building llgrad", file=sys.stderr)
    manifest = REPOSITORY / "Cargo.toml"
    run(["cargo", "build", "--release", "--manifest-path", manifest, "--target-dir", TARGET])
    return TARGET / "release" / "llgrad"
