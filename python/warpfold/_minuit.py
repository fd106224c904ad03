"""Gives Minuit a Hessian in the form that it really reads.

The Minuit2 of iminuit 2.33 uses a Hessian rightly only while all parameters are free, far from
their limits, and on a convex slope:

- It takes the free parameters' rows and columns from the top left corner, whichever they are.
- It leaves out the curvature of the map by which it keeps a parameter within its limits.
- Where a second derivative is negative at the start it calls `g2`, even if it was given none.

It does not tell a cost what is fixed or limited, so that is read from the calling frame. A trial
finds which repairs this iminuit needs. If none give the errors that it finds by differences, it
gets no Hessian.
"""

from __future__ import annotations

import functools
import itertools
import sys
import warnings
from collections.abc import Sequence
from types import FrameType
from typing import TYPE_CHECKING, Any, NamedTuple

from .errors import UsageError

if TYPE_CHECKING:
    from numpy.typing import NDArray


class _Repairs(NamedTuple):
    packs: bool
    bends: bool


def _is_iminuit(frame: FrameType | None) -> bool:
    return frame is not None and frame.f_globals.get("__name__") == "iminuit.minuit"


def params_of(caller: FrameType) -> list[Any]:
    """Those of the Minuit2 that the frame is running. Other callers have none."""
    if not _is_iminuit(caller):
        return []
    names = caller.f_locals
    state: Any = names.get("state") or getattr(names.get("self"), "_last_state", ())
    return [state[i] for i in range(len(state))]


def is_scanning(caller: FrameType) -> bool:
    """Minos starts many fits from the minimum's covariance. Each asks for a Hessian, to no end."""
    return _is_iminuit(caller) and caller.f_code.co_name in ("minos", "mncontour")


def _bend(param: Any, x: float) -> float:
    """x'' / x'^2, where x is a function of Minuit's own variable: a sine, or else a hyperbola."""
    has_lower = param.has_lower_limit
    if has_lower and param.has_upper_limit:
        below, above = x - param.lower_limit, param.upper_limit - x
        return float((above - below) / 2 / max(below * above, (1e-8 * (below + above)) ** 2))
    sign, limit = (1, param.lower_limit) if has_lower else (-1, param.upper_limit)
    gap = sign * (x - limit)
    if not gap and param.value == limit:
        raise UsageError(f"Minuit cannot move '{param.name}' off its limit; start it inside")
    return float(sign / max(gap * (gap + 1) * (gap + 2), 1e-16))


def repair(
    matrix: NDArray[Any],
    slopes: Sequence[float],
    point: Sequence[float],
    params: list[Any],
    repairs: _Repairs | None = None,
) -> NDArray[Any]:
    """Changes a Hessian, or only its diagonal, into what makes Minuit read the right one."""
    packs, bends = repairs or _needed() or (False, False)
    free = [i for i, param in enumerate(params) if not param.is_fixed]
    for i in free if bends else ():
        if params[i].has_limits:
            matrix[(i,) * matrix.ndim] += slopes[i] * _bend(params[i], point[i])
    if packs and matrix.ndim == 2 and len(free) < len(params):
        matrix[: len(free), : len(free)] = matrix[free][:, free]
    return matrix


def _trial(repairs: _Repairs | None) -> list[float]:
    """The errors of a fit in which the first parameter is fixed and the second ends at a limit."""
    import numpy as np
    from iminuit import Minuit

    scales = np.array([1.0, 4, 25])

    def hessian(x: Any) -> NDArray[Any]:
        return repair(np.diag(2 * scales), 2 * scales * x, x, params_of(sys._getframe(1)), repairs)

    fit = Minuit(
        lambda x: scales @ x**2,
        [1, 1.1, 1],
        grad=lambda x: 2 * scales * x,
        hessian=hessian if repairs else False,
    )
    fit.fixed[0], fit.limits[1] = True, (1, 3)
    return list(fit.migrad(iterate=1).hesse().errors)


@functools.cache
def _needed() -> _Repairs | None:
    import numpy as np

    for choice in itertools.starmap(_Repairs, itertools.product((True, False), repeat=2)):
        try:
            if np.allclose(_trial(choice), _trial(None), 0.05):
                return choice
        except (AttributeError, TypeError):  # an iminuit of another make
            break
    return None


def may_take_hessian() -> bool:
    return "iminuit" not in sys.modules or _needed() is not None


def needs_diagonal() -> bool:
    """Whether a Minuit is being made that takes the Hessian. One that does not would ask for the
    diagonal at every step."""
    frame: FrameType | None = sys._getframe(1)
    while frame and not _is_iminuit(frame):
        frame = frame.f_back
    if not frame or frame.f_locals.get("hessian", False) is False or not may_take_hessian():
        return False
    warnings.filterwarnings("ignore", "hessian overrides g2")  # which it does not
    return True
