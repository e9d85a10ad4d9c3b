"""Times one workload in one framework, and prints the JSON that the program's own `time` prints."""

import argparse
import io
import json
import subprocess
import time
from collections import defaultdict
from pathlib import Path

from .framework import Array, Arrays, Call, Framework
from .workloads import WORKLOADS

DTYPES = {"f4": "float32", "f8": "float64", "i4": "int32"}
MOST_CALLS, MOST_SECONDS = 50, 0.5


def start(name: str, on_gpu: bool) -> Framework:
    """Imports only the framework that is asked for."""
    if name == "torch":
        from .with_torch import Torch

        return Torch(on_gpu)
    from .with_jax import Jax

    return Jax(on_gpu)


def import_arguments(framework: Framework, program: Path, size: str) -> dict[str, list[Array]]:
    """By role. programs/harness/export.h describes the records."""
    stream = io.BytesIO(subprocess.check_output([program.absolute(), "export", size]))
    arguments = defaultdict(list)
    while line := stream.readline():
        role, kind, count = line.decode().split()
        data = stream.read(int(count) * int(kind[1:]))
        arguments[role].append(framework.load(data, DTYPES[kind]))
    return arguments


def best_seconds(call: Call) -> float:
    """As the programs measure it. The warm-up compiles."""
    call()
    times: list[float] = []
    while len(times) < MOST_CALLS and sum(times) < MOST_SECONDS:
        before = time.perf_counter()
        call()
        times.append(time.perf_counter() - before)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench.gpu.peers", description=__doc__)
    parser.add_argument("framework", choices=["torch", "jax"])
    parser.add_argument("program", type=Path, help="the workload's executable, under its own name")
    parser.add_argument("size", choices=["tiny", "small", "medium", "full"])
    parser.add_argument("--cpu", action="store_true", help="run on the CPU")
    options = parser.parse_args()
    if not (workload := WORKLOADS.get(options.program.name)):
        parser.error(f"the workloads with peers are {', '.join(WORKLOADS)}")

    framework = start(options.framework, on_gpu=not options.cpu)
    arguments = import_arguments(framework, options.program, options.size)
    numbers = [number.item() for number in arguments["number"]]

    def function(*arrays: Array) -> Arrays:
        return workload(framework, *arrays, *numbers)

    primal, gradient = framework.compile(
        function, arguments["input"], arguments["table"], arguments["seed"]
    )
    figures = {
        "primal": best_seconds(primal),
        "gradient": best_seconds(gradient),
        "norms": [float(framework.xp.linalg.norm(adjoint)) for adjoint in gradient()],
    }
    print(json.dumps(figures))


main()
