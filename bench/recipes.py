"""The commands with which each tool builds a program, under the same flags."""

import tempfile
from pathlib import Path
from typing import assert_never

from . import enzyme
from .catalogue import Program
from .paths import CLANG, OUTPUT, PROGRAMS, find_llgrad
from .process import Command, Deadline
from .variant import Tool, Variant

# The flags that docs/cli.md gives for rustc.
RUST_FLAGS = ("-Cno-vectorize-loops", "-Cno-vectorize-slp", "-Cllvm-args=-unroll-runtime=false")
# Generates code for IR that is optimised already.
GENERATE = ("-O2", "-Xclang", "-disable-llvm-passes")


class Recipes:
    def __init__(self, tools: list[Tool]) -> None:
        """Sets the tools up now, so that no compile time includes it."""
        if any(tool.uses_llgrad for tool in tools):
            self.llgrad = find_llgrad()
        if Tool.ENZYME in tools:
            self.wheel = enzyme.install(OUTPUT)

    def compile(
        self, program: Program, tool: Tool, variant: Variant, executable: Path, deadline: Deadline
    ) -> None:
        run = deadline.run
        kind = variant.kind if tool.differentiates else "none"
        macros = [f"-DBENCH_KIND={kind}", f"-DBENCH_REAL={variant.precision}"]
        source: Command = [*variant.flags, *macros, f"-I{PROGRAMS}", program.source]
        output: Command = ["-o", executable]
        match tool:
            case Tool.PRIMAL:
                run([CLANG, *source, *output])
            case Tool.LLGRAD:
                run([self.llgrad, "c++", *source, *output])
            case Tool.SAVE_ALL:
                run([self.llgrad, "c++", "-fllgrad-save-everything", *source, *output])
            case Tool.ENZYME:
                ir = run([CLANG, *source, *enzyme.INPUT_FLAGS, "-S", "-emit-llvm", "-o-"]).stdout
                ir = enzyme.differentiate(self.wheel, ir, deadline)
                run([CLANG, *variant.flags, "-w", "-xir", "-", *output], ir)
            case Tool.RUST_PRIMAL:
                with tempfile.TemporaryDirectory() as scratch:
                    twin = Path(scratch, "twin.a")
                    run([*rustc(program, variant), "-o", twin])
                    run([CLANG, "-DBENCH_RUST", *source, twin, *output])
            case Tool.RUST:
                with tempfile.TemporaryDirectory() as scratch:
                    twin, whole = Path(scratch, "twin.bc"), Path(scratch, "whole.bc")
                    emit = f"--emit=link,llvm-bc={twin}"  # Without `link` there is no LTO.
                    run([*rustc(program, variant), *RUST_FLAGS, emit, "--out-dir", scratch])
                    run([CLANG, "-DBENCH_RUST", *source, "-c", "-emit-llvm", "-o", whole])
                    run(["llvm-link-22", whole, "--only-needed", twin, "-o", whole])
                    run([self.llgrad, "opt", whole, "-o", whole])
                    run([CLANG, *variant.flags, *GENERATE, whole, *output])
            case _:
                assert_never(tool)


def rustc(program: Program, variant: Variant) -> Command:
    """A release build with fat LTO, for the processor that clang's flags name."""
    cpu = [f.replace("-march", "-Ctarget-cpu") for f in variant.flags if f.startswith("-march=")]
    release = ["--edition=2024", "--crate-type=staticlib", "-Copt-level=3", "-Clto=fat"]
    precision = f'--cfg=real="{variant.precision}"'
    return ["rustc", *release, "-Ccodegen-units=1", *cpu, precision, program.rust_twin]
