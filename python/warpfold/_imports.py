"""The files of corrections and models, which are part of a kernel's code."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Hashable, Mapping
from typing import Any

from .errors import UsageError

KINDS = {"corrections": "--correction", "models": "--model"}
SETTLED = 0.05  # seconds, after which a change to a file is sure to move its time


def _absolute(given: Any) -> str:
    if not isinstance(given, str | os.PathLike):
        raise UsageError(f"a correction or a model is given as FILE or FILE:KEY, not {given!r}")
    text = os.fsdecode(given)
    return text if "://" in text else os.path.join(os.getcwd(), text)


def files_of(options: Mapping[str, Any]) -> dict[str, dict[str, str]]:
    """The two options, as any process can use them."""
    return {
        kind: {name: _absolute(given) for name, given in options[kind].items()}
        for kind in KINDS
        if options.get(kind)
    }


def flags_of(files: Mapping[str, Mapping[str, str]]) -> list[str]:
    return [f"{KINDS[kind]}={name}={path}" for kind in files for name, path in files[kind].items()]


def _stamp(path: str) -> Hashable:
    while path:
        with contextlib.suppress(OSError, ValueError):
            file = os.stat(path)
            if abs(time.time() - file.st_ctime) < SETTLED:
                break
            return file.st_dev, file.st_ino, file.st_size, file.st_mtime_ns, file.st_ctime_ns
        path = path.rpartition(":")[0]
    return object()


def stamps_of(files: Mapping[str, Mapping[str, str]]) -> list[Hashable]:
    """These stay equal only while the files are known not to have changed."""
    return [_stamp(path) for paths in files.values() for path in paths.values()]
