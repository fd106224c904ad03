"""Runs a kernel over events, on every core and GPU, with the same bits on every device.

>>> warpfold.sum([1.0, 1e30, -1e30])
1.0
>>> result = warpfold.Kernel.from_file("dimuon.wf").run("data/*.root", params={"min_pt": 20})

Importing it loads no other package, not even numpy.
"""

import os as _os
import sys as _sys

from . import _core
from ._along import cumsum, median, quantile, tune
from ._arrays import Stats, histogram, stats, sum
from ._columns import Declaration, Jagged
from ._cost import Cost, cost
from ._job import Job
from ._kernel import Kernel
from ._options import Grid, Options
from ._outputs import Axis, Extreme, Histogram, Integral, Mean, Rows, Top
from ._queries import declare, devices, draw, ls, probe, skim, summarize
from ._reports import Report, Tuning
from ._result import Result, Results, add, load
from ._rows import DeviceArray
from ._sparse import topk
from ._table import Table
from .errors import (
    Cancelled,
    CompileError,
    DataError,
    DeviceError,
    Error,
    EventError,
    FileError,
    RunWarning,
    UsageError,
)

__version__: str = _core.version
__all__ = [
    "Axis",
    "Cancelled",
    "CompileError",
    "Cost",
    "DataError",
    "Declaration",
    "DeviceArray",
    "DeviceError",
    "Error",
    "EventError",
    "Extreme",
    "FileError",
    "Grid",
    "Histogram",
    "Integral",
    "Jagged",
    "Job",
    "Kernel",
    "Mean",
    "Options",
    "Report",
    "Result",
    "Results",
    "Rows",
    "RunWarning",
    "Stats",
    "Table",
    "Top",
    "Tuning",
    "UsageError",
    "add",
    "cost",
    "cumsum",
    "declare",
    "devices",
    "draw",
    "histogram",
    "load",
    "ls",
    "median",
    "probe",
    "quantile",
    "skim",
    "stats",
    "sum",
    "summarize",
    "tune",
    "topk",
]


def _point_at_nvidia_wheels() -> None:
    """Tells the library where else to look for NVRTC."""
    folders = [_os.path.abspath(_os.path.join(entry, "nvidia")) for entry in _sys.path if entry]
    if found := ":".join(filter(_os.path.isdir, folders)):
        _os.environ.setdefault("WARPFOLD_WHEELS", found)


def _publish() -> None:
    """Has tracebacks and pickles use the public names, which outlast any move of a class."""
    for name in __all__:
        globals()[name].__module__ = __name__


_point_at_nvidia_wheels()
_publish()
