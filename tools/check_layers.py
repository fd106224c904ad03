"""Checks the structure of src/: the order of its layers, and that no struct tag has two meanings.

A layer includes only itself and those before it, and cli/ and mpi/ include none.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

LAYERS = [
    "base",
    "data",
    "io",
    "fold",
    "result",
    "ir",
    "opt",
    "front/c",
    "interp",
    "schedule",
    "lower",
    "emit",
    "device",
    "codec",
    "format",
    "source",
    "front/formula",
    "front/import",
    "sink",
    "cost",
    "plan",
    "exec",
    "cluster",
    "integrate",
    "report",
    "api",
    "array",
]
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')
TAG = re.compile(r"\b(?:struct|union|enum) (wf_\w+) \{")
# Only their own folders include these.
PRIVATE = {"exec/runner.h", "exec/stream.h", "plan/slots.h"}
# Each file in these is part of a program for one device, and not of the library.
DEVICE_CODE = {"prelude", "code"}


def layer_of(path: str) -> int | None:
    return next((i for i, name in enumerate(LAYERS) if path.startswith(name + "/")), None)


def matches(pattern: re.Pattern[str], path: Path) -> Iterator[tuple[str, str]]:
    """Yields the place of each match in a file, and what its group holds."""
    for number, line in enumerate(path.read_text().splitlines(), 1):
        if match := pattern.search(line):
            yield f"{path}:{number}", match[1]


def breaches(root: Path) -> Iterator[str]:
    for folder in "cli", "mpi", "include", "src":
        for path in sorted((root / folder).rglob("*.[ch]")):
            own = layer_of(str(path.relative_to(root / folder))) if folder == "src" else -1
            if own is None:
                yield f"{path.parent}: is not among the layers"
                continue
            name = LAYERS[own] if own >= 0 else folder
            for place, target in matches(INCLUDE, path):
                other = layer_of(target)
                foreign = target in PRIVATE and other != own
                if foreign or ".." in target.split("/") or (other is not None and other > own):
                    yield f"{place}: {name}/ may not include {target}"


def repeated_tags(root: Path) -> Iterator[str]:
    first: dict[str, str] = {}
    for path in sorted((root / "src").rglob("*.[ch]")):
        if path.parent.name not in DEVICE_CODE:
            for place, tag in matches(TAG, path):
                if first.setdefault(tag, place) != place:
                    yield f"{place}: {tag} is already defined at {first[tag]}"


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parent.parent
    found = [*breaches(root), *repeated_tags(root)]
    for breach in found:
        print(breach, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
