"""Launches a gradient with CuPy, in the order of parameters that its description gives.

    llgrad ptx examples/swish.cu --reverse swish -o swish.ptx
    python examples/swish_cupy.py swish.ptx

It has run only against a mock of CuPy, and not on a GPU.
"""

import json
import math
import sys
from pathlib import Path

import cupy  # type: ignore[import-not-found]

BLOCK = 128


def main(ptx: Path) -> None:
    description = json.loads(ptx.with_suffix(".json").read_bytes())
    kernel = next(k for k in description["kernels"] if k["name"] == "swish_reverse")

    x = cupy.array([-1, 0, 1, 2], dtype=cupy.float32)
    # The shadow of the output holds the seed, so this is the gradient of the sum of `y`.
    arguments = {
        ("x", "primal"): x,
        ("x", "shadow"): cupy.zeros_like(x),
        ("y", "primal"): cupy.zeros_like(x),
        ("y", "shadow"): cupy.ones_like(x),
        ("beta", "primal"): cupy.float32(1.5),
        ("beta", "adjoint"): cupy.array([0], dtype=cupy.float32),
        ("n", "primal"): cupy.int32(len(x)),
    }
    ordered = tuple(arguments[p["name"], p["role"]] for p in kernel["parameters"])

    function = cupy.RawModule(path=str(ptx)).get_function(kernel["name"])
    function((math.ceil(len(x) / BLOCK),), (BLOCK,), ordered)
    print("d/d x =", arguments["x", "shadow"])
    print("d/d beta =", arguments["beta", "adjoint"])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: swish_cupy.py FILE.ptx")
    main(Path(sys.argv[1]))
