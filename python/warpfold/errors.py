"""What Warpfold raises. Each is also the built-in exception that it most resembles."""

import os
import sys
from contextvars import ContextVar


class Error(Exception):
    """The base of all others. On its own it is a bug in Warpfold."""


class UsageError(Error, ValueError):
    """An argument, option or name is wrong."""


class CompileError(Error, ValueError):
    """The kernel does not compile. The message has the source line, with a caret."""


class FileError(Error, OSError):
    """A file cannot be opened, read or written."""


class DataError(Error, ValueError):
    """The data are damaged or lack what the kernel declares, or results do not fit together."""


class EventError(Error, RuntimeError):
    """An event failed the run. The message names it, and has the source line with a caret."""

    event: int | None = None
    input: str | None = None  # the file that the event is from
    entry: int | None = None  # in that file
    file: str | None = None  # of the source line, unless the event could not be read
    line: int | None = None


def _event_error(
    message: str, event: int, input: str | None, entry: int, file: str | None, line: int
) -> EventError:
    error = EventError(message)
    error.event, error.input, error.entry = event, input, entry if input else None
    error.file, error.line = file, line if file else None
    return error


class DeviceError(Error, RuntimeError):
    """A device is unusable, has failed, or cannot run this kernel or schedule."""


class Cancelled(Error):
    """Job.cancel ended the run."""


class RunWarning(UserWarning):
    """Something about a run that succeeded, such as a NaN coordinate or a missing column."""


# While it is set, warnings go there instead.
_collected: ContextVar[list[str] | None] = ContextVar("collected", default=None)


def _warn(message: str) -> None:
    """Warns on behalf of the first caller outside this package."""
    import warnings

    if (collected := _collected.get()) is not None:
        collected.append(message)
        return
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(os.path.dirname(__file__) + os.sep):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, RunWarning, stacklevel=level)
