"""This host's meters and power model, for the commands that run on it."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from pyspark_energy._util.errors import EnergyError
from pyspark_energy.agent.client import AgentClient
from pyspark_energy.agent.sampler import Sampler
from pyspark_energy.formats.readings import Problem, Reading
from pyspark_energy.hardware import proc
from pyspark_energy.hardware.host import HostMeters
from pyspark_energy.hardware.sysfs import DEFAULT_ROOT
from pyspark_energy.power_model import HostFacts, HostPower, PowerModel

_POLL_S = 0.05


@dataclass(frozen=True)
class Snapshot:
    readings: list[Reading]
    problems: list[Problem]
    emulated: bool
    via: str
    age_s: float = 0.0
    """How long before `time_s` the devices were read."""
    time_s: float = field(default_factory=time.monotonic)
    cpu_time: proc.HostTime | None = field(default_factory=proc.host_time)

    def by_id(self) -> dict[str, Reading]:
        return {reading.id: reading for reading in self.readings}


def _through(agent: AgentClient, via: str) -> Snapshot:
    try:
        reply = agent.ask("status", tenant=False)
    except EnergyError as error:
        return Snapshot([], [Problem("agent", str(error).rstrip("."))], False, via)
    readings = msgspec.convert(reply["devices"], list[Reading])
    problems = [Problem(**problem) for problem in reply["problems"]]
    return Snapshot(readings, problems, reply["emulated"], via, reply.get("age", 0) / 1000)


def uses_agent(sysfs_root: Path, socket: Path) -> bool:
    return sysfs_root == DEFAULT_ROOT and os.path.exists(socket)


@contextmanager
def open_meters(sysfs_root: Path, socket: Path) -> Iterator[Callable[[], Snapshot]]:
    """Yields a function that reads the meters: the agent's if one answers, since it is root."""
    problems = []
    if uses_agent(sysfs_root, socket):
        try:
            agent = AgentClient(socket)
        except EnergyError as error:
            problems.append(Problem("agent", str(error).rstrip(".")))
        else:
            with agent:
                yield lambda: _through(agent, f"the agent at {socket}")
            return
    sampler = Sampler(HostMeters(sysfs_root))
    sampler.start(_POLL_S)
    try:
        yield lambda: Snapshot(
            sampler.read(max_age_s=0),
            problems + sampler.problems(),
            sampler.host.emulated,
            str(sysfs_root),
        )
    finally:
        sampler.stop()


def modelled_power(sysfs_root: Path) -> HostPower:
    return PowerModel().host(HostFacts(**proc.describe(sysfs_root)))
