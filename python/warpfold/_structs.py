"""Takes the values of structs apart, into one for each member."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from ._host import columns_of_frame, library_of
from .errors import UsageError


def _by_name(value: Any) -> Mapping[str, Any] | None:
    """The members of one record, or the columns of many. None if it has no names."""
    if isinstance(value, Mapping):
        return value
    if names := getattr(value, "_fields", None) or getattr(value, "__dataclass_fields__", None):
        return {name: getattr(value, name) for name in names}
    if isinstance(value, list | tuple):
        first = _by_name(value[0]) if value else None
        if first is None:
            return None
        records = [_by_name(item) or {} for item in value]
        if any(record.keys() != first.keys() for record in records):
            raise UsageError(f"each struct must have the members of the first: {', '.join(first)}")
        return {name: [record[name] for record in records] for name in first}
    if (columns := columns_of_frame(value)) is not None:
        return dict(zip(getattr(value, "column_names", value.columns), columns, strict=True))
    if str(getattr(value, "type", getattr(value, "dtype", ""))).startswith(("struct<", "Struct(")):
        return _by_name(value.to_list() if library_of(value) == "polars" else value.to_pylist())
    if library_of(value) == "awkward":
        names = value.fields
    else:
        names = getattr(getattr(value, "dtype", None), "names", None)
    return {name: value[name] for name in names} if names else None


def members_of(declared: Collection[str], name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Goes down to the declared names, such as "cuts.pt". Any other name keeps its value whole."""
    prefix = name and f"{name}."
    is_struct = name not in declared and any(other.startswith(prefix) for other in declared)
    if not is_struct or (members := _by_name(value)) is None:
        yield name, value
        return
    for member, part in members.items():
        yield from members_of(declared, f"{prefix}{member}", part)


def flattened(declared: Collection[str], params: Mapping[str, Any]) -> dict[str, Any]:
    return dict(pair for item in params.items() for pair in members_of(declared, *item))
