"""A table's values, kept ready from one run to the next."""

from __future__ import annotations

import copy
import weakref
from collections.abc import Hashable, Mapping
from typing import Any

from . import _pool
from .errors import UsageError


class Table:
    """A copy of an array, a Grid or a histogram, to give in `tables`. It never changes, so only a
    kernel's first run with it converts it, hashes it and takes it to the devices."""

    def __init__(self, values: Any) -> None:
        if isinstance(values, str) or hasattr(values, "__fspath__"):
            raise UsageError("a Table takes values; to read a file only once, use Kernel.bind")
        self._values: Any = values._values if isinstance(values, Table) else copy.deepcopy(values)
        self._token = object()
        weakref.finalize(self, _pool.drop_all_with, self._token)

    def __reduce__(self) -> tuple[type[Table], tuple[Any]]:
        return Table, (self._values,)


def tokens_of(tables: Mapping[str, Any] | None) -> tuple[Hashable, ...]:
    """What tells a job that has kept these tables from others; empty if none of them is a Table."""
    if not tables or not any(isinstance(table, Table) for table in tables.values()):
        return ()
    tokens = (table._token if isinstance(table, Table) else None for table in tables.values())
    return (*tables, *tokens)
