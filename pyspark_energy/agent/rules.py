"""What the administrator allows."""

from __future__ import annotations

import contextlib
import grp
import os
import pwd
from collections.abc import Iterable
from dataclasses import dataclass

from pyspark_energy._util.errors import EnergyError
from pyspark_energy.agent.clients import Client
from pyspark_energy.hardware.limits.limiter import Bounds


@dataclass(frozen=True)
class Rules:
    capping: bool = False
    uids: frozenset[int] = frozenset()
    gids: frozenset[int] = frozenset()
    floor_percent: float = 30.0
    """Of the rated power. Below about 30% a package stops following its cap, and crawls."""
    floor_watts: float = 10.0
    foreign_cores: float | None = None
    """How much CPU load of other programs vetoes an application's cap."""
    operator_gids: frozenset[int] = frozenset()
    only_allowed: bool = False

    def is_operator(self, client: Client) -> bool:
        """Whether it may override other users."""
        return client.uid in (0, os.geteuid()) or _is_member(client, self.operator_gids)

    def trusts(self, client: Client) -> bool:
        """Whether it gets fine readings, and may cap where capping is on."""
        return client.uid in self.uids or self.is_operator(client) or _is_member(client, self.gids)

    def floor_w(self, bounds: Bounds) -> float:
        share_w = (bounds.rated_w or 0) * self.floor_percent / 100
        return min(max(bounds.lowest_w, share_w, self.floor_watts), bounds.highest_w)

    def foreign_limit(self) -> float:
        default = max(0.5, 0.05 * (os.cpu_count() or 1))
        return default if self.foreign_cores is None else self.foreign_cores


def _is_member(client: Client, gids: frozenset[int]) -> bool:
    groups = [client.gid]
    if gids and client.gid not in gids:
        with contextlib.suppress(KeyError, OSError):
            groups = os.getgrouplist(pwd.getpwuid(client.uid).pw_name, client.gid)
    return not gids.isdisjoint(groups)


def user_ids(names: Iterable[str]) -> frozenset[int]:
    try:
        return frozenset(int(n) if n.isdecimal() else pwd.getpwnam(n).pw_uid for n in names)
    except KeyError as error:
        raise EnergyError(f"--allow-user names no user of this host ({error.args[0]}).") from None


def group_ids(flag: str, names: Iterable[str]) -> frozenset[int]:
    try:
        return frozenset(int(n) if n.isdecimal() else grp.getgrnam(n).gr_gid for n in names)
    except KeyError as error:
        raise EnergyError(f"{flag} names no group of this host ({error.args[0]}).") from None
