"""What a report says about power capping, in the terminal and on the page."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pyspark_energy.accounting.capping_records import CappedDevice
from pyspark_energy.accounting.records import Application
from pyspark_energy.reporting.charts import steps_path
from pyspark_energy.reporting.wording import Unit, count, duration, number, one_line, percent

_BARS = "▁▂▃▄▅▆▇█"
_SPARK_STEPS = 24
_NAME_WIDTH = 28


@dataclass(frozen=True)
class CapLine:
    name: str
    summary: str
    limit_share: np.ndarray
    """The limit over time, as a share of no cap."""

    @property
    def path(self) -> str:
        places = np.round(np.linspace(0, 100, len(self.limit_share) + 1), 2).tolist()
        return steps_path(places, 100 * self.limit_share)

    @property
    def spark(self) -> str:
        parts = np.array_split(self.limit_share, min(_SPARK_STEPS, len(self.limit_share)))
        return "".join(_BARS[round(float(part.mean()) * (len(_BARS) - 1))] for part in parts)


def title(app: Application) -> str:
    caps = app.capping
    if caps is None:
        return ""
    notes = [f"policy {caps.policy}", *(["emulated"] if caps.emulated else [])]
    if caps.mode == "dry-run":
        notes.append("dry run: no cap was set")
    return one_line(f"Power caps ({', '.join(notes)})", 120)


def summary(app: Application) -> str:
    caps = app.capping
    if caps is None:
        return ""
    if not caps.devices:
        reason = caps.last_reason or "no stage of 0.5 s or more ran often enough to be learned"
        return one_line(f"Nothing was capped: {reason}.")
    if caps.saving is None:
        return "The saving is unknown: there were no uncapped runs or meters to compare with."
    saving, unit, dry = caps.saving, Unit.of_energy(app.energy.total_j), caps.mode == "dry-run"
    uncapped_j = app.energy.total_j + (0 if dry else saving.joules)
    verb = ("Would save", "Would cost") if dry else ("Saved", "Cost")
    low, high = sorted(np.sign(saving.joules or 1) * end for end in (saving.low_j, saving.high_j))
    return (
        f"{verb[saving.joules < 0]} about {unit(abs(saving.joules))} "
        f"({percent(abs(saving.joules), uncapped_j)}) in {count(saving.stages, 'stage')}: "
        f"modelled{' from emulated meters' if caps.emulated else ''}, "
        f"80% range {number(low / unit.size)} to {unit(high)}. "
        f"Estimated delay: {duration(caps.delay_ms or 0)}."
    )


def lines(app: Application, top: int) -> tuple[list[CapLine], int]:
    """The devices that were held furthest down, and how many are left out."""
    devices = app.capping.devices if app.capping else []
    deepest = sorted(devices, key=lambda d: (d.mean_w - d.max_w) * d.capped_ms)[:top]
    deepest.sort(key=lambda device: (device.host, device.device))
    return [_line(device) for device in deepest], len(devices) - len(deepest)


def _line(device: CappedDevice) -> CapLine:
    limit_w = np.array(device.limit_w or [device.max_w])
    return CapLine(
        name=f"{one_line(device.host, 80)} {one_line(device.device, 12)}",
        summary=f"{device.mean_w:.0f} of {device.max_w:.0f} W for {duration(device.capped_ms)}",
        limit_share=np.clip(limit_w / (device.max_w or 1), 0, 1),
    )


def text_section(app: Application | None, top: int, width: int) -> Iterator[str]:
    if app is None or app.capping is None:
        return
    yield title(app)
    yield from textwrap.wrap(summary(app), width, initial_indent="  ", subsequent_indent="  ")
    shown, more = lines(app, top)
    names = [
        x.name if len(x.name) <= _NAME_WIDTH else "…" + x.name[1 - _NAME_WIDTH :] for x in shown
    ]
    for name, line in zip(names, shown, strict=True):
        text = f"  {name:<{max(map(len, names))}}  {line.spark}  {line.summary}"
        yield text if len(text) <= width else f"  {name}  {line.summary}"
    if more:
        yield f"  and {more:,} more"
