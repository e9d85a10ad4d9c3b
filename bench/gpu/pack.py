"""Builds the bundle: all that a machine with a GPU needs to check and time llgrad's gradients."""

import argparse
import os
import re
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ..paths import CLANG, REPOSITORY, TARGET, find_llgrad
from ..process import Failure, run
from . import jobs

BUNDLE = TARGET / "gpu-bundle"
MOST_BYTES = 60_000_000
ARCHITECTURE = "sm_90"
# The host's processor is not known in advance.
FLAGS = ["-O3", "-march=x86-64-v3", "-fno-math-errno", f"-arch={ARCHITECTURE}", "-lineinfo"]
# llgrad tells a program where the builder's cuRAND is, and this is the usual place elsewhere.
LIBRARIES = "-Wl,-rpath,/usr/local/cuda/lib64"
FOLDERS = {"workloads": "bench/gpu/programs", "tests": "tests/e2e/cuda"}
KERNELS = {"cuda": "examples/swish.cu", "rust": "examples/swish_kernel.rs"}
SCRIPT = """\
#!/bin/sh
# Runs every check and timing; see --help.
here=$(dirname "$0")
PYTHONPATH="$here${{PYTHONPATH:+:$PYTHONPATH}}" exec python3 -B -P -m bench.gpu.trial {flags} "$@"
"""


def directives(source: Path, name: str) -> list[str]:
    """As tests/e2e.rs reads them."""
    return re.findall(rf"^// {name}:(.*)", source.read_text(), re.MULTILINE)


def choose_programs(names: list[str]) -> dict[Path, Path]:
    """The source of each executable. Tests that must fail are left out."""
    programs = {
        BUNDLE / folder / source.stem: source
        for folder, origin in FOLDERS.items()
        for source in sorted((REPOSITORY / origin).glob("*.cu"))
        if not directives(source, "(?:error|stops)")
    }
    known = [executable.name for executable in programs]
    if unknown := set(names) - set(known):
        raise Failure(f"no program is named {min(unknown)!r}; there are {', '.join(known)}")
    return {path: source for path, source in programs.items() if not names or path.name in names}


def build_programs(llgrad: Path, programs: dict[Path, Path], emulate: bool) -> None:
    def build(executable: Path, source: Path) -> str:
        flags = [*FLAGS, LIBRARIES, *" ".join(directives(source, "flags")).split()]
        if emulate:
            flags.append("-fllgrad-emulate")
        executable.parent.mkdir(exist_ok=True)
        run([llgrad, "c++", source, *flags, "-o", executable])
        return executable.name

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for name in pool.map(build, programs, programs.values()):
            print(f"built {name}", file=sys.stderr)


def build_jobs(llgrad: Path, emulate: bool) -> None:
    print("building the runner", file=sys.stderr)
    cargo = ["cargo", "build", "--locked", "-p", "llgrad-launcher", "--example", "launch"]
    run([*cargo, "--manifest-path", REPOSITORY / "Cargo.toml", "--target-dir", TARGET])
    shutil.copy(TARGET / "debug/examples/launch", BUNDLE)
    shutil.copy(REPOSITORY / "examples/swish_cupy.py", BUNDLE)
    for language, source in KERNELS.items():
        folder = BUNDLE / "jobs" / language
        folder.mkdir(parents=True)
        options = ["--reverse", "swish", "--arch", ARCHITECTURE]
        run([llgrad, "ptx", REPOSITORY / source, *options, "-o", folder / "swish.ptx"])
        jobs.write(folder)
    if emulate:
        mock = REPOSITORY / "launcher/tests/mock_driver.c"
        run([CLANG, "-xc", "-shared", "-fPIC", mock, "-o", BUNDLE / "libcuda.so.1"])


def copy_scripts(emulate: bool) -> None:
    others = shutil.ignore_patterns("programs", "__pycache__")
    shutil.copytree(REPOSITORY / "bench", BUNDLE / "bench", ignore=others)
    (BUNDLE / "run").write_text(SCRIPT.format(flags="--emulated" if emulate else ""))
    (BUNDLE / "run").chmod(0o755)


def pack(names: list[str], emulate: bool) -> None:
    programs, llgrad = choose_programs(names), find_llgrad()
    shutil.rmtree(BUNDLE, ignore_errors=True)
    BUNDLE.mkdir(parents=True)
    build_programs(llgrad, programs, emulate)
    build_jobs(llgrad, emulate)
    copy_scripts(emulate)
    archive = Path(shutil.make_archive(str(BUNDLE), "gztar", TARGET, BUNDLE.name))
    size = archive.stat().st_size
    print(f"{archive}: {size / 1e6:.1f} MB")
    if size >= MOST_BYTES:
        raise Failure(f"the bundle must be under {MOST_BYTES / 1e6:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="scripts/gpu-bundle",
        description="Pack the GPU checks and timings as target/gpu-bundle.tar.gz.",
        epilog="Set LLGRAD to use that binary and skip `cargo build --release`.",
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="only these workloads and tests")
    add("--emulate", action="store_true", help="pack emulated programs, to try it without a GPU")
    options = parser.parse_args()
    try:
        pack(options.names, options.emulate)
    except Failure as failure:
        sys.exit(f"gpu-bundle: {failure}")


if __name__ == "__main__":
    main()
