"""AMD EPYC socket power, through the HSMP driver's hwmon chips."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from pyspark_energy.hardware import sysfs
from pyspark_energy.hardware.meter import Found, PowerMeter


def sockets(root: Path) -> dict[str, Path]:
    """Each socket's chip by device id. The driver registers them in socket order."""
    chips = sysfs.hwmon_chips(root, "amd_hsmp_hwmon")
    return {f"hsmp-{number}": chip for number, chip in enumerate(chips)}


def discover(root: Path) -> Found:
    return Found(
        [
            PowerMeter(id, id, "package", partial(sysfs.read_int, chip / "power1_input"))
            for id, chip in sockets(root).items()
        ]
    )
