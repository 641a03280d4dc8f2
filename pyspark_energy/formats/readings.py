"""What the agent reports of a host's devices. docs/reference.md describes the keys.

The agent writes these and msgspec reads them back, from its socket, the controllers' pipes and the
event log. They are dataclasses because an executor's own agent has only the standard library,
perhaps that of Python 3.9.
"""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any, Literal, TypedDict

Kind = Literal["package", "dram", "psys", "gpu", "board"]
SERVER = "server"
"""The id of a whole server's meter. Its kind is `board`, but it leaves the GPUs to their own."""
MAX_WATTS, SLOWEST_UPDATE_S = 5000, 2.0
"""No chip draws more, and no live counter stands still for longer."""


class DeviceLimits(TypedDict, total=False):
    mechanism: str | None
    minWatts: float | None
    maxWatts: float | None
    capWatts: float | None
    vetoed: bool | None


@dataclass
class Reading:
    """One device's energy since its meter was opened. In a log, None is unknown."""

    id: str
    kind: str
    name: str | None = None
    microjoules: float | None = None
    gaps: int | None = 0
    integrated: bool | None = False
    counted: bool | None = True
    share: float | None = None
    limits: DeviceLimits | None = None

    def __post_init__(self) -> None:
        if not all(-1 <= (amount or 0) < 2**63 for amount in (self.microjoules, self.share)):
            raise ValueError("a reading is out of range")

    @property
    def label(self) -> str:
        return self.name or self.id

    def to_wire(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if value is not None}


def joules_between(first: Reading | None, last: Reading | None) -> float | None:
    """None if either reading is missing, or energy was lost between them."""
    if first is None or last is None or first.gaps != last.gaps:
        return None
    if first.microjoules is None or last.microjoules is None:
        return None
    return (last.microjoules - first.microjoules) / 1e6


@dataclass
class HostReadings:
    """One reply of the agent. Readings can be subtracted only within an epoch."""

    machine: str | None = None
    epoch: str | int | None = None
    emulated: bool | None = False
    devices: list[Reading] = field(default_factory=list)
    age: int = 0
    """How many milliseconds ago the devices were read, where the agent gives coarse readings."""


@dataclass(frozen=True)
class Problem:
    """Why something can't be measured or capped, and what the user can do about it."""

    subject: str
    cause: str
    fix: str = ""

    def __str__(self) -> str:
        return f"{self.subject}: {self.cause}. {self.fix}".strip()
