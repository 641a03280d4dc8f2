"""An emulated host for real computation: a share of the real CPUs, which a cap lowers."""

import contextlib
import time
from dataclasses import dataclass

import psutil

from testbed import sysfs

_RESCAN_S = 0.3


@dataclass(frozen=True)
class HostSpec:
    idle_w: float
    peak_w: float
    speed: float = 1.0
    """Its rate of work when uncapped: real cores, or seconds of waiting work a second."""
    curve: object = None
    """A measured `Curve` of a busy host under caps. Without one, caps do nothing."""
    suspended_w: float = 0.0

    @classmethod
    def following(cls, curve, idle_share=0.15, speed=1.0):
        peak_w = float(curve.power_w(None))
        return cls(idle_share * peak_w, peak_w, speed, curve)


def _cpu_seconds(pid):
    return time.clock_gettime((~pid << 3) | 2)  # the kernel's CPU clock of another process


class EmulatedHost:
    def __init__(self, spec, root, throttle):
        self.spec = spec
        self.throttle = throttle
        self.tdp_w = round(max(spec.curve.caps_w) if spec.curve else spec.peak_w)
        # The counter starts near its end, so that every run crosses a wrap.
        self._start_uj = sysfs.RANGE_UJ - 50_000_000
        self.zone = sysfs.cappable_zone(
            root, tdp_w=self.tdp_w, limit_w=self.tdp_w, energy_uj=self._start_uj
        )
        self.joules = 0.0
        self.capped_s = 0.0
        self.cap_w = None
        self._quota = None
        self._used = {}
        self._pids = []
        self._unbilled_s = 0.0
        self._scanned_s = 0.0

    def adopt(self, worker):
        self.throttle.adopt(worker)

    def _work_since_last_step(self, worker):
        """CPU seconds of the executors. The worker daemon itself does next to nothing."""
        if time.monotonic() - self._scanned_s > _RESCAN_S:
            self._scanned_s = time.monotonic()
            with contextlib.suppress(psutil.Error):
                self._pids = [p.pid for p in psutil.Process(worker).children(recursive=True)]
            self.throttle.follow(self._pids)
        used = {}
        for pid in self._pids:
            with contextlib.suppress(OSError):
                used[pid] = _cpu_seconds(pid)
        gained = sum(seconds - self._used.get(pid, 0.0) for pid, seconds in used.items())
        self._used = used
        return gained

    def step(self, seconds, worker, slowed):
        """`worker` is the worker's process id, or None while the host is suspended."""
        spec = self.spec
        if (limit_w := sysfs.limit_w(self.zone)) is not None:
            self.cap_w = limit_w if limit_w < self.tdp_w and spec.curve else None
        cores = spec.speed / (float(spec.curve.time_ratio(self.cap_w)) if self.cap_w else 1.0)
        if (quota := cores if slowed else None) != self._quota:
            self._quota = quota
            self.throttle.limit(quota)
        if worker is None:
            watts = spec.suspended_w
        else:
            # The quota's periods and these steps don't line up, so a little work carries over.
            self._unbilled_s += self._work_since_last_step(worker)
            busy = min(1.0, self._unbilled_s / (cores * seconds))
            self._unbilled_s = min(0.1, self._unbilled_s - busy * cores * seconds)
            busy_w = float(spec.curve.power_w(self.cap_w)) if self.cap_w else spec.peak_w
            watts = spec.idle_w + max(0.0, busy_w - spec.idle_w) * busy
        self.joules += watts * seconds
        self.capped_s += seconds if self.cap_w else 0.0
        sysfs.put(self.zone, energy_uj=(self._start_uj + round(self.joules * 1e6)) % sysfs.RANGE_UJ)
