"""Which executors run on which machines, and what can be capped there."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

from pyspark_energy.capping.controller.readings import DeviceReadings
from pyspark_energy.capping.controller.units import UNNAMED_CPU, Unit, gpu_model, total
from pyspark_energy.formats.controller_messages import Host, Sample


@dataclass
class Executor:
    host: str = ""
    cpu_model: str = UNNAMED_CPU
    machine: str | None = None
    """None until a sample brings a meter."""
    reported: frozenset[str] = frozenset()
    gpus: frozenset[str] = frozenset()
    idle_since: float = 0
    """Infinite while it runs a task."""


@dataclass
class Machine:
    emulated: bool = False
    gauges: dict[str, DeviceReadings] = field(default_factory=dict)
    executors: dict[str, Executor] = field(default_factory=dict)

    @property
    def host(self) -> str:
        """The driver may know its machine by another name than the executors beside it do."""
        return min(self.executors.items(), key=lambda item: item[0] == "driver")[1].host

    def cappable(self, kind: str) -> list[str]:
        return [
            device
            for device, gauge in self.gauges.items()
            if gauge.reading.kind == kind and gauge.limits is not None
        ]


@dataclass
class Cluster:
    executors: dict[str, Executor] = field(default_factory=dict)
    machines: dict[str, Machine] = field(default_factory=dict)

    def add(self, host: Host) -> None:
        executor = self.executors.setdefault(host.executor, Executor())
        executor.host, executor.cpu_model = host.host, host.cpu_model or executor.cpu_model

    def remove(self, name: str) -> None:
        self._leave_machine(name)
        self.executors.pop(name, None)

    def read(self, sample: Sample) -> None:
        """A sample can outlive its executor, and must not bring it back."""
        executor, meter = self.executors.get(sample.executor), sample.meter
        if executor is None or meter is None or meter.machine is None:
            return
        if executor.machine != meter.machine:
            self._leave_machine(sample.executor)
        executor.machine = meter.machine
        executor.reported = frozenset(device.id for device in meter.devices)
        executor.gpus = frozenset(d.id for d in meter.devices if d.kind == "gpu" and d.share)
        machine = self.machines.setdefault(meter.machine, Machine())
        machine.emulated = bool(meter.emulated)
        machine.executors[sample.executor] = executor
        idle_since = max(other.idle_since for other in machine.executors.values())
        for device in meter.devices:
            gauge = machine.gauges.setdefault(device.id, DeviceReadings(device))
            gauge.add(sample.time - meter.age, meter.epoch, device, idle_since)

    def set_busy(self, name: str, busy: bool, time: int) -> None:
        if executor := self.executors.get(name):
            executor.idle_since = math.inf if busy else time

    def unit_of(self, name: str, gpu: bool) -> Unit:
        """What sets this executor's pace. A unit with no parts is timed but never capped."""
        executor = self.executors.get(name, Executor())
        if executor.machine is None:
            return Unit.of(f"executor {name}", "none", {}, emulated=False)
        machine = self.machines[executor.machine]
        if not gpu or not executor.gpus:
            return self.unit(executor.machine, machine.cappable("package"))
        sets = {other.gpus for other in machine.executors.values()}
        entangled = sum(map(len, sets)) > len(frozenset().union(*sets))
        wanted = frozenset().union(*sets) if entangled else executor.gpus
        return self.unit(executor.machine, wanted.intersection(machine.cappable("gpu")))

    def unit(self, machine_id: str, devices: Iterable[str]) -> Unit:
        machine = self.machines[machine_id]
        gauges = {device: machine.gauges[device] for device in sorted(devices)}
        limits = {device: found for device, gauge in gauges.items() if (found := gauge.limits)}
        gpu_names = (gpu_model(g.reading.label) for g in gauges.values() if g.reading.kind == "gpu")
        model = next(gpu_names, next(iter(machine.executors.values())).cpu_model)
        return Unit.of(machine_id, model, limits, machine.emulated)

    def gauges(self, unit: Unit) -> list[DeviceReadings]:
        """Empty once the machine has left."""
        known = self.machines[unit.machine].gauges if unit.machine in self.machines else {}
        return [known[device] for device in unit.ids if device in known]

    def mean_w(self, unit: Unit, start: float, end: float) -> float | None:
        return total([gauge.mean_w(start, end) for gauge in self.gauges(unit)])

    def idle_w(self, unit: Unit) -> float | None:
        return total([gauge.idle_w for gauge in self.gauges(unit)])

    def _leave_machine(self, name: str) -> None:
        machine_id = self.executors.get(name, Executor()).machine
        if machine_id is not None:
            del self.machines[machine_id].executors[name]
            if not self.machines[machine_id].executors:
                del self.machines[machine_id]
