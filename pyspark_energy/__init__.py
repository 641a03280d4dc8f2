"""See where a Spark job's energy goes, and cut it.

Importing this package loads no Spark, numba or CUDA: each name is imported on first use.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pyspark_energy.accounting.power import PowerEstimate, estimate_power
    from pyspark_energy.blocks import measure
    from pyspark_energy.bridge.session import enable
    from pyspark_energy.model.errors import EnergyError
    from pyspark_energy.reporting import EnergyReport, report

__version__ = "0.1.0"

_HOMES = {
    "EnergyError": "model.errors",
    "EnergyReport": "reporting",
    "PowerEstimate": "accounting.power",
    "enable": "bridge.session",
    "estimate_power": "accounting.power",
    "measure": "blocks",
    "report": "reporting",
}

__all__ = [
    "EnergyError",
    "EnergyReport",
    "PowerEstimate",
    "enable",
    "estimate_power",
    "measure",
    "report",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
