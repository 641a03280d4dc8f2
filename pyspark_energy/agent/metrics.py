"""The agent's Prometheus metrics. docs/monitoring.md lists them.

Nothing here takes a lock or touches a device, so a scrape can't hold up a lease or a restore, and
still gets its answer while a meter hangs.
"""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from pyspark_energy._util.errors import EnergyError
from pyspark_energy.agent.enforcer import Enforcer
from pyspark_energy.agent.sampler import COARSE_S, Sampler

if TYPE_CHECKING:
    from prometheus_client.core import Metric

METRICS = {
    "agent_info": "Whether the agent may cap.",
    "agent_poll_timestamp_seconds": "When the meters were last read.",
    "agent_unrestored_limits": "Limits that should be back as they were found, and are not.",
    "device_joules_total": "A device's energy since the agent started. Sum the counted ones.",
    "device_gaps_total": "Stretches of a device's energy that were lost.",
    "device_readable": "1 if the device's meter gave a value at the last poll.",
    "device_capped": "1 while the agent holds a cap on the device.",
    "device_cap_watts": "The cap that is held, as the device read it back.",
}


class AgentMetrics:
    def __init__(self, sampler: Sampler, enforcer: Enforcer, capping: bool) -> None:
        try:
            import prometheus_client.core
        except ImportError:
            raise EnergyError(
                "metrics need the Prometheus client. Run `pip install prometheus-client`."
            ) from None
        self._client = prometheus_client
        self._sampler, self._enforcer, self._capping = sampler, enforcer, capping
        self._rendered = (float("-inf"), b"")

    def recent(self) -> bytes:
        if time.monotonic() - self._rendered[0] >= COARSE_S:
            self._rendered = time.monotonic(), self.current()
        return self._rendered[1]

    def current(self) -> bytes:
        return self._client.generate_latest(self)

    def collect(self) -> list[Metric]:
        families: dict[str, Metric] = {}
        for name, labels, value in self._samples():
            if name not in families:
                kind = "counter" if name.endswith("_total") else "gauge"
                stem = "pyspark_energy_" + name.removesuffix("_total")
                families[name] = self._client.core.Metric(stem, METRICS[name], kind)
            families[name].add_sample("pyspark_energy_" + name, dict(labels), value)
        return list(families.values())

    def _samples(self) -> Iterator[tuple[str, Mapping[str, str], float]]:
        host, poll = self._sampler.host, self._sampler.latest
        yield "agent_info", {"capping": str(self._capping).lower()}, 1
        yield "agent_poll_timestamp_seconds", {}, poll.time_s
        yield "agent_unrestored_limits", {}, len(self._enforcer.unrestored)
        readings = {reading.id: reading for reading in poll.readings}
        for meter in host.meters:
            device = {"device": meter.id, "kind": meter.kind}
            yield "device_readable", device, meter.id in readings
            yield "device_gaps_total", device, meter.gaps
            # A counter that has never moved, as on some virtual machines, is no measurement of 0.
            if (reading := readings.get(meter.id)) and reading.microjoules:
                labels = {
                    "source": "emulated" if host.emulated else "measured",
                    "counted": str(reading.counted).lower(),
                }
                yield "device_joules_total", device | labels, reading.microjoules / 1e6
        held = self._enforcer.held.copy()
        for id in self._enforcer.limiters:
            yield "device_capped", {"device": id}, id in held
            if id in held:
                yield "device_cap_watts", {"device": id}, held[id].watts
