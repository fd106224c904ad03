"""Turns what Job.run_many is given into one array of values for each param."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ._columns import Declaration
from ._complex import pairs_of
from ._host import to_whole_numpy
from ._structs import flattened
from .errors import UsageError

if TYPE_CHECKING:
    from numpy.typing import NDArray


def arrays_of(
    declared: Mapping[str, Declaration], params: Mapping[str, Any]
) -> tuple[dict[str, NDArray[Any]], int]:
    """Each array has the sets as its first dimension. Returns their number too."""
    import numpy as np

    if not isinstance(params, Mapping):
        raise UsageError("run_many takes {param: array}, with a row of the array for each set")
    arrays, counts = {}, {}
    for name, values in flattened(declared, params).items():
        if name not in declared:
            raise UsageError(f"there is no param '{name}'; the params are {', '.join(declared)}")
        array, shape = to_whole_numpy(values), declared[name].shape
        if array.shape != shape:
            if not array.ndim or array.shape[1:] != shape:
                needed = ", ".join(["sets", *map(str, shape)])
                raise UsageError(f"param '{name}' needs the shape ({needed}), not {array.shape}")
            counts[name] = len(array)
        dtype = np.dtype(declared[name].dtype)
        rounds = dtype.kind in "fc" and np.can_cast(array.dtype, dtype, "same_kind")  # as in a run
        array = array.astype(dtype, copy=False) if rounds else array
        arrays[name] = pairs_of(array) if dtype.kind == "c" else array
    if not counts:
        raise UsageError("no param has a dimension in front for the sets; for one set, use run")
    count = max(counts.values())
    if min(counts.values()) < count:
        found = ", ".join(f"{count} of '{name}'" for name, count in counts.items())
        raise UsageError(f"the params must have one number of sets, but there are {found}")
    shapes = {name: (count, *declared[name]._extents) for name in arrays}
    return {name: np.broadcast_to(arrays[name], shapes[name]) for name in arrays}, count
