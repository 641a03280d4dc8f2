"""What a reader must be told about how a machine's figure came about."""

from __future__ import annotations

from pyspark_energy.accounting.attribution.devices import GAP_RANGE, GPU_LOADS, CpuEnergy, GpuEnergy
from pyspark_energy.accounting.attribution.machine import Machine
from pyspark_energy.accounting.attribution.tenants import Tenant
from pyspark_energy.eventlog.history import History
from pyspark_energy.power_model.records import Assumption

_BRIDGE = "Run the application with `pyspark-energy submit` or `enable()`, which sample it."
_AGENT = "Run `pyspark-energy doctor` on the host to see what keeps its meters from being read."

NO_SAMPLES = Assumption(
    "load",
    "Without samples, CPU load comes from task metrics. A task that waits for Python is taken to "
    "keep one CPU busy, and the rest of each host to be as busy as the application's part.",
    _BRIDGE,
)
NO_DRIVER = Assumption(
    "driver", "The driver's energy is left out, because the log doesn't show its load.", _BRIDGE
)
STATIC_FITTED = Assumption(
    "idle power",
    "A meter's static power is where the line of its readings against host load meets zero load. "
    "This moves energy between tasks, idle and other tenants, and not the host's total.",
    "Nothing replaces it. A run that includes idle moments gives a closer fit.",
)
STATIC_MODELLED = Assumption(
    "idle power",
    "The host's load hardly varied, so a meter's static share is the power model's. "
    "This moves energy between tasks, idle and other tenants, and not the host's total.",
    "Meter a run that includes idle moments, or give the host's idle_w in a cluster file.",
)
GAPS_FROM_METER = Assumption(
    "meter gaps",
    "Where readings are missing, power follows the same meter's line against load, "
    f"give or take {GAP_RANGE[1] - 1:.0%}.",
    _AGENT,
)
GPU_LOAD = Assumption(
    "gpu load",
    f"A GPU without a meter is at {GPU_LOADS[0]:.0%} load (range {GPU_LOADS[1]:.0%} to "
    f"{GPU_LOADS[2]:.0%}) while a task that may use it runs, and idle otherwise.",
    _BRIDGE + " It reads NVIDIA boards without root.",
)


def covers(machine: Machine, cpu: CpuEnergy, gpu: GpuEnergy) -> list[str]:
    parts = [machine.power.covers] * cpu.uses_model + machine.cpu_meter.covers
    for meter in machine.gpu_meters.values():
        parts += meter.covers
    return list(dict.fromkeys(parts + ["GPU boards"] * gpu.uses_model))


def machine_assumptions(machine: Machine, cpu: CpuEnergy, gpu: GpuEnergy) -> list[Assumption]:
    found = [
        assumption
        for assumption in machine.power.assumptions
        if (gpu.uses_model if "gpu" in assumption.topic.lower() else cpu.uses_model)
    ]
    if not all(timeline.sampled.all() for timeline in machine.timelines):
        found.append(NO_SAMPLES)
    if cpu.line is not None:
        found.append(STATIC_FITTED if cpu.line.fitted else STATIC_MODELLED)
    return found + [GAPS_FROM_METER] * cpu.uses_line + [GPU_LOAD] * gpu.uses_model


def application_assumptions(history: History, tenants: list[Tenant]) -> list[Assumption]:
    counted = history.settings.local or any(tenant.run.id == "driver" for tenant in tenants)
    return [] if counted else [NO_DRIVER]


def meter_warnings(machine: Machine) -> list[str]:
    warnings = []
    meters = [("CPU", machine.cpu_meter), *(("GPU", m) for m in machine.gpu_meters.values())]
    for kind, meter in meters:
        if meter.stuck:
            warnings.append(
                f"its {kind} energy counter never moved, as on some virtual machines, or stood "
                "still for a time, so that energy is modelled."
            )
        elif kind == "CPU" and meter.known.any():
            lost_ms = machine.ms[machine.present & ~meter.known].sum()
            if lost_ms:
                warnings.append(f"{lost_ms / 1000:.1f} s have no CPU reading, and are modelled.")
    return warnings
