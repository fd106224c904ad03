"""Asks a job for derivatives, and gives a result's their shapes."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from . import _core
from ._outputs import Histogram
from .errors import UsageError

if TYPE_CHECKING:
    from numpy.typing import NDArray

Grad = str | Sequence[str] | bool | None
Request = tuple[int, tuple[str, ...]]
NONE: Request = (0, ())


def request_of(grad: Grad, hessian: bool | None) -> Request:
    """The order, and the params. No names stand for all."""
    if not isinstance(grad, Iterable | bool | None):
        raise UsageError(f"grad takes True, or the names of params, not {grad!r}")
    names = (grad,) if isinstance(grad, str) else tuple(grad) if isinstance(grad, Iterable) else ()
    return (2 if hessian else 1, names) if hessian or names or grad is True else NONE


def read(core: _core.Result, output: int, order: int, flow: bool) -> NDArray[Any]:
    import numpy as np

    values, count, axis_count = core.derivatives(output, order)
    if not axis_count:
        return np.ndarray((count,) * order, buffer=values)
    cells = np.frombuffer(values).reshape(-1, *(count,) * order)
    places = Histogram(core, output)._shaped(np.arange(len(cells)), flow, -1)
    found: NDArray[Any] = cells[places]
    found[places < 0] = math.nan if core.output(output)[1] == "mean" else 0  # no such keys
    return found


def gradient(core: _core.Result, output: int, flow: bool) -> dict[str, Any]:
    values, first, parts = read(core, output, 1, flow), 0, {}
    for name, shape in core.varied():
        end = first + math.prod(shape)
        part = values[..., first:end].reshape(values.shape[:-1] + shape)
        parts[name], first = part if part.ndim else float(part), end
    return parts


def hessian(core: _core.Result, output: int, flow: bool) -> NDArray[Any]:
    return read(core, output, 2, flow)
