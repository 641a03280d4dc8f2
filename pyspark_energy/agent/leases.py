"""Clients' wishes for caps, and which of them holds. Every cap is a lease that must be renewed."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field

from pyspark_energy.agent.cpu_history import CpuHistory

LEASE_S = 5.0


@dataclass(eq=False)
class Lease:
    """One client's standing. It ends with the connection."""

    uid: int
    trusted: bool
    operator: bool
    checkable: bool
    """Whether the agent can see its process. From a container it may not."""
    tenant: bool = False
    exclusive: bool = False
    revoked: bool = False
    caps: dict[str, float] = field(default_factory=dict)
    expires_s: float = 0.0
    gpus: set[str] = field(default_factory=set)
    cpu: CpuHistory = field(default_factory=CpuHistory)

    def has_say(self, now_s: float) -> bool:
        """An idle connection has none. A holder that hangs ends the cap that others share."""
        return self.tenant and (now_s < self.expires_s or bool(self.caps))

    def requested_cap(self, device: str, now_s: float) -> float | None:
        return self.caps.get(device) if now_s < self.expires_s else None


def winning_cap(
    leases: Collection[Lease], device: str, users: Collection[Lease], foreign: bool, now_s: float
) -> float | None:
    """The cap to hold: the highest asked for, unless one of the device's `users` has not asked.

    An exclusive cap overrides everything if it is an operator's, and else its own user's leases.
    """
    asked = {one: watts for one in leases if (watts := one.requested_cap(device, now_s))}
    if operators := [watts for one, watts in asked.items() if one.exclusive and one.operator]:
        return max(operators)
    owners = {one.uid for one in asked if one.exclusive}
    silent = (one for one in users if one not in asked and one.uid not in owners)
    if not asked or foreign or any(one.has_say(now_s) for one in silent):
        return None
    return max(watts for one, watts in asked.items() if one.exclusive or one.uid not in owners)
