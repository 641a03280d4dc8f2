"""All the meters of one host, and which of them add up to its total."""

from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path

from pyspark_energy.formats.readings import SERVER, Problem, Reading
from pyspark_energy.hardware import amd, hwmon, jetson, nvml, rapl, sysfs
from pyspark_energy.hardware.meter import Meter


def _counted(meter: Meter, readable: list[Meter]) -> bool:
    kinds = {other.kind for other in readable if not other.overlaps}
    if meter.overlaps:
        return False
    if any(other.id == SERVER and not other.overlaps for other in readable):
        return meter.id == SERVER or meter.kind == "gpu"
    if "board" in kinds:
        return meter.kind == "board"
    if meter.kind == "psys":
        return "package" not in kinds
    if meter.kind == "dram":
        return "package" in kinds or "psys" not in kinds
    if meter.kind == "package" and meter.integrated:
        # A counter of the same socket is exact, so it comes first.
        return not any(other.kind == "package" and not other.integrated for other in readable)
    return True


class HostMeters:
    """Not thread-safe. The first poll, made here, is every meter's zero point."""

    def __init__(
        self, root: Path, clock: Callable[[], float] = time.monotonic, *, gpus: bool = True
    ) -> None:
        self.root = root
        self.boards, self._missing = nvml.open_boards() if gpus else ([], [])
        self.meters: list[Meter] = []
        families = [rapl.discover(root), amd.discover(root), jetson.discover(root)]
        if not any(meter.kind == "package" for meter in families[0].meters):
            families.append(hwmon.packages(root))
        families.append(hwmon.server(root, self.boards))
        self.emulated = any(family.meters for family in families) and sysfs.is_emulated(root)
        for family in (*families, nvml.discover(self.boards)):
            self.meters += family.meters
            self._missing += family.problems
        self._clock = clock
        self.poll()

    @property
    def poll_period_s(self) -> float:
        """Power sensors need dense samples. Counters only need to be read before they wrap."""
        return 0.1 if any(meter.integrated for meter in self.meters) else 1.0

    def poll(self) -> None:
        for meter in self.meters:
            meter.poll(self._clock())

    def readings(self) -> list[Reading]:
        """The devices that the last poll could read. The others are absent, never zero."""
        readable = [meter for meter in self.meters if meter.problem is None]
        return [
            Reading(
                m.id, m.kind, m.name, m.microjoules, m.gaps, m.integrated, _counted(m, readable)
            )
            for m in readable
        ]

    def problems(self) -> list[Problem]:
        return [meter.problem for meter in self.meters if meter.problem] + self._missing
