"""An AMD EPYC socket's HSMP power cap."""

from __future__ import annotations

from pathlib import Path

from pyspark_energy.hardware import sysfs
from pyspark_energy.hardware.limits.limiter import Bounds, Limiter, State, read, write_checked


class HsmpLimiter(Limiter):
    mechanism = "AMD HSMP"

    def __init__(self, id: str, chip: Path) -> None:
        self.key = f"hwmon:{id}"
        self._cap = chip / "power1_cap"
        self._largest = chip / "power1_cap_max"

    def snapshot(self) -> State:
        return {"cap": read(self._cap)}

    def bounds(self, found: State) -> Bounds:
        rated_uw = sysfs.optional_int(self._largest) or found["cap"]
        return Bounds(0, rated_uw / 1e6, found["cap"] / 1e6)

    def apply(self, found: State, watts: float) -> float:
        return write_checked(self._cap, round(watts * 1000) * 1000) / 1e6  # it keeps milliwatts

    def restore(self, found: State) -> None:
        write_checked(self._cap, found["cap"])
