"""Choose the best description of a host from what is known of it."""

from __future__ import annotations

from dataclasses import dataclass

from pyspark_energy.accounting.power.curve import LOADS, Curve
from pyspark_energy.accounting.power.records import Assumption, HostFacts, HostPower


@dataclass(frozen=True)
class PowerModel:
    """The fitted model, with whatever the user said of the hardware. It can be pickled."""

    def host(self, facts: HostFacts) -> HostPower:
        threads = facts.threads or facts.spark_cores or 1
        return HostPower(
            curve=Curve.around(threads * (0.7 + 3.2 * LOADS), 0.5, 2.0),
            threads=threads,
            basis="core count",
            description=f"{threads:g} vCPUs of a typical server",
            covers="whole server",
            assumptions=(Assumption("hardware", "A typical server.", "Pass --cluster."),),
            gpus=facts.gpus,
            gpu_curve=Curve.around(30 + 200 * LOADS, 0.3, 2.0) if facts.gpus else None,
        )
