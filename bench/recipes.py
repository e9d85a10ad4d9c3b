"""The commands with which each tool builds a program, under the same flags."""

import shlex
import tempfile
from pathlib import Path
from typing import assert_never

from . import enzyme
from .catalogue import Program
from .paths import CLANG, OUTPUT, PROGRAMS, REPOSITORY, find_llgrad
from .process import Command, Deadline, run
from .variant import Tool, Variant

# Has clang write IR that nothing has optimised.
AS_WRITTEN = ("-Xclang", "-disable-llvm-passes", "-c", "-emit-llvm")
API = OUTPUT / "api" / "release"


class Recipes:
    def __init__(self, tools: list[Tool]) -> None:
        """Sets the tools up now, so that no compile time includes it."""
        if any(tool.uses_llgrad for tool in tools):
            self.llgrad = find_llgrad()
            self.plugin = run([self.llgrad, "config", "--plugin"]).stdout.strip()
            self.cflags = shlex.split(run([self.llgrad, "config", "--cflags"]).stdout)
        if Tool.RUST in tools:
            cargo: Command = [self.llgrad.with_name("cargo-llgrad"), "llgrad", "build", "--release"]
            manifest = REPOSITORY / "api" / "rust" / "Cargo.toml"
            run([*cargo, "--manifest-path", manifest, "--target-dir", API.parent])
        if Tool.ENZYME in tools:
            self.wheel = enzyme.install(OUTPUT)

    def compile(
        self, program: Program, tool: Tool, variant: Variant, executable: Path, deadline: Deadline
    ) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            self.compile_in(Path(scratch), program, tool, variant, executable, deadline)

    def compile_in(
        self,
        scratch: Path,
        program: Program,
        tool: Tool,
        variant: Variant,
        executable: Path,
        deadline: Deadline,
    ) -> None:
        run, bitcode, twin = deadline.run, scratch / "input.bc", scratch / "twin.a"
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
            case Tool.PLUGIN:
                run([CLANG, f"-fpass-plugin={self.plugin}", *source, *output])
            case Tool.CFLAGS:
                run([CLANG, *self.cflags, *source, *output])
            case Tool.OPT:
                run([CLANG, *source, *AS_WRITTEN, "-o", bitcode])
                plugin = f"-load-pass-plugin={self.plugin}"
                run(["opt-22", plugin, "-passes=llgrad", bitcode, "-o", bitcode])
                run([CLANG, *variant.flags, bitcode, *output])
            case Tool.LLD:
                # Under other names, the requests wait for the link as if they needed other files.
                hidden = [f"-D__enzyme_{name}=__hidden_{name}" for name in ("autodiff", "fwddiff")]
                flags = [flag for flag in self.cflags if flag != "-ffat-lto-objects"]
                run([CLANG, *flags, *source, *hidden, "-c", "-o", bitcode])
                ir = run(["opt-22", "-S", bitcode]).stdout.replace("__hidden_", "__enzyme_")
                run(["llvm-as-22", "-o", scratch / "input.o"], ir)
                run([CLANG, *self.cflags, *variant.flags, scratch / "input.o", *output])
            case Tool.RUST_PRIMAL:
                run([*rustc(program, variant, kind), "-Clto=fat", "-Ccodegen-units=1", "-o", twin])
                run([CLANG, "-DBENCH_RUST", *source, twin, *output])
            case Tool.RUST:
                api = [f"--extern=llgrad_api={API}/libllgrad_api.rlib", f"-L{API}/deps"]
                run(
                    [
                        self.llgrad,
                        *rustc(program, variant, kind),
                        *api,
                        "-Cllvm-args=-llgrad",
                        "-o",
                        twin,
                    ]
                )
                run([CLANG, "-DBENCH_RUST", *source, twin, *output])
            case _:
                assert_never(tool)


def rustc(program: Program, variant: Variant, kind: str) -> Command:
    """A release build, for the processor that clang's flags name."""
    cpu = [f.replace("-march", "-Ctarget-cpu") for f in variant.flags if f.startswith("-march=")]
    choices = [f'--cfg=real="{variant.precision}"', f'--cfg=kind="{kind}"']
    release = ["--edition=2024", "--crate-type=staticlib", "-Copt-level=3"]
    return ["rustc", *release, *cpu, *choices, program.rust_twin]
