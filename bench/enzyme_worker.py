"""Differentiates the IR on standard input with Enzyme's wheel: WHEEL_FOLDER ROOT_FUNCTION OUTPUT.

A script with a process of its own, because Enzyme aborts on some inputs. It loads the wheel's
native module alone, because the package around it imports JAX.
"""

import sys
from pathlib import Path


def main() -> None:
    wheel, root, output = sys.argv[1:]
    sys.path.insert(0, str(Path(wheel, "enzyme_ad", "jax")))
    enzyme = __import__("enzyme_call")
    shapes = [("double", [1])]
    language = enzyme.Language.LLVM
    ir = sys.stdin.read()
    enzyme.compile_to_llvm(output, ir, root, shapes, shapes, ("-O3",), language, False, "")


if __name__ == "__main__":
    main()
