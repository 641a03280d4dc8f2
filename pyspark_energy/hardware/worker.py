"""A thread for one device, so that a call which never returns holds up no other device."""

from __future__ import annotations

import queue
import threading
import time
import weakref
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")


class Worker:
    """Runs calls in order. Unlike a pool's thread, a hung one lets the process exit.

    The thread starts here, as a restore must not need a new one.
    """

    def __init__(self, name: str) -> None:
        self._calls: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._begun_s: list[float] = []
        arguments = self._calls, self._begun_s
        threading.Thread(target=_serve, args=arguments, name=name, daemon=True).start()
        weakref.finalize(self, self._calls.put, None)

    @property
    def busy_s(self) -> float:
        """How long the present call has taken; 0 if there is none."""
        return max((time.monotonic() - begun_s for begun_s in self._begun_s[:]), default=0.0)

    def submit(self, function: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()
        self._calls.put((future, function))
        return future


def _serve(calls: queue.SimpleQueue[Any], begun_s: list[float]) -> None:
    while call := calls.get():
        future, function = call
        if future.set_running_or_notify_cancel():
            begun_s.append(time.monotonic())
            try:
                result, finish = function(), future.set_result
            except Exception as error:
                result, finish = error, future.set_exception
            begun_s.clear()
            finish(result)
            del result, finish
        del call, future, function  # they may refer to the worker, which could then never end
