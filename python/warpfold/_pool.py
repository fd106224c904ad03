"""Keeps idle jobs, with their devices and code, so that a repeated call opens nothing.

A thread takes a job out while it uses it. So no lock is needed, and none can be held at a fork.
"""

from __future__ import annotations

import atexit
import os
from collections.abc import Callable, Hashable
from typing import TypeVar

from . import _core

T = TypeVar("T")
Key = tuple[Hashable, ...]

MOST_IDLE = 32
idle: dict[Key, _core.Job] = {}  # the longest idle first


def put_back(key: Key, job: _core.Job) -> None:
    idle[key] = job
    if len(idle) > MOST_IDLE:
        for oldest in list(idle)[:1]:
            idle.pop(oldest, None)


def drop_all_with(token: object) -> None:
    for key in list(idle):
        if any(part is token for part in key):
            idle.pop(key, None)


def interruptibly(job: _core.Job, step: Callable[[], T]) -> T:
    """Does on another thread what reports no progress, so that this one can take a Ctrl-C."""
    import threading

    values: list[T] = []
    failures: list[BaseException] = []
    done = threading.Event()

    def work() -> None:
        try:
            values.append(step())
        except BaseException as failure:
            failures.append(failure)
        done.set()

    threading.Thread(target=work, name="warpfold").start()
    interruption = None
    while not done.is_set():
        try:
            done.wait()
        except BaseException as caught:  # the job is in use until the thread has left it
            interruption = caught
            job.cancel()
    if interruption or failures:
        raise interruption or failures.pop()
    return values[0]


# Freeing a job stops its compiler.
atexit.register(idle.clear)
os.register_at_fork(after_in_child=idle.clear)
