"""What this host can run, measure and cap, and how to fix what it can't."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pyspark_energy._util.errors import EnergyError
from pyspark_energy.accounting.this_host import modelled_power, open_meters, uses_agent
from pyspark_energy.agent.capping import Capping
from pyspark_energy.agent.client import AgentClient
from pyspark_energy.agent.enforcer import Devices
from pyspark_energy.agent.rules import Rules
from pyspark_energy.formats.readings import joules_between
from pyspark_energy.hardware.host import HostMeters
from pyspark_energy.hardware.limits.host import discover
from pyspark_energy.spark.runtime import find_spark, java_conflicts, locate_java

_WATCH_S = 1.1  # most users get a reading a second from the agent


@dataclass(frozen=True)
class Finding:
    section: str
    subject: str
    ok: bool
    detail: str
    fix: str = ""


def _software() -> Iterator[Finding]:
    subject = "Spark"
    try:
        spark = find_spark()
        yield Finding("Software", subject, True, f"{spark.version} in {spark.home}")
        subject = "Java"
        java, version = locate_java()
        oldest, newest = spark.java_range
        if oldest <= version <= newest:
            yield Finding("Software", subject, True, f"{version} at {java}")
            subject = "Spark with Java"
        for conflict in java_conflicts(spark, java, version):
            yield Finding("Software", subject, False, conflict)
    except EnergyError as error:
        yield Finding("Software", subject, False, str(error))


def _meters(sysfs_root: Path, socket: Path) -> Iterator[Finding]:
    with open_meters(sysfs_root, socket) as read:
        first = read()
        time.sleep(_WATCH_S if first.readings else 0)
        after = read()
    before, seconds = first.by_id(), after.time_s - after.age_s - first.time_s + first.age_s
    label = "emulated" if after.emulated else "measured"
    has_cpu_meter = False
    for reading in after.readings:
        watts = (joules_between(before.get(reading.id), reading) or 0) / seconds
        if watts > 0:
            detail = f"{reading.kind}, {watts:.1f} W now ({label}), through {after.via}"
            detail += "" if reading.counted else "; other meters cover it, so totals leave it out"
            yield Finding("Meters", reading.label, True, detail)
            has_cpu_meter |= reading.kind in ("package", "psys", "board")
        else:
            detail = f"{reading.kind} is readable, but did not advance in {_WATCH_S} s"
            fix = "Some hypervisors show counters that never move; those are not used."
            yield Finding("Meters", reading.label, False, detail, fix)
    for problem in after.problems:
        yield Finding("Meters", problem.subject, False, problem.cause, problem.fix)
    if not has_cpu_meter:
        power = modelled_power(sysfs_root)
        curve = power.curve
        yield Finding(
            "Meters",
            "power model",
            True,
            f"CPU energy on this host is modelled, as {power.description}: {curve.idle_w:.1f} W "
            f"idle to {curve.peak_w:.1f} W busy (80% range {curve.low(1):.1f} to "
            f"{curve.high(1):.1f} W)",
            "With a wall meter, `pyspark-energy fit-power` narrows the range.",
        )


def _cappable(sysfs_root: Path, socket: Path) -> tuple[dict[str, Any], dict[str, str], bool | None]:
    """Ranges, reasons for the devices that have none, and whether an agent allows capping."""
    if uses_agent(sysfs_root, socket):
        with contextlib.suppress(EnergyError), AgentClient(socket) as agent:
            status = agent.ask("status", tenant=False)
            return status["cappable"], status["uncappable"], status["cappingAllowed"]
    return *Capping(Devices(discover(HostMeters(sysfs_root))), Rules()).limits(), None


def _capping(sysfs_root: Path, socket: Path, state_dir: Path) -> Iterator[Finding]:
    cappable, reasons, allowed = _cappable(sysfs_root, socket)
    for id, limits in cappable.items():
        detail = f"{limits['minWatts']:g} to {limits['maxWatts']:g} W by {limits['mechanism']}"
        detail += f", now capped at {limits['capWatts']:g} W" if limits["capWatts"] else ""
        yield Finding("Capping", id, True, detail)
    for id, reason in reasons.items():
        yield Finding("Capping", id, False, reason)
    if not cappable and not reasons:
        detail = "this host shows no RAPL, HSMP, NVML or cpufreq limit, as is usual on a VM"
        yield Finding("Capping", "limits", False, detail)
    elif not allowed:
        detail = f"none answers on {socket}" if allowed is None else "it has capping off"
        fix = "As root, run `pyspark-energy agent --allow-capping --allow-user USER`."
        yield Finding("Capping", "agent", False, detail, fix)
    if allowed is None and os.path.exists(state_dir / "journal.json"):
        detail = "a killed agent may have left this host capped"
        yield Finding("Capping", "journal", False, detail, "As root, run `pyspark-energy release`.")


def diagnose(sysfs_root: Path, socket: Path, state_dir: Path) -> list[Finding]:
    """Check the software, the meters and the power limits. It changes nothing."""
    return [*_software(), *_meters(sysfs_root, socket), *_capping(sysfs_root, socket, state_dir)]
