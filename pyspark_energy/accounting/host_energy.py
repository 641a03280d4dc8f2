"""A whole host's energy between two readings of its meters, for `measure`."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pyspark_energy.accounting.attribution.amounts import measured
from pyspark_energy.accounting.attribution.devices import from_curve
from pyspark_energy.accounting.figures import Pricing
from pyspark_energy.accounting.rates import Rates
from pyspark_energy.accounting.records import Source
from pyspark_energy.accounting.this_host import Snapshot, modelled_power
from pyspark_energy.formats.readings import SERVER, SLOWEST_UPDATE_S, joules_between
from pyspark_energy.hardware import proc

FORMAT = 1

_COVERS = {
    "package": "packages",
    "dram": "DRAM",
    "psys": "platform (psys)",
    "gpu": "GPU boards",
    "board": "board",
}
_CPU_KINDS = ("package", "psys", "board")
# A live RAPL counter moves every millisecond. Some VMs show one that never does.
_FROZEN_AFTER_S = 0.1


@dataclass
class DeviceEnergy:
    name: str
    kind: str
    joules: float | None
    counted: bool
    integrated: bool
    complete: bool


@dataclass
class HostEnergy:
    """Its field names are the keys of the JSON format."""

    seconds: float
    exit_status: int
    devices: list[DeviceEnergy]
    emulated: bool
    total_j: float
    low_j: float
    high_j: float
    source: Source
    covers: list[str]
    warnings: list[str]
    format: int = FORMAT
    cpu_seconds: float | None = None
    """Of the command, and the processes that it waited for."""


def host_energy(before: Snapshot, after: Snapshot, exit_status: int, root: Path) -> HostEnergy:
    """Meters where they cover the CPU, and otherwise the power model, as in a report."""
    seconds = after.time_s - before.time_s
    devices = _devices(before, after, seconds)
    known = [device for device in devices if device.counted and device.joules is not None]
    has_cpu_meter = any(device.kind in _CPU_KINDS for device in known)
    if not has_cpu_meter:  # the model stands for the whole server, memory included
        known = [device for device in known if device.kind == "gpu"]
    amounts = measured(np.array([sum(device.joules or 0.0 for device in known)]))
    whole = {device.name: "whole server" for device in known if device.name.startswith(SERVER)}
    covers = list(dict.fromkeys(whole.get(device.name, _COVERS[device.kind]) for device in known))
    if not has_cpu_meter:
        power, load = modelled_power(root), proc.load_between(before.cpu_time, after.cpu_time)
        loads = np.array([[0.5], [0.0], [1.0]]) if load is None else np.full((3, 1), load)
        amounts += sum(from_curve(power.curve, np.array([seconds]), *loads))
        covers.insert(0, power.covers)
    figure = Pricing(Rates(), carbon_known=False, usual_source="measured").figure(amounts[:, 0])
    # A missing GPU driver is no news, nor is missing RAPL where other meters cover the CPU.
    quiet = {"NVML"} | ({"RAPL"} if has_cpu_meter else set())
    warnings = [str(problem) for problem in after.problems if problem.subject not in quiet]
    warnings += [
        f"{device.name}: its energy is unknown for all or part of the time, and is left out."
        for device in devices
        if not device.complete
    ]
    return HostEnergy(
        seconds=seconds,
        exit_status=exit_status,
        devices=devices,
        emulated=before.emulated,
        total_j=figure["joules"],
        covers=covers,
        warnings=warnings,
        **{key: figure[key] for key in ("low_j", "high_j", "source")},
    )


def _devices(before: Snapshot, after: Snapshot, seconds: float) -> list[DeviceEnergy]:
    first, last = before.by_id(), after.by_id()
    devices = []
    for id, reading in (first | last).items():
        joules = joules_between(first.get(id), last.get(id))
        complete = joules is not None
        stood_still = not (joules or reading.integrated or reading.kind == "dram")
        if stood_still and seconds > SLOWEST_UPDATE_S:
            joules, complete = None, False
        if not complete and id in last:  # what it did count is better than nothing
            start = first[id].microjoules if id in first else 0
            joules = ((reading.microjoules or 0) - (start or 0)) / 1e6 or None
        flags = bool(reading.counted), bool(reading.integrated), complete
        devices.append(DeviceEnergy(reading.label, reading.kind, joules, *flags))
    hosts_own = [device for device in devices if device.kind != "gpu" and device.counted]
    if seconds > _FROZEN_AFTER_S and not any(device.joules for device in hosts_own):
        for device in hosts_own:
            device.joules, device.complete = None, False
    return devices
