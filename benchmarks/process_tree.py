"""CPU time and worker memory of this process and everything that it started."""

from __future__ import annotations

import threading
from contextlib import suppress

import psutil


def cpu_seconds() -> float:
    """User and system time of the driver, the JVM and the Python workers, ended ones included."""
    root = psutil.Process()
    total = 0.0
    for process in [root, *root.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            times = process.cpu_times()
            total += times.user + times.system + times.children_user + times.children_system
    return total


def _python_workers() -> list[psutil.Process]:
    workers = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if "pyspark.daemon" in process.cmdline():
                workers.append(process)
    return workers


class WorkerMemory:
    """Watches for the largest private memory of any Python worker, every 20 ms.

    Mapped files don't count: they are page cache, which the kernel takes back when it needs to.
    """

    def __init__(self) -> None:
        self.peak_bytes = 0
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch)

    def __enter__(self) -> WorkerMemory:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()

    def _watch(self) -> None:
        while not self._done.wait(0.02):
            for worker in _python_workers():
                with suppress(psutil.NoSuchProcess):
                    memory = worker.memory_info()
                    self.peak_bytes = max(self.peak_bytes, memory.rss - memory.shared)
