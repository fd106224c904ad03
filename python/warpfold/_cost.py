"""Jobs as the cost function of a minimiser, in the form that iminuit takes."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from . import _minuit
from ._columns import Declaration
from ._derivatives import read
from ._job import Job
from ._outputs import Histogram, Rows, Top
from ._result import Result
from ._structs import flattened
from .errors import UsageError

if TYPE_CHECKING:
    from numpy.typing import NDArray

CHI_SQUARE, LIKELIHOOD = 1.0, 0.5


def _is_floating(param: Declaration) -> bool:
    return param.dtype[0] in "fc"


def _members(names: Sequence[str], known: Mapping[str, Declaration]) -> Iterator[str]:
    """A struct stands for its floating members."""
    for name in names:
        inside = [n for n, p in known.items() if n.startswith(f"{name}.") and _is_floating(p)]
        yield from inside or [name]


class _Layout:
    """The free params as one flat list of numbers."""

    def __init__(self, jobs: Sequence[Job], names: Sequence[str] | None) -> None:
        import numpy as np

        known: dict[str, Declaration] = {}
        for job in jobs:
            for name, param in job.kernel.params.items():
                other = known.setdefault(name, param)
                if (other.shape, other.dtype) != (param.shape, param.dtype):
                    raise UsageError(f"the jobs share the param '{name}', but declare it otherwise")
        if names is None:
            names = [name for name, param in known.items() if _is_floating(param)]
        self.places: dict[str, slice] = {}
        self.shapes: dict[str, tuple[int, ...]] = {}
        self.labels: list[str] = []
        self.complexes: set[str] = set()
        for name in _members([names] if isinstance(names, str) else names, known):
            if name not in known:
                raise UsageError(f"there is no param '{name}'; the params are {', '.join(known)}")
            if not _is_floating(known[name]) or name in self.places:
                why = "is named twice" if name in self.places else "is no float or double"
                raise UsageError(f"param '{name}' {why}, so it cannot be fitted")
            first, shape = len(self.labels), known[name].shape
            labels = [name + "".join(f"[{i}]" for i in at) for at in np.ndindex(shape)]
            if known[name]._is_complex:
                labels = [f"{label}.{part}" for label in labels for part in ("re", "im")]
                self.complexes.add(name)
            self.labels += labels
            self.places[name] = slice(first, len(self.labels))
            self.shapes[name] = known[name]._extents
        if not self.labels:
            raise UsageError("there is nothing to fit: declare the parameters as `param double`")
        self.is_flat = not any(self.shapes.values())

    def unpack(self, values: Sequence[Any]) -> dict[str, Any]:
        if self.is_flat:
            return dict(zip(self.places, values, strict=False))
        import numpy as np

        flat = np.array(values, np.float64)
        return {
            name: flat[at].reshape(shape) if (shape := self.shapes[name]) else values[at.start]
            for name, at in self.places.items()
        }


class _Part:
    """A job, and where its derivatives lie among those of all jobs."""

    def __init__(self, job: Job, layout: _Layout) -> None:
        self.job, self.count = job, len(layout.labels)
        self.names = tuple(name for name in layout.places if name in job.kernel.params)
        self.has_all = len(self.names) == len(layout.places)
        self.places = [i for name in self.names for i in range(self.count)[layout.places[name]]]

    def run(self, params: dict[str, Any], order: int) -> Result:
        if not self.has_all:
            params = {name: params[name] for name in self.names}
        if not order or not self.names:
            return self.job.run(params, grad=False, hessian=False)
        return self.job.run(params, grad=self.names, hessian=order == 2)

    def derivatives(self, result: Result, output: str, order: int) -> list[NDArray[Any]]:
        """Those up to the order, or none if the output does not depend on the params."""
        core, number = result._core, result._core.find(output)
        try:
            first = read(core, number, 1, False)
        except UsageError:
            if core.output(number)[1] in ("min", "max"):
                raise
            return []
        found = [first, read(core, number, 2, False)] if order == 2 else [first]
        return found if self.has_all else list(map(self._spread, found, (1, 2)))

    def _spread(self, own: NDArray[Any], order: int) -> NDArray[Any]:
        import numpy as np

        spread = np.zeros(own.shape[:-order] + (self.count,) * order)
        places: Any = (..., *np.ix_(*[self.places] * order))
        spread[places] = own
        return spread


class Outputs(Mapping[str, Any]):
    """What a cost's function is given for a job. Each output is a number, or an array of its bins,
    which takes its derivatives along through numpy's arithmetic. So do the fitted `params`."""

    def __init__(self, part: _Part, result: Result, order: int, params: Callable[[], Any]) -> None:
        self._part, self._result, self._order, self._params = part, result, order, params
        self.events = result.events

    @property
    def params(self) -> dict[str, Any]:
        return dict(self._params())

    def __getitem__(self, name: str) -> Any:
        import numpy as np

        from ._jets import Jet

        found, part, result = self._result[name], self._part, self._result
        if isinstance(found, Rows | Top):
            raise UsageError(f"a cost cannot use the {type(found).__name__.lower()} of '{name}'")
        value = np.asarray(found.values() if isinstance(found, Histogram) else float(found), "f8")
        derivatives = part.derivatives(result, name, self._order) if self._order else []
        return Jet(value, *derivatives) if derivatives else value[()]

    def __iter__(self) -> Iterator[str]:
        return iter(self._result)

    def __len__(self) -> int:
        return len(self._result)


class Cost:
    """Made by warpfold.cost. It is called with the numbers in `parameters`, or with one array."""

    has_grad = True
    verbose = 0

    def __init__(
        self,
        jobs: Sequence[Job],
        total: str | Callable[..., Any],
        params: Sequence[str] | None,
        errordef: float,
        ndata: float | None,
    ) -> None:
        self._layout = _Layout(jobs, params)
        self._parts = [_Part(job, self._layout) for job in jobs]
        self._total, self._ndata, self.errordef = total, ndata, errordef
        self.parameters = tuple(self._layout.labels)
        self._parameters = dict.fromkeys(self.parameters)  # where iminuit looks for names
        self._known: tuple[Any, list[Any]] = (None, [])  # at the latest point, by order
        self._scan: tuple[object, NDArray[Any]] | None = None

    @property
    def has_hessian(self) -> bool:
        return _minuit.may_take_hessian()

    @property
    def has_g2(self) -> bool:
        return _minuit.needs_diagonal()

    @property
    def ndata(self) -> float:
        """What iminuit takes the free parameters from, for the degrees of freedom."""
        if self._ndata is not None:
            return self._ndata
        if not isinstance(self._total, str):
            return math.inf
        return sum(part.job.events for part in self._parts)

    def pack(self, params: Mapping[str, Any] | None = None, /, **more: Any) -> NDArray[Any]:
        """Puts a value for each param into one array, such as a fit's start."""
        import numpy as np

        given = flattened(self._layout.places, {**(params or {}), **more})
        flat = np.empty(len(self.parameters))
        for name in sorted(given.keys() ^ self._layout.places.keys()):
            lack = "is not fitted" if name in given else "needs a value"
            raise UsageError(f"'{name}' {lack}; the params are {', '.join(self._layout.places)}")
        for name, shape in self._layout.shapes.items():
            is_complex = name in self._layout.complexes
            value = np.asarray(given[name], np.complex128 if is_complex else np.float64)
            shape = shape[: len(shape) - is_complex]
            if value.shape not in (shape, ()):
                raise UsageError(f"param '{name}' needs the shape {shape}, not {value.shape}")
            flat[self._layout.places[name]].view(value.dtype)[:] = value.ravel()
        return flat

    def unpack(self, values: Any) -> dict[str, Any]:
        """Gives the params their shapes again, such as those of a fit's values or errors."""
        params = self._layout.unpack(self._point((values,)))
        for name in self._layout.complexes:
            params[name] = params[name].view("complex128")[..., 0][()]
        return params

    def __call__(self, *values: Any) -> float:
        return self._evaluate(values, 0)  # type: ignore[no-any-return]

    def grad(self, *values: Any) -> NDArray[Any]:
        return self._evaluate(values, 1).copy()  # type: ignore[no-any-return]

    def hessian(self, *values: Any) -> NDArray[Any]:
        caller = sys._getframe(1)
        if self._scan and self._scan[0] is caller:
            return self._scan[1]
        hessian = self._for_caller(self._evaluate(values, 2).copy())
        self._scan = (caller, hessian) if _minuit.is_scanning(caller) else None
        return hessian

    def g2(self, *values: Any) -> NDArray[Any]:
        """The Hessian's diagonal."""
        return self._for_caller(self._evaluate(values, 2).diagonal().copy())

    def _for_caller(self, curvatures: NDArray[Any]) -> NDArray[Any]:
        (point, _), found = self._known
        params = _minuit.params_of(sys._getframe(2))
        return _minuit.repair(curvatures, found[1], point, params) if params else curvatures

    def __add__(self, other: Any) -> Any:
        """With one of iminuit's costs, such as a constraint."""
        from iminuit.cost import CostSum

        items: list[Any] = [self, other]
        return CostSum(*items)

    __radd__ = __add__

    # How iminuit's sum calls its terms.
    def _value(self, values: Sequence[float]) -> float:
        return self(*values)

    def _grad(self, values: Sequence[float]) -> NDArray[Any]:
        return self.grad(*values)

    def __repr__(self) -> str:
        return f"<Cost of {', '.join(self._layout.places)}>"

    def _point(self, values: tuple[Any, ...]) -> tuple[float, ...]:
        if len(values) == 1 and hasattr(values[0], "__len__") and getattr(values[0], "ndim", True):
            values = values[0].tolist() if hasattr(values[0], "tolist") else values[0]
        if len(values) != len(self.parameters):
            names, count = ", ".join(self.parameters), len(self.parameters)
            raise UsageError(f"the cost takes {count} numbers, not {len(values)}: {names}")
        return tuple(map(float, values))

    def _evaluate(self, values: tuple[Any, ...], order: int) -> Any:
        point = self._point(values)
        where, found = self._known
        if order >= len(found) or where != (point, [part.job._changes for part in self._parts]):
            params = self._layout.unpack(point)
            results = [part.run(params, order) for part in self._parts]
            if isinstance(self._total, str):
                found = self._add_up(self._total, results, order)
            else:
                found = self._apply(self._total, results, order, point)
            self._known = (point, [part.job._changes for part in self._parts]), found
        return found[order]

    def _add_up(self, output: str, results: list[Result], order: int) -> list[Any]:
        total = 0.0
        sums: list[NDArray[Any]] = []
        for part, result in zip(self._parts, results, strict=True):
            value = result[output]
            if type(value) is not float and isinstance(value, Histogram | Rows | Top):
                raise UsageError(f"'{output}' is not one number; give the cost a function of it")
            total += float(value)
            if order and (own := part.derivatives(result, output, order)):
                sums = [a + b for a, b in zip(sums, own, strict=True)] if sums else own
        if order and not sums:
            results[0].grad(output)  # says why there is none
        return [total, *sums]

    def _apply(
        self, function: Callable[..., Any], results: list[Result], order: int, point: Any
    ) -> list[Any]:
        import numpy as np

        from ._jets import Jet

        def params() -> dict[str, Any]:
            layout, count = self._layout, len(point)
            flat: Any = np.array(point)
            if order:
                flat = Jet(flat, np.eye(count), np.zeros((count, count)) if order == 2 else None)
            places = np.arange(count)
            return {
                n: flat[places[at].reshape(layout.shapes[n])] for n, at in layout.places.items()
            }

        parts = zip(self._parts, results, strict=True)
        total = function(*(Outputs(part, result, order, params) for part, result in parts))
        value = total.value if isinstance(total, Jet) else total
        if value is None or np.ndim(value):
            raise UsageError(f"a cost's function must return one number, not {total!r}")
        if order and not isinstance(total, Jet):
            raise UsageError("what the cost's function returns does not depend on the params")
        return [float(value), *([total.first, total.second][:order] if order else [])]


def cost(
    jobs: Job | Sequence[Job],
    total: str | Callable[..., Any],
    *,
    params: Sequence[str] | None = None,
    errordef: float | None = None,
    ndata: float | None = None,
) -> Cost:
    """What iminuit.Minuit minimises, with its gradient and its Hessian.

    `total` is an output, which is added up over the jobs, or a function that takes the Outputs of
    each. Jobs share the params that have one name. All floating ones are fitted, or else `params`.
    The errordef is that of a negative log-likelihood, or of a chi-square if the output's name has
    "chi2" or "chisq" in it.
    """
    listed = list(jobs) if isinstance(jobs, list | tuple) else [jobs]
    if not listed or not all(isinstance(job, Job) for job in listed):
        raise UsageError("a cost takes a job or a list of jobs, which Kernel.bind makes")
    bound = [job for job in listed if isinstance(job, Job)]
    if not isinstance(total, str) and not callable(total):
        raise UsageError(f"a cost takes an output's name or a function, not {total!r}")
    for job in bound:
        if isinstance(total, str) and total not in job.kernel.outputs:
            outputs = ", ".join(job.kernel.outputs)
            raise UsageError(f"there is no output '{total}'; the outputs are {outputs}")
    if errordef is None:
        name = (total if isinstance(total, str) else getattr(total, "__name__", "")).lower()
        is_chi = any(word in name.replace("_", "") for word in ("chi2", "chisq"))
        errordef = CHI_SQUARE if is_chi else LIKELIHOOD
    return Cost(bound, total, params, errordef, ndata)
