"""Enzyme as a function from LLVM 22 IR to LLVM 22 IR, by way of its makers' Python wheel."""

import re
import struct
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from .process import Deadline, Failure, excerpt, run

VERSION = "0.0.16"

# Enzyme does best on IR from before these passes, which is where its clang plugin runs.
INPUT_FLAGS = ["-fno-vectorize", "-fno-slp-vectorize", "-fno-unroll-loops"]

WORKER = Path(__file__).with_name("enzyme_worker.py")

# The wheel keeps only what one function of this signature reaches.
ROOT = "bench_root"
ROOT_IR = f"""
define void @{ROOT}(ptr %out, ptr %in) {{
  store volatile ptr @main, ptr %out
  ret void
}}
"""


def float_as_double(bits: bytes) -> str:
    (value,) = struct.unpack(">f", bits)
    return "0x" + struct.pack(">d", value).hex().upper()


def exact_floats(span: re.Match[str]) -> str:
    """LLVM 22 takes a decimal for a `float` only if it needs no rounding."""
    decimal = r"(?<=[ (])-?\d+\.\d+(?:e[+-]\d+)?"
    return re.sub(decimal, lambda d: float_as_double(struct.pack(">f", float(d[0]))), span[0])


# The wheel embeds an LLVM newer than 22, so IR is respelled on its way in and on its way out.
Respellings = list[tuple[str, str | Callable[[re.Match[str]], str]]]

TO_WHEEL: Respellings = [
    # The wheel marks derivatives alwaysinline, which is invalid beside these two.
    (r"\b(?:noinline|optnone) ", '"inlinable" '),
    # Its alias-scope domains need a flag before their name.
    (r'(?m)^(!\d+) = distinct !\{\1, (?=!")', r"\1 = distinct !{\1, i1 false, "),
]

FROM_WHEEL: Respellings = [
    # Under its plugin, loops are unrolled afterwards.
    (r'"llvm\.loop\.unroll\.disable"', '"none"'),
    (r"(?<=[ (])nofree (?=[a-z%@])|\bnofreeobj\b|\bnoipa\b", ""),
    (r"dead_on_return\(\d+\)|denormal_fpenv\([^)]*\)", ""),
    (r", target_mem: \w+|target_mem: \w+, ", ""),
    (r"\bf0x([0-9A-F]{20})\b", r"0xK\1"),
    (r"\bf0x([0-9A-F]{16})\b", r"0x\1"),
    (r"\bf0x([0-9A-F]{8})\b", lambda match: float_as_double(bytes.fromhex(match[1]))),
    # A literal's type is the last one named before it on its line.
    (r'\bfloat\b(?:(?!\b(?:double|x86_fp80)\b)[^\n"])*', exact_floats),
    (r"(?<=[ (])\+inf\b", "0x7FF0000000000000"),
    (r"(?<=[ (])-inf\b", "0xFFF0000000000000"),
    (r"(?<=[ (])[+-]qnan\b", "0x7FF8000000000000"),
    (r"(?m)^(!\d+) = distinct !\{\1, i1 (?:false|true)", r"\1 = distinct !{\1"),
    (r"(?m)^define internal (?=[^@\n]*@main\()", "define "),
]


def respell(ir: str, respellings: Respellings) -> str:
    for pattern, spelling in respellings:
        ir = re.sub(pattern, spelling, ir)
    return ir


def install(parent: Path) -> Path:
    """Returns the wheel's folder under `parent`. An interrupted download leaves none behind."""
    wheel = parent / f"enzyme-ad-{VERSION}-{sys.implementation.cache_tag}"
    if not wheel.exists():
        print(f"installing enzyme-ad {VERSION} into {wheel}", file=sys.stderr)
        with tempfile.TemporaryDirectory(dir=parent) as scratch:
            staged = Path(scratch, "wheel")
            options = ["--no-deps", "--only-binary=:all:", f"--target={staged}"]
            try:
                run([sys.executable, "-m", "pip", "install", *options, f"enzyme-ad=={VERSION}"])
            except Failure as failure:
                remedy = "Its wheel needs Python 3.11 with pip; `--tool llgrad` runs without it."
                raise Failure(f"cannot install Enzyme: {failure}\n{remedy}") from failure
            staged.rename(wheel)
    return wheel


def differentiate(wheel: Path, ir: str, deadline: Deadline) -> str:
    """Resolves every request in a whole program."""
    ir = respell(ir, TO_WHEEL) + ROOT_IR
    with tempfile.NamedTemporaryFile(suffix=".ll") as output:
        diagnostics = deadline.run([sys.executable, WORKER, wheel, ROOT, output.name], ir).stderr
        # Enzyme can report an error and still exit with success.
        if re.search(r"(?m)^error: ", diagnostics):
            raise Failure(excerpt(diagnostics))
        return respell(Path(output.name).read_text(), FROM_WHEEL)
