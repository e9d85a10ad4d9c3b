"""Builds each executable once, within a time limit, and remembers how that went."""

import hashlib
import json
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from . import enzyme, recipes
from .catalogue import Program
from .paths import CLANG, OUTPUT, PROGRAMS
from .process import Deadline, Failure, run
from .variant import Kind, Tool, Variant


@dataclass(frozen=True)
class Build:
    executable: Path
    seconds: float
    failure: str | None

    def code_bytes(self) -> int:
        sections = map(str.split, run(["llvm-size-22", "-A", self.executable]).stdout.splitlines())
        return sum(int(fields[1]) for fields in sections if fields[:1] == [".text"])


class Builder:
    def __init__(self, tools: list[Tool], time_limit: float, reuse_peers: bool) -> None:
        self.recipes = recipes.Recipes(tools)
        self.time_limit = time_limit
        self.reuse_peers = reuse_peers
        self.done: dict[tuple[Program, Tool, Variant], Build] = {}

    def build(self, program: Program, tool: Tool, variant: Variant) -> Build:
        key = program, tool, shared(tool, variant)
        if key not in self.done:
            self.done[key] = self.reuse_or_compile(*key)
        return self.done[key]

    def build_at_once(self, program: Program, tools: list[Tool], variants: list[Variant]) -> None:
        """On every core, which disturbs the compile times."""
        jobs = dict.fromkeys((tool, shared(tool, v)) for v in variants for tool in tools)
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            list(pool.map(lambda job: self.build(program, *job), jobs))

    def reuse_or_compile(self, program: Program, tool: Tool, variant: Variant) -> Build:
        executable = OUTPUT / f"{program.name}-{tool}{variant.suffix}"
        # Holds the outcome, and its name says what the executable was built from.
        stamp = executable.with_suffix(f".{self.fingerprint(program, tool, variant)}")
        if self.reuse_peers and not tool.uses_llgrad and stamp.exists():
            build = Build(executable, *json.loads(stamp.read_text()))
            if build.failure or executable.exists():
                return build
        for stale in [executable, *OUTPUT.glob(f"{executable.name}.*")]:
            stale.unlink(missing_ok=True)
        deadline, failure = Deadline(self.time_limit), None
        try:
            self.recipes.compile(program, tool, variant, executable, deadline)
        except Failure as error:
            failure = str(error)
        build = Build(executable, deadline.elapsed(), failure)
        stamp.write_text(json.dumps([build.seconds, build.failure]))
        return build

    def fingerprint(self, program: Program, tool: Tool, variant: Variant) -> str:
        """Covers the sources, the variant, the compilers, the recipe and the time limit."""
        files = [program.source, *sorted(PROGRAMS.rglob("*.h"))]
        files += [Path(recipes.__file__), Path(enzyme.__file__), enzyme.WORKER]
        compilers = [version(CLANG)]
        if tool in (Tool.RUST_PRIMAL, Tool.RUST):
            files += sorted(PROGRAMS.rglob("*.rs"))
            compilers.append(version("rustc"))
        facts = [[path.read_text() for path in files], variant, compilers, self.time_limit]
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def shared(tool: Tool, variant: Variant) -> Variant:
    """One primal serves every kind."""
    return variant if tool.differentiates else replace(variant, kind=Kind.GRADIENT)


@cache
def version(compiler: str) -> str:
    return run([compiler, "--version"]).stdout
