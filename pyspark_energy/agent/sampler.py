"""Keeps a host's meters polled, and shares their readings between threads."""

from __future__ import annotations

import os
import threading
import time
import zlib
from typing import NamedTuple

from pyspark_energy.formats.readings import Problem, Reading
from pyspark_energy.hardware import proc
from pyspark_energy.hardware.host import HostMeters

# Linux hid RAPL from ordinary users because fine readings leak secrets of other processes. Users
# whom the administrator allows get the first of these, and everyone else the second.
_FINEST_S, COARSE_S = 0.02, 1.0


class Poll(NamedTuple):
    time_s: float
    readings: list[Reading]


class Sampler:
    def __init__(self, host: HostMeters) -> None:
        self.host = host
        self.epoch = os.urandom(6).hex()
        self.machine = proc.boot_id()
        if host.emulated:  # each tree of plain files stands for a machine of its own
            self.machine += f"/{zlib.crc32(os.fsencode(host.root.resolve())):08x}"
        self.latest = Poll(time.time(), host.readings())
        """For readers that must not wait for a meter."""
        self._lock = threading.RLock()
        self._polled_s = float("-inf")
        self._coarse = Poll(float("-inf"), [])
        self._stopped = threading.Event()

    def start(self, period_s: float | None = None) -> None:
        """Poll in the background, so that no wrap passes unseen between clients' reads."""

        def keep_polling() -> None:
            while not self._stopped.wait(period_s or self.host.poll_period_s):
                self.read()

        threading.Thread(target=keep_polling, name="sampler", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def read(self, max_age_s: float = _FINEST_S) -> list[Reading]:
        with self._lock:
            if time.monotonic() - self._polled_s >= max_age_s:
                self.host.poll()
                self._polled_s = time.monotonic()
                self.latest = Poll(time.time(), self.host.readings())
            return self.latest.readings

    def read_coarsely(self) -> tuple[list[Reading], float]:
        """Readings that change once a second however many ask, and their age in seconds."""
        with self._lock:
            if time.monotonic() - self._coarse.time_s >= COARSE_S:
                readings = self.read()
                self._coarse = Poll(self._polled_s, readings)
            return self._coarse.readings, time.monotonic() - self._coarse.time_s

    def problems(self) -> list[Problem]:
        with self._lock:
            return self.host.problems()
