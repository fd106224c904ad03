"""Calls one function of a kernel on arrays, as a unit test would."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ._columns import Declaration, Jagged
from ._host import to_whole_numpy
from ._options import Options
from .errors import UsageError

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ._kernel import Kernel


def _root(path: str) -> str:
    return path.partition(".")[0]


def _member(value: Any, path: str) -> Any:
    for step in path.split(".")[1:]:
        try:
            value = value[step]
        except (KeyError, IndexError, TypeError, ValueError):
            raise UsageError(f"give a dict or a structured array that has {path}") from None
    return value


def _as_array(value: Any, declared: Declaration) -> NDArray[Any]:
    """Floats are rounded as C would. The engine refuses integers that do not fit."""
    import numpy as np

    dtype = np.dtype(declared.dtype)
    if isinstance(value, str) and dtype.itemsize == 1:
        return np.frombuffer(value.encode() + b"\0", dtype)
    array = to_whole_numpy(value)
    if array.dtype.kind not in "biuf" + dtype.kind:
        raise UsageError(f"{declared.name} takes {dtype}, not {array.dtype}")
    return array.astype(dtype, copy=False) if dtype.kind in "fc" else array


def _joined(members: dict[str, NDArray[Any]], shape: tuple[int, ...]) -> NDArray[Any]:
    """One result from its members, by their paths below it: an array, or a structured one."""
    import numpy as np

    if "" in members:
        return members[""]
    parts = {
        name: _joined(
            {p.partition(".")[2]: v for p, v in members.items() if _root(p) == name}, shape
        )
        for name in dict.fromkeys(map(_root, members))
    }
    whole = np.empty(
        shape, [(n, part.dtype, part.shape[len(shape) :]) for n, part in parts.items()]
    )
    for name, part in parts.items():
        whole[name] = part
    return whole


class Function:
    """Arguments broadcast as numpy's do. An array parameter takes their last axes."""

    def __init__(self, kernel: Kernel, name: str, options: Options) -> None:
        self.name = name
        self._kernel, self._options = kernel, options
        self._inputs = {
            input[len(name) + 1 : -1]: declared
            for input, declared in kernel.inputs.items()
            if input.startswith(f"{name}(")
        }
        self._fields = kernel._fields[f"{name}()"]
        self.parameters = tuple(dict.fromkeys(map(_root, self._inputs)))

    def __repr__(self) -> str:
        return f"<Function {self.name}({', '.join(self.parameters)})>"

    def _arrays(self, given: dict[str, Any]) -> dict[str, NDArray[Any]]:
        import numpy as np

        arrays = {}
        for path, declared in self._inputs.items():
            if _root(path) in given:
                arrays[path] = _as_array(_member(given[_root(path)], path), declared)
            elif path in self._fields:
                arrays[path] = np.zeros((1,) * declared.is_list + declared.shape, declared.dtype)
            else:
                raise UsageError(f"{self.name}() needs the argument {_root(path)}")
            if arrays[path].ndim < declared.is_list + len(declared.shape):
                raise UsageError(f"{path} is an array, and its argument has too few dimensions")
        return arrays

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        """The function's result, and then what each pointer that is not const points to."""
        import numpy as np

        given = dict(zip(self.parameters, arguments, strict=False))
        if len(arguments) > len(given) or not named.keys() <= {*self.parameters} - {*given}:
            raise UsageError(f"{self.name}() takes {', '.join(self.parameters) or 'no argument'}")
        given |= named
        arrays = self._arrays(given)
        ranks = {p: arrays[p].ndim - d.is_list - len(d.shape) for p, d in self._inputs.items()}
        shape = np.broadcast_shapes(*(a.shape[: ranks[path]] for path, a in arrays.items()))
        count, data = int(np.prod(shape)), {}
        for path, array in arrays.items():
            item = array.shape[ranks[path] :]
            data[self._inputs[path].name] = np.broadcast_to(array, shape + item).reshape(
                count, *item
            )
        options: Options = self._options if data else {**self._options, "n": 1}
        result = self._kernel.run(data or None, **options)

        members: dict[str, NDArray[Any]] = {}
        for path, declared in self._fields.items():
            column, item = result[f"{self.name}()"][path], declared.shape
            if isinstance(column, Jagged):
                column, length = column.values, arrays[path].shape[ranks[path]]
                item = (length, *item) if path in given else item
            members[path] = np.reshape(column, shape + item)
        whole = _joined(members, shape)
        results = [whole[name][()] for name in whole.dtype.names or ()]
        return results[0] if len(results) == 1 else tuple(results)
