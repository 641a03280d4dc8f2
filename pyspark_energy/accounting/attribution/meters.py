"""A machine's readings as joules in each interval, each device once, and their static part."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from pyspark_energy.accounting.attribution.amounts import Flags, Floats
from pyspark_energy.accounting.attribution.intervals import within
from pyspark_energy.eventlog.samples import DeviceRun, MeterId, Samples, in_time_order
from pyspark_energy.formats.readings import MAX_WATTS, SERVER, SLOWEST_UPDATE_S

_STUCK_AFTER_MS = 1000
_MIN_LOAD_SPREAD = 0.05
_COVERS = {
    "package": "CPU packages",
    "dram": "DRAM",
    "psys": "whole platform",
    "board": "whole board",
    "gpu": "GPU boards",
    SERVER: "whole server",
}


@dataclass
class Metered:
    joules: Floats
    known: Flags
    expected: Flags
    """Intervals between the meter's first and last readings, whether known or lost."""
    emulated: bool = False
    stuck: bool = False
    devices: list[DeviceRun] = field(default_factory=list)

    @property
    def covers(self) -> list[str]:
        return [
            _COVERS.get(SERVER if device.id == SERVER else device.kind, "other devices")
            + (" (integrated from power readings)" if device.integrated else "")
            for device in self.devices
        ]


def read_meters(samples: Samples, meters: set[MeterId], edges: Floats) -> dict[MeterId, Metered]:
    size = len(edges) - 1
    found = {
        id: Metered(np.zeros(size), np.zeros(size, bool), np.zeros(size, bool)) for id in meters
    }
    runs = [
        (run, in_time_order(values, 1 + len(run.devices)))
        for run, values in samples.readings.items()
        if run.meter in meters
    ]
    spans: dict[MeterId, list[float]] = {}
    # Where two agents read one device at once, the longer run stands for both.
    for run, rows in sorted(runs, key=lambda pair: pair[1][0, 0] - pair[1][-1, 0]):
        metered, times = found[run.meter], rows[:, 0]
        # Executors' clocks differ a little, so their readings can interleave out of order.
        counters = np.maximum.accumulate(rows[:, 1:], axis=0)
        idle = counters[-1] == counters[0]
        if times[-1] - times[0] > _STUCK_AFTER_MS and any(
            still and device.kind != "dram" for still, device in zip(idle, run.devices, strict=True)
        ):
            metered.stuck = True
            continue
        spans.setdefault(run.meter, []).extend((times[0], times[-1]))
        fresh = within(edges, times[0], times[-1]) & ~metered.known
        for start, end in _faults(times, counters, run.devices):
            fresh[max(np.searchsorted(edges, start, "right") - 1, 0) : edges.searchsorted(end)] = 0
        if fresh.any():
            total = (counters - counters[0]).sum(axis=1) / 1e6
            metered.joules[fresh] = np.diff(np.interp(edges, times, total))[fresh]
            metered.known |= fresh
            metered.emulated |= run.emulated
            moving = [d for d, still in zip(run.devices, idle, strict=True) if not still]
            metered.devices += moving or run.devices
    for id, times_seen in spans.items():
        found[id].expected = within(edges, min(times_seen), max(times_seen))
    return found


def _faults(
    times: Floats, counters: Floats, devices: Sequence[DeviceRun]
) -> Iterator[tuple[float, float]]:
    """When a counter leapt, or stood still. The step that ends a standstill is part of it."""
    for counter, device in zip(counters.T, devices, strict=True):
        if device.integrated:
            continue
        steps, seconds = np.diff(counter), np.diff(times) / 1000
        leaps = steps > 1e6 * MAX_WATTS * np.maximum(seconds, SLOWEST_UPDATE_S)
        yield from zip(times[:-1][leaps], times[1:][leaps], strict=True)
        if counter[-1] > counter[0]:
            lasts = np.append(np.flatnonzero(steps), len(steps))
            firsts = np.append(0, lasts[:-1] + 1)
            still = times[lasts] - times[firsts] > _STUCK_AFTER_MS
            ends = np.minimum(lasts + 1, len(steps))
            yield from zip(times[firsts[still]], times[ends[still]], strict=True)


def together(meters: list[Metered], size: int) -> Metered:
    """Several meters as one, which is known only while none of them has lost energy."""
    known, expected, lost = np.zeros((3, size), bool)
    for meter in meters:
        known |= meter.known
        expected |= meter.expected
        lost |= meter.expected & ~meter.known
    return Metered(
        joules=sum((meter.joules for meter in meters), np.zeros(size)) * (known & ~lost),
        known=known & ~lost,
        expected=expected,
        emulated=any(meter.emulated for meter in meters),
        stuck=any(meter.stuck for meter in meters),
        devices=[device for meter in meters for device in meter.devices],
    )


def lowest_watts(watts: Floats, seconds: Floats) -> float:
    """The lowest power seen, apart from the odd reading that came late or over a brief moment."""
    steady = np.sort(watts[seconds >= np.median(seconds) / 2])
    return float(steady[len(steady) // 50])


@dataclass(frozen=True)
class PowerLine:
    """A device's power as `static_w + slope_w * load`, from its own readings."""

    static_w: float
    slope_w: float
    fitted: bool
    """False where the load varied too little, and the model's idle share was used."""

    @classmethod
    def fit(cls, watts: Floats, load: Floats, seconds: Floats, idle_share: float) -> PowerLine:
        mean_w, mean_load = np.average(watts, weights=seconds), np.average(load, weights=seconds)
        variance = np.average((load - mean_load) ** 2, weights=seconds)
        fitted = len(watts) >= 3 and variance >= _MIN_LOAD_SPREAD**2
        if fitted:
            slope = np.average((load - mean_load) * (watts - mean_w), weights=seconds) / variance
            static = mean_w - slope * mean_load
        else:
            static = mean_w * idle_share
        static_w = float(np.clip(static, 0, min(lowest_watts(watts, seconds), mean_w)))
        return cls(static_w, float((mean_w - static_w) / max(mean_load, 0.01)), bool(fitted))
