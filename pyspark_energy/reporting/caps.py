"""What a report says about power capping."""

from __future__ import annotations

import numpy as np

from pyspark_energy.accounting.capping_records import CappedDevice, Capping
from pyspark_energy.reporting.charts import steps_path
from pyspark_energy.reporting.wording import Unit, count, duration, number, one_line, percent

_BARS = "▁▂▃▄▅▆▇█"
_SPARKLINE_STEPS = 24


class DeviceCaps:
    """One device's limit over time, as a path for the page and a sparkline for the terminal."""

    def __init__(self, device: CappedDevice) -> None:
        self.name = f"{one_line(device.host, 80)} {one_line(device.device, 12)}"
        held = duration(device.capped_ms)
        self.summary = f"{device.mean_w:.0f} of {device.max_w:.0f} W for {held}"
        share = np.clip(np.array(device.limit_w or [device.max_w]) / (device.max_w or 1), 0, 1)
        places = np.round(np.linspace(0, 100, len(share) + 1), 2).tolist()
        self.path = steps_path(places, 100 * share)
        means = (float(p.mean()) for p in np.array_split(share, min(_SPARKLINE_STEPS, len(share))))
        self.sparkline = "".join(_BARS[round(mean * (len(_BARS) - 1))] for mean in means)


class Caps:
    """The saving, the `top` devices that were held furthest down, and how many are left out."""

    def __init__(self, caps: Capping, total_j: float, top: int) -> None:
        notes = [f"policy {caps.policy}", *(["emulated"] if caps.emulated else [])]
        if caps.mode == "dry-run":
            notes.append("dry run: no cap was set")
        self.title = one_line(f"Power caps ({', '.join(notes)})", 120)
        self.summary = _summary(caps, total_j)
        deepest = sorted(caps.devices, key=lambda d: (d.mean_w - d.max_w) * d.capped_ms)[:top]
        deepest.sort(key=lambda device: (device.host, device.device))
        self.devices = [DeviceCaps(device) for device in deepest]
        self.more = len(caps.devices) - len(deepest)


def _summary(caps: Capping, total_j: float) -> str:
    if not caps.devices:
        reason = caps.last_reason or "no stage of 0.5 s or more ran often enough to be learned"
        return one_line(f"Nothing was capped: {reason}.")
    if caps.saving is None:
        return "The saving is unknown: there were no uncapped runs or meters to compare with."
    saving, unit, dry = caps.saving, Unit.of_energy(total_j), caps.mode == "dry-run"
    uncapped_j = total_j + (0 if dry else saving.joules)
    verb = ("Would save", "Would cost") if dry else ("Saved", "Cost")
    modelled = f"modelled{' from emulated meters' if caps.emulated else ''}"
    delay = f"Estimated delay: {duration(caps.delay_ms or 0)}."
    if saving.low_j <= 0 <= saving.high_j:
        return (
            f"No clear saving in {count(saving.stages, 'stage')}: {modelled}, 80% range from a "
            f"cost of {unit(-saving.low_j)} to a saving of {unit(saving.high_j)}. {delay}"
        )
    low, high = sorted(np.sign(saving.joules or 1) * end for end in (saving.low_j, saving.high_j))
    return (
        f"{verb[saving.joules < 0]} about {unit(abs(saving.joules))} "
        f"({percent(abs(saving.joules), uncapped_j)}) in {count(saving.stages, 'stage')}: "
        f"{modelled}, 80% range {number(low / unit.size)} to {unit(high)}. {delay}"
    )
