"""Checks the derivatives that executables write. programs/harness/check.h has the file's layout."""

import math
from array import array
from dataclasses import dataclass
from pathlib import Path

from .process import Failure, query
from .variant import Precision, Tool


@dataclass(frozen=True)
class Tolerance:
    differences: float
    agreement: float


# Sums of a million terms that cancel differ by 1e-9 in double when they are added in another order.
TOLERANCES = {Precision.DOUBLE: Tolerance(1e-5, 1e-7), Precision.FLOAT: Tolerance(1e-2, 1e-2)}

# In float, adding up a million terms loses 1e-3. That lands on the maximum's entry of the gradient,
# whose whole norm is about as large. The same executable is still checked on the small input.
UNCHECKED = {("logsumexp", "large", Precision.FLOAT)}


def check_differences(primal: Path, file: Path, size: str, precision: Precision) -> None:
    """`primal` is built in double, whatever the derivative's precision."""
    tolerance = TOLERANCES[precision].differences
    error = query([primal, "check", size, str(tolerance), file])["error"]
    if error > tolerance:
        raise Failure(f"{size} result is off finite differences by {error:.2g} of its norm")


def check_agreement(ours: Path, theirs: Path, peer: Tool, size: str, precision: Precision) -> None:
    """Entry by entry. An entry below the root mean square is held to that scale, not its own."""
    tolerance = TOLERANCES[precision].agreement
    _, our_result, *our_gradient = array("d", ours.read_bytes())
    _, their_result, *their_gradient = array("d", theirs.read_bytes())
    if not math.isclose(our_result, their_result, rel_tol=tolerance):
        raise Failure(f"{size} result is {our_result!r}, and {peer} gives {their_result!r}")
    floor = tolerance * math.hypot(*their_gradient) / math.sqrt(len(their_gradient) or 1)
    for index, (our, their) in enumerate(zip(our_gradient, their_gradient, strict=True)):
        if not math.isclose(our, their, rel_tol=tolerance, abs_tol=floor):
            raise Failure(f"{size} gradient[{index}] is {our!r}, and {peer} gives {their!r}")
