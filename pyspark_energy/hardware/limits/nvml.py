"""An NVIDIA board's power limit."""

from __future__ import annotations

from typing import Any

from pyspark_energy.hardware import nvml
from pyspark_energy.hardware.limits.limiter import Bounds, Limiter, LimitFailed, State
from pyspark_energy.hardware.meter import Unreadable


class NvmlLimiter(Limiter):
    mechanism = "NVML"

    def __init__(self, board: nvml.Board) -> None:
        self.key = f"nvml:{board.uuid}"
        self._board = board

    def _call(self, function: str, *arguments: int) -> Any:
        try:
            return self._board.call(function, *arguments, limit_s=nvml.WRITE_S)
        except Unreadable as error:
            raise LimitFailed(f"{error.cause}. {error.fix}".strip(". ")) from None

    def _set(self, milliwatts: int) -> None:
        if self.snapshot()["limit"] != milliwatts:
            self._call("nvmlDeviceSetPowerManagementLimit", milliwatts)
        if (held := self.snapshot()["limit"]) != milliwatts:
            raise LimitFailed(f"the limit reads {held} mW after {milliwatts} mW was set")

    def snapshot(self) -> State:
        return {"limit": self._call("nvmlDeviceGetPowerManagementLimit")}

    def bounds(self, found: State) -> Bounds:
        lowest, highest = self._call("nvmlDeviceGetPowerManagementLimitConstraints")
        return Bounds(lowest / 1000, highest / 1000, min(highest, found["limit"]) / 1000)

    def apply(self, found: State, watts: float) -> float:
        self._set(round(watts * 1000))
        return round(watts, 3)

    def restore(self, found: State) -> None:
        self._set(found["limit"])
