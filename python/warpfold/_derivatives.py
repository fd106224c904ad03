"""Asks a job for derivatives, and gives a result's their shapes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from . import _core
from ._outputs import Histogram

if TYPE_CHECKING:
    from numpy.typing import NDArray

Grad = str | Sequence[str] | bool | None
Request = tuple[int, tuple[str, ...]]
NONE: Request = (0, ())


def request_of(grad: Grad, hessian: bool | None) -> Request:
    """The order, and the params. No names stand for all."""
    if not grad and not hessian:
        return NONE
    names = (grad,) if isinstance(grad, str) else () if isinstance(grad, bool | None) else grad
    return 2 if hessian else 1, tuple(names)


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
