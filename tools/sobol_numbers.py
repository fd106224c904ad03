"""Writes stdlib/sampler/sobol_numbers.wf from the direction numbers that SciPy ships.

Run it from the root of the project.
"""

from importlib.resources import files
from pathlib import Path

import numpy as np

DIMENSIONS = 256
HEAD = """\
// sobol_numbers.wf: for each dimension after the first, a primitive polynomial and then its first
// direction numbers. tools/sobol_numbers.py writes this file.
//
// The numbers are from the set new-joe-kuo-6.21201 of Stephen Joe and Frances Y. Kuo, "Constructing
// Sobol sequences with better two-dimensional projections", SIAM J. Sci. Comput. 30 (2008) 2635.
"""


def main() -> None:
    with (files("scipy.stats") / "_sobol_direction_numbers.npz").open("rb") as file:
        data = dict(np.load(file))
    rows = [
        [int(polynomial), *map(int, first[: int(polynomial).bit_length() - 1])]
        for polynomial, first in zip(data["poly"][1:DIMENSIONS], data["vinit"][1:], strict=False)
    ]
    body = "".join("    {" + ", ".join(map(str, row)) + "},\n" for row in rows)
    shape = f"[{len(rows)}][{len(rows[-1])}]"
    text = f"{HEAD}static const int sobol_numbers{shape} = {{\n{body}}};\n"
    Path("stdlib/sampler/sobol_numbers.wf").write_text(text)


if __name__ == "__main__":
    main()
