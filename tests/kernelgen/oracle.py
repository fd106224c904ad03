"""Runs a plain kernel as the C program that it also is."""

import subprocess
from pathlib import Path

from .kernel import PLAIN_EVENTS, Kernel
from .tree import indented

HEADERS = ["assert.h", "inttypes.h", "math.h", "stdbool.h", "stdio.h"]
MAIN = f"""
int main(void) {{
for (uint64_t i = 0; i < {PLAIN_EVENTS}; i++) printf("%" PRIu64 "\\n", simulate(i));
}}
"""
# The sanitizer proves that the program has a meaning. -frounding-math stops gcc from rewriting
# 0.0 - (double)n as a negation, which gives -0. By Fortran's rules it divides by Smith's method.
FLAGS = [
    "-std=c11",
    "-w",
    "-fwrapv",
    "-ffp-contract=off",
    "-frounding-math",
    "-fno-builtin",
    "-fcx-fortran-rules",
    "-fsanitize=undefined,float-cast-overflow",
    "-fsanitize-undefined-trap-on-error",
]


class NotPlainError(Exception):
    """The kernel is not valid C, or its behaviour there is undefined."""


def sum_of_hashes(kernel: Kernel, folder: Path) -> int:
    source, program = folder / f"{kernel.name}.c", folder / kernel.name
    includes = "".join(f"#include <{header}>\n" for header in HEADERS)
    source.write_text(indented(f"{includes}{kernel.tree}{MAIN}"))
    for command in (["gcc", *FLAGS, str(source), "-o", str(program), "-lm"], [str(program)]):
        done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=120)
        if done.returncode:
            raise NotPlainError(f"{command[0]} ended with {done.returncode}\n{done.stderr}")
    return sum(map(int, done.stdout.split()))
