"""Runs one kernel after another through the Python package, and keeps the device open meanwhile.

Each line of its input is a request in JSON, and each line of its output the answer.
"""

import argparse
import json
import os
import sys
import warnings
from typing import Any

import warpfold
from warpfold import _pool

PARSER = argparse.ArgumentParser("warpfold run")
PARSER.add_argument("files", nargs="+")
for flag in ("-n", "--events", "--seed", "--max-steps", "--device", "--threads", "--schedule"):
    PARSER.add_argument(flag)
for flag in ("--tree", "--sampler", "--rtol", "--unweight"):
    PARSER.add_argument(flag)
for flag in ("--set", "--table", "--rows"):
    PARSER.add_argument(flag, action="append", default=[])


def number(text: str | None) -> int | None:
    base, _, power = (text or "").partition("^")
    return int(base) ** int(power or 1) if text else None


def run(words: list[str]) -> dict[str, Any]:
    """Does what `warpfold run` or `integrate` would do with these words."""
    given = PARSER.parse_args(words)
    path, *files = given.files
    counts = {name: number(getattr(given, name)) for name in ("n", "seed", "max_steps", "threads")}
    options: dict[str, Any] = {"device": given.device, "schedule": given.schedule, **counts}
    options["events"] = given.events and tuple(map(int, given.events.split(":")))
    options["params"] = dict(pair.split("=", 1) for pair in given.set)
    options["tables"] = dict(pair.split("=", 1) for pair in given.table)
    options["rows"] = dict(pair.split("=", 1) for pair in given.rows)
    kernel = warpfold.Kernel.from_file(path)
    if given.sampler:
        options |= {"rtol": float(given.rtol or 0), "unweight": number(given.unweight)}
        result = kernel.integrate(sampler=given.sampler, **options)
    else:
        result = kernel.run(files or None, tree=given.tree, **options)
    hashes = result.to_dict()["outputs"]["hashes"]
    return {
        "digest": result.digest,
        "outputs": {"hashes": hashes},
        "run": {"devices": result.devices},
    }


def answer(request: dict[str, Any]) -> tuple[int, str]:
    """The exit status that the command would have, and what it would print."""
    os.environ["WARPFOLD_CC"] = request["compiler"]
    command, *words = request["words"]
    try:
        if command == "emit":
            return 0, warpfold.Kernel.from_file(words[0]).emit(stage="ir")
        return 0, json.dumps(run([word for word in words if word != "--json"]))
    except (warpfold.CompileError, warpfold.UsageError) as error:
        return 2, str(error)
    except warpfold.Error as error:
        return 1, str(error)


def main() -> None:
    warnings.simplefilter("ignore", warpfold.RunWarning)
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # drivers print there
    for line in sys.stdin:
        status, text = answer(json.loads(line))
        for key in list(_pool.idle)[1:]:  # one idle job keeps the driver awake
            del _pool.idle[key]
        print(json.dumps([status, text, sum(os.times()[:4])]), file=answers, flush=True)


if __name__ == "__main__":
    main()
