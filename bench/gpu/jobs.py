"""The bundle's job for the cust runner: the gradient of swish, checked against its closed form."""

import json
import math
from array import array
from pathlib import Path

from ..process import Failure

COUNT, BLOCK, BETA = 1000, 128, 1.5
POINTS = array("f", (6 * i / COUNT - 3 for i in range(COUNT)))
SEEDS = array("f", (2 + math.sin(i) for i in range(COUNT)))


def write(folder: Path) -> None:
    (folder / "x.bin").write_bytes(POINTS.tobytes())
    (folder / "seeds.bin").write_bytes(SEEDS.tobytes())
    job = {
        "kernel": "swish_reverse",
        "grid": [math.ceil(COUNT / BLOCK), 1, 1],
        "block": [BLOCK, 1, 1],
        "repeats": 10,
        "arguments": [
            {"buffer": {"input": "x.bin"}},
            {"buffer": {"zeros": 4 * COUNT, "output": "dx.bin"}},
            {"buffer": {"zeros": 4 * COUNT, "output": "y.bin"}},
            {"buffer": {"input": "seeds.bin"}},
            {"f32": BETA},
            {"i32": COUNT},
            {"buffer": {"zeros": 4, "output": "dbeta.bin"}},
        ],
    }
    (folder / "job.json").write_text(json.dumps(job))


def verify(folder: Path) -> None:
    y, dx, dbeta = [], [], 0.0
    for x, seed in zip(POINTS, SEEDS, strict=True):
        s = 1 / (1 + math.exp(-BETA * x))
        y.append(x * s)
        dx.append(seed * (s + BETA * x * s * (1 - s)))
        dbeta += seed * x * x * s * (1 - s)
    for name, want in {"y": y, "dx": dx, "dbeta": [dbeta]}.items():
        got = array("f", (folder / f"{name}.bin").read_bytes())
        if not math.dist(got, want) <= 1e-4 * math.hypot(*want):
            raise Failure(f"{name} differs from its closed form")
